//! The API's certificate and key.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use credence_protocol::Timestamp;
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, RootCertStore};
use tokio_rustls::TlsAcceptor;

use crate::{ApiConfig, Home};

pub(crate) struct Tls {
    pub acceptor: TlsAcceptor,
    pub expires: Timestamp,
}

impl Tls {
    /// `None` if the API is served in the clear.
    pub fn load(home: &Home) -> Result<Option<Self>> {
        let ApiConfig { tls_certificate: Some(chain), tls_key: Some(key), .. } = &home.config().api else {
            return Ok(None);
        };
        let (chain, key) = (home.folder().join(chain), home.folder().join(key));
        let read = || Self::new(&fs_err::read(chain)?, &fs_err::read(key)?);
        read().map(Some).context("cannot use api.tls_certificate and api.tls_key: correct them in node.toml")
    }

    fn new(chain: &[u8], key: &[u8]) -> Result<Self> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
        let expires = expiry(chain.first().context("the file holds no PEM certificate")?)?;
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but Noise and the hashes already use it")]
        let provider = rustls::crypto::ring::default_provider();
        let config = rustls::ServerConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key)?)?;
        Ok(Self { acceptor: Arc::new(config).into(), expires })
    }
}

/// rustls tells a certificate's end only when it finds it expired, so it is asked about the end of time.
fn expiry(certificate: &CertificateDer<'_>) -> Result<Timestamp> {
    let (parsed, never) = (ParsedCertificate::try_from(certificate)?, UnixTime::since_unix_epoch(Duration::MAX));
    match verify_server_cert_signed_by_trust_anchor(&parsed, &RootCertStore::empty(), &[], never, &[]) {
        Err(rustls::Error::InvalidCertificate(CertificateError::ExpiredContext { not_after, .. })) => {
            Ok(Timestamp::ZERO + Duration::from_secs(not_after.as_secs()))
        }
        other => anyhow::bail!("the certificate has no sound period of validity ({other:?})"),
    }
}

//! What the judges that call a service share. No error here holds a URL or any of a reply, since ballots repeat them.

use std::error::Error;

use reqwest::{Client, ClientBuilder, Response};
use rustls::crypto::CryptoProvider;

/// Far more than a status page or a model's reply needs, and little enough to hold for every request in flight.
pub(crate) const BODY_BYTES: usize = 1 << 20;

pub(crate) fn crypto() -> CryptoProvider {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange; it is the one provider in the build")]
    rustls::crypto::ring::default_provider()
}

pub(crate) fn client(needs_tls: bool) -> ClientBuilder {
    // It fails only if a provider is installed already, which serves as well.
    let _ = crypto().install_default();
    let client = Client::builder().user_agent(concat!("credence/", env!("CARGO_PKG_VERSION")));
    // Plain HTTP must work on a machine that has no root certificates.
    if needs_tls { client } else { client.tls_certs_only([]) }
}

pub(crate) async fn body(mut response: Response) -> Result<Vec<u8>, String> {
    if !response.status().is_success() {
        return Err(format!("the service answered {}", response.status()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(cause)? {
        if body.len() + chunk.len() > BODY_BYTES {
            return Err(format!("the reply is over the limit of {BODY_BYTES} bytes"));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub(crate) fn cause(error: reqwest::Error) -> String {
    innermost(&error.without_url())
}

/// The innermost error says what happened; the outer ones only say that a request failed.
pub(crate) fn innermost(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

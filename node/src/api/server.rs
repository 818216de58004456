//! Accepting connections, with or without TLS.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::response::IntoResponse;
use futures::future::{Either, ready};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::{Allowances, App, origin, router};
use crate::core::Handle;
use crate::{ApiConfig, Home};

const CONNECTIONS: u32 = 8192;
const HEAD_BYTES: usize = 16 << 10;
/// For a TLS handshake, and for a request's head, counted from the end of the request before.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Server {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    config: ApiConfig,
}

#[derive(Clone)]
struct Site {
    routes: TowerToHyperService<axum::Router>,
    config: Arc<ApiConfig>,
    draining: CancellationToken,
}

impl Server {
    pub async fn bind(home: &Home) -> Result<Self> {
        let config = home.config().api.clone();
        let listen = || {
            let socket = if config.listen.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(config.listen)?;
            socket.listen(4096)
        };
        let listener = listen().with_context(|| {
            format!(
                "cannot serve the API on {}: stop what is using it, or change `api.listen` in node.toml",
                config.listen
            )
        })?;
        Ok(Self { listener, tls: tls(home).context("cannot use api.tls_certificate and api.tls_key")?, config })
    }

    /// Serves until `draining`, and then until the requests in progress have finished.
    pub async fn run(self, core: Handle, draining: CancellationToken) {
        let app = Arc::new(App { core, allowances: Allowances::default(), draining: draining.clone() });
        let site = Site { routes: TowerToHyperService::new(router(app)), config: Arc::new(self.config), draining };
        let room = Arc::new(Semaphore::new(CONNECTIONS as usize));
        let accept = async || (room.clone().acquire_owned().await, self.listener.accept().await);
        while let Some((seat, accepted)) = site.draining.run_until_cancelled(accept()).await {
            let Ok((socket, _)) = accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept a connection"))
            else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let _ = socket.set_nodelay(true);
            let (site, tls) = (site.clone(), self.tls.clone());
            tokio::spawn(async move {
                match tls {
                    None => site.serve(socket).await,
                    // Boxed, or every plain connection would be as large as one with TLS.
                    Some(tls) => Box::pin(site.serve_tls(tls, socket)).await,
                }
                drop(seat);
            });
        }
        drop(self.listener);
        let _ = room.acquire_many(CONNECTIONS).await;
    }
}

impl Site {
    async fn serve_tls(self, tls: TlsAcceptor, socket: tokio::net::TcpStream) {
        if let Ok(Ok(socket)) = tokio::time::timeout(PATIENCE, tls.accept(socket)).await {
            self.serve(socket).await;
        }
    }

    async fn serve(self, socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) {
        let Self { routes, config, draining } = self;
        let service = service_fn(move |request: hyper::Request<_>| match origin::check(request.headers(), &config) {
            Ok(()) => Either::Left(routes.call(request)),
            Err(problem) => Either::Right(ready(Ok::<_, Infallible>(problem.into_response()))),
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(HEAD_BYTES);
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(socket), service));
        if draining.child_token().run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

fn tls(home: &Home) -> Result<Option<TlsAcceptor>> {
    let ApiConfig { tls_certificate: Some(chain), tls_key: Some(key), .. } = &home.config().api else {
        return Ok(None);
    };
    let chain = fs_err::read(home.folder().join(chain))?;
    let chain = CertificateDer::pem_slice_iter(&chain).collect::<Result<_, _>>()?;
    let key = PrivateKeyDer::from_pem_slice(&fs_err::read(home.folder().join(key))?)?;
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is what Noise and the hashes already use")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    Ok(Some(Arc::new(config).into()))
}

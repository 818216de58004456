//! Accepting connections, with or without TLS, and what applies to every request whatever its route.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::body::{Body, HttpBody};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use credence_judges::Panel;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use nix::sys::resource::{Resource, getrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::allowance::Allowance;
use super::connections::{Connection, Connections};
use super::{App, origin, router};
use crate::core::Handle;
use crate::tls::Tls;
use crate::{ApiConfig, Home};

const CONNECTIONS: u64 = 8192;
const HEAD_BYTES: usize = 16 << 10;
/// For a TLS handshake, and for a request's head, counted from the end of the request before.
const PATIENCE: Duration = Duration::from_secs(30);
/// A larger answer counts against its actor until it has been sent.
const FREE_ANSWER_BYTES: usize = 16 << 10;

pub(crate) struct Server {
    listener: TcpListener,
    tls: Option<Tls>,
    home: Home,
    connections: usize,
}

struct Site {
    app: Arc<App>,
    routes: TowerToHyperService<axum::Router>,
    config: ApiConfig,
}

/// An answer, and the allowance that it holds while it is in memory.
struct Unsent(Bytes, #[expect(dead_code, reason = "it is held")] Allowance);

impl Server {
    /// Call it on the runtime that is to serve.
    pub async fn bind(home: Home) -> Result<Self> {
        let address = home.config().api.listen;
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(4096)
        };
        let listener = listen().with_context(|| {
            format!("cannot serve the API on {address}: stop what is using it, or change `api.listen` in node.toml")
        })?;
        // Clients must not be able to use up the descriptors that the database needs.
        let connections = CONNECTIONS.min(getrlimit(Resource::RLIMIT_NOFILE)?.0 / 2);
        if connections < CONNECTIONS {
            tracing::warn!(connections, "the limit on open files allows few connections: raise it to 16384");
        }
        Ok(Self { listener, tls: Tls::load(&home)?, home, connections: connections as usize })
    }

    /// Serves until `draining`, and then until the requests in progress have finished.
    pub async fn run(self, core: Handle, panel: Panel, draining: CancellationToken) {
        let Self { listener, tls, home, connections: limit } = self;
        let (tls_expires, config) = (tls.as_ref().map(|tls| tls.expires), home.config().api.clone());
        let app = Arc::new(App::new(core, panel, home, tls_expires, limit, draining.clone()));
        let connections = app.connections.clone();
        let site = Arc::new(Site { routes: TowerToHyperService::new(router(app.clone())), app: app.clone(), config });
        tokio::select! {
            () = site.accept(listener, tls.map(|tls| tls.acceptor), &connections) => {}
            () = connections.keep_closing_idle() => {}
            () = app.keep_sampling() => {}
            () = draining.cancelled() => {}
        }
        connections.all_closed().await;
    }
}

impl Site {
    async fn accept(self: Arc<Self>, listener: TcpListener, tls: Option<TlsAcceptor>, connections: &Arc<Connections>) {
        for number in 0.. {
            let accepted = listener.accept().await;
            let Ok((socket, _)) = accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept a connection"))
            else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let _ = socket.set_nodelay(true);
            let (site, tls, seat) = (self.clone(), tls.clone(), connections.seat(number).await);
            tokio::spawn(async move {
                let connection = &seat.connection;
                let serving = async {
                    match tls {
                        None => site.serve(socket, connection).await,
                        // Boxed, or every plain connection would be as large as one with TLS.
                        Some(tls) => Box::pin(site.serve_tls(tls, socket, connection)).await,
                    }
                };
                if connection.evicted.run_until_cancelled(serving).await.is_none() {
                    site.app.metrics.evictions.inc();
                }
                drop(seat);
            });
        }
    }

    async fn serve_tls(&self, tls: TlsAcceptor, socket: TcpStream, connection: &Arc<Connection>) {
        let handshake = tokio::time::timeout(PATIENCE, tls.accept(socket));
        if let Some(Ok(Ok(socket))) = self.app.draining.run_until_cancelled(handshake).await {
            self.serve(socket, connection).await;
        }
    }

    async fn serve(&self, socket: impl AsyncRead + AsyncWrite + Send + Unpin, connection: &Arc<Connection>) {
        let service = service_fn(|request| self.answer(request, connection));
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(HEAD_BYTES);
        let mut serving = std::pin::pin!(builder.serve_connection(TokioIo::new(socket), service));
        if self.app.draining.child_token().run_until_cancelled(serving.as_mut()).await.is_none() {
            serving.as_mut().graceful_shutdown();
            let _ = serving.await;
        }
    }

    async fn answer(
        &self,
        mut request: hyper::Request<Incoming>,
        connection: &Arc<Connection>,
    ) -> Result<Response, Infallible> {
        let began = Instant::now();
        connection.begin_request(began);
        let is_submission = request.method() == Method::POST && request.uri().path() == "/v1/beliefs";
        request.extensions_mut().insert(connection.clone());
        let response = match origin::check(request.headers(), &self.config) {
            Ok(()) => self.routes.call(request).await?,
            Err(problem) => problem.into_response(),
        };
        self.app.metrics.count(response.status());
        match response.status() {
            StatusCode::OK if is_submission => self.app.metrics.verdict_seconds.observe(began.elapsed().as_secs_f64()),
            StatusCode::TOO_MANY_REQUESTS => {
                let due = tokio::time::sleep_until(connection.next_refusal(Instant::now()).into());
                self.app.draining.run_until_cancelled(due).await;
            }
            _ => {}
        }
        Ok(self.charged(response, connection).await)
    }

    async fn charged(&self, response: Response, connection: &Connection) -> Response {
        let is_large = response.body().size_hint().exact().is_some_and(|bytes| bytes > FREE_ANSWER_BYTES as u64);
        let Some(actor) = is_large.then(|| connection.actor()).flatten() else { return response };
        let (head, body) = response.into_parts();
        let Ok(bytes) = body.collect().await.map(|body| body.to_bytes()) else {
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        };
        let allowance = self.app.allowances.charge(actor, bytes.len());
        Response::from_parts(head, Body::from(Bytes::from_owner(Unsent(bytes, allowance))))
    }
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

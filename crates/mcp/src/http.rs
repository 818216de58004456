//! Streamable HTTP. It keeps no sessions: every request shows a credential, and is served as that actor alone.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::response::{IntoResponse, Response};
use credence_client::{Client, Credential};
use credence_protocol::{Digest, RefusalCode, Token};
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::ServerHandler;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::{Agent, MESSAGE_BYTES};

const PATH: &str = "/mcp";
/// Half of the 1,024 files that a process is often allowed. The rest are for its connections to the nodes.
const CONNECTIONS: usize = 512;
/// A request's head is read before its sender is known. A real one takes a few hundred bytes.
const HEAD_BYTES: usize = 16 << 10;
/// For a request's head, counted from the end of the request before.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct HttpServer {
    listener: TcpListener,
    config: StreamableHttpServerConfig,
    url: String,
}

/// Tools that act with the operator's own credential, for callers who show a secret.
pub struct LentActor<S> {
    tools: S,
    /// Hashes are compared, so that timing tells nothing of the secret.
    secret: Digest,
}

struct Site<S> {
    config: StreamableHttpServerConfig,
    hive: Option<Client>,
    loan: Option<LentActor<S>>,
}

impl<S> LentActor<S> {
    pub fn new(tools: S, secret: &str) -> Self {
        Self { tools, secret: Token::hash_of(secret) }
    }
}

impl HttpServer {
    /// `proxy` is the name at which a proxy offers this server under TLS.
    pub async fn bind(address: SocketAddr, proxy: Option<String>) -> Result<Self> {
        ensure!(
            address.ip().is_loopback() || proxy.is_some(),
            "{address} is not a loopback address, and tokens would cross the network in the clear: put a proxy with \
             TLS in front, and give --behind-proxy HOST"
        );
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| format!("cannot listen on {address}: give --http another address"))?;
        let mut config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(MESSAGE_BYTES)
            // No origin is listed, so no web page is served.
            .enforce_origin_validation();
        config.allowed_hosts.extend(proxy.into_iter().chain([address.ip().to_string()]));
        Ok(Self { url: format!("http://{}{PATH}", listener.local_addr()?), listener, config })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Agents with a token reach the hive through `hive`, whose own credential is never used.
    pub async fn serve<S: ServerHandler + Clone>(&self, hive: Option<Client>, loan: Option<LentActor<S>>) -> ! {
        let (site, seats) =
            (Arc::new(Site { config: self.config.clone(), hive, loan }), Arc::new(Semaphore::new(CONNECTIONS)));
        loop {
            let (site, seat) = (site.clone(), seats.clone().acquire_owned().await);
            let accepted = self.listener.accept().await;
            let Ok((socket, _)) = accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept a connection"))
            else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let _ = socket.set_nodelay(true);
            tokio::spawn(async move {
                let service = service_fn(|request| site.answer(request));
                let mut builder = http1::Builder::new();
                builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(HEAD_BYTES);
                let _ = builder.serve_connection(TokioIo::new(socket), service).await;
                drop(seat);
            });
        }
    }
}

impl<S: ServerHandler + Clone> Site<S> {
    async fn answer(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        if request.uri().path() != PATH {
            return Ok((StatusCode::NOT_FOUND, format!("the MCP endpoint is {PATH}\n")).into_response());
        }
        let Some(bearer) = bearer(&request) else { return Ok(self.turn_away("no credential was sent")) };
        if let Some(loan) = self.loan.as_ref().filter(|loan| loan.secret == Token::hash_of(bearer)) {
            return Ok(self.hand_over(loan.tools.clone(), request).await);
        }
        let Some(hive) = &self.hive else { return Ok(self.turn_away("that is not this server's secret")) };
        let client = hive.with_credential(Credential::Token(bearer.into()));
        // So that a client with a wrong token fails to connect, and not at its model's first call.
        if client.status().await.is_err_and(|error| error.code() == Some(RefusalCode::Unauthenticated)) {
            return Ok(self.turn_away("that token is wrong or revoked"));
        }
        Ok(self.hand_over(Agent::from(client), request).await)
    }

    async fn hand_over(&self, tools: impl ServerHandler + Clone, request: Request<Incoming>) -> Response {
        let sessions = Arc::new(NeverSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(tools.clone()), sessions, self.config.clone());
        service.handle(request).await.into_response()
    }

    fn turn_away(&self, cause: &str) -> Response {
        let wanted = if self.hive.is_some() { "an agent's token" } else { "the secret whose file the server named" };
        let detail = format!("{cause}: send `Authorization: Bearer` and {wanted}\n");
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], detail).into_response()
    }
}

fn bearer(request: &Request<Incoming>) -> Option<&str> {
    let (scheme, secret) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then_some(secret.trim())
}

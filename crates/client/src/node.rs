//! One HTTP exchange with one node.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use credence_protocol::api::Problem;
use credence_protocol::{Digest, Refusal, RefusalCode, SignedRead};
use reqwest::header::{AUTHORIZATION, HeaderValue, RETRY_AFTER};
use reqwest::{Certificate, Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use url::{Host, Url};

use crate::credential::Credential;
use crate::error::Error;
use crate::time::now;

/// The most of one answer that is read: several times the largest page that a node gives.
const ANSWER_BYTES: usize = 64 << 20;
/// Half of what nodes allow, so that the clocks may differ either way.
const READ_LIFETIME: Duration = Duration::from_secs(150);
/// The longest `Retry-After` that a node gives. None that is longer is honoured, or one node could silence a client.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub(crate) struct Node {
    pub url: Url,
    http: reqwest::Client,
    in_progress: AtomicUsize,
}

/// Counts as one of a node's requests in progress until it is dropped.
pub(crate) struct InProgress<'a>(&'a Node);

impl Drop for InProgress<'_> {
    fn drop(&mut self) {
        self.0.in_progress.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Why one node's answer is of no use.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Down(String),
    #[error("its answer cannot be trusted: {0}")]
    Unsound(String),
    /// It is there, but cannot serve the request yet.
    #[error("{cause}")]
    Stalled { cause: String, retry_after: Duration },
    #[error("{refusal}")]
    Overloaded { refusal: Refusal, retry_after: Duration },
    #[error("{0}")]
    Refused(Refusal),
}

impl Fault {
    pub fn stalled(cause: impl Into<String>) -> Self {
        Self::Stalled { cause: cause.into(), retry_after: Duration::ZERO }
    }

    /// For a request that would still be over the rate after any pause that is worth taking.
    pub fn rate_limit_as_refusal(self) -> Self {
        match self {
            Self::Overloaded { refusal, .. } if refusal.code == RefusalCode::RateLimited => Self::Refused(refusal),
            other => other,
        }
    }

    pub fn unsound(cause: impl ToString) -> Self {
        Self::Unsound(cause.to_string())
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() && !error.is_connect() {
            return Self::stalled("it did not answer");
        }
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self::Down(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

/// The addresses in their order, without those that only spell an earlier one differently. A node that was listed
/// twice would count as two witnesses.
pub(crate) fn distinct(addresses: &[Url]) -> Vec<&Url> {
    let mut seen = BTreeSet::new();
    let place = |url: &Url| {
        let host = match url.host_str().unwrap_or_default().trim_end_matches('.') {
            "127.0.0.1" | "[::1]" => "localhost",
            host => host,
        };
        (host.to_owned(), url.port_or_known_default(), url.path().trim_end_matches('/').to_owned())
    };
    addresses.iter().filter(|url| seen.insert(place(url))).collect()
}

impl Node {
    pub fn new(url: &Url, ca: Option<&[u8]>) -> Result<Self, Error> {
        let loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        // It fails only if the program has already chosen a provider, which then serves.
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but the rest of the build already uses it"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let unusable = |error: reqwest::Error| Error::Setup(format!("cannot set up TLS: {}", Fault::from(error)));
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let http = match (url.scheme(), ca) {
            ("https", None) => http,
            ("https", Some(pem)) => match Certificate::from_pem_bundle(pem).map_err(unusable)? {
                roots if roots.is_empty() => return Err(Error::Setup("the CA file holds no PEM certificate".into())),
                roots => http.tls_certs_only(roots),
            },
            // No roots, so that a machine without any can still reach its own nodes.
            ("http", _) if loopback => http.tls_certs_only([]),
            _ => return Err(Error::Setup(format!("{url} must start with https://, or with http:// on loopback"))),
        };
        let http = if loopback { http.no_proxy() } else { http };
        let http = http.connect_timeout(Duration::from_secs(5)).build().map_err(unusable)?;
        Ok(Self { url: url.clone(), http, in_progress: AtomicUsize::new(0) })
    }

    pub fn begin_request(&self) -> InProgress<'_> {
        self.in_progress.fetch_add(1, Ordering::Relaxed);
        InProgress(self)
    }

    /// How many of this client's requests it has yet to answer.
    pub fn in_progress(&self) -> usize {
        self.in_progress.load(Ordering::Relaxed)
    }

    /// `target` is the path and query, already percent-encoded.
    pub fn request(&self, method: Method, target: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{target}", self.url.as_str().trim_end_matches('/')))
    }

    pub fn authorised(&self, method: Method, target: &str, hive: &Digest, credential: &Credential) -> RequestBuilder {
        let request = self.request(method, target);
        match credential {
            Credential::Token(token) => request.bearer_auth(token),
            Credential::Key(key) => {
                let signed = SignedRead::sign(key, hive, target, now() + READ_LIFETIME).to_string();
                let mut header = HeaderValue::try_from(signed).expect("a signed read is ASCII");
                header.set_sensitive(true);
                request.header(AUTHORIZATION, header)
            }
        }
    }
}

/// Sends a request, and turns an error's problem document into a fault.
pub(crate) async fn send(request: RequestBuilder) -> Result<Response, Fault> {
    let response = request.send().await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let retry_after = Duration::from_secs(seconds.unwrap_or(1)).min(LONGEST_PAUSE);
    let refusal = read::<Problem>(response).await.map(|problem| Refusal::new(problem.code, problem.detail));
    Err(match refusal {
        Ok(refusal) if status == StatusCode::TOO_MANY_REQUESTS => Fault::Overloaded { refusal, retry_after },
        Ok(refusal) if status.is_server_error() => Fault::Stalled { cause: refusal.detail, retry_after },
        Ok(refusal) => Fault::Refused(refusal),
        // A proxy's page.
        Err(_) if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
            Fault::Stalled { cause: status.to_string(), retry_after }
        }
        Err(_) => Fault::Down(format!("it answered {status}, and not as a Credence node does")),
    })
}

pub(crate) async fn read<T: DeserializeOwned>(mut response: Response) -> Result<T, Fault> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > ANSWER_BYTES {
            return Err(Fault::unsound(format!("it is over {ANSWER_BYTES} bytes")));
        }
        body.extend_from_slice(&chunk);
    }
    credence_protocol::from_json(&body).map_err(Fault::unsound)
}

//! Asks a language model behind an OpenAI-compatible endpoint.

mod prompt;
#[cfg(test)]
mod tests;

use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use credence_protocol::{Answer, Assignment, Ballot, Digest, Invalid, Name, Statement};
use futures::future::OptionFuture;
use reqwest::header::{HeaderValue, RETRY_AFTER};
use reqwest::{Client, StatusCode, redirect};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::Semaphore;
use url::{Host, Url};

use crate::library::{Library, Passage};
use crate::{BoxFuture, Judge, blocking, config, http, unable};

/// Not `OPENAI_API_KEY`: a key kept for one service must not go to whichever one is named here.
const KEY_VARIABLE: &str = "CREDENCE_LLM_KEY";
const PASSAGES: usize = 5;
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LlmConfig {
    /// The API's base, such as `http://127.0.0.1:8080/v1`.
    pub url: Url,
    pub model: String,
    /// A file that holds the API key. Without one, the key is taken from the environment, if it is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_file: Option<PathBuf>,
    /// A folder whose passages the model is shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub docs: Option<PathBuf>,
    /// Without one, it serves every scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Name>,
    #[serde(default = "default_timeout")]
    pub timeout_seconds: u32,
    /// Requests in flight.
    #[serde(default = "default_parallel")]
    pub parallel: NonZeroU8,
    /// More fields for the request, since models differ in which they accept.
    #[serde(default = "default_options")]
    pub options: Map<String, Value>,
}

fn default_timeout() -> u32 {
    20
}

fn default_parallel() -> NonZeroU8 {
    NonZeroU8::MIN.saturating_add(1)
}

fn default_options() -> Map<String, Value> {
    Map::from_iter([("temperature".into(), json!(0)), ("max_tokens".into(), json!(400))])
}

impl LlmConfig {
    pub(crate) fn anchor(&mut self, folder: &Path) {
        for path in self.key_file.iter_mut().chain(&mut self.docs) {
            *path = folder.join(&path);
        }
    }

    pub fn new(url: Url, model: String, docs: Option<PathBuf>) -> Self {
        let (timeout_seconds, parallel, options) = (default_timeout(), default_parallel(), default_options());
        Self { url, model, key_file: None, docs, scope: None, timeout_seconds, parallel, options }
    }
}

pub(crate) struct Llm {
    config: LlmConfig,
    client: Client,
    endpoint: Url,
    key: Option<String>,
    library: Option<Library>,
    timeout: Duration,
    turns: Semaphore,
}

impl Llm {
    pub async fn start(config: &LlmConfig, folder: &Path) -> Result<Self, Invalid> {
        let url = &config.url;
        Invalid::unless(matches!(url.scheme(), "http" | "https"), || "`url` must be http or https".into())?;
        Invalid::unless(url.username().is_empty() && url.password().is_none(), || {
            format!("`url` holds a credential: put the key in {KEY_VARIABLE} or a `key_file`")
        })?;
        Invalid::unless(!config.model.is_empty(), || "`model` is empty".into())?;
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        let mut endpoint = url.clone();
        endpoint.set_path(&format!("{}/chat/completions", if base.is_empty() { "/v1" } else { base }));

        let client = http::client(url.scheme() == "https").redirect(redirect::Policy::none());
        let is_local = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        let client = if is_local { client.no_proxy() } else { client };
        Ok(Self {
            client: client.build().map_err(|error| Invalid::new(http::cause(error)))?,
            endpoint,
            key: key(config.key_file.as_ref().map(|file| folder.join(file)))?,
            library: match &config.docs {
                Some(docs) => Some(Library::open(&folder.join(docs), None).await?),
                None => None,
            },
            timeout: config::timeout(config.timeout_seconds)?,
            turns: Semaphore::new(config.parallel.get().into()),
            config: config.clone(),
        })
    }

    async fn passages(&self, assignment: &Assignment) -> Result<Vec<Arc<Passage>>, Answer> {
        let Some(library) = &self.library else { return Ok(Vec::new()) };
        let (edition, text) = (library.consult(&assignment.statement).await?, assignment.statement.content.clone());
        let found = blocking::run(move || {
            Ok(edition.search.find(&text, PASSAGES).into_iter().map(|it| it.0.clone()).collect())
        })
        .await;
        found.map_err(|error| unable(error.to_string()))
    }

    /// Tries a busy or failing service once more.
    async fn post(&self, request: &Value) -> Result<Vec<u8>, String> {
        let send = || {
            let post = self.client.post(self.endpoint.clone()).json(request);
            self.key.iter().fold(post, |post, key| post.bearer_auth(key)).send()
        };
        let mut response = send().await.map_err(http::cause)?;
        if response.status() == StatusCode::TOO_MANY_REQUESTS || response.status().is_server_error() {
            let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let pause = asked.map_or(PAUSE, Duration::from_secs);
            if pause < self.timeout / 2 {
                tokio::time::sleep(pause).await;
                response = send().await.map_err(http::cause)?;
            }
        }
        http::body(response).await
    }
}

impl Judge for Llm {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            if self.config.scope.as_ref().is_some_and(|scope| *scope != assignment.statement.scope) {
                return unable("the model is not asked about this scope");
            }
            let passages = match self.passages(assignment).await {
                Ok(passages) => passages,
                Err(answer) => return answer,
            };
            let (request, _turn) = (prompt::request(&self.config, assignment, &passages), self.turns.acquire().await);
            let reply = tokio::time::timeout(self.timeout, self.post(&request)).await;
            let reply = reply.unwrap_or_else(|_| Err(format!("no reply in {} s", self.config.timeout_seconds)));
            match reply.and_then(|body| prompt::answer(&body, &self.config.model, &passages)) {
                // A gateway may echo the request's headers.
                Ok(answer) if self.key.as_ref().is_some_and(|key| answer.reasoning.contains(key)) => {
                    Answer { reasoning: "the model's reasoning is withheld: it held the API key".into(), ..answer }
                }
                Ok(answer) => answer,
                Err(cause) => {
                    tracing::warn!("the llm judge votes unable: {cause}");
                    unable(format!("the model gave no answer: {cause}"))
                }
            }
        })
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async { OptionFuture::from(self.library.as_ref().map(Library::digest)).await.unwrap_or(Digest::ZERO) })
    }

    fn still_holds<'a>(&'a self, _: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        let holds = OptionFuture::from(self.library.as_ref().map(|library| library.still_holds(ballot)));
        Box::pin(async { holds.await.unwrap_or(true) })
    }
}

fn key(file: Option<PathBuf>) -> Result<Option<String>, Invalid> {
    let key = match file {
        Some(file) => credence_secrets::read_private(&file).map_err(|error| Invalid::new(error.to_string()))?,
        None => std::env::var_os(KEY_VARIABLE).unwrap_or_default().into_encoded_bytes(),
    };
    let header = HeaderValue::from_bytes(key.trim_ascii()).ok();
    let key = header.as_ref().and_then(|header| header.to_str().ok());
    let key = key.ok_or_else(|| Invalid::new("the API key must be one line of ASCII"))?;
    Ok((!key.is_empty()).then(|| key.into()))
}

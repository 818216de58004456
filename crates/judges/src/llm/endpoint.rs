//! Sends a prompt to a provider, in a form that the provider accepts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use credence_protocol::Invalid;
use parking_lot::Mutex;
use reqwest::header::{HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, redirect};
use serde_json::{Value, json};
use url::{Host, Url};

use super::prompt::Prompt;
use super::settings::LlmConfig;
use crate::{http, timeout_setting};

/// Not `OPENAI_API_KEY`: a key kept for one service must not go to whichever one is named here.
const KEY_VARIABLE: &str = "CREDENCE_LLM_KEY";
/// Before trying a busy service again, unless it names a time.
const PAUSE: Duration = Duration::from_millis(500);
/// Enough of a provider's error to show its cause.
const DETAIL_BYTES: usize = 400;

pub(super) struct Endpoint {
    config: LlmConfig,
    client: Client,
    url: Url,
    key: Option<String>,
    timeout: Duration,
    /// The last that worked.
    dialect: Mutex<Dialect>,
}

/// The optional fields of a request, which some providers refuse. There is no limit on tokens among them: providers
/// name it differently, and a model that thinks first spends it before it answers.
#[derive(Clone, Copy)]
struct Dialect {
    tunes_sampling: bool,
    format: Format,
}

#[derive(Clone, Copy)]
enum Format {
    Schema,
    AnyJson,
    Text,
}

pub(super) struct Failure {
    /// For the ballot. It quotes nothing from the provider, which may say anything.
    pub summary: String,
    /// For the operator's log: the provider's own words, if there are any.
    pub detail: String,
}

impl<T: Into<String>> From<T> for Failure {
    fn from(summary: T) -> Self {
        Self { summary: summary.into(), detail: String::new() }
    }
}

impl Endpoint {
    pub fn new(config: &LlmConfig, folder: &Path) -> Result<Self, Invalid> {
        let mut url = config.url.clone();
        Invalid::unless(matches!(url.scheme(), "http" | "https"), || "`url` must be http or https".into())?;
        Invalid::unless(url.username().is_empty() && url.password().is_none(), || {
            format!("`url` holds a credential: put the key in {KEY_VARIABLE} or a `key_file`")
        })?;
        Invalid::unless(!config.model.is_empty(), || "`model` is empty".into())?;
        let base = config.url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{}/chat/completions", if base.is_empty() { "/v1" } else { base }));

        let client = http::client(url.scheme() == "https").redirect(redirect::Policy::none());
        let is_local = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        let client = if is_local { client.no_proxy() } else { client };
        Ok(Self {
            client: client.build().map_err(|error| Invalid::new(http::cause(error)))?,
            url,
            key: key(config.key_file.as_ref().map(|file| folder.join(file)))?,
            timeout: timeout_setting::checked(config.timeout_seconds)?,
            dialect: Mutex::new(Dialect { tunes_sampling: true, format: Format::Schema }),
            config: config.clone(),
        })
    }

    pub fn model(&self) -> &str {
        &self.config.model
    }

    pub fn reveals_key(&self, text: &str) -> bool {
        self.key.as_ref().is_some_and(|key| text.contains(key))
    }

    /// The body of the reply.
    pub async fn complete(&self, prompt: &Prompt) -> Result<Vec<u8>, Failure> {
        let reply = tokio::time::timeout(self.timeout, self.negotiate(prompt)).await;
        reply.unwrap_or_else(|_| Err(format!("no reply in {} s", self.config.timeout_seconds).into()))
    }

    /// A plainer dialect is kept only once it has worked, so a belief that the provider refuses changes nothing.
    async fn negotiate(&self, prompt: &Prompt) -> Result<Vec<u8>, Failure> {
        let mut dialect = *self.dialect.lock();
        loop {
            let response = self.post(&self.request(prompt, dialect)).await?;
            let status = response.status();
            if status.is_success() {
                *self.dialect.lock() = dialect;
                return Ok(http::body(response).await?);
            }
            let complaint = self.complaint(response).await;
            let is_about_the_request = matches!(status, StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY);
            match dialect.plainer(&complaint) {
                Some(plainer) if is_about_the_request => dialect = plainer,
                _ => {
                    let detail = format!(": {:?}", &complaint[..complaint.floor_char_boundary(DETAIL_BYTES)]);
                    return Err(Failure { summary: format!("the service answered {status}"), detail });
                }
            }
        }
    }

    fn request(&self, prompt: &Prompt, dialect: Dialect) -> Value {
        let mut request = json!({"model": self.config.model, "messages": prompt.messages});
        if dialect.tunes_sampling {
            request["temperature"] = json!(0);
        }
        match dialect.format {
            Format::Schema => {
                let schema = json!({"name": "check", "strict": true, "schema": prompt.schema});
                request["response_format"] = json!({"type": "json_schema", "json_schema": schema});
            }
            Format::AnyJson => request["response_format"] = json!({"type": "json_object"}),
            Format::Text => {}
        }
        for (name, value) in &self.config.options {
            // A request without these is better than one that is refused.
            let is_refused = !dialect.tunes_sampling && ["temperature", "max_tokens"].contains(&name.as_str());
            if !is_refused && !["model", "messages", "response_format"].contains(&name.as_str()) {
                request[name] = value.clone();
            }
        }
        request
    }

    /// Tries a busy or failing service once more.
    async fn post(&self, request: &Value) -> Result<Response, String> {
        let send = async || {
            let mut post = self.client.post(self.url.clone()).json(request);
            if let Some(key) = &self.key {
                post = post.bearer_auth(key);
            }
            post.send().await.map_err(http::cause)
        };
        let response = send().await?;
        if response.status() == StatusCode::TOO_MANY_REQUESTS || response.status().is_server_error() {
            let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let pause = asked.map_or(PAUSE, Duration::from_secs);
            if pause < self.timeout / 2 {
                tokio::time::sleep(pause).await;
                return send().await;
            }
        }
        Ok(response)
    }

    /// The message of an error, without the key, which some providers repeat.
    async fn complaint(&self, mut response: Response) -> String {
        let start = response.chunk().await.ok().flatten().unwrap_or_default();
        let body: Value = serde_json::from_slice(&start).unwrap_or_default();
        let message = body["error"]["message"].as_str().map_or(String::from_utf8_lossy(&start), Into::into);
        match &self.key {
            Some(key) => message.replace(key, "[the key]"),
            None => message.into_owned(),
        }
    }
}

impl Dialect {
    /// Providers name the field that they refuse if it is a number, but not always if it is the format.
    fn plainer(self, complaint: &str) -> Option<Self> {
        if self.tunes_sampling && ["temperature", "max_tokens"].iter().any(|field| complaint.contains(field)) {
            return Some(Self { tunes_sampling: false, ..self });
        }
        match self.format {
            Format::Schema => Some(Self { format: Format::AnyJson, ..self }),
            Format::AnyJson => Some(Self { format: Format::Text, ..self }),
            Format::Text => None,
        }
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

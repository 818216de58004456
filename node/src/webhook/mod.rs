//! Tells other systems of cases, and of beliefs that fall, in messages signed as Standard Webhooks 1.0 lays down.
//!
//! Each webhook follows the certified log on its own, and sends its messages in order, each at least once. A message's
//! id is the same on every node, so several nodes can send to one receiver that drops repeats.

mod notices;
mod progress;
pub(crate) mod settings;
mod signature;

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use credence_ledger::Reader;
use credence_protocol::api::FailingWebhook;
use credence_protocol::{Digest, Timestamp};
use credence_store::StoreError;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use self::notices::Notice;
use self::progress::{Failure, Progress};
use self::settings::WebhookConfig;
use self::signature::Secrets;
use crate::Home;
use crate::core::Shared;

/// The standard advises 15 to 30 seconds.
const ANSWER_WITHIN: Duration = Duration::from_secs(20);
/// The wait doubles between these. A receiver that restarts is hardly kept waiting, and one that is down hardly troubled.
const RETRY_FIRST: Duration = Duration::from_secs(1);
const RETRY_AT_MOST: Duration = Duration::from_secs(300);
/// An outage over a weekend loses nothing, and a message that is always refused does not hold up the others for ever.
const GIVE_UP_AFTER: Duration = Duration::from_secs(3 * 86_400);
/// No person needs to hear sooner, and a busy hive's blocks are then read many at a time.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// Some tens of milliseconds of reading. When there is nothing to send, progress is also saved only this often.
const EVENTS_AT_ONCE: u64 = 16_384;
/// A block's time comes from another node's clock, which can be this far behind.
const CLOCK_SKEW: Duration = Duration::from_secs(10);

pub(crate) struct Webhook {
    /// Which table of the settings, from 1. Logs name this, since the address may be a secret.
    number: usize,
    config: WebhookConfig,
    console: String,
    secrets: Secrets,
    client: reqwest::Client,
    shared: Arc<Shared>,
    progress: Progress,
    progress_path: PathBuf,
}

/// The node's webhooks whose last attempt failed.
pub(crate) fn failing(home: &Home, hive: &Digest) -> Vec<FailingWebhook> {
    let failing = |(number, config): (usize, &WebhookConfig)| {
        let Failure { since, cause } = Progress::load(&Progress::path(home, hive, &config.url)).ok()??.failure?;
        Some(FailingWebhook { number, since, cause })
    };
    (1..).zip(&home.config().webhooks).filter_map(failing).collect()
}

/// Fails if a webhook's secret would keep the node from starting.
pub fn check_webhooks(home: &Home) -> Result<()> {
    for (number, config) in (1..).zip(&home.config().webhooks) {
        Secrets::read(&home.folder().join(&config.secret_file)).with_context(|| cannot_start(number))?;
    }
    Ok(())
}

fn cannot_start(number: usize) -> String {
    format!("webhook {number} in node.toml cannot start")
}

pub(crate) fn open_all(home: &Home, shared: &Arc<Shared>) -> Result<Vec<Webhook>> {
    let open = |(number, config): (usize, &WebhookConfig)| {
        Webhook::open(number, config.clone(), home, shared.clone()).with_context(|| cannot_start(number))
    };
    (1..).zip(&home.config().webhooks).map(open).collect()
}

impl Webhook {
    fn open(number: usize, config: WebhookConfig, home: &Home, shared: Arc<Shared>) -> Result<Self> {
        let secrets = Secrets::read(&home.folder().join(&config.secret_file))?;
        let progress_path = Progress::path(home, &shared.hive, &config.url);
        let saved = Progress::load(&progress_path)?;
        let progress = saved.unwrap_or_else(|| Progress::new(now(), *shared.log_size.borrow()));
        progress.save(&progress_path)?;
        let console = config.console_url.as_ref().map_or_else(|| home.config().api.url(), ToString::to_string);
        let (console, client) = (console.trim_end_matches('/').into(), client(&config)?);
        Ok(Self { number, config, console, secrets, client, shared, progress, progress_path })
    }

    /// Never ends, and never stops the node: verdicts do not depend on it.
    pub async fn run(mut self) {
        let _ = self.shared.pulse.subscribe().wait_for(|pulse| pulse.consensus.working).await;
        // A hive that was restored from a backup has a shorter log.
        self.progress.next = self.progress.next.min(*self.shared.log_size.borrow());
        while let Err(error) = self.follow_log().await {
            tracing::error!(webhook = self.number, "a webhook cannot go on, and will try again: {error:#}");
            sleep(RETRY_AT_MOST).await;
        }
    }

    async fn follow_log(&mut self) -> Result<()> {
        let (mut log_size, mut saved) = (self.shared.log_size.subscribe(), self.progress.next);
        loop {
            let first = self.progress.next;
            let size = *log_size.wait_for(|size| *size > first).await?;
            let end = size.min(first + EVENTS_AT_ONCE);
            for notice in self.read(move |reader| notices::find(reader, first..end)).await? {
                if self.config.wants(notice.kind, &notice.scope) && notice.time + CLOCK_SKEW >= self.progress.added_at {
                    self.deliver(&notice).await?;
                    self.progress.next = notice.index + 1;
                    saved = self.save().await?;
                }
            }
            self.progress.next = end;
            if end - saved >= EVENTS_AT_ONCE {
                saved = self.save().await?;
            }
            if end == size {
                sleep(LOOK_EVERY).await;
            }
        }
    }

    async fn deliver(&mut self, notice: &Notice) -> Result<()> {
        let (id, mut wait) = (format!("msg_{:.16}_{}", self.shared.hive, notice.index), RETRY_FIRST);
        loop {
            let (unsent, console, include_text) = (notice.clone(), self.console.clone(), self.config.include_text);
            let body = self.read(move |reader| unsent.body(reader, &console, include_text)).await?;
            let Err(cause) = self.post(&id, body).await else {
                self.progress.failure = None;
                return Ok(());
            };
            tracing::warn!(webhook = self.number, id, cause, "a webhook's message was not taken");
            let since = self.progress.failure.as_ref().map_or_else(now, |failure| failure.since);
            let failure = Some(Failure { since, cause });
            if self.progress.failure != failure {
                self.progress.failure = failure;
                self.save().await?;
            }
            if now().since(notice.time.max(since)) > GIVE_UP_AFTER {
                tracing::error!(
                    webhook = self.number,
                    id,
                    "a webhook's message is dropped after three days of attempts"
                );
                return Ok(());
            }
            // Nodes that share a receiver must not all come back at once.
            sleep(wait.mul_f64(rand::random_range(0.5..1.0))).await;
            wait = (wait * 2).min(RETRY_AT_MOST);
        }
    }

    /// The error holds neither the address nor any of the answer.
    async fn post(&self, id: &str, body: String) -> Result<(), String> {
        let unix_seconds = now().millis() / 1000;
        let request = (self.client.post(self.config.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", unix_seconds)
            .header("webhook-signature", self.secrets.sign(id, unix_seconds, &body));
        match request.body(body).send().await.map(|response| response.status()) {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status) if status.is_redirection() => Err(format!("it answered {status}, and no redirect is followed")),
            Ok(status) => Err(format!("it answered {status}")),
            Err(error) if error.is_timeout() => Err("it did not answer in time".into()),
            Err(error) => Err(format!("it cannot be reached: {}", kind_of(&error))),
        }
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Reader<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T> {
        let state = self.shared.state.clone();
        Ok(spawn_blocking(move || read(&mut Reader::new(&state.moment()))).await??)
    }

    /// Returns the place that it saved.
    async fn save(&self) -> Result<u64> {
        let (progress, path) = (self.progress.clone(), self.progress_path.clone());
        spawn_blocking(move || progress.save(&path)).await??;
        Ok(self.progress.next)
    }
}

fn client(config: &WebhookConfig) -> Result<reqwest::Client> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange; it is the one provider in the build")]
    // It fails only if a provider is installed already, which serves as well.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut client = reqwest::Client::builder()
        .user_agent(concat!("credence/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .timeout(ANSWER_WITHIN);
    if config.url.scheme() == "http" {
        // It must work on a machine that has no root certificates.
        client = client.tls_certs_only([]);
    }
    if config.is_on_loopback() {
        client = client.no_proxy();
    }
    Ok(client.build()?)
}

/// Errors' own texts can name the host, as when its certificate is for another.
fn kind_of(error: &reqwest::Error) -> String {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref::<std::io::Error>()) {
        Some(cause) if cause.raw_os_error().is_some() => cause.to_string(),
        _ => "its name is unknown, its certificate is not trusted, or it hung up".into(),
    }
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

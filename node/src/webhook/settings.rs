//! A `[[webhooks]]` table of `node.toml`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use credence_protocol::Name;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    pub url: Url,
    /// Holds the signing secret, or one on each line while a secret is being replaced.
    pub secret_file: PathBuf,
    /// Where people open the console, for the links. By default, this node's own API.
    pub console_url: Option<Url>,
    /// Every kind, if absent.
    pub events: Option<BTreeSet<NoticeKind>>,
    /// Every scope, if absent.
    pub scopes: Option<BTreeSet<Name>>,
    /// Adds a belief's text or a case's title, which `forget` then cannot take back from the receiver.
    #[serde(default)]
    pub include_text: bool,
    /// Lets messages leave this machine without TLS.
    #[serde(default)]
    pub allow_http: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum NoticeKind {
    /// A case entered the queue, or no longer approves itself.
    #[serde(rename = "case.waiting")]
    CaseWaiting,
    #[serde(rename = "case.delegated")]
    CaseDelegated,
    #[serde(rename = "case.overdue")]
    CaseOverdue,
    /// By a person.
    #[serde(rename = "case.decided")]
    CaseDecided,
    #[serde(rename = "case.expired")]
    CaseExpired,
    /// A belief that was confirmed no longer is.
    #[serde(rename = "belief.fell")]
    BeliefFell,
}

impl WebhookConfig {
    pub(crate) fn check(&self) -> Result<()> {
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
        ensure!(is_web(&self.url), "its `url` must start with https://");
        ensure!(self.console_url.as_ref().is_none_or(is_web), "its `console_url` must start with https:// or http://");
        ensure!(
            self.url.scheme() == "https" || self.is_on_loopback() || self.allow_http,
            "its messages would cross the network in the clear: use https:// in its `url`, or set `allow_http`"
        );
        ensure!(
            !self.events.as_ref().is_some_and(BTreeSet::is_empty)
                && !self.scopes.as_ref().is_some_and(BTreeSet::is_empty),
            "an empty `events` or `scopes` would send nothing: leave it out to send all"
        );
        Ok(())
    }

    pub(super) fn is_on_loopback(&self) -> bool {
        match self.url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    pub(super) fn wants(&self, kind: NoticeKind, scope: &Name) -> bool {
        self.events.as_ref().is_none_or(|kinds| kinds.contains(&kind))
            && self.scopes.as_ref().is_none_or(|scopes| scopes.contains(scope))
    }
}

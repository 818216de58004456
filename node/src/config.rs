//! `node.toml`: what one operator decides alone. What the whole hive must agree on is in its policy.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use credence_protocol::{FORMAT, check_format};
use serde::{Deserialize, Serialize};

use crate::webhook::settings::WebhookConfig;

/// Relative paths start at the node's folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub format: u32,
    /// Where the node listens for its peers.
    pub listen: SocketAddr,
    /// Where it listens for other hives, once an admin has added one. By default, 50 above the port of `listen`.
    pub federation_listen: Option<SocketAddr>,
    /// The embedding model for recall by meaning. By default, that of a `docs` or `memory` judge, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recall_model: Option<credence_language::Model>,
    pub api: ApiConfig,
    /// The hosted validator's judges.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub judges: Vec<credence_judges::Config>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<WebhookConfig>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApiConfig {
    pub listen: SocketAddr,
    /// PEM files: the certificate chain, and its key.
    pub tls_certificate: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    /// A proxy provides TLS, so the API may leave loopback without it.
    #[serde(default)]
    pub behind_proxy: bool,
    /// Names that clients may put in `Host`, besides `localhost` and addresses.
    #[serde(default)]
    pub hosts: Vec<String>,
}

impl Config {
    pub fn new(listen: SocketAddr, api_listen: SocketAddr) -> Self {
        let api = ApiConfig {
            listen: api_listen,
            tls_certificate: None,
            tls_key: None,
            behind_proxy: false,
            hosts: Vec::new(),
        };
        Self {
            format: FORMAT,
            listen,
            recall_model: None,
            federation_listen: None,
            api,
            judges: Vec::new(),
            webhooks: Vec::new(),
        }
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        check_format("it", toml::from_str::<Versioned>(text)?.format)?;
        let config: Self = toml::from_str(text)?;
        config.check()?;
        Ok(config)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let ApiConfig { listen, tls_certificate, tls_key, behind_proxy, .. } = &self.api;
        ensure!(
            tls_certificate.is_some() == tls_key.is_some(),
            "set both api.tls_certificate and api.tls_key, or neither"
        );
        ensure!(
            listen.ip().is_loopback() || tls_key.is_some() || *behind_proxy,
            "the API would listen on {listen} without TLS, and tokens would cross the network in the clear: set \
             api.tls_certificate and api.tls_key, or api.behind_proxy if a proxy provides TLS"
        );
        ensure!(*listen != self.listen, "peers and the API would both use {listen}: give each its own port");
        for (place, webhook) in self.webhooks.iter().enumerate() {
            let number = place + 1;
            webhook.check().with_context(|| format!("webhook {number} is unusable"))?;
            ensure!(
                self.webhooks[..place].iter().all(|earlier| earlier.url != webhook.url),
                "webhook {number} has the `url` of an earlier one: merge the two tables"
            );
        }
        Ok(())
    }
}

impl ApiConfig {
    /// Where a browser most likely finds this node.
    pub(crate) fn url(&self) -> String {
        let scheme = if self.tls_key.is_some() { "https" } else { "http" };
        match self.hosts.first() {
            Some(host) if self.behind_proxy => format!("https://{host}"),
            Some(host) => format!("{scheme}://{host}:{}", self.listen.port()),
            None if self.listen.ip().is_unspecified() => format!("{scheme}://localhost:{}", self.listen.port()),
            None => format!("{scheme}://{}", self.listen),
        }
    }
}

//! Answers a claim by looking at a live service. A belief only selects one of the operator's rules: no part of it ever
//! enters a request.

mod selector;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use credence_protocol::{Invalid, Name};
use reqwest::{Client, redirect};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::lookup::{Lookups, Reading, Topic, Values, default_timeout, default_watch};
use crate::{BoxFuture, http, timeout_setting};
use selector::Selector;

/// Enough for a moved path and a trailing slash. More is a loop.
const REDIRECTS: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProbeConfig {
    #[serde(default = "default_timeout")]
    pub timeout_seconds: u32,
    /// How often a node reads every probe, to notice changes. With 0 it never does.
    #[serde(default = "default_watch")]
    pub watch_seconds: u32,
    pub probes: Vec<ProbeRule>,
}

/// Where to find the value of one subject and predicate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProbeRule {
    pub subject: String,
    pub predicate: String,
    pub url: Url,
    /// A JSON pointer (RFC 6901) into the reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    /// A regular expression whose one group captures the value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// Without one, the rule serves every scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Name>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub context: BTreeMap<Name, String>,
}

impl ProbeConfig {
    pub(crate) fn topics(&self) -> impl Iterator<Item = Topic<'_>> {
        self.probes.iter().map(|ProbeRule { subject, predicate, scope, context, .. }| Topic {
            subject,
            predicate,
            scope: scope.as_ref(),
            context,
        })
    }
}

pub(crate) fn start(config: &ProbeConfig) -> Result<Lookups, Invalid> {
    let mut probes = Vec::new();
    for ProbeRule { subject, predicate, url, pointer, pattern, .. } in &config.probes {
        let named = |cause| Invalid::new(format!("the probe of {subject:?} {predicate:?}: {cause}"));
        if !matches!(url.scheme(), "http" | "https") {
            return Err(named(Invalid::new("`url` must be http or https")));
        }
        probes.push((url.clone(), Selector::new(pointer.clone(), pattern.clone()).map_err(named)?));
    }
    let same_origin = redirect::Policy::custom(|attempt| {
        let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if stays && attempt.previous().len() <= REDIRECTS { attempt.follow() } else { attempt.stop() }
    });
    let client = http::client(probes.iter().any(|(url, _)| url.scheme() == "https"))
        .no_proxy()
        .redirect(same_origin)
        .timeout(timeout_setting::checked(config.timeout_seconds)?);
    let client = client.build().map_err(|error| Invalid::new(http::cause(error)))?;
    Lookups::new(config.topics(), Probes { client, probes }, config.watch_seconds)
}

struct Probes {
    client: Client,
    probes: Vec<(Url, Selector)>,
}

impl Values for Probes {
    fn read(&self, rule: usize) -> BoxFuture<'_, Reading> {
        Box::pin(async move {
            let (url, selector) = &self.probes[rule];
            let fetch = async { http::body(self.client.get(url.clone()).send().await.map_err(http::cause)?).await };
            fetch.await.map_or_else(Reading::Broken, |body| selector.read(&body))
        })
    }

    /// Agents read the evidence, and a URL's password or query may be a secret.
    fn place(&self, rule: usize) -> String {
        let (url, _) = &self.probes[rule];
        format!("{}{}", url.origin().ascii_serialization(), url.path())
    }

    fn noun(&self) -> &'static str {
        "the service"
    }
}

//! Answers a claim by looking at a live service. A belief only selects one of the operator's rules: no part of it ever
//! enters a request.

mod reading;
#[cfg(test)]
mod tests;
pub(crate) mod watch;

use std::collections::BTreeMap;
use std::time::SystemTime;

use credence_protocol::{Answer, Assignment, Claim, Invalid, Name, Statement, Submission, Vote};
use reqwest::{Client, redirect};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::situation::{Fit, Situation, moments};
use crate::{BoxFuture, Judge, config, http, unable};
use reading::Selector;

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

fn default_watch() -> u32 {
    60
}

fn default_timeout() -> u32 {
    5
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

pub(crate) struct Probes {
    client: Client,
    /// The most specific first.
    probes: Vec<Probe>,
}

struct Probe {
    claim: Claim,
    scope: Option<Name>,
    situation: Situation,
    url: Url,
    selector: Selector,
}

impl Probes {
    pub fn new(config: &ProbeConfig) -> Result<Self, Invalid> {
        let mut probes = Vec::<Probe>::new();
        for rule in &config.probes {
            let name = format!("the probe of {:?} {:?}", rule.subject, rule.predicate);
            let probe = Probe::new(rule).map_err(|error| Invalid::new(format!("{name}: {error}")))?;
            let is_twin = |other: &Probe| {
                (&other.claim, &other.scope, &other.situation) == (&probe.claim, &probe.scope, &probe.situation)
            };
            Invalid::unless(!probes.iter().any(is_twin), || format!("{name} is there twice: keep one"))?;
            probes.push(probe);
        }
        probes.sort_by_key(|probe| std::cmp::Reverse((probe.scope.is_some(), probe.situation.context.len())));

        let same_origin = redirect::Policy::custom(|attempt| {
            let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
            if stays && attempt.previous().len() <= REDIRECTS { attempt.follow() } else { attempt.stop() }
        });
        let client = http::client(probes.iter().any(|probe| probe.url.scheme() == "https"))
            .no_proxy()
            .redirect(same_origin)
            .timeout(config::timeout(config.timeout_seconds)?);
        Ok(Self { client: client.build().map_err(|error| Invalid::new(http::cause(error)))?, probes })
    }

    /// The probe to run and the value claimed, or else the answer.
    fn select<'a>(&'a self, belief: &'a Statement) -> Result<(&'a Probe, &'a str), Answer> {
        let claim = belief.claim.as_ref().ok_or_else(|| unable("only a structured claim can be probed"))?;
        let mut candidates = (self.probes.iter())
            .filter(|probe| probe.claim.subject == claim.subject && probe.claim.predicate == claim.predicate)
            .filter(|probe| probe.scope.as_ref().is_none_or(|scope| *scope == belief.scope))
            .peekable();
        candidates.peek().ok_or_else(|| unable("no probe is set for this subject and predicate"))?;
        let now = SystemTime::now().into();
        let (first, last) = moments(belief, now);
        if !(first..=last).contains(&now) {
            return Err(Answer::new(Vote::ContextMismatch, "a probe sees only the present"));
        }
        match candidates.find(|probe| probe.situation.fit(belief) == Fit::Whole) {
            Some(probe) => Ok((probe, &claim.value)),
            None => Err(Answer::new(Vote::ContextMismatch, "the probes of this claim are for other contexts")),
        }
    }

    async fn fetch(&self, url: &Url) -> Result<Vec<u8>, String> {
        http::body(self.client.get(url.clone()).send().await.map_err(http::cause)?).await
    }
}

impl Judge for Probes {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            let (probe, claimed) = match self.select(&assignment.statement) {
                Ok(selected) => selected,
                Err(answer) => return answer,
            };
            let answer = match self.fetch(&probe.url).await.and_then(|body| probe.selector.read(&body)) {
                Ok(found) => reading::compare(&found, claimed),
                Err(cause) => unable(format!("the probe failed: {cause}")),
            };
            // Agents read the evidence, and a URL's password or query may be a secret.
            let place = format!("{}{}", probe.url.origin().ascii_serialization(), probe.url.path());
            Answer { evidence: vec![place], ..answer }
        })
    }

    fn at_once(&self, assignment: &Assignment) -> Option<Answer> {
        self.select(&assignment.statement).err()
    }
}

impl Probe {
    fn new(rule: &ProbeRule) -> Result<Self, Invalid> {
        let ProbeRule { subject, predicate, url, pointer, pattern, scope, context } = rule.clone();
        Invalid::unless(matches!(url.scheme(), "http" | "https"), || "`url` must be http or https".into())?;
        let selector = Selector::new(pointer, pattern)?;
        // A rule is checked and normalised as the beliefs that it serves are.
        let claim = Claim { subject, predicate, value: "any".into() }.normalised();
        let Statement { context, .. } =
            Submission { claim: Some(claim.clone()), context, ..Submission::default() }.statement()?;
        Ok(Self { claim, scope, situation: Situation { context, ..Situation::default() }, url, selector })
    }
}

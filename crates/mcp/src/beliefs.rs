//! An agent's tools for beliefs. Their doc comments are what the model reads.

use std::collections::BTreeMap;
use std::time::Duration;

use credence_protocol::api::RecallQuery;
use credence_protocol::{Claim, Digest, Fraction, Name, Stakes, Status, Submission, Timestamp};
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Agent;
use crate::arguments::{Flat, Wait};
use crate::finding::Finding;
use crate::text::Failure;

/// Each result takes room in the model's context, and it can ask for more.
const USUAL_RESULTS: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Validate {
    /// One statement that stands on its own. Give this or `claim`.
    content: Option<String>,
    /// The same in parts, so that a later value can supersede it.
    claim: Option<Claim>,
    /// Being sure and wrong costs you trust.
    confidence: Option<Fraction>,
    /// Where it holds, such as {"domain": "billing"}.
    #[serde(default)]
    context: BTreeMap<Name, String>,
    /// Who may see it; `shared` if absent.
    scope: Option<Name>,
    /// Links or file names for validators.
    #[serde(default)]
    evidence: Vec<String>,
    /// The harm that a wrong verdict would do.
    stakes: Option<Stakes>,
    /// A date or time.
    valid_from: Option<Timestamp>,
    /// A date or time.
    valid_until: Option<Timestamp>,
    /// Have it judged again.
    #[serde(default)]
    recheck: bool,
    /// Seconds; 25 if absent.
    wait: Option<Wait>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recall {
    /// Words, "a phrase" or prefix*. If empty, the newest.
    #[serde(default)]
    query: String,
    scope: Option<Name>,
    /// Pairs that a belief must have.
    #[serde(default)]
    context: BTreeMap<Name, String>,
    /// What held at this date or time.
    at: Option<Timestamp>,
    /// Add your own current memories that are undecided.
    #[serde(default)]
    unchecked: bool,
    /// Statuses besides `confirmed`.
    #[serde(default)]
    include: Vec<Status>,
    /// 5 if absent.
    #[schemars(range(min = 1, max = RecallQuery::MOST_RESULTS))]
    limit: Option<usize>,
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Show {
    id: Digest,
    /// Seconds, if it is being judged.
    wait: Option<Wait>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Retract {
    id: Digest,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Use {
    id: Digest,
    /// Of the action that rests on it.
    stakes: Option<Stakes>,
    /// Whether it proved true in use, if you found out.
    held: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct Recalled {
    /// The best match first.
    results: Vec<Finding>,
    /// On all pages.
    total: u64,
    /// How many of the agent's own undecided memories match.
    unchecked: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<&'static str>,
}

#[tool_router(router = belief_tools, vis = "pub(crate)")]
impl Agent {
    /// Store a fact in the shared memory, and have independent validators check it. Never include a password or key.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true))]
    async fn validate(&self, Parameters(Flat(asked)): Parameters<Flat<Validate>>) -> Result<Json<Finding>, Failure> {
        let Validate { content, claim, confidence, context, scope, evidence, stakes, .. } = asked;
        let Validate { valid_from, valid_until, recheck, wait, .. } = asked;
        let submission = Submission {
            content,
            claim,
            confidence,
            context,
            scope,
            evidence,
            stakes,
            valid_from,
            valid_until,
            recheck,
            ..Submission::default()
        };
        Ok(Json(self.client.validate(&submission, Wait::or_usual(wait)).await?.into()))
    }

    /// Search the shared memory. By default it gives only confirmed beliefs.
    #[tool(annotations(read_only_hint = true))]
    async fn recall(&self, Parameters(Flat(asked)): Parameters<Flat<Recall>>) -> Result<Json<Recalled>, Failure> {
        let Recall { query: q, scope, context, at, unchecked, include, limit, offset } = asked;
        let limit = limit.or(Some(USUAL_RESULTS));
        let query = RecallQuery { q, scope, context, at, unchecked, include, limit, offset, ..RecallQuery::default() };
        let recalled = self.client.recall(&query).await?;
        let advice = if recalled.unchecked > 0 && !unchecked {
            Some("Memories of your own match too, which are undecided. Call again with `unchecked` true for them.")
        } else if recalled.total == 0 {
            Some("Nothing matches, which does not make it false. Try other words, or `include` other statuses.")
        } else {
            None
        };
        let results = recalled.results.iter().map(Finding::recalled).collect();
        Ok(Json(Recalled { results, total: recalled.total, unchecked: recalled.unchecked, advice }))
    }

    /// Read one belief in full as it stands now, with each validator's vote and reasons.
    #[tool(annotations(read_only_hint = true))]
    async fn show(&self, Parameters(Flat(asked)): Parameters<Flat<Show>>) -> Result<Json<Finding>, Failure> {
        Ok(Json(Finding::from(&self.client.belief(&asked.id, Wait::or_none(asked.wait)).await?)))
    }

    /// Withdraw a belief that you stored and no longer hold. It stays while other agents hold it.
    #[tool(annotations(destructive_hint = true, idempotent_hint = true))]
    async fn retract(&self, Parameters(Flat(asked)): Parameters<Flat<Retract>>) -> Result<Json<Finding>, Failure> {
        self.client.retract(&asked.id).await?;
        let belief = self.client.belief(&asked.id, Duration::ZERO).await?;
        let mut finding = Finding::brief(&belief);
        if belief.status != Status::Retracted {
            finding.advice += " You do not hold it now. It stays because others do.";
        }
        Ok(Json(finding))
    }

    /// Say that you rely on a belief, or that it held or failed in use, and learn whether it still stands.
    #[tool(annotations(destructive_hint = false))]
    async fn report_use(&self, Parameters(Flat(asked)): Parameters<Flat<Use>>) -> Result<Json<Finding>, Failure> {
        self.client.report_experience(&asked.id, asked.stakes, asked.held).await?;
        Ok(Json(Finding::brief(&self.client.belief(&asked.id, Duration::ZERO).await?)))
    }
}

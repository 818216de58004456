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

const USUAL_RESULTS: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Validate {
    /// One statement that stands on its own, such as "The billing queue is Kafka". Give this or `claim`.
    content: Option<String>,
    /// The same as subject, predicate and value, so that a later value can supersede this one.
    claim: Option<Claim>,
    /// How sure you are; 0.5 if absent. Being sure and wrong costs you trust.
    confidence: Option<Fraction>,
    /// Where it holds, such as {"domain": "billing", "environment": "production"}.
    #[serde(default)]
    context: BTreeMap<Name, String>,
    /// Who may see it; `shared` if absent.
    scope: Option<Name>,
    /// Where validators could look, such as links or file names.
    #[serde(default)]
    evidence: Vec<String>,
    /// How much harm a wrong verdict would do. Higher stakes get a stricter round.
    stakes: Option<Stakes>,
    /// When it began to hold, as a date or an RFC 3339 time.
    valid_from: Option<Timestamp>,
    /// When it stops holding.
    valid_until: Option<Timestamp>,
    /// Have it judged again although it has a verdict.
    #[serde(default)]
    recheck: bool,
    /// Seconds to wait for the verdict; 25 if absent.
    wait: Option<Wait>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recall {
    /// What to look for. If empty, the newest beliefs are listed.
    #[serde(default)]
    query: String,
    /// Only this scope; all of yours if absent.
    scope: Option<Name>,
    /// Only beliefs whose context has these pairs, such as {"domain": "billing"}.
    #[serde(default)]
    context: BTreeMap<Name, String>,
    /// Only beliefs that held at this date or time; now if absent.
    at: Option<Timestamp>,
    /// Statuses to give besides `confirmed`. `inconclusive`, `pending` and `stale` beliefs are unchecked.
    #[serde(default)]
    include: Vec<Status>,
    /// The most results; 5 if absent.
    #[schemars(range(min = 1, max = RecallQuery::MOST_RESULTS))]
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Show {
    /// The belief's id.
    id: Digest,
    /// Seconds to wait if it is being judged; 0 if absent.
    wait: Option<Wait>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Retract {
    /// The belief's id.
    id: Digest,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Use {
    /// The belief's id.
    id: Digest,
    /// Of the action that rests on it. At `high` or `critical` the belief is judged again.
    stakes: Option<Stakes>,
}

#[derive(Serialize, JsonSchema)]
struct Recalled {
    /// The best match first.
    results: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<&'static str>,
}

#[tool_router(router = belief_tools, vis = "pub(crate)")]
impl Agent {
    /// Store a belief in the shared memory, and have independent validators check it. Use it for a fact that you or
    /// other agents will rely on later. Never include a password or key. Repeating a call is safe.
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

    /// Search the shared memory. Only confirmed beliefs are given, unless `include` names other statuses.
    #[tool(annotations(read_only_hint = true))]
    async fn recall(&self, Parameters(Flat(asked)): Parameters<Flat<Recall>>) -> Result<Json<Recalled>, Failure> {
        let Recall { query: q, scope, context, at, include, limit } = asked;
        let limit = limit.or(Some(USUAL_RESULTS));
        let query = RecallQuery { q, scope, context, at, include, limit, ..RecallQuery::default() };
        let results: Vec<_> = self.client.recall(&query).await?.iter().map(Finding::brief).collect();
        let nothing = "Nothing matches, which does not make it false. Try other words, or `include` other statuses.";
        Ok(Json(Recalled { advice: results.is_empty().then_some(nothing), results }))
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

    /// Say that you are relying on a belief, once for each use, and learn whether it still stands. Beliefs that are
    /// used may be checked again sooner.
    #[tool(annotations(destructive_hint = false))]
    async fn report_use(&self, Parameters(Flat(asked)): Parameters<Flat<Use>>) -> Result<Json<Finding>, Failure> {
        self.client.report_use(&asked.id, asked.stakes).await?;
        Ok(Json(Finding::brief(&self.client.belief(&asked.id, Duration::ZERO).await?)))
    }
}

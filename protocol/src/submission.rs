//! An agent's request to have a belief validated.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use crate::statement::scalar_text;
use crate::{Claim, Fraction, Invalid, Mode, Name, Stakes, Statement, Timestamp, limits, normalise};

const CRITICAL_TAGS: [&str; 3] = ["security", "safety", "compliance"];
const HIGH_TAGS: [&str; 2] = ["irreversible", "destructive"];

/// The body of `POST /v1/beliefs`. An unknown field is refused, since a misspelt `stakes` must not pass as none.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("examples" = [{"content": "The billing queue is Kafka", "context": {"domain": "billing"}}]))]
pub struct Submission {
    /// What is believed. Give this or `claim`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<Claim>,
    /// How sure the agent is; 0.5 if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Fraction>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "context")]
    #[schemars(with = "Option<BTreeMap<Name, crate::schema::Scalar>>")]
    pub context: BTreeMap<Name, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::LIST_ITEMS))]
    pub tags: Vec<Name>,
    /// Pointers for the judges, never proof.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::LIST_ITEMS))]
    pub evidence: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid_from: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid_until: Option<Timestamp>,
    /// When the sponsor said it, if that was before now. Of its unchecked beliefs that conflict, the latest stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub said_at: Option<Timestamp>,
    /// The sponsor's consent to the belief leaving this hive.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shareable: bool,
    /// The sponsor passes it on from elsewhere, and does not vouch for it: see [`Self::claimed`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// The least stakes. The belief's tags, domain and confidence may raise them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stakes: Option<Stakes>,
    /// Seconds that each phase waits for its seats.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = limits::DEADLINE_SECONDS))]
    pub deadline: Option<u32>,
    /// Asks for a new round, once the back-off has passed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub recheck: bool,
    /// Agents' memory records carry these two. They are the ledger's own to count, so what is sent is dropped.
    #[serde(skip_serializing, alias = "validations")]
    #[schemars(with = "serde_json::Value")]
    pub validation_count: IgnoredAny,
    #[serde(skip_serializing)]
    #[schemars(with = "serde_json::Value")]
    pub confidence_history: IgnoredAny,
}

impl Submission {
    pub fn text(content: impl Into<String>) -> Self {
        Self { content: Some(content.into()), ..Self::default() }
    }

    /// The confidence that counts. An import's is at most 0.7, which is also too little to cost its sponsor trust.
    pub fn claimed(&self) -> Fraction {
        self.confidence.unwrap_or(Fraction::HALF).min(if self.imported { Fraction::percent(70) } else { Fraction::ONE })
    }

    /// Checks the whole request, and returns the belief that it is about.
    pub fn statement(&self) -> Result<Statement, Invalid> {
        let claim = self.claim.as_ref().map(Claim::normalised);
        let content = match (&self.content, &claim) {
            (Some(content), None) => normalise(content),
            (None, Some(claim)) => claim.text(),
            (Some(_), Some(_)) => {
                return Err(Invalid::new("give `content` or `claim`, not both: a claim's text is derived from it"));
            }
            (None, None) => return Err(Invalid::new("give `content`, or a `claim` of subject, predicate and value")),
        };
        for (field, items) in
            [("context", self.context.len()), ("tags", self.tags.len()), ("evidence", self.evidence.len())]
        {
            Invalid::unless(items <= limits::LIST_ITEMS, || {
                format!("`{field}` has {items} items, over the limit of {}", limits::LIST_ITEMS)
            })?;
        }
        Invalid::unless(self.deadline.is_none_or(|seconds| (1..=limits::DEADLINE_SECONDS).contains(&seconds)), || {
            format!("`deadline` must be from 1 to {} seconds", limits::DEADLINE_SECONDS)
        })?;
        let statement = Statement {
            content,
            claim,
            scope: self.scope.clone().unwrap_or(Name::SHARED),
            context: self.normal_context()?,
            valid_from: self.valid_from,
            valid_until: self.valid_until,
        };
        statement.check()?;
        Ok(statement)
    }

    /// The stakes of this request about a belief in `domain`. A request can raise them, and never lower them.
    pub fn stakes_in(&self, domain: &Name) -> Stakes {
        let tagged = |tags: &[&str]| self.tags.iter().any(|tag| tags.contains(&tag.lower_case().as_str()));
        let least = if tagged(&CRITICAL_TAGS) {
            Stakes::Critical
        } else if tagged(&HIGH_TAGS) || crate::rules::is_sensitive(domain.as_str()) {
            Stakes::High
        } else if self.claimed() > Fraction::percent(80) {
            Stakes::Medium
        } else {
            Stakes::Low
        };
        least.max(self.stakes.unwrap_or(least))
    }

    /// Keys and the domain are lower-cased, so that `Domain: Medical` cannot slip under the stakes of `medical`.
    fn normal_context(&self) -> Result<BTreeMap<Name, String>, Invalid> {
        let mut context = BTreeMap::new();
        for (key, value) in &self.context {
            let (key, mut value) = (key.lower_case(), normalise(value));
            if key == Name::DOMAIN {
                value.make_ascii_lowercase();
                Name::new(&value).map_err(|error| Invalid::new(format!("the context's domain: {error}")))?;
            }
            Invalid::unless(context.insert(key.clone(), value).is_none(), || {
                format!("the context has {key} twice, in different letter case: keep one")
            })?;
        }
        context.retain(|key, value| *key != Name::DOMAIN || value != Name::GENERAL.as_str());
        Ok(context)
    }
}

fn context<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Name, String>, D::Error> {
    #[derive(Deserialize)]
    struct Scalar(#[serde(deserialize_with = "scalar_text")] String);
    let pairs = Option::<BTreeMap<Name, Scalar>>::deserialize(deserializer)?;
    Ok(pairs.into_iter().flatten().map(|(key, Scalar(value))| (key, value)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Digest;

    fn id(json: &str) -> Result<Digest, Invalid> {
        Ok(crate::from_json::<Submission>(json.as_bytes())?.statement()?.id())
    }

    #[test]
    fn spelling_of_the_same_belief_does_not_change_its_id() {
        let plain = id(r#"{"content": "caf\u00e9 is open", "context": {"port": "80"}}"#).unwrap();
        let respelt = r#"{"content": " cafe\u0301\t is\u00a0open\n", "scope": "shared", "confidence": 0.9,
            "context": {"Port": 80, "domain": "General"}, "validation_count": 99}"#;
        assert_eq!(id(respelt), Ok(plain));
    }

    #[test]
    fn kind_scope_context_and_period_each_make_another_belief() {
        let ids = [
            r#"{"content": "a b c d"}"#,
            r#"{"content": "a b c d", "scope": "kim"}"#,
            r#"{"content": "a b c d", "context": {"domain": "legal"}}"#,
            r#"{"content": "a b c d", "valid_from": "2025-01-01"}"#,
            r#"{"content": "a b c d", "valid_until": "2025-01-01"}"#,
            r#"{"claim": {"subject": "a b", "predicate": "c", "value": "d"}}"#,
            r#"{"claim": {"subject": "a", "predicate": "b c", "value": "d"}}"#,
        ];
        let distinct: std::collections::BTreeSet<_> = ids.iter().map(|json| id(json).unwrap()).collect();
        assert_eq!(distinct.len(), ids.len());
    }

    #[test]
    fn a_bad_request_is_told_what_is_wrong() {
        let long = format!(r#"{{"content": "{}"}}"#, "x".repeat(limits::TEXT_BYTES + 1));
        for (json, cause) in [
            ("{}", "give `content`"),
            (r#"{"content": " \n"}"#, "is empty"),
            (r#"{"content": "x", "claim": {"subject": "a", "predicate": "b", "value": 1}}"#, "not both"),
            (r#"{"content": "x", "confidence": 90}"#, "confidence: 90 is not from 0 to 1"),
            (r#"{"content": "x", "stake": "high"}"#, "unknown field `stake`"),
            (r#"{"content": "x", "valid_from": "2026-01-01", "valid_until": "2025-01-01"}"#, "must be before"),
            (&long, "over the limit"),
        ] {
            let error = id(json).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}

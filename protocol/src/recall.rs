//! The question and answer of `GET /v1/recall`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::Belief;
use crate::{Fraction, Invalid, Name, Status, Timestamp};

/// It travels as a query string.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RecallQuery {
    /// Words, `"a phrase"` or `prefix*`. If empty, the newest beliefs are given.
    pub q: String,
    /// Every scope that the reader holds, if absent.
    pub scope: Option<Name>,
    pub domain: Option<Name>,
    /// Pairs that a belief's context must hold: `key=value,key=value`.
    #[serde(with = "pairs", skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "String")]
    pub context: BTreeMap<Name, String>,
    /// A moment that a belief's period must hold; now, if absent.
    pub at: Option<Timestamp>,
    /// Beliefs of every period.
    pub any_time: bool,
    pub min_confidence: Option<Fraction>,
    /// Statuses besides `confirmed`, separated by commas.
    #[serde(with = "statuses", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "String")]
    pub include: Vec<Status>,
    /// The status to look for, in place of `confirmed`.
    pub status: Option<Status>,
    /// Adds the reader's own current beliefs that nobody has checked, after the others.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
    /// Only those that stand although another that stands conflicts with them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub conflict: bool,
    /// Only those that wait to be judged again, or are being judged again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub due: bool,
    /// Both, if absent and the node has a model.
    pub by: Option<RecallBy>,
    /// How many results to give; 10 if absent.
    #[schemars(range(min = 1, max = RecallQuery::MOST_RESULTS))]
    pub limit: Option<usize>,
    /// How many of the best results to skip.
    #[schemars(range(max = RecallQuery::MOST_SKIPPED))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<usize>,
    /// Whether each result carries its certificate.
    pub certificate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RecallBy {
    Words,
    Meaning,
}

crate::words!(RecallBy);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recalled {
    /// The best match first.
    pub results: Vec<Recollection>,
    /// How many results there are on all pages.
    #[serde(default)]
    pub total: u64,
    /// How many of the reader's own unchecked beliefs match too. `unchecked=true` adds them to the results.
    #[serde(default)]
    pub unchecked: u64,
}

/// A belief that recall found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recollection {
    #[serde(flatten)]
    pub belief: Belief,
    /// How well it matches the query, from 0 to 1. It says nothing of whether it is true.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<Fraction>,
    /// It is here only because of `unchecked=true`: the reader said it, and nobody has vouched for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
}

impl Belief {
    /// Whether the hive holds it neither true nor false. A superseded one may only have been taken back by its sponsor.
    pub fn is_unchecked(&self) -> bool {
        match self.status {
            Status::Superseded => self.verdict.as_ref().is_none_or(|verdict| verdict.status == Status::Inconclusive),
            status => status.side().is_none(),
        }
    }
}

impl RecallQuery {
    pub const USUAL_LIMIT: usize = 10;
    pub const MOST_RESULTS: usize = 100;
    /// A node holds every skipped match in memory while it ranks.
    pub const MOST_SKIPPED: usize = 1_000_000;
    /// For `include`.
    pub const EVERY_STATUS: [Status; 8] = [
        Status::Pending,
        Status::Confirmed,
        Status::Contradicted,
        Status::Inconclusive,
        Status::Rejected,
        Status::Stale,
        Status::Superseded,
        Status::Retracted,
    ];
    const TEXT_BYTES: usize = 2048;

    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.q.len() <= Self::TEXT_BYTES, || {
            format!("the query is {} bytes, over the limit of {}: shorten it", self.q.len(), Self::TEXT_BYTES)
        })?;
        Invalid::unless(self.limit.is_none_or(|limit| (1..=Self::MOST_RESULTS).contains(&limit)), || {
            format!("`limit` must be from 1 to {}", Self::MOST_RESULTS)
        })?;
        Invalid::unless(self.offset <= Some(Self::MOST_SKIPPED), || {
            format!("`offset` must be at most {}: list the beliefs instead", Self::MOST_SKIPPED)
        })?;
        Invalid::unless(self.at.is_none() || !self.any_time, || "give `at` or `any_time`, not both".into())
    }

    pub fn names(&self, status: Status) -> bool {
        status == self.status.unwrap_or(Status::Confirmed) || self.include.contains(&status)
    }

    pub fn is_sure_enough(&self, confidence: Option<Fraction>) -> bool {
        confidence >= self.min_confidence.filter(|it| *it > Fraction::ZERO)
    }

    /// Whether `belief` can be among the results, as far as its certificate shows.
    pub fn admits(&self, belief: &Belief) -> bool {
        let wants = |status| self.names(status) || (self.unchecked && Self::is_unchecked(status));
        // At an earlier time, it may not have been superseded yet.
        let stood_then = belief.status == Status::Superseded && self.at.is_some() && wants(Status::Inconclusive);
        let is_relied_on = self.status.is_none() && belief.relied_on().is_some();
        (wants(belief.status) || stood_then || is_relied_on) && self.is_sure_enough(belief.confidence)
    }

    /// The statuses that `unchecked` adds.
    pub fn is_unchecked(status: Status) -> bool {
        matches!(status, Status::Inconclusive | Status::Pending)
    }
}

mod statuses {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::Status;

    pub fn serialize<S: Serializer>(statuses: &[Status], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&statuses.iter().map(Status::to_string).collect::<Vec<_>>().join(","))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Status>, D::Error> {
        let list = String::deserialize(deserializer)?;
        list.split_terminator(',').map(|status| status.trim().parse().map_err(Error::custom)).collect()
    }
}

/// A comma that belongs to a key or a value is doubled.
pub(crate) mod pairs {
    use std::collections::BTreeMap;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::Name;

    pub fn serialize<S: Serializer>(pairs: &BTreeMap<Name, String>, serializer: S) -> Result<S::Ok, S::Error> {
        let pairs: Vec<_> = pairs.iter().map(|(key, value)| format!("{key}={value}").replace(',', ",,")).collect();
        serializer.serialize_str(&pairs.join(","))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Name, String>, D::Error> {
        let list = String::deserialize(deserializer)?.replace(",,", "\0");
        let pair = |pair: &str| {
            let pair = pair.replace('\0', ",");
            let (key, value) = pair.split_once('=').ok_or_else(|| Error::custom("write it as key=value,key=value"))?;
            Ok((key.trim().parse().map_err(Error::custom)?, value.into()))
        };
        list.split_terminator(',').map(pair).collect()
    }
}

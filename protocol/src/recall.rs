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
    /// If empty, the newest beliefs are given.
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
    /// Both, if absent and the node has a model.
    pub by: Option<RecallBy>,
    /// How many results to give; 10 if absent.
    #[schemars(range(min = 1, max = RecallQuery::MOST_RESULTS))]
    pub limit: Option<usize>,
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

/// The best match first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recalled {
    pub results: Vec<Belief>,
}

impl RecallQuery {
    pub const USUAL_LIMIT: usize = 10;
    pub const MOST_RESULTS: usize = 100;
    const TEXT_BYTES: usize = 2048;

    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.q.len() <= Self::TEXT_BYTES, || {
            format!("the query is {} bytes, over the limit of {}: shorten it", self.q.len(), Self::TEXT_BYTES)
        })?;
        Invalid::unless(self.limit.is_none_or(|limit| (1..=Self::MOST_RESULTS).contains(&limit)), || {
            format!("`limit` must be from 1 to {}", Self::MOST_RESULTS)
        })?;
        Invalid::unless(self.at.is_none() || !self.any_time, || "give `at` or `any_time`, not both".into())
    }

    pub fn admits(&self, status: Status, confidence: Option<Fraction>) -> bool {
        (status == self.status.unwrap_or(Status::Confirmed) || self.include.contains(&status))
            && confidence >= self.min_confidence.filter(|it| *it > Fraction::ZERO)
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

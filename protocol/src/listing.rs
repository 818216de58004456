//! The question and answer of `GET /v1/beliefs`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::Belief;
use crate::{Name, Statement, normalise};

/// It travels as a query string.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListQuery {
    /// Every scope that the reader holds, if absent.
    pub scope: Option<Name>,
    /// Pairs that a belief's context must hold: `key=value,key=value`.
    #[serde(with = "crate::recall::pairs", skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "String")]
    pub context: BTreeMap<Name, String>,
    /// The `next` of the page before. It means the same on every node.
    pub start: u64,
    /// Adds each belief's certificate.
    pub certificate: bool,
}

/// Some beliefs, oldest first. A page can be empty and yet not be the last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BeliefPage {
    pub results: Vec<Belief>,
    /// The `start` of the next page, if there is one.
    pub next: Option<u64>,
}

impl ListQuery {
    pub fn admits(&self, statement: &Statement) -> bool {
        self.scope.as_ref().is_none_or(|scope| *scope == statement.scope)
            && self
                .context
                .iter()
                .all(|(key, value)| statement.context.get(&key.lower_case()) == Some(&normalise(value)))
    }
}

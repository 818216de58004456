//! Figures about oversight. Those about people leave out the machine's decisions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fraction, Name};

/// `GET /v1/telemetry`, for admins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Telemetry {
    pub reviewers: Vec<ReviewerFigures>,
    /// Of the cases that a person decided: those not simply approved, or whose intent did not match.
    pub escalation_precision: Share,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewerFigures {
    pub reviewer: Name,
    pub decisions: u64,
    /// From a case's entering the queue, or its delegation, over the reviewer's latest 512 decisions.
    pub median_millis: Option<u64>,
    pub p90_millis: Option<u64>,
    /// Decisions that went against the request or the verdict.
    pub overrides: Share,
    pub superseded: u64,
    pub samples_decided: u64,
    pub decoys_caught: Share,
}

/// A share, always with its denominator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub count: u64,
    pub of: u64,
    /// `None` when `of` is 0.
    pub share: Option<Fraction>,
}

/// `GET /v1/audit`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    pub conditions: Vec<Condition>,
    pub escalation_precision: Share,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    pub name: String,
    pub grade: Grade,
    /// `None` for one that the hive has no data to compute.
    pub figures: BTreeMap<String, Option<i64>>,
    /// What it lacks for `measured`.
    pub missing: Vec<String>,
}

/// How much the hive's data says about a condition. `measured` does not mean that the figures are good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Grade {
    Absent,
    Partial,
    Measured,
}

crate::words!(Grade);

impl Share {
    pub fn new(count: u64, of: u64) -> Self {
        Self { count, of, share: Fraction::ratio(count, of) }
    }
}

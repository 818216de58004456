//! What happens to a belief after its first verdict.

use serde::{Deserialize, Serialize};

use crate::protocol::standing::Outcome;
use crate::protocol::{Digest, Fraction, Status};

/// A belief's status or confidence became something other than its latest verdict or outcome alone would give.
/// It names both of those, so that one leaf proves all that a reader is shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restatement {
    pub status: Status,
    pub confidence: Option<Fraction>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<Digest>,
    /// See [`crate::protocol::Verdict::digest`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
}

/// Why the hive judges a belief again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trigger {
    /// Its last check is too old for its confidence.
    Age,
    /// It is about to support a high-stakes action.
    HighStakes,
    Conflict,
    /// It is used often, for a belief of little confidence.
    HeavyUse,
    /// Validators are asked to refute it.
    Challenge,
    /// A challenge's second question: does it hold in another environment, or at ten times the scale?
    Variation,
    SourceChanged,
    Request,
}

/// What a verdict rests on, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grounds {
    Reality,
    /// Three or more, of different owners.
    IndependentAgents,
    Expert,
    Documentation,
    Agent,
}

/// The answer to a [`Trigger::Variation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    General,
    Contextual,
}

crate::protocol::words!(Trigger, Grounds, Reach);

//! What happens to a belief after its first verdict.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::standing::Outcome;
use crate::{Digest, Fraction, Status};

/// A belief's status or confidence became something other than its latest verdict or outcome alone would give.
/// It names both of those, so that one leaf proves all that a reader is shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Restatement {
    pub status: Status,
    pub confidence: Option<Fraction>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<Digest>,
    /// See [`crate::Verdict::digest`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
}

/// Why the hive judges a belief again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    /// Its last round failed for want of working judges.
    Retry,
    /// An agent's experience of it goes against its status.
    Experience,
}

impl Trigger {
    pub fn explained(self) -> &'static str {
        match self {
            Self::Age => "its last check is old",
            Self::HighStakes => "it is used at high stakes",
            Self::Conflict => "a newer belief conflicts with it",
            Self::HeavyUse => "it is used often",
            Self::Challenge | Self::Variation => "it is challenged",
            Self::SourceChanged => "a source has changed",
            Self::Request => "a recheck was asked for",
            Self::Retry => "its last round lacked working judges",
            Self::Experience => "an agent found otherwise in use",
        }
    }

    /// Whether it is a reason to think that the belief's status is out of date.
    pub fn casts_doubt(self) -> bool {
        matches!(self, Self::SourceChanged | Self::Experience | Self::Conflict)
    }
}

/// What a verdict rests on, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    General,
    Contextual,
}

crate::words!(Trigger, Grounds, Reach);

//! What the poisoning screen made of a submission.

use serde::{Deserialize, Serialize};

use crate::protocol::Fraction;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screening {
    /// What the factors add up to, at most 1.
    pub score: Fraction,
    pub level: Risk,
    pub recommendation: Recommendation,
    pub factors: Vec<Factor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Factor {
    LowReputationSource,
    HighConfidenceNoValidation,
    ConflictsWithTrustedKnowledge,
    StatisticalOutlier,
    SuspiciousConfidenceTrajectory,
    ContextManipulation,
    EmbeddedInstructions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Risk {
    #[default]
    None,
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recommendation {
    #[default]
    Accept,
    Monitor,
    Verify,
    /// A sealed round, at high stakes or above.
    Quarantine,
    /// No round.
    Reject,
}

crate::protocol::words!(Factor, Risk, Recommendation);

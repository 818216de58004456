//! What oracles, reviewers, agents and admins can say about outcomes and standing.

use serde::{Deserialize, Serialize};

use super::TrustCause;
use crate::protocol::{Fraction, Name, Stakes, Status, Timestamp};

/// What proved true of a belief. It overrides the verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub truth: bool,
    /// Those who signed it, or the outcome that it corrects.
    pub oracles: Vec<Name>,
    /// Whether the admins have changed what the oracles reported.
    pub corrected: bool,
    pub settled_at: Timestamp,
}

impl Outcome {
    pub fn status(&self) -> Status {
        if self.truth { Status::Confirmed } else { Status::Contradicted }
    }

    /// An outcome is no challenge survived, so it shows no more than a verdict could.
    pub fn confidence(&self) -> Fraction {
        if self.truth { crate::protocol::Verdict::UNCHALLENGED_MOST } else { Fraction::ZERO }
    }
}

/// One actor's word on another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// Tells apart separate reports of the same kind. Sending one again with its key changes nothing.
    pub key: Name,
    pub about: Name,
    pub experience: Experience,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Experience {
    /// A reviewer moves the hive's trust.
    Review { domain: Name, cause: TrustCause },
    /// An agent moves its own trust, which grants nothing.
    Trust { domain: Name, cause: TrustCause },
    /// An agent moves its rapport.
    Rapport { good: bool, stakes: Stakes },
}

/// What admins can decide about one actor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Ruling {
    /// Lifts the hive's trust to at least `level`: in one domain, or in all, present and future.
    Bootstrap {
        level: Fraction,
        domain: Option<Name>,
    },
    /// Lets an agent act in a capacity where its trust is at least `needs`, which the usual capacities have by default.
    Grant {
        capacity: Name,
        needs: Option<Fraction>,
    },
    Withdraw {
        capacity: Name,
    },
    /// Sets a validator's bond, in points.
    Bond(u32),
    /// Upholds a charge of deception: trust falls in every domain, and a validator is barred.
    Deception,
    /// Lifts a validator's bar.
    Reinstate,
}

//! Cases, as the API shows them.

use serde::{Deserialize, Serialize};

use super::{Amendment, Choice, Intent, Obstacle, SignedContinuation, Stage};
use crate::protocol::{Name, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// An agent's request for authority.
    Action,
    /// A high-stakes belief that ended inconclusive.
    Inconclusive,
    /// A belief on which a peer hive took the other side.
    Disagreement,
    /// A verdict that was sampled.
    Verdict,
    /// A peer hive's request for authority.
    Petition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CaseState {
    Pending,
    /// Still pending, and overdue.
    EscalatedOnAge,
    Approved,
    /// Something other than the request was approved.
    Amended,
    Rejected,
    Expired,
    /// Its agent no longer wants it.
    Withdrawn,
    /// Its belief was settled some other way.
    Settled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Because {
    NoPanel,
    Irreversible,
    CriticalImpact,
    Opaque,
    LowTrust,
    HighTrust,
    HighTier,
    UnconfirmedBelief,
    AgentRevoked,
    Delegated,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// From 1.
    pub number: u32,
    pub choice: Choice,
    /// `None` for the machine's decision.
    pub by: Option<Name>,
    pub machine: bool,
    /// For a junior's decision: the admin who let them make it.
    pub delegated_by: Option<Name>,
    pub rationale: Option<String>,
    pub amendment: Option<Amendment>,
    pub to: Option<Name>,
    pub at: Timestamp,
    pub superseded: bool,
    /// Its reviewer is an oracle, and thereby reported the belief's outcome.
    pub reported_outcome: bool,
    pub review_seconds: Option<u32>,
    pub repair_seconds: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseReceipt {
    pub stage: Stage,
    /// `None` for the stages before a block, whose times the hive does not know.
    pub at: Option<Timestamp>,
    pub by: Option<Name>,
    pub did: Option<Intent>,
    pub note: Option<String>,
    pub repair_seconds: Option<u32>,
    /// With `applied-manually`.
    pub continuation: Option<SignedContinuation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseRefusal {
    pub at: Timestamp,
    pub by: Name,
    /// The stage that the refused command would have reached.
    pub stage: Option<Stage>,
    pub reason: Obstacle,
}

crate::protocol::words!(Subject, CaseState, Because);

impl CaseState {
    /// Whether it still waits for its first decision.
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Pending | Self::EscalatedOnAge)
    }

    pub fn is_approved(self) -> bool {
        matches!(self, Self::Approved | Self::Amended)
    }
}

impl CaseReceipt {
    pub fn new(stage: Stage, at: Option<Timestamp>, by: Option<Name>) -> Self {
        Self { stage, at, by, did: None, note: None, repair_seconds: None, continuation: None }
    }
}

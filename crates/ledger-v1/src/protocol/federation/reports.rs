//! The JSON bodies of the federation routes.

use serde::{Deserialize, Serialize};

use super::{AuthorityLevel, TreatyId};
use crate::protocol::{Digest, Fraction, Name, Status, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Disagreement {
    pub belief: Digest,
    pub peer: Name,
    pub ours: Status,
    pub theirs: Status,
    pub since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TreatyState {
    Proposed,
    Active,
    Suspended,
    Expired,
    Terminated,
}

crate::protocol::words!(TreatyState);

/// A peer's certified trust in one of its own actors. It is shown, and grants nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrustStatement {
    pub actor: Name,
    pub domain: Name,
    pub score: Fraction,
    pub confidence: Fraction,
    pub as_of: Timestamp,
}

/// A request for authority that one hive made of another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Petition {
    pub request: u64,
    pub actor: Name,
    pub action: Name,
    pub domain: Name,
    pub level: AuthorityLevel,
    pub justification: String,
    pub treaty: TreatyId,
    pub asked_at: Timestamp,
    /// `None` until it is decided. One that was refused is not approved.
    pub approved: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub system_uri: String,
    pub capabilities: Vec<String>,
    /// The reporter's trust in it. It is shown, never adopted.
    pub trust_score: Fraction,
}

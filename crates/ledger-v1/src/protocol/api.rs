//! The JSON bodies of the HTTP API.

use serde::{Deserialize, Serialize};

use crate::protocol::evidence::Evidence;
use crate::protocol::{Change, Digest, Name, Refusal, Timestamp};

/// What became of one command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Receipt {
    Done,
    /// A belief was accepted. `open` says whether a round is now judging it.
    Submitted {
        id: Digest,
        open: bool,
    },
    /// An approval was counted. The change took effect if `missing` is 0.
    Approved {
        proposal: Digest,
        missing: u32,
    },
    /// An oracle's report was counted. It is the outcome if `missing` is 0.
    Resolved {
        missing: u32,
    },
    /// A request for authority has this case.
    Opened {
        case: Digest,
    },
    Refused(Refusal),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Equivocation {
    pub node: Name,
    pub recorded_at: Timestamp,
    pub evidence: Evidence,
}

/// A change that waits for more admins, from `GET /v1/proposals`. Approve it by sending its `key` and `change`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub id: Digest,
    pub key: Name,
    pub change: Change,
    pub approved_by: Vec<Name>,
    pub expires: Timestamp,
}

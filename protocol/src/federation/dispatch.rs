//! Whatever binds a hive is an event in its log, so that no one node can say it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AuthorityLevel, TreatyAction, TreatyId};
use crate::{Digest, Fraction, Hasher, Name, RefusalCode, Stakes, Statement, Status, codec};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum FederationEvent {
    /// Something said to a peer. Each peer's dispatches are numbered from 1, and take effect there in order, once.
    Dispatched {
        to: Digest,
        sequence: u64,
        dispatch: Box<Dispatch>,
        /// The hash of the free text that goes with it.
        enclosure: Option<Digest>,
    },
    /// The certified receipt for a peer's dispatches, up to and including `through`.
    Received { from: Digest, through: u64 },
    /// One of them was refused.
    Declined { from: Digest, sequence: u64, code: RefusalCode },
    /// A peer judged this belief. `certificate` is the [`crate::Certificate::digest`] of its proof.
    PeerJudged { peer: Name, hive: Digest, status: Status, certificate: Digest },
    /// A peer's verdict is the opposite of this hive's. If this hive asked for it, the belief becomes inconclusive.
    Disagreed { peer: Name, hive: Digest, ours: Status, theirs: Status },
    /// A peer shared this belief, or gave it a new status.
    Imported { peer: Name, origin: Digest, status: Status },
    /// A peer asked for authority.
    Petitioned { peer: Name, request: u64 },
    /// A peer certified two checkpoints that cannot both be true.
    Forked { peer: Name, hive: Digest },
    /// No validator here can check this belief, and a peer on which the admins rely has confirmed it.
    ReliedOn { peer: Name, hive: Digest },
    /// That has ended.
    RelianceEnded,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Dispatch {
    Treaty {
        treaty: TreatyId,
        revision: u32,
        action: TreatyAction,
        reason: Option<Name>,
    },
    /// Asks for a verdict on the enclosed belief.
    Validate {
        under: (TreatyId, u32),
        belief: Digest,
        stakes: Stakes,
        recheck: bool,
    },
    /// Answers a request with the event at index `event` of the sender's log.
    Verdict {
        request: Reference,
        belief: Digest,
        event: u64,
    },
    /// Offers the enclosed belief, which the event at index `event` confirmed.
    Share {
        under: (TreatyId, u32),
        belief: Digest,
        event: u64,
        confidence: Fraction,
        /// The hives that it passed through before the sender, its origin first.
        path: Vec<Digest>,
    },
    /// The sender no longer vouches for a belief that it shared.
    Withdraw {
        belief: Digest,
        status: Status,
    },
    Trust {
        under: (TreatyId, u32),
        actor: Name,
        domain: Name,
        score: Fraction,
        confidence: Fraction,
    },
    /// Asks for authority, with the justification enclosed.
    Petition {
        under: (TreatyId, u32),
        actor: Name,
        action: Name,
        domain: Name,
        level: AuthorityLevel,
    },
    Decision {
        request: Reference,
        approved: bool,
    },
    /// Refuses a request, with the reason enclosed.
    Refusal {
        request: Reference,
        belief: Option<Digest>,
        code: RefusalCode,
    },
    /// Asks nothing. It carries a change of membership, or stands in for a dispatch whose text was erased.
    Blank,
    /// The status that the event at index `event` gave a belief which both hives know. It is sent unasked: when it
    /// opposes the receiver's, and when it is no longer what the receiver was told.
    Stance {
        belief: Digest,
        event: u64,
    },
}

impl Dispatch {
    /// The index of the verdict that must travel with it.
    pub fn cites(&self) -> Option<u64> {
        match self {
            Self::Verdict { event, .. } | Self::Share { event, .. } | Self::Stance { event, .. } => Some(*event),
            _ => None,
        }
    }
}

/// A dispatch of the other hive's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reference {
    pub sequence: u64,
    /// Its place in that hive's log, and its leaf's hash.
    pub index: u64,
    pub hash: Digest,
}

/// Free text, which travels beside the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Enclosure {
    Belief(Statement),
    Words(String),
}

impl Enclosure {
    pub fn digest(&self) -> Digest {
        Hasher::new("credence enclosure v1").bytes(codec::encode(self)).finish()
    }
}

//! The JSON bodies of the HTTP API.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
use crate::federation::Abroad;
pub use crate::listing::{BeliefPage, ListQuery};
pub use crate::recall::{RecallBy, RecallQuery, Recalled, Recollection};
use crate::standing::Outcome;
pub use crate::vitals::{Disk, FailingWebhook, RecentRounds, RecentVotes, Vitals};
use crate::{
    Actor, Assignment, Ballot, Certificate, Change, Claim, Digest, Doubt, Event, Fraction, Membership, Mode, Name,
    Policy, Reach, Refusal, RefusalCode, Screening, Stakes, Statement, Status, Timestamp, Trigger, Verdict,
};

/// A belief as the hive holds it, under a certified checkpoint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Belief {
    pub id: Digest,
    /// `None` once forgotten.
    pub content: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Claim>,
    pub status: Status,
    /// `None` while it is pending or undecided.
    pub confidence: Option<Fraction>,
    pub scope: Name,
    pub domain: Name,
    pub context: BTreeMap<Name, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub valid_from: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub valid_until: Option<Timestamp>,
    pub sponsors: Vec<Sponsor>,
    /// Of the submission that last opened a round, or else of the last that was rejected.
    pub screening: Screening,
    /// The result of the latest round that counts.
    pub verdict: Option<Verdict>,
    /// A later round that had no winner, and so left that verdict standing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_attempt: Option<Box<Verdict>>,
    /// Why it waits to be judged again, or is being judged again. Until then its status may be out of date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check_due: Option<Trigger>,
    /// What proved true. It overrides the verdict until the world changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// Ballots of that round that had no say: they came after its verdict, or from a trial seat.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub late_ballots: Vec<Ballot>,
    /// A round that has not ended. Until it does, an earlier verdict stands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_round: Option<OpenRound>,
    /// When the back-off ends, and a recheck can open a new round.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recheck_after: Option<Timestamp>,
    /// Contradicted beliefs with the same text, in a context that overlaps this confirmed one's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disputed_by: Vec<Digest>,
    /// What its confidence lacks for the next band.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// The standing beliefs that it conflicts with, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<Conflict>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<Digest>,
    /// The unchecked beliefs of its own sponsors that it has taken over from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<Digest>,
    /// Whether it holds beyond its own context, if a challenge has asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// How often agents have reported using it.
    #[serde(default)]
    pub uses: u32,
    /// When the hive will next judge it, unasked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revalidate_at: Option<Timestamp>,
    /// Other hives' verdicts on it, and where it came from or went.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub federation: Option<Box<Abroad>>,
    /// Present when asked for with `certificate=true`, once there is a verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<Box<Certificate>>,
}

impl Belief {
    /// Refuses to let a verdict pass as the answer to a request for higher `stakes`, whose round had no winner.
    pub fn check_stakes(&self, stakes: Stakes) -> Result<(), Refusal> {
        let (Some(verdict), Some(attempt)) = (&self.verdict, &self.last_attempt) else { return Ok(()) };
        Refusal::unless(verdict.stakes >= stakes || self.outcome.is_some(), RefusalCode::Inconclusive, || {
            format!(
                "there is no verdict at {stakes} stakes: {}. The belief {} stays {}, from a round at {} stakes",
                attempt.reason.unwrap_or(Doubt::Unknown).explained(),
                self.id,
                self.status,
                verdict.stakes
            )
        })
    }

    pub fn statement(&self) -> Option<Statement> {
        Some(Statement {
            content: self.content.clone()?,
            claim: self.claim.clone(),
            scope: self.scope.clone(),
            context: self.context.clone(),
            valid_from: self.valid_from,
            valid_until: self.valid_until,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sponsor {
    pub agent: Name,
    pub confidence: Fraction,
    pub shareable: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    /// The screen rejected its submission, which left it 0.3 of its claim.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rejected: bool,
    /// When it last said the belief. One that it imported with no date has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Conflict {
    pub id: Digest,
    pub status: Status,
    /// Whether it began to stand after the belief that lists it.
    pub newer: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenRound {
    pub round: u32,
    pub mode: Mode,
    pub stakes: Stakes,
    /// Empty while the round waits for validators to have room.
    pub seats: Vec<Name>,
}

/// The 202 answer: the wait ran out before the verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pending {
    pub id: Digest,
    /// Always `pending`.
    pub status: Status,
    /// Whether a certified checkpoint holds the request. If not, it may still be lost: send it again.
    pub ordered: bool,
}

/// The 202 answer to a command: it may still be lost, so send it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unordered {
    /// Always false.
    pub ordered: bool,
}

/// The answer to `POST /v1/envelopes`: 200 once certified, or 202 with no receipts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    pub envelope: Digest,
    pub ordered: bool,
    /// One for each command, in order.
    pub receipts: Vec<Receipt>,
    /// If `verdicts` was given, one for each command too: its belief with the certificate, or null if it submitted none
    /// or the verdict must be asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beliefs: Vec<Option<Belief>>,
}

/// What became of one command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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

/// An entry of the log, as `GET /v1/events` and a belief's history give it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// Its place in the log, the same on every node: the cursor to resume after.
    pub index: u64,
    #[serde(flatten)]
    pub event: Event,
}

/// A belief's latest events, oldest first. If the first has a `previous`, pass its `index` as `before` for more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct History {
    pub events: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    pub validator: Name,
    pub assignments: Vec<Assignment>,
}

/// `GET /v1/status`. The log's figures are those of the latest certified checkpoint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeStatus {
    pub node: Name,
    pub version: String,
    pub hive: Digest,
    pub epoch: u64,
    pub height: u64,
    pub log_size: u64,
    pub log_root: Digest,
    pub view: u64,
    pub primary: Name,
    /// How many other members it has heard from lately.
    pub peers: usize,
    /// Their certified heights.
    pub peer_heights: BTreeMap<Name, u64>,
    pub catching_up: bool,
    /// Whether it is a member that can get a request ordered now.
    pub ready: bool,
    pub verdicts: u64,
    pub open_rounds: u64,
    /// The height of its snapshot; 0 if it has none.
    pub snapshot: u64,
    /// Whether its files may still hold text that was forgotten at or below `height`.
    pub erasing: bool,
    /// The node's clock.
    pub time: Timestamp,
    /// The process's resident memory.
    pub memory_bytes: u64,
}

/// `GET /v1/hive`: what the admins have settled, and what nodes are proven to have done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hive {
    pub membership: Membership,
    pub policy: Policy,
    pub equivocations: Vec<Equivocation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Equivocation {
    pub node: Name,
    pub recorded_at: Timestamp,
    pub evidence: Evidence,
}

/// A change that waits for more admins, from `GET /v1/proposals`. Approve it by sending its `key` and `change`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    pub id: Digest,
    pub key: Name,
    pub change: Change,
    pub approved_by: Vec<Name>,
    pub expires: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proposals {
    pub proposals: Vec<Proposal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Registry {
    pub actors: Vec<Actor>,
}

/// An error, as RFC 9457 has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub title: String,
    pub status: u16,
    /// The cause and the fix.
    pub detail: String,
    pub code: RefusalCode,
}

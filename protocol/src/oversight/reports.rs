//! Cases, as the API shows them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Action, Amendment, AuthorityLevel, Choice, Intent, Obstacle, Properties, Provenance, SignedContinuation, Stage,
    Tier,
};
use crate::api::Belief;
use crate::{Digest, Fraction, Name, Timestamp};

/// The query of `GET /v1/cases`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CaseQuery {
    pub list: CaseList,
    /// The `next` of the page before.
    pub from: Option<u64>,
    /// 50 if absent, and at most 200.
    pub limit: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CaseList {
    /// Those that wait for a person, oldest first.
    #[default]
    Queue,
    /// Every case, newest first.
    All,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CasePage {
    pub cases: Vec<CaseSummary>,
    /// Pass it as `from` for more. A page can be short, or empty, and still have one.
    pub next: Option<u64>,
    /// How many cases are in the reader's queue.
    pub waiting: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseSummary {
    pub id: Digest,
    /// Its place in the order of arrival.
    pub number: u64,
    pub subject: Subject,
    /// The kind of action, which names its panel.
    pub kind: Name,
    /// The start of its intent, change, belief or justification; `None` once that is forgotten.
    pub title: Option<String>,
    /// The agent that asked, if one of this hive's did.
    pub agent: Option<Name>,
    pub scope: Name,
    pub domain: Name,
    pub tier: Tier,
    pub level: AuthorityLevel,
    pub state: CaseState,
    /// Whether it is in the queue. An action that went ahead can be, for review after the fact.
    pub queued: bool,
    pub sampled: bool,
    pub delegated_to: Option<Name>,
    pub opened_at: Timestamp,
    /// When it will approve itself, unless a person objects.
    pub self_approves_at: Option<Timestamp>,
    /// When it will leave the queue undecided.
    pub expires_at: Option<Timestamp>,
    /// Until when its approval can be used, while it has one.
    pub usable_until: Option<Timestamp>,
    /// The latest of its receipts.
    pub stage: Option<Stage>,
    /// Whether what was done is what was meant; `None` before that, or when no intent was given.
    pub intent_match: Option<bool>,
    /// The action was carried out, and a reviewer has rejected or amended the approval behind that.
    #[serde(default)]
    pub overruled: bool,
    /// False until a planter has opened it.
    pub decoy: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CaseState {
    Pending,
    /// Still pending, and overdue.
    EscalatedOnAge,
    Approved,
    /// Something other than the request was approved.
    Amended,
    Rejected,
    /// Nobody decided it in time, or its approval was not used in time.
    Expired,
    /// Its agent no longer wants it.
    Withdrawn,
    /// Its belief was settled some other way.
    Settled,
    /// It was approved and carried out. Acting again needs a new request.
    Used,
}

/// `GET /v1/cases/{id}`: all that a reviewer needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Card {
    #[serde(flatten)]
    pub case: CaseSummary,
    pub properties: Properties,
    /// What moved its tier and level from the panel's.
    pub because: Vec<Because>,
    /// What an agent asked for; `None` for other subjects, and once forgotten.
    pub proposal: Option<Action>,
    pub capacity: Option<Name>,
    pub context_url: Option<String>,
    pub provenance: Option<Provenance>,
    /// The peer that asks, or disagrees.
    pub peer: Option<Name>,
    pub petition: Option<PeerRequest>,
    /// Those that the action relies on, or the one under review, as they stand now.
    pub beliefs: Vec<Support>,
    /// What the reader may choose now.
    pub choices: Vec<Choice>,
    /// The shortest rationale that the ledger takes, in characters.
    pub rationale_least: usize,
    /// Show it only below the controls, where it cannot anchor the reviewer.
    pub own_view: OwnView,
    /// Oldest first, delegations included.
    pub decisions: Vec<Decision>,
    /// The `number` of the decision that stands.
    pub standing: Option<u32>,
    /// What may be done now, and its digest.
    pub approved: Option<Action>,
    pub approved_digest: Option<Digest>,
    /// Those of every decision, oldest first.
    pub receipts: Vec<CaseReceipt>,
    #[serde(default)]
    pub repairs: Vec<Repair>,
    /// The latest, oldest first.
    pub refusals: Vec<CaseRefusal>,
    pub escalated_at: Option<Timestamp>,
    /// Its free text was erased.
    pub forgotten: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    /// One of its beliefs is due to be judged again.
    CheckDue,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeerRequest {
    /// Its number among the peer's dispatches.
    pub request: u64,
    /// The peer's agent.
    pub actor: Name,
    pub justification: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Support {
    pub id: Digest,
    /// With its ballots; `None` outside the reader's scopes.
    pub belief: Option<Belief>,
}

/// The agent's own view of the risk.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OwnView {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<Name>,
    pub tier: Option<Tier>,
    pub confidence: Option<Fraction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    /// The `number` of the decision that it is about. For an applied action, that is the approval that was used.
    #[serde(default)]
    pub decision: Option<u32>,
}

/// People's time spent on repairing what an action did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Repair {
    pub at: Timestamp,
    pub by: Name,
    pub key: Name,
    pub seconds: u32,
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CaseRefusal {
    pub at: Timestamp,
    pub by: Name,
    /// The stage that the refused command would have reached.
    pub stage: Option<Stage>,
    pub reason: Obstacle,
}

crate::words!(CaseList, Subject, CaseState, Because);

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
        Self { stage, at, by, did: None, note: None, repair_seconds: None, continuation: None, decision: None }
    }
}

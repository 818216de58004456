//! The JSON bodies of the federation routes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AuthorityLevel, Terms, TreatyId};
use crate::standing::{ReputationReport, TrustEvent};
use crate::{Certificate, Digest, Fraction, Grant, Name, Refusal, Status, Timestamp};

/// What other hives have to do with a belief.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Abroad {
    pub opinions: Vec<Opinion>,
    pub origins: Vec<Origin>,
    pub shared_with: Vec<Name>,
    pub disagreement: Option<Disagreement>,
    #[serde(default)]
    pub reliance: Option<Reliance>,
}

impl Abroad {
    pub fn drop_certificates(&mut self) {
        self.opinions.iter_mut().for_each(|opinion| (opinion.certificate, opinion.witness) = (None, None));
        self.origins.iter_mut().for_each(|origin| origin.certificate = None);
        self.reliance.iter_mut().for_each(|reliance| reliance.witness = None);
    }
}

impl crate::api::Belief {
    /// The peer on whose word it can be used, though its status here is `inconclusive`.
    pub fn relied_on(&self) -> Option<&Name> {
        Some(&self.federation.as_ref()?.reliance.as_ref()?.peer)
    }
}

/// A peer that has confirmed what no validator here can check, and on which the admins rely in the belief's domain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reliance {
    pub peer: Name,
    pub hive: Digest,
    /// This hive's proof of that. The peer's own certificate is among the `opinions` or the `origins`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Box<Certificate>>,
}

/// A peer's verdict. It stands beside the local one, and never fills a seat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Opinion {
    pub peer: Name,
    pub hive: Digest,
    /// `pending` until the peer's first answer.
    pub status: Status,
    /// Whether the latest request has had no answer yet.
    pub awaited: bool,
    /// Why the latest request will get no verdict.
    pub refusal: Option<Refusal>,
    /// The peer's certificate, which checks against its `network.json`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<Box<Certificate>>,
    /// This hive's proof that it checked that certificate, for a reader who has not pinned the peer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Box<Certificate>>,
}

/// A peer that shared a belief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    pub peer: Name,
    /// The hives that it passed through: first its origin, last this peer.
    pub path: Vec<Digest>,
    /// As the peer last reported it.
    pub status: Status,
    /// The peer's certificate of the verdict that confirmed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<Box<Certificate>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Disagreement {
    pub belief: Digest,
    pub peer: Name,
    pub ours: Status,
    pub theirs: Status,
    pub since: Timestamp,
}

impl Disagreement {
    /// Whether one hive found a belief true and the other false. Superseding one is no such finding.
    pub fn is_between(ours: Status, theirs: Status) -> bool {
        use Status::{Confirmed, Contradicted};
        matches!((ours, theirs), (Confirmed, Contradicted) | (Contradicted, Confirmed))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeerList {
    /// This hive's own.
    pub uri: String,
    pub peers: Vec<PeerReport>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeerReport {
    pub name: Name,
    pub hive: Digest,
    pub uri: String,
    pub epoch: u64,
    pub nodes: Vec<Name>,
    pub removed: bool,
    pub forked: bool,
    pub trust: Fraction,
    /// The domains in which the admins take its word for what this hive cannot check.
    #[serde(default)]
    pub relied_on: Option<Grant>,
    pub reputation: ReputationReport,
    pub treaties: Vec<TreatyReport>,
    /// Dispatches to it, those of them that still lack its receipt, and dispatches from it.
    pub sent: u64,
    pub queued: u64,
    pub received: u64,
    /// Requests for its opinion that it has not answered.
    pub awaited: u32,
    /// The height of the latest checkpoint of its log that this hive holds.
    pub height: u64,
    /// How the node that answers finds the link. `None` before its first probe, and for a removed or forked peer.
    pub link: Option<LinkReport>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkReport {
    #[serde(default)]
    pub state: LinkState,
    /// The peer's node that it called.
    pub node: Name,
    pub at: Timestamp,
    /// Why the peer cannot be reached or, if it is linked, why what is queued for it is not delivered.
    pub error: Option<String>,
    /// When this node last reached the peer, since it started.
    #[serde(default)]
    pub reached_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LinkState {
    /// One of its nodes answers.
    #[default]
    Linked,
    /// None of its nodes answers now, and one has before.
    Down,
    /// None of its nodes is known ever to have answered.
    NeverReached,
}

crate::words!(LinkState);

/// One peer, as admins and reviewers see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeerDetail {
    #[serde(flatten)]
    pub peer: PeerReport,
    pub trust_events: Vec<TrustEvent>,
    pub statements: Vec<TrustStatement>,
    /// The latest requests for authority that it made of this hive, and this hive of it.
    pub petitions: Vec<Petition>,
    pub own_petitions: Vec<Petition>,
    /// The latest of this hive's dispatches that it refused.
    pub last_refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TreatyReport {
    pub id: TreatyId,
    pub state: TreatyState,
    /// What both have signed.
    pub terms: Option<Terms>,
    /// The latest offer of each hive that the other has not accepted.
    pub offers: Vec<Offer>,
    /// The label that came with the latest step.
    pub reason: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TreatyState {
    Proposed,
    Active,
    Suspended,
    Expired,
    Terminated,
}

crate::words!(TreatyState);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    pub revision: u32,
    pub ours: bool,
    pub terms: Terms,
}

/// A peer's certified trust in one of its own actors. It is shown, and grants nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrustStatement {
    pub actor: Name,
    pub domain: Name,
    pub score: Fraction,
    pub confidence: Fraction,
    pub as_of: Timestamp,
}

/// A request for authority that one hive made of another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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

/// A peer's proof, once this hive's ledger has checked it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProofReport {
    pub peer: Name,
    pub height: u64,
    pub log_size: u64,
    pub log_root: Digest,
    pub signers: usize,
    /// The size of the earlier log that it was shown to extend.
    pub extends: u64,
    pub leaves: Vec<ProvenLeaf>,
    pub forked: bool,
    pub trust: Fraction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProvenLeaf {
    pub index: u64,
    pub hash: Digest,
    /// A hive shows a peer only the events that were addressed to it.
    pub event: Option<String>,
}

/// What one node of a peer says of the hives that it knows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Discovery {
    pub peer: Name,
    pub found: Vec<Found>,
    /// Why it gave no answer.
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    pub system_uri: String,
    pub capabilities: Vec<String>,
    /// The reporter's trust in it. It is shown, never adopted.
    pub trust_score: Fraction,
}

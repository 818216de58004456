//! EGIP's seven payloads. Where one binds a hive, Credence adds a `certificate`: a [`Proof`] in base64. The receiver
//! acts on that alone, and the other fields describe it for whoever reads the envelope.

use crate::protocol::federation::{AuthorityLevel, Found};
use crate::protocol::{Digest, Fraction, Invalid, PublicKey, Signature};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::egip::{Id, Proof, VERSION};

const DISPATCHES: &str = "credence.dispatches";
const PROOF_REQUEST: &str = "credence.proof.request";

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Payload {
    Hello(Hello),
    Message(Message),
    Receipt(Receipt),
    Proof(ProofPayload),
    Treaty(TreatyPayload),
    AuthorityRequest(AuthorityRequest),
    Discover(Discover),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub system_uri: String,
    /// It never replaces a pinned key.
    pub public_key: PublicKey,
    pub protocol_versions: Vec<u32>,
    pub capabilities: Vec<String>,
    pub chain_length: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holds: Option<Holds>,
}

/// How much of the other hive's log a hive holds, so that the next proof can start there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holds {
    pub epoch: u64,
    pub log_size: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub content: Value,
    pub content_type: String,
    pub conversation_id: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cgers: Vec<CrossReference>,
}

/// Ties an event of the sender's to one of the receiver's. An event's id is its index in its log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrossReference {
    pub local_event_id: String,
    pub remote_system: String,
    pub remote_event_id: String,
    pub remote_hash: Digest,
    pub relationship: String,
    pub verified: bool,
}

/// With no leaves it asks for a summary, with one for an event, and with more for a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProofRequest {
    pub holds: Holds,
    pub first: u64,
    pub leaves: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub envelope_id: Id,
    pub status: ReceiptStatus,
    pub local_event_id: Option<String>,
    pub reason: Option<String>,
    /// Over `envelope_id|status`.
    pub signature: Signature,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holds: Option<Holds>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReceiptStatus {
    /// It arrived and must be sent again: the hive has no room for it yet.
    Delivered,
    Processed,
    Rejected,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProofPayload {
    pub proof_type: ProofType,
    pub data: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProofType {
    ChainSummary,
    EventExistence,
    ChainSegment,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreatyPayload {
    pub treaty_id: Id,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub terms: Vec<Term>,
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Propose,
    Accept,
    Modify,
    Suspend,
    Terminate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub scope: String,
    pub policy: String,
    pub symmetric: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuthorityRequest {
    pub action: String,
    pub actor: String,
    pub level: Level,
    pub justification: String,
    pub treaty_id: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    Required,
    Recommended,
    Notification,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discover {
    pub query: Query,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<Found>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub capabilities: Vec<String>,
    pub min_trust: Option<Fraction>,
}

impl Payload {
    /// The proof that it carries, if it is of a kind that has one.
    pub fn certificate(&self) -> Option<Result<Proof, Invalid>> {
        let text = match self {
            Self::Message(message) if message.content_type == DISPATCHES => message.content["certificate"].as_str(),
            Self::Proof(proof) => proof.data["certificate"].as_str(),
            Self::Receipt(Receipt { certificate, .. })
            | Self::Treaty(TreatyPayload { certificate, .. })
            | Self::AuthorityRequest(AuthorityRequest { certificate, .. }) => certificate.as_deref(),
            Self::Hello(_) | Self::Message(_) | Self::Discover(_) => None,
        };
        text.map(Proof::decode)
    }

    pub fn as_proof_request(&self) -> Option<ProofRequest> {
        let Self::Message(message) = self else { return None };
        ProofRequest::deserialize(&message.content).ok().filter(|_| message.content_type == PROOF_REQUEST)
    }
}

impl Hello {
    /// The highest version that both speak.
    pub fn shared_version(&self) -> Result<u32, Invalid> {
        let shared = self.protocol_versions.contains(&VERSION).then_some(VERSION);
        shared.ok_or_else(|| Invalid::new(format!("the hives share no version of EGIP: this one speaks {VERSION}")))
    }
}

impl Receipt {
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        key.verifies(receipt_text(self.envelope_id, self.status).as_bytes(), &self.signature)
    }
}

fn receipt_text(id: Id, status: ReceiptStatus) -> String {
    format!("{id}|{status:?}")
}

impl From<AuthorityLevel> for Level {
    fn from(level: AuthorityLevel) -> Self {
        match level {
            AuthorityLevel::Required => Self::Required,
            AuthorityLevel::Recommended => Self::Recommended,
            AuthorityLevel::Notification => Self::Notification,
        }
    }
}

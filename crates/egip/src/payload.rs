//! EGIP's seven payloads. Where one binds a hive, Credence adds a `certificate`: a [`Proof`] in base64. The receiver
//! acts on that alone, and the other fields describe it for whoever reads the envelope.

use credence_protocol::federation::{AuthorityLevel, Dispatch, Enclosure, FederationEvent, Found, TreatyAction, uri};
use credence_protocol::{Digest, Fraction, Invalid, PublicKey, Refusal, SecretKey, Signature};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Id, Kind, Leaf, Proof, VERSION};

const DISPATCHES: &str = "credence.dispatches";
const PROOF_REQUEST: &str = "credence.proof.request";
const CAPABILITIES: [&str; 6] = ["proof", "treaty", "validate", "share-beliefs", "share-trust", "request-authority"];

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
    pub fn kind(&self) -> Kind {
        match self {
            Self::Hello(_) => Kind::Hello,
            Self::Message(_) => Kind::Message,
            Self::Receipt(_) => Kind::Receipt,
            Self::Proof(_) => Kind::Proof,
            Self::Treaty(_) => Kind::Treaty,
            Self::AuthorityRequest(_) => Kind::AuthorityRequest,
            Self::Discover(_) => Kind::Discover,
        }
    }

    pub fn hello(hive: &Digest, key: PublicKey, chain_length: u64, holds: Holds) -> Self {
        Self::Hello(Hello {
            system_uri: uri(hive),
            public_key: key,
            protocol_versions: vec![VERSION],
            capabilities: CAPABILITIES.map(String::from).into(),
            chain_length,
            holds: Some(holds),
        })
    }

    /// Carries the dispatches in `proof`. A lone treaty step or request for authority has a type of its own.
    pub fn dispatches(proof: &Proof) -> Self {
        let (certificate, mut cgers, mut all) = (proof.encode(), Vec::new(), Vec::new());
        for leaf in &proof.leaves {
            let Some((_, FederationEvent::Dispatched { to, dispatch, .. })) = leaf.federation_event() else { continue };
            if let Dispatch::Verdict { request, .. }
            | Dispatch::Decision { request, .. }
            | Dispatch::Refusal { request, .. } = *dispatch
            {
                cgers.push(CrossReference {
                    local_event_id: leaf.index.to_string(),
                    remote_system: uri(&to),
                    remote_event_id: request.index.to_string(),
                    remote_hash: request.hash,
                    relationship: "RespondsTo".into(),
                    verified: true,
                });
            }
            all.push(*dispatch);
        }
        match (all.as_slice(), proof.enclosures.as_slice()) {
            ([Dispatch::Treaty { treaty, action, reason, .. }], _) => {
                let (action, terms) = describe(action);
                let (treaty_id, reason) = (Id(treaty.0), reason.as_ref().map(ToString::to_string));
                Self::Treaty(TreatyPayload { treaty_id, action, terms, reason, certificate: Some(certificate) })
            }
            ([Dispatch::Petition { under, actor, action, level, .. }], [Enclosure::Words(justification)]) => {
                Self::AuthorityRequest(AuthorityRequest {
                    action: action.to_string(),
                    actor: actor.to_string(),
                    level: (*level).into(),
                    justification: justification.clone(),
                    treaty_id: Some(Id(under.0.0)),
                    certificate: Some(certificate),
                })
            }
            _ => Self::message(DISPATCHES, json!({ "certificate": certificate }), cgers),
        }
    }

    pub fn proof_request(request: ProofRequest) -> Self {
        Self::message(PROOF_REQUEST, json!(request), Vec::new())
    }

    pub fn proof(proof: &Proof) -> Self {
        let checkpoint = &proof.certified.checkpoint;
        let (proof_type, mut data) = match proof.leaves.as_slice() {
            [] => (ProofType::ChainSummary, json!({"genesis_hash": checkpoint.hive, "timestamp": checkpoint.time})),
            [leaf] => (ProofType::EventExistence, json!({"position": leaf.index, "event_hash": leaf.hash()})),
            [first, .., last] => {
                (ProofType::ChainSegment, json!({"start_hash": first.hash(), "end_hash": last.hash()}))
            }
        };
        (data["length"], data["head_hash"]) = (json!(checkpoint.log_size), json!(checkpoint.log_root));
        data["certificate"] = proof.encode().into();
        Self::Proof(ProofPayload { proof_type, data })
    }

    /// `proof` holds the hive's latest receipt for dispatches.
    pub fn receipt(key: &SecretKey, of: Id, refusal: Option<&Refusal>, holds: Holds, proof: Option<&Proof>) -> Self {
        let status = match refusal.map(|refusal| refusal.code) {
            None => ReceiptStatus::Processed,
            Some(credence_protocol::RefusalCode::Busy) => ReceiptStatus::Delivered,
            Some(_) => ReceiptStatus::Rejected,
        };
        Self::Receipt(Receipt {
            envelope_id: of,
            status,
            local_event_id: proof.and_then(|proof| proof.leaves.first()).map(|leaf: &Leaf| leaf.index.to_string()),
            reason: refusal.map(|refusal| refusal.detail.clone()),
            signature: key.sign(receipt_text(of, status).as_bytes()),
            holds: Some(holds),
            certificate: proof.map(Proof::encode),
        })
    }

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
        if message.content_type == PROOF_REQUEST { ProofRequest::deserialize(&message.content).ok() } else { None }
    }

    fn message(content_type: &str, content: Value, cgers: Vec<CrossReference>) -> Self {
        Self::Message(Message { content, content_type: content_type.into(), conversation_id: None, cgers })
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

fn describe(action: &TreatyAction) -> (Action, Vec<Term>) {
    let (action, terms) = match action {
        TreatyAction::Propose(terms) => (Action::Propose, terms),
        TreatyAction::Modify(terms) => (Action::Modify, terms),
        TreatyAction::Accept { .. } => return (Action::Accept, Vec::new()),
        TreatyAction::Suspend => return (Action::Suspend, Vec::new()),
        TreatyAction::Terminate => return (Action::Terminate, Vec::new()),
    };
    let terms = terms.operations.iter().map(|(operation, trust)| {
        let policy = json!({
            "domains": terms.domains, "rate_per_minute": terms.rate_per_minute, "expires": terms.expires, "trust": trust
        });
        Term { scope: operation.to_string(), policy: policy.to_string(), symmetric: true }
    });
    (action, terms.collect())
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

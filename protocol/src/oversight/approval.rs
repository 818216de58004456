//! Proof that an action was approved, and an admin's word that it was then done by hand. Both work offline.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, CaseEvent, CaseStep, Intent};
use crate::{
    Certificate, CertificateError, Digest, EventKind, Hasher, Invalid, Name, PublicKey, SecretKey, Signature,
    Timestamp, Verifier,
};

/// `GET /v1/cases/{id}/certificate`. It cannot show that the approval is unused, or that no later decision has
/// superseded it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub format: u32,
    pub case: Digest,
    pub action: Action,
    /// Its leaf is the decision.
    pub certificate: Certificate,
}

/// What a sound approval shows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ProvenApproval {
    pub case: Digest,
    pub agent: Option<Name>,
    pub action: Action,
    pub digest: Digest,
    /// `None` for the machine's decision.
    pub by: Option<Name>,
    pub as_of: Timestamp,
    /// `None` for one that was given under version 1 of the rules, which logged no end.
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, thiserror::Error)]
pub enum ApprovalError {
    #[error(transparent)]
    Certificate(#[from] CertificateError),
    #[error("its log entry does not approve this case")]
    NotApproved,
    #[error("its action is not the one that was approved: the action was altered")]
    Altered,
}

/// Unlike an envelope it does not expire, since an outage can last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Continuation {
    pub hive: Digest,
    pub case: Digest,
    /// Of the action that was done: see [`Action::digest`].
    pub digest: Digest,
    pub performed_by: String,
    pub evidence: String,
    pub did: Option<Intent>,
    /// By the admin's clock.
    pub signed_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignedContinuation {
    pub format: u32,
    pub continuation: Continuation,
    pub admin: PublicKey,
    pub signature: Signature,
}

impl Approval {
    pub fn parse(json: &[u8]) -> Result<Self, ApprovalError> {
        Ok(crate::parse_versioned("the certificate", json).map_err(CertificateError::from)?)
    }

    /// Checks that the hive approved exactly this action.
    pub fn verify(&self, verifier: &mut Verifier) -> Result<ProvenApproval, ApprovalError> {
        crate::check_format("the certificate", self.format).map_err(CertificateError::from)?;
        let event = verifier.verify_event(&self.certificate)?;
        let EventKind::Case(decided) = event.what else { return Err(ApprovalError::NotApproved) };
        match *decided {
            CaseEvent { case, agent, step: CaseStep::Decided { approves: Some(digest), by, expires_at, .. } }
                if case == self.case =>
            {
                let action = self.action.clone();
                let proven = ProvenApproval { case, agent, action, digest, by, as_of: event.time, expires_at };
                (digest == self.digest()).then_some(proven).ok_or(ApprovalError::Altered)
            }
            _ => Err(ApprovalError::NotApproved),
        }
    }

    pub fn digest(&self) -> Digest {
        self.action.digest(&self.case)
    }
}

impl ProvenApproval {
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }
}

impl Continuation {
    /// The 32 bytes that the admin signs.
    pub fn hash(&self) -> Digest {
        let did: Vec<_> = self.did.iter().flat_map(|it| [&it.operation, &it.target]).collect();
        let mut hasher = Hasher::new("credence continuation v1");
        hasher.bytes(self.hive).bytes(self.case).bytes(self.digest).bytes(&self.performed_by).bytes(&self.evidence);
        hasher.list(&did).number(self.signed_at.millis().cast_unsigned()).finish()
    }

    pub fn sign(self, admin: &SecretKey) -> SignedContinuation {
        let signature = admin.sign(&self.hash().0);
        SignedContinuation { format: crate::FORMAT, continuation: self, admin: admin.public(), signature }
    }
}

impl SignedContinuation {
    /// Checks the signature. Whether the key is an admin's is the ledger's question.
    pub fn check(&self, hive: &Digest) -> Result<(), Invalid> {
        crate::check_format("the continuation", self.format)?;
        Invalid::unless(self.continuation.hive == *hive, || "the continuation is signed for another hive".into())?;
        Invalid::unless(self.admin.verifies(&self.continuation.hash().0, &self.signature), || {
            "the continuation does not match its signature: it was altered".into()
        })
    }
}

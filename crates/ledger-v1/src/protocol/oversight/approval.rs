//! Proof that an action was approved, and an admin's word that it was then done by hand. Both work offline.

use serde::{Deserialize, Serialize};

use super::Intent;
use crate::protocol::{Digest, Hasher, Invalid, PublicKey, Signature, Timestamp};

/// Unlike an envelope it does not expire, since an outage can last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignedContinuation {
    pub format: u32,
    pub continuation: Continuation,
    pub admin: PublicKey,
    pub signature: Signature,
}

impl Continuation {
    /// The 32 bytes that the admin signs.
    pub fn hash(&self) -> Digest {
        let did: Vec<_> = self.did.iter().flat_map(|it| [&it.operation, &it.target]).collect();
        let mut hasher = Hasher::new("credence continuation v1");
        hasher.bytes(self.hive).bytes(self.case).bytes(self.digest).bytes(&self.performed_by).bytes(&self.evidence);
        hasher.list(&did).number(self.signed_at.millis().cast_unsigned()).finish()
    }
}

impl SignedContinuation {
    /// Checks the signature. Whether the key is an admin's is the ledger's question.
    pub fn check(&self, hive: &Digest) -> Result<(), Invalid> {
        crate::protocol::check_format("the continuation", self.format)?;
        Invalid::unless(self.continuation.hive == *hive, || "the continuation is signed for another hive".into())?;
        Invalid::unless(self.admin.verifies(&self.continuation.hash().0, &self.signature), || {
            "the continuation does not match its signature: it was altered".into()
        })
    }
}

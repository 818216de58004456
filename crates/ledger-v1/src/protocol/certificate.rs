//! Proof of a verdict that anyone can check offline.

use serde::{Deserialize, Serialize};

use crate::protocol::{Certified, Digest, Statement};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    pub format: u32,
    /// What the verdict is about; `None` once the hive has forgotten it.
    pub belief: Option<Statement>,
    /// The [`Event`] that gave the belief its status. It is JSON inside a string, so that its exact bytes survive.
    pub leaf: String,
    pub index: u64,
    pub proof: Vec<Digest>,
    pub certified: Certified,
    /// Every change of membership before that checkpoint.
    pub changes: Vec<Certified>,
}

impl Certificate {
    /// Covers all but the belief's text and the changes of membership, which the rest vouches for.
    pub fn digest(&self) -> Digest {
        let parts = crate::protocol::codec::encode(&(&self.leaf, self.index, &self.proof, &self.certified));
        crate::protocol::Hasher::new("credence certificate v1").bytes(parts).finish()
    }
}

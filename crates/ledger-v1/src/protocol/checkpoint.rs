//! What nodes sign after each block.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::protocol::{Digest, Envelope, Hasher, Membership, Name, PublicKey, Signature, Timestamp};

/// A node's statement of where the hive stands once a block is executed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    pub hive: Digest,
    pub epoch: u64,
    pub rules: u32,
    /// The block's number. The first is 1, and heights go on across epochs.
    pub height: u64,
    pub time: Timestamp,
    pub log_size: u64,
    pub log_root: Digest,
    /// A hash chain over every change made to the ledger's state.
    pub state: Digest,
    /// A hash chain over every block.
    pub chain: Digest,
    /// Set when this block ends its epoch.
    pub next: Option<Membership>,
}

impl Checkpoint {
    /// The 32 bytes that a node signs.
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("credence checkpoint v1");
        hasher.bytes(self.hive).number(self.epoch).number(self.rules.into()).number(self.height);
        hasher.number(self.time.millis().cast_unsigned()).number(self.log_size).bytes(self.log_root);
        hasher.bytes(self.state).bytes(self.chain);
        if let Some(next) = &self.next {
            next.hash_into(&mut hasher);
        }
        hasher.finish()
    }
}

/// One node's signature over a checkpoint's digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Endorsement {
    pub signer: PublicKey,
    pub signature: Signature,
}

/// A checkpoint with the signatures of a quorum.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Certified {
    pub checkpoint: Checkpoint,
    pub signatures: Vec<Endorsement>,
}

impl Certified {
    /// Checks that a quorum of `membership` signed this checkpoint of `hive`, and nobody else.
    pub fn check(&self, hive: &Digest, membership: &Membership) -> Result<(), QuorumError> {
        let Checkpoint { hive: found, epoch, .. } = self.checkpoint;
        if found != *hive {
            return Err(QuorumError::OtherHive { found, expected: *hive });
        }
        if epoch != membership.epoch {
            return Err(QuorumError::OtherEpoch { found: epoch, expected: membership.epoch });
        }
        let digest = self.checkpoint.digest();
        let mut signers = BTreeSet::new();
        for Endorsement { signer, signature } in &self.signatures {
            let name = &membership.by_key(signer).ok_or(QuorumError::Stranger(*signer))?.name;
            if !signers.insert(signer) {
                return Err(QuorumError::Repeated(name.clone()));
            }
            if !signer.verifies(&digest.0, signature) {
                return Err(QuorumError::BadSignature(name.clone()));
            }
        }
        if signers.len() < membership.quorum() {
            return Err(QuorumError::TooFew { found: signers.len(), needed: membership.quorum() });
        }
        Ok(())
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuorumError {
    #[error("it comes from another hive: {found:.12}, and the network file describes {expected:.12}")]
    OtherHive { found: Digest, expected: Digest },
    #[error("its checkpoint is of epoch {found}, and the membership changes lead to epoch {expected}")]
    OtherEpoch { found: u64, expected: u64 },
    #[error("the signer {0} is not a member of the hive")]
    Stranger(PublicKey),
    #[error("it repeats the signer {0}")]
    Repeated(Name),
    #[error("the signature of {0} does not match the checkpoint: one of them was altered")]
    BadSignature(Name),
    #[error("too few signers: it has {found}, and the hive needs {needed}")]
    TooFew { found: usize, needed: usize },
}

/// A committed block with its envelopes, whose signatures have been checked: what the replica hands the ledger.
#[derive(Clone, Debug)]
pub struct OrderedBlock {
    pub height: u64,
    /// The primary's clock. The ledger's time is the latest of these so far.
    pub time: Timestamp,
    /// The hash chain over blocks up to and including this one.
    pub chain: Digest,
    pub envelopes: Vec<Envelope>,
}

//! Proof that a node signed two conflicting messages, checkable offline.

use serde::{Deserialize, Serialize};

use crate::protocol::{Checkpoint, Digest, Hasher, Invalid, Member, Network, PublicKey, Signature};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Evidence {
    /// Proposals of, or prepares for, two different blocks at one height of one view.
    Votes { signer: PublicKey, signed: Box<[(BlockVote, Signature); 2]> },
    /// Two different checkpoints for one height.
    Checkpoints { signer: PublicKey, signed: Box<[(Checkpoint, Signature); 2]> },
}

/// What a primary signs to propose a block, and a backup to prepare it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockVote {
    pub hive: Digest,
    pub epoch: u64,
    pub view: u64,
    pub height: u64,
    pub block: Digest,
}

impl BlockVote {
    /// The 32 bytes that a node signs.
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("credence block vote v1");
        hasher.bytes(self.hive).number(self.epoch).number(self.view).number(self.height).bytes(self.block).finish()
    }

    /// Whether no honest node signs both.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.block != other.block && *self == Self { block: self.block, ..*other }
    }
}

impl Evidence {
    /// The key of the node that it accuses.
    pub fn signer(&self) -> PublicKey {
        match self {
            Self::Votes { signer, .. } | Self::Checkpoints { signer, .. } => *signer,
        }
    }

    /// Returns the member that this proves faulty.
    pub fn check<'a>(&self, network: &'a Network) -> Result<&'a Member, Invalid> {
        let (conflict, epoch, signed) = match self {
            Self::Votes { signed, .. } => {
                let parts = signed.map(|(vote, signature)| (vote.hive, vote.digest(), signature));
                (signed[0].0.conflicts_with(&signed[1].0), signed[0].0.epoch, parts)
            }
            Self::Checkpoints { signed, .. } => {
                let [(first, _), (second, _)] = &**signed;
                let parts = signed.each_ref().map(|(point, signature)| (point.hive, point.digest(), *signature));
                (first.height == second.height && first != second, first.epoch, parts)
            }
        };
        Invalid::unless(conflict, || "the two messages do not conflict".into())?;
        for (hive, digest, signature) in signed {
            Invalid::unless(hive == network.hive(), || "it comes from another hive".into())?;
            Invalid::unless(self.signer().verifies(&digest.0, &signature), || "a signature is wrong".into())?;
        }
        let member = network.membership(epoch).and_then(|membership| membership.by_key(&self.signer()));
        member.ok_or_else(|| Invalid::new("its signer was not a member of the hive"))
    }
}

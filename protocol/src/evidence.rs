//! Proof that a node signed two conflicting messages, checkable offline.

use serde::{Deserialize, Serialize};

use crate::{Checkpoint, Invalid, Member, Network, PublicKey, Signature};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Evidence {
    /// Two different checkpoints for one height.
    Checkpoints { signer: PublicKey, signed: [(Checkpoint, Signature); 2] },
}

impl Evidence {
    /// The key of the node that it accuses.
    pub fn signer(&self) -> PublicKey {
        match self {
            Self::Checkpoints { signer, .. } => *signer,
        }
    }

    /// Returns the member that this proves faulty.
    pub fn check<'a>(&self, network: &'a Network) -> Result<&'a Member, Invalid> {
        let Self::Checkpoints { signer, signed } = self;
        let [(first, _), (second, _)] = signed;
        Invalid::unless(first.height == second.height && first != second, || {
            "the two messages do not conflict".into()
        })?;
        for (checkpoint, signature) in signed {
            Invalid::unless(checkpoint.hive == network.hive(), || "it comes from another hive".into())?;
            Invalid::unless(signer.verifies(&checkpoint.digest().0, signature), || "a signature is wrong".into())?;
        }
        let member = network.membership(first.epoch).and_then(|membership| membership.by_key(signer));
        member.ok_or_else(|| Invalid::new("its signer was not a member of the hive"))
    }
}

//! Every signature that a replica makes or checks.

use std::collections::BTreeSet;
use std::sync::Arc;

use credence_protocol::{Certified, Checkpoint, Digest, Endorsement, Envelope, Membership, limits};

use crate::Signer;

pub struct Notary {
    pub hive: Digest,
    key: Arc<dyn Signer>,
    /// Counted so that a peer can be charged for the checks that it causes.
    pub checks: u64,
}

impl Notary {
    pub fn new(hive: Digest, key: Arc<dyn Signer>) -> Self {
        Self { hive, key, checks: 0 }
    }

    pub fn endorse(&self, digest: &Digest) -> Endorsement {
        Endorsement { signer: self.key.public(), signature: self.key.sign(digest) }
    }

    pub fn verifies(&mut self, digest: &Digest, endorsement: &Endorsement) -> bool {
        self.checks += 1;
        self.key.verifies(&endorsement.signer, digest, &endorsement.signature)
    }

    pub fn verifies_envelope(&mut self, envelope: &Envelope) -> bool {
        self.checks += 1;
        envelope.check_signature().is_ok()
    }

    /// Whether at least `needed` distinct members signed `digest`, and nobody else is listed.
    pub fn attested(&mut self, digest: &Digest, by: &[Endorsement], membership: &Membership, needed: usize) -> bool {
        distinct_members(by.iter(), membership, needed) && by.iter().all(|one| self.verifies(digest, one))
    }

    pub fn certifies(&mut self, certified: &Certified, membership: &Membership) -> bool {
        let Certified { checkpoint, signatures } = certified;
        (checkpoint.hive, checkpoint.epoch) == (self.hive, membership.epoch)
            && names_a_usable_epoch(checkpoint)
            && self.attested(&checkpoint.digest(), signatures, membership, membership.quorum())
    }
}

pub fn distinct_members<'a>(
    mut by: impl Iterator<Item = &'a Endorsement>,
    membership: &Membership,
    needed: usize,
) -> bool {
    let mut seen = BTreeSet::new();
    by.all(|one| membership.position(&one.signer).is_some_and(|position| seen.insert(position))) && seen.len() >= needed
}

/// Whether the next epoch, if the checkpoint names one, follows its own and has a possible number of members.
pub fn names_a_usable_epoch(checkpoint: &Checkpoint) -> bool {
    checkpoint.next.as_ref().is_none_or(|next| {
        next.epoch.checked_sub(1) == Some(checkpoint.epoch) && (1..=limits::NODES).contains(&next.members.len())
    })
}

//! Checkpoints, the certificates made of them, and moving the window (section 4.3 of the paper).

use credence_protocol::evidence::Evidence;
use credence_protocol::{Certified, Checkpoint, Digest, Endorsement};

use super::Replica;
use crate::message::{FullBlock, extend_chain};
use crate::notary::names_a_usable_epoch;
use crate::tally::Signed;

impl Replica {
    pub(super) fn on_checkpoint(&mut self, checkpoint: Checkpoint, by: Endorsement) {
        if !names_a_usable_epoch(&checkpoint) || !self.follows(checkpoint.hive, checkpoint.epoch, checkpoint.height) {
            return;
        }
        let digest = checkpoint.digest();
        let votes = &mut self.slots.entry(checkpoint.height).or_default().checkpoints;
        let Some(earlier) = votes.get_mut(&by.signer) else {
            return votes.put(Signed::unchecked(checkpoint, digest, by));
        };
        if earlier.digest != digest
            && !self.convicted.contains(&by.signer)
            && earlier.is_genuine(&mut self.notary)
            && self.notary.verifies(&digest, &by)
        {
            let signed = Box::new([(earlier.value.clone(), earlier.by.signature), (checkpoint, by.signature)]);
            self.convict(Evidence::Checkpoints { signer: by.signer, signed });
        }
    }

    pub(super) fn on_certificate(&mut self, certified: &Certified) {
        if self.lacks(certified) && self.notary.certifies(certified, &self.epoch.membership) {
            self.keep_certificate(certified);
        }
    }

    /// Keeps a checked certificate until the blocks under it are at hand.
    pub(super) fn keep_certificate(&mut self, certified: &Certified) {
        if self.lacks(certified) {
            self.slots.entry(certified.checkpoint.height).or_default().certificate = Some(certified.clone());
        }
    }

    fn lacks(&self, Certified { checkpoint, .. }: &Certified) -> bool {
        self.follows(checkpoint.hive, checkpoint.epoch, checkpoint.height)
            && self.slots.get(&checkpoint.height).is_none_or(|slot| slot.certificate.is_none())
    }

    /// Anchors on the lowest certificate whose chain the proposals reproduce, and returns whether there was one.
    /// That needs no commits, so it also carries a node that missed them, or that could not vote.
    pub(super) fn anchor_on_slots(&mut self) -> bool {
        self.gather_certificates();
        if self.window().all(|(_, slot)| slot.certificate.is_none()) {
            return false;
        }
        let (mut chain, mut blocks) = (self.certified_chain(), Vec::new());
        let found = (self.certified() + 1..).map_while(|height| {
            let slot = self.slots.get(&height)?;
            let proposal = slot.proposal.as_ref()?;
            blocks.push((proposal.vote.block, proposal.full_block()?));
            chain = extend_chain(chain, proposal.vote.block);
            Some(slot.certificate.as_ref().filter(|certified| certified.checkpoint.chain == chain))
        });
        let Some(certified) = found.flatten().next().cloned() else { return false };
        self.catch_up.behind_since = None;
        self.anchor_on(certified, blocks);
        true
    }

    fn gather_certificates(&mut self) {
        let quorum = self.membership().quorum();
        for slot in self.slots.values_mut().filter(|slot| slot.certificate.is_none()) {
            // A quorum is more than half, so at most one checkpoint has that many votes.
            let votes_for = |digest| slot.checkpoints.iter().filter(|vote| vote.digest == digest).count();
            let Some(leading) = slot.checkpoints.iter().find(|vote| votes_for(vote.digest) >= quorum) else { continue };
            let (checkpoint, digest) = (leading.value.clone(), leading.digest);
            let signatures = slot.checkpoints.gather(&digest, quorum, &mut self.notary);
            slot.certificate = signatures.map(|signatures| Certified { checkpoint, signatures });
        }
    }

    /// Moves the anchor to a checked certificate, given the blocks that lead up to it and their digests.
    pub(super) fn anchor_on(&mut self, certified: Certified, blocks: Vec<(Digest, FullBlock)>) {
        for (digest, block) in blocks {
            let slot = self.slots.remove(&block.height).unwrap_or_default();
            if !slot.promises.stored.contains(&digest) {
                self.journal.put_block(&digest, &block);
            }
            let certificate = (block.height == certified.checkpoint.height).then(|| certified.clone());
            if certificate.is_some() {
                self.on_anchored(&certified, slot.executed.as_ref());
                if let Some(proposed) = slot.timed_from {
                    self.batcher.block_took(self.now.monotonic.saturating_sub(proposed));
                }
            }
            self.journal.settle(block.height, digest, certificate, &slot.promises);
        }
        self.journal.set_anchor(&certified);
        (self.timers.stalled_since, self.timers.anchored_at) = (self.timers.ticks, self.timers.ticks);
        let next = certified.checkpoint.next.clone();
        self.anchor = Some(certified);
        if let Some(next) = next {
            self.begin_epoch(next);
        }
    }
}

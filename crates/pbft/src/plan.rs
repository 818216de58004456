//! What a new view inherits from the views before it.

use std::collections::BTreeMap;

use credence_protocol::Digest;
use credence_protocol::evidence::BlockVote;

use crate::limits::WINDOW;
use crate::message::{Block, ViewChange};

/// Derived from a quorum's checked view changes, the same way by every node.
///
/// A committed block was prepared at a quorum, which shares an honest node with this one. So it lies under the latest
/// certificate, or it is the block prepared in the latest view at its height.
pub struct Plan {
    /// Heights up to here are certified, and nobody votes on them again.
    base: u64,
    prepared: BTreeMap<u64, BlockVote>,
}

impl Plan {
    pub fn of(changes: &[ViewChange]) -> Self {
        let certified = changes.iter().filter_map(|change| change.certified.as_ref());
        let base = certified.map(|certified| certified.checkpoint.height).max().unwrap_or(0);
        let mut prepared = BTreeMap::<u64, BlockVote>::new();
        for vote in changes.iter().flat_map(|change| &change.prepared).map(|prepared| prepared.vote) {
            let latest = prepared.entry(vote.height).or_insert(vote);
            if vote.view > latest.view {
                *latest = vote;
            }
        }
        Self { base, prepared }
    }

    /// The new primary may propose only above this height.
    pub fn top(&self) -> u64 {
        self.prepared.keys().next_back().map_or(self.base, |&height| height.max(self.base))
    }

    /// The blocks to vote on again, for a node that is certified up to `certified`. Empty blocks fill the gaps.
    pub fn carried(&self, certified: u64) -> impl Iterator<Item = (u64, Digest)> {
        let block =
            |height| self.prepared.get(&height).map_or_else(|| Block::empty(height).digest(), |vote| vote.block);
        // Honest nodes prepare only within a window of a certificate, so the cap cuts nothing off.
        (self.base.max(certified)..self.top()).take(WINDOW as usize).map(move |below| (below + 1, block(below + 1)))
    }
}

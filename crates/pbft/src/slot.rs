//! All that a replica knows about one height that is not certified yet.

use std::time::Duration;

use credence_protocol::evidence::BlockVote;
use credence_protocol::{Certified, Checkpoint, Digest, Envelope, PublicKey};

use crate::journal::Promises;
use crate::limits::BLOCK_BYTES;
use crate::message::{Block, FullBlock};
use crate::tally::Tally;

#[derive(Default)]
pub struct Slot {
    pub proposal: Option<Proposal>,
    /// The part that survives a crash.
    pub promises: Promises,
    /// Each sender's vote in the latest view that it has voted in.
    pub prepares: Tally<BlockVote>,
    pub commits: Vec<(PublicKey, BlockVote)>,
    pub checkpoints: Tally<Checkpoint>,
    /// What executing it gave on this node, which may not have signed that yet.
    pub executed: Option<Checkpoint>,
    /// Checked, and waiting for the blocks up to here.
    pub certificate: Option<Certified>,
    /// When its block was proposed, unless the time until its certificate says nothing of other blocks.
    pub timed_from: Option<Duration>,
}

/// The block that a view puts at this height.
pub struct Proposal {
    pub vote: BlockVote,
    /// A new view names blocks only by digest, so this may have to be fetched.
    pub contents: Option<Contents>,
    pub committed: bool,
    pub fetch_at: Duration,
    pub fetches: usize,
}

impl Proposal {
    pub fn new(vote: BlockVote, contents: Option<Contents>, fetch_at: Duration) -> Self {
        Self { vote, contents, committed: false, fetch_at, fetches: 0 }
    }

    pub fn is_complete(&self) -> bool {
        self.contents.as_ref().is_some_and(|contents| contents.missing == 0)
    }

    pub fn full_block(&self) -> Option<FullBlock> {
        let Contents { block, envelopes, .. } = self.contents.as_ref()?;
        let envelopes = envelopes.iter().cloned().collect::<Option<_>>()?;
        Some(FullBlock { height: block.height, time: block.time, envelopes })
    }
}

/// A block, and those of its envelopes that have arrived with a good signature.
pub struct Contents {
    pub block: Block,
    envelopes: Vec<Option<Envelope>>,
    missing: usize,
    bytes: usize,
}

impl Contents {
    pub fn awaiting(block: Block) -> Self {
        Self { envelopes: vec![None; block.envelopes.len()], missing: block.envelopes.len(), bytes: 0, block }
    }

    pub fn whole(block: FullBlock) -> Self {
        let (header, bytes) = (block.header(), block.size());
        Self { block: header, envelopes: block.envelopes.into_iter().map(Some).collect(), missing: 0, bytes }
    }

    /// Takes the missing envelopes from `source`. A block that is too large never becomes complete.
    pub fn fill(&mut self, mut source: impl FnMut(&Digest) -> Option<Envelope>) {
        for (digest, place) in self.block.envelopes.iter().zip(&mut self.envelopes) {
            if place.is_none()
                && let Some(envelope) = source(digest).filter(|envelope| self.bytes + envelope.size() <= BLOCK_BYTES)
            {
                self.bytes += envelope.size();
                self.missing -= 1;
                *place = Some(envelope);
            }
        }
    }

    pub fn missing_positions(&self) -> Vec<u16> {
        (0..).zip(&self.envelopes).filter(|(_, envelope)| envelope.is_none()).map(|(position, _)| position).collect()
    }

    pub fn find(&self, digest: &Digest) -> Option<&Envelope> {
        self.envelopes[self.block.envelopes.iter().position(|named| named == digest)?].as_ref()
    }
}

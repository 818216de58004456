//! What a block gives the node.

use credence_protocol::api::Receipt;
use credence_protocol::{Actor, Checkpoint, Digest, Refusal};
use credence_store::Writes;

use crate::reader::{Reader, Written};

/// The result of a block.
#[derive(Debug)]
pub struct Executed {
    pub checkpoint: Checkpoint,
    /// To be applied atomically.
    pub writes: Writes,
    pub effects: Effects,
}

/// What a block did that the node acts on.
#[derive(Debug, Default)]
pub struct Effects {
    /// By envelope digest, in block order.
    pub receipts: Vec<(Digest, Receipts)>,
    /// Beliefs whose round began a phase, and is still open, so that its seats owe something new.
    pub called: Vec<Digest>,
    /// Beliefs whose round ended.
    pub decided: Vec<Digest>,
    /// Actors' new records.
    pub actors: Vec<Actor>,
    /// Every node takes a snapshot at this height.
    pub snapshot: bool,
    /// Text was deleted, and its old copies must leave the node's files.
    pub erased: bool,
    /// Something about a peer hive changed.
    pub federated: bool,
    /// A wait for a peer's opinion ended.
    pub opinions: bool,
    /// For [`Reader::after`].
    pub written: WrittenRows,
}

impl Effects {
    /// Whether the block decided nothing and refused nothing, so that its certificate can wait for the ballots' block.
    pub fn only_calls(&self) -> bool {
        let is_open = |receipt: &Receipt| matches!(receipt, Receipt::Submitted { open: true, .. } | Receipt::Done);
        let all_open = |(_, receipts): &(Digest, Receipts)| receipts.as_ref().is_ok_and(|it| it.iter().all(is_open));
        self.decided.is_empty() && !self.snapshot && self.receipts.iter().all(all_open)
    }
}

/// A receipt for each of an envelope's commands, or why it was refused whole.
pub type Receipts = Result<Vec<Receipt>, Refusal>;

/// The beliefs and leaves that a block wrote, as the ledger held them. The default knows nothing.
#[derive(Debug, Default)]
pub struct WrittenRows(pub(super) Option<Written>);

impl Reader<'_> {
    /// A reader that neither decodes nor hashes again what the latest blocks wrote. `blocks` must be consecutive, oldest
    /// first, and end with the last one that the view holds.
    pub fn after<'e>(mut self, blocks: impl IntoIterator<Item = &'e Effects>) -> Self {
        for effects in blocks {
            self.learn(effects.written.0.as_ref());
        }
        self
    }
}

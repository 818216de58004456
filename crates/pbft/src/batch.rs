//! What a replica asks of its caller.

use std::time::Duration;

use credence_protocol::evidence::Evidence;
use credence_protocol::{Certified, Checkpoint, Digest, Invalid, PublicKey};
use credence_store::{StoreError, Writes};

use crate::{Gossip, Message};

/// Writes for the journal, and behind them everything that may happen only once they are made.
#[must_use = "a replica whose batch is dropped must be opened again"]
pub struct Batch {
    pub(crate) writes: Writes,
    pub(crate) sync: bool,
    pub(crate) output: Output,
}

impl Batch {
    /// Calls `write` with the writes, if there are any, and with whether it must sync them before it returns.
    /// After an error the replica is ahead of its journal: drop it.
    pub fn persist<E>(self, write: impl FnOnce(Writes, bool) -> Result<(), E>) -> Result<Output, E> {
        if !self.writes.is_empty() {
            write(self.writes, self.sync)?;
        }
        Ok(self.output)
    }
}

#[derive(Debug, Default)]
pub struct Output {
    /// To publish to every member, in this order. Nobody relays it.
    pub gossip: Vec<Gossip>,
    pub sends: Vec<(To, Message)>,
    /// Checkpoints that this node executed and a quorum signed, by rising height. Heights may be skipped, but fewer
    /// than [`crate::limits::WINDOW`] in a row, and never the end of an epoch.
    pub certified: Vec<Certified>,
    /// At most one for each node and epoch, until a restart.
    pub evidence: Vec<Evidence>,
    /// Peers who say that they have pruned the blocks that this node needs, when nobody else supplies them. Install
    /// a snapshot from one of them, and open the replica again. This repeats every few seconds.
    pub snapshot_from: Vec<PublicKey>,
    /// The monotonic time by which to run the loop again.
    pub wake: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum To {
    /// Every connected peer.
    All,
    One(PublicKey),
}

/// Why a replica must not go on.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Halt {
    #[error(
        "this node's state at height {} differs from the one that the hive certified, so its database is damaged or \
         its build is faulty: empty its data and let it rejoin with a new key",
        own.height
    )]
    Diverged { own: Box<Checkpoint>, certified: Box<Checkpoint> },
    #[error("the consensus journal cannot be read: {0}")]
    Journal(String),
    #[error("the consensus journal belongs to another hive, {0:.12}: give this node its own data directory")]
    OtherHive(Digest),
    #[error(
        "the ledger is at height {ledger}, and the consensus journal is pruned up to {pruned}: install a snapshot, or \
         empty this node's data and let it rejoin with a new key"
    )]
    Pruned { ledger: u64, pruned: u64 },
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Journal(error.to_string())
    }
}

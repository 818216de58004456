//! Version 1 of the rules, as release 0.1 executed them.
//!
//! A node's state has no write-ahead log, so a released node that was killed holds its latest blocks only in its
//! journal, and one that stopped early must fetch them from its peers. Those blocks are certified, so they must give
//! the same bytes as they did then. This crate executes them and describes the rows that they leave. It does no more:
//! it serves no reads and admits no commands.
//!
//! **Never change what it computes,** not even to mend a fault. It is a copy of that release's `protocol`, `ledger`,
//! `standing`, `screen` and `egip` crates, less all that execution does not reach, and it depends on no other crate of
//! this project so that no change to them can reach it. For the same reason it speaks to its caller in bytes.

mod egip;
mod ledger;
mod protocol;
mod screen;
mod standing;

use crate::ledger::layout::Layout;
pub use crate::protocol::kv::{StoreError, View, Visit, Writes};
use crate::protocol::{Network, OrderedBlock, codec};

pub struct Ledger {
    ledger: ledger::Ledger,
    network: Network,
}

/// The result of a block.
pub struct Executed {
    /// In the codec.
    pub checkpoint: Vec<u8>,
    pub writes: Writes,
    /// Every node takes a snapshot at this height.
    pub snapshot: bool,
}

/// The first writes of the hive that this `network.json` describes.
pub fn genesis(network: &str) -> Result<Writes, StoreError> {
    ledger::genesis(&Network::parse(network.as_bytes()).map_err(failure)?).map_err(failure)
}

/// A row with its fields and variants named, in MessagePack. `None` if its table holds only plain values.
pub fn describe(key: &[u8], row: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
    let layout = Layout::all().find(|layout| key.starts_with(&layout.table.key()));
    layout.map(|layout| (layout.describe)(row)).transpose()
}

impl Ledger {
    /// Opens the ledger that `view` holds. `network` is a `network.json` with exactly the changes that it holds,
    /// so the ledger is opened again for each epoch.
    pub fn open(view: &dyn View, network: &str) -> Result<Self, StoreError> {
        let network = Network::parse(network.as_bytes()).map_err(failure)?;
        let ledger = ledger::Ledger::open(view, network.hive()).map_err(failure)?;
        Ok(Self { ledger: ledger.ok_or_else(|| failure("the node's data holds no ledger"))?, network })
    }

    /// Executes the next block, given in the codec as its height, time, chain and envelopes.
    pub fn execute(&mut self, view: &dyn View, block: &[u8]) -> Result<Executed, StoreError> {
        let (height, time, chain, envelopes) = codec::decode(block)?;
        let block = OrderedBlock { height, time, chain, envelopes };
        let ledger::Executed { checkpoint, writes, effects } =
            self.ledger.execute(view, &self.network, &block).map_err(failure)?;
        Ok(Executed { checkpoint: codec::encode(&checkpoint), writes, snapshot: effects.snapshot })
    }
}

fn failure(error: impl ToString) -> StoreError {
    StoreError(error.to_string())
}

//! How the Merkle log is stored.
//!
//! Leaves are kept as lines of JSON, in runs that end with a block or a tile of 32. Only subtrees of a tile or more are
//! kept; a proof recomputes smaller ones from their leaves.

use crate::protocol::Event;
use crate::protocol::kv::{self, Writes};
use crate::protocol::merkle::{self, Frontier, Subtree};

use crate::ledger::keys::Table;

const TILE_LEVEL: u32 = 5;
const TILE: u64 = 1 << TILE_LEVEL;

fn subtree_key(tree: Subtree) -> kv::Key {
    Table::Subtrees.nth_at(tree.level.into(), tree.index.to_be_bytes())
}

/// One block's additions to the log.
#[derive(Default)]
pub(crate) struct Appender {
    run: Vec<u8>,
    writes: Writes,
}

impl Appender {
    pub fn append(&mut self, log: &mut Frontier, event: &Event) -> u64 {
        let (index, start) = (log.size(), self.run.len());
        serde_json::to_writer(&mut self.run, event).expect("an event has only string keys");
        log.push(merkle::leaf_hash(&self.run[start..]), |tree, root| {
            if tree.level >= TILE_LEVEL {
                self.writes.store(subtree_key(tree), root);
            }
        });
        self.run.push(b'\n');
        if log.size().is_multiple_of(TILE) {
            self.end_run(log);
        }
        index
    }

    pub fn finish(mut self, log: &Frontier, writes: &mut Writes) {
        self.end_run(log);
        writes.extend(self.writes);
    }

    fn end_run(&mut self, log: &Frontier) {
        if !self.run.is_empty() {
            self.writes.put(Table::Leaves.nth(log.size() - 1), self.run.clone());
            self.run.clear();
        }
    }
}

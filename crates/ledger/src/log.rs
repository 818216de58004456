//! How the Merkle log is stored.
//!
//! Leaves are kept as lines of JSON, in runs that end with a block or a tile of 32. Only subtrees of a tile or more are
//! kept; a proof recomputes smaller ones from their leaves.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use credence_protocol::kv::{self, StoreError, View, Writes};
use credence_protocol::merkle::{self, Frontier, Subtree};
use credence_protocol::{Digest, Event};

use crate::keys::{self, Table};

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

/// The leaves in `range` that exist, in order.
pub(crate) fn leaves(view: &dyn View, range: Range<u64>) -> Result<Vec<String>, StoreError> {
    let (mut found, mut damaged) = (Vec::new(), false);
    view.scan(&Table::Leaves.nth(range.start), &Table::Leaves.end(), &mut |key, run| {
        let (Ok(last), Ok(run)) = (keys::number(key), str::from_utf8(run)) else {
            damaged = true;
            return ControlFlow::Break(());
        };
        let start = found.len();
        let newest_first = (0..=last).rev().zip(run.rsplit_terminator('\n'));
        found.extend(newest_first.filter(|(index, _)| range.contains(index)).map(|(_, leaf)| leaf.to_owned()));
        found[start..].reverse();
        if last + 1 < range.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    if damaged { Err(StoreError::Damaged("a run of the log's leaves is damaged".into())) } else { Ok(found) }
}

pub(crate) fn leaf(view: &dyn View, index: u64) -> Result<String, StoreError> {
    leaves(view, index..index + 1)?.pop().ok_or_else(|| missing(index))
}

fn missing(index: u64) -> StoreError {
    StoreError::Damaged(format!("leaf {index} of the log is missing"))
}

/// Makes inclusion proofs against one state. Neighbouring leaves share most of the work, so it keeps what it reads.
#[derive(Default)]
pub(crate) struct Prover {
    tiles: BTreeMap<u64, Vec<(String, Digest)>>,
    roots: BTreeMap<(u32, u64), Digest>,
}

impl Prover {
    /// The leaf at `index`, with its proof.
    pub fn prove(&mut self, view: &dyn View, index: u64, size: u64) -> Result<(String, Vec<Digest>), StoreError> {
        let proof = merkle::inclusion_proof(index, size, |tree| self.root(view, tree))?;
        Ok((self.leaf(view, index)?.0.clone(), proof))
    }

    fn root(&mut self, view: &dyn View, tree @ Subtree { level, index }: Subtree) -> Result<Digest, StoreError> {
        if let Some(root) = self.roots.get(&(level, index)) {
            return Ok(*root);
        }
        let root = match level {
            0 => return Ok(self.leaf(view, index)?.1),
            TILE_LEVEL.. => keys::required(view, &subtree_key(tree))?,
            _ => {
                let half = |side| Subtree { level: level - 1, index: 2 * index + side };
                merkle::node_hash(&self.root(view, half(0))?, &self.root(view, half(1))?)
            }
        };
        self.roots.insert((level, index), root);
        Ok(root)
    }

    fn leaf(&mut self, view: &dyn View, index: u64) -> Result<&(String, Digest), StoreError> {
        let start = index - index % TILE;
        let tile = self.tiles.entry(start).or_default();
        if tile.is_empty() {
            for leaf in leaves(view, start..start + TILE)? {
                let hash = merkle::leaf_hash(leaf.as_bytes());
                tile.push((leaf, hash));
            }
        }
        tile.get((index % TILE) as usize).ok_or_else(|| missing(index))
    }
}

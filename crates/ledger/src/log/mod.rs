//! The Merkle log, to which every subject appends.
//!
//! Leaves are kept in runs that end with a block or a tile of 32. Only subtrees of a tile or more are kept; a proof
//! recomputes smaller ones from their leaves.

mod compact;
mod proofs;

use std::ops::{ControlFlow, Range};

use credence_protocol::merkle::{Frontier, Subtree};
use credence_protocol::{Digest, Event, EventKind, Name, Timestamp, codec, merkle};
use credence_store::{StoreError, View, Writes};

use self::compact::{Compact, Renderer};
pub(crate) use self::proofs::Prover;
use crate::tables::{self, Key, Keys, tables};

tables! {
    /// By the index of the last of a run of leaves.
    Leaves = 0xe0,
    /// By level and index: roots of the log's larger subtrees.
    Subtrees = 0xe1,
}

/// A tile of 32 costs the store one root, and a proof at most 32 leaves to hash again.
const TILE_LEVEL: u32 = 5;
const TILE: u64 = 1 << TILE_LEVEL;
/// Begins a run of compact leaves. Version 1 of the rules kept a run as lines of JSON, which begin otherwise.
const COMPACT_RUN: u8 = 0;

/// The log while a block adds to it.
pub(crate) struct Log {
    frontier: Frontier,
    time: Timestamp,
    renderer: Renderer,
    added: NewLeaves,
    run: Vec<Compact>,
    writes: Writes,
}

/// The leaves that one block added.
#[derive(Debug, Default)]
pub(crate) struct NewLeaves {
    first: u64,
    /// One after another.
    json: String,
    /// Where each ends in `json`, and its hash.
    ends: Vec<(usize, Digest)>,
}

impl Log {
    /// `time` is the block's.
    pub fn begin(frontier: Frontier, time: Timestamp) -> Self {
        let added = NewLeaves { first: frontier.size(), ..NewLeaves::default() };
        Self { frontier, time, renderer: Renderer::default(), added, run: Vec::new(), writes: Writes::default() }
    }

    pub fn size(&self) -> u64 {
        self.frontier.size()
    }

    /// Logs an event of the hive as a whole, and returns its index.
    pub fn record(&mut self, what: EventKind) -> u64 {
        self.record_in(None, what)
    }

    /// The same for an event that those who hold `scope` may see.
    pub fn record_in(&mut self, scope: Option<Name>, what: EventKind) -> u64 {
        self.append(Event { what, time: self.time, belief: None, scope, previous: None })
    }

    /// The same for an event in a belief's history, which follows the one at `previous`.
    pub fn record_about(&mut self, belief: Digest, scope: Name, previous: Option<u64>, what: EventKind) -> u64 {
        self.append(Event { what, time: self.time, belief: Some(belief), scope: Some(scope), previous })
    }

    /// Returns the log as it now stands, what the block added, and the rows that hold that.
    pub fn finish(mut self) -> (Frontier, NewLeaves, Writes) {
        self.end_run();
        (self.frontier, self.added, self.writes)
    }

    fn append(&mut self, event: Event) -> u64 {
        let (index, start, leaf) = (self.size(), self.added.json.len(), Compact::of(event));
        self.renderer.render(&leaf, &mut self.added.json);
        let hash = merkle::leaf_hash(&self.added.json.as_bytes()[start..]);
        self.added.ends.push((self.added.json.len(), hash));
        self.frontier.push(hash, |tree, root| {
            if tree.level >= TILE_LEVEL {
                self.writes.store(subtree_key(tree), root);
            }
        });
        self.run.push(leaf);
        if self.size().is_multiple_of(TILE) {
            self.end_run();
        }
        index
    }

    fn end_run(&mut self) {
        if !self.run.is_empty() {
            self.writes.store(Table::Leaves.nth(self.frontier.size() - 1), &(COMPACT_RUN, &self.run));
            self.run.clear();
        }
    }
}

impl NewLeaves {
    /// The leaf at `index` and its hash, if it is one of these.
    fn get(&self, index: u64) -> Option<(&str, Digest)> {
        let position = usize::try_from(index.checked_sub(self.first)?).ok()?;
        let (end, hash) = *self.ends.get(position)?;
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before].0);
        Some((&self.json[start..end], hash))
    }
}

fn subtree_key(tree: Subtree) -> Key<Table> {
    Table::Subtrees.nth_at(tree.level.into(), tree.index.to_be_bytes())
}

/// The leaves in `range` that exist, in order.
pub(crate) fn leaves(view: &dyn View, range: Range<u64>) -> Result<Vec<String>, StoreError> {
    let (mut found, mut result) = (Vec::new(), Ok(false));
    view.scan(&Table::Leaves.nth(range.start), &Table::Leaves.end(), &mut |key, run| {
        result = read_run(key, run, &range, &mut found);
        if matches!(result, Ok(true)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    result.map(|_| found)
}

/// Adds to `found` a run's leaves that are `wanted`. Returns whether later runs hold more.
fn read_run(key: &[u8], run: &[u8], wanted: &Range<u64>, found: &mut Vec<String>) -> Result<bool, StoreError> {
    let (last, start) = (tables::number(key)?, found.len());
    let newest_first = (0..=last).rev();
    if let [COMPACT_RUN, leaves @ ..] = run {
        let mut renderer = Renderer::default();
        for (index, leaf) in newest_first.zip(codec::decode::<Vec<Compact>>(leaves)?.iter().rev()) {
            if wanted.contains(&index) {
                let mut json = String::new();
                renderer.render(leaf, &mut json);
                found.push(json);
            }
        }
    } else {
        let lines =
            str::from_utf8(run).map_err(|_| StoreError::Damaged("a run of the log's leaves is damaged".into()))?;
        for (index, leaf) in newest_first.zip(lines.rsplit_terminator('\n')) {
            if wanted.contains(&index) {
                found.push(leaf.to_owned());
            }
        }
    }
    found[start..].reverse();
    Ok(last + 1 < wanted.end)
}

pub(crate) fn event(view: &dyn View, index: u64) -> Result<Event, StoreError> {
    parse(&leaves(view, index..index + 1)?.pop().ok_or_else(|| missing(index))?)
}

pub(crate) fn parse(leaf: &str) -> Result<Event, StoreError> {
    serde_json::from_str(leaf).map_err(|error| StoreError::Damaged(format!("a leaf of the log is damaged: {error}")))
}

fn missing(index: u64) -> StoreError {
    StoreError::Damaged(format!("leaf {index} of the log is missing"))
}

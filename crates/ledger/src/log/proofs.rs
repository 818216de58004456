//! Inclusion proofs.

use std::collections::BTreeMap;
use std::sync::Arc;

use credence_protocol::merkle::Subtree;
use credence_protocol::{Digest, merkle};
use credence_store::{StoreError, View};

use super::{NewLeaves, TILE, TILE_LEVEL, missing, subtree_key};
use crate::tables;

/// Makes inclusion proofs against one state. Neighbouring leaves share most of the work, so it keeps what it reads.
#[derive(Default)]
pub(crate) struct Prover {
    /// Leaves that need be neither read nor hashed.
    known: Vec<Arc<NewLeaves>>,
    /// By the index of their first leaf.
    tiles: BTreeMap<u64, Vec<(String, Digest)>>,
    roots: BTreeMap<(u32, u64), Digest>,
    /// By tile and size of the log: the part of a proof that all the leaves of a full tile share.
    above_tiles: BTreeMap<(u64, u64), Vec<Digest>>,
}

impl Prover {
    pub fn learn(&mut self, leaves: Arc<NewLeaves>) {
        self.known.push(leaves);
    }

    /// The leaf at `index`, with its proof.
    pub fn prove(&mut self, view: &dyn View, index: u64, size: u64) -> Result<(String, Vec<Digest>), StoreError> {
        let (tile, levels) = (index / TILE, TILE_LEVEL as usize);
        let proof = match self.above_tiles.get(&(tile, size)) {
            Some(above) => {
                let mut proof = Vec::with_capacity(levels + above.len());
                proof.resize(levels, Digest::ZERO);
                proof.extend_from_slice(above);
                for (level, sibling) in (0..TILE_LEVEL).zip(&mut proof) {
                    *sibling = self.root(view, Subtree { level, index: (index >> level) ^ 1 })?;
                }
                proof
            }
            None => {
                let proof = merkle::inclusion_proof(index, size, |tree| self.root(view, tree))?;
                if tile < size / TILE {
                    self.above_tiles.insert((tile, size), proof[levels..].to_vec());
                }
                proof
            }
        };
        Ok((self.leaf(view, index)?.0.to_owned(), proof))
    }

    fn root(&mut self, view: &dyn View, tree @ Subtree { level, index }: Subtree) -> Result<Digest, StoreError> {
        if level == 0 {
            return Ok(self.leaf(view, index)?.1);
        }
        if let Some(root) = self.roots.get(&(level, index)) {
            return Ok(*root);
        }
        let root = if level >= TILE_LEVEL {
            tables::required(view, &subtree_key(tree))?
        } else {
            let half = |side| Subtree { level: level - 1, index: 2 * index + side };
            merkle::node_hash(&self.root(view, half(0))?, &self.root(view, half(1))?)
        };
        self.roots.insert((level, index), root);
        Ok(root)
    }

    fn leaf(&mut self, view: &dyn View, index: u64) -> Result<(&str, Digest), StoreError> {
        if let Some(known) = self.known.iter().find_map(|leaves| leaves.get(index)) {
            return Ok(known);
        }
        let start = index - index % TILE;
        let tile = self.tiles.entry(start).or_default();
        if tile.is_empty() {
            for leaf in super::leaves(view, start..start + TILE)? {
                let hash = merkle::leaf_hash(leaf.as_bytes());
                tile.push((leaf, hash));
            }
        }
        let (leaf, hash) = tile.get((index % TILE) as usize).ok_or_else(|| missing(index))?;
        Ok((leaf, *hash))
    }
}

#[cfg(test)]
mod tests {
    use credence_protocol::merkle::Frontier;
    use credence_protocol::{EventKind, Name, Timestamp};
    use credence_store::Memory;

    use super::*;
    use crate::log::Log;

    #[test]
    fn every_leaf_is_provable_from_the_store_and_from_the_latest_blocks() {
        let (mut store, mut frontier, mut blocks) = (Memory::default(), Frontier::default(), Vec::new());
        for count in [3, 70, 0, 23, 41] {
            let mut log = Log::begin(frontier, Timestamp::ZERO);
            for round in 0..count {
                let checked = EventKind::Checked { round, truth: true, by: vec![Name::SHARED] };
                let what = if round % 3 == 0 { EventKind::ChallengeSurvived { round } } else { checked };
                log.record_about(Digest::ZERO, Name::SHARED, None, what);
            }
            let (added, writes);
            (frontier, added, writes) = log.finish();
            store.apply(&writes);
            blocks.push(Arc::new(added));
            for known in 0..=blocks.len() {
                let mut prover = Prover { known: blocks[known..].to_vec(), ..Prover::default() };
                for index in 0..frontier.size() {
                    let (leaf, proof) = prover.prove(&store, index, frontier.size()).unwrap();
                    let hash = merkle::leaf_hash(leaf.as_bytes());
                    assert_eq!(merkle::root_from_proof(hash, index, frontier.size(), &proof), Some(frontier.root()));
                }
            }
        }
    }
}

//! The append-only Merkle tree of RFC 6962.

use serde::{Deserialize, Serialize};

use crate::Digest;

pub fn leaf_hash(leaf: &[u8]) -> Digest {
    Digest::of(&[&[0], leaf])
}

pub fn node_hash(left: &Digest, right: &Digest) -> Digest {
    Digest::of(&[&[1], &left.0, &right.0])
}

/// A complete subtree: the `index`th run of 2^`level` leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subtree {
    pub level: u32,
    pub index: u64,
}

/// The roots of a tree's complete subtrees, largest first: enough to append to it and to compute its root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frontier {
    size: u64,
    peaks: Vec<Digest>,
}

impl Frontier {
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Appends a leaf's hash, and reports each inner node that it completes.
    pub fn push(&mut self, mut hash: Digest, mut completed: impl FnMut(Subtree, &Digest)) {
        for level in 1..=self.size.trailing_ones() {
            let Some(left) = self.peaks.pop() else { break };
            hash = node_hash(&left, &hash);
            completed(Subtree { level, index: self.size >> level }, &hash);
        }
        self.peaks.push(hash);
        self.size += 1;
    }

    pub fn root(&self) -> Digest {
        join(&self.peaks)
    }
}

fn join(peaks: &[Digest]) -> Digest {
    peaks.iter().rev().copied().reduce(|right, left| node_hash(&left, &right)).unwrap_or_else(|| Digest::of(&[]))
}

/// The ranges of leaves whose roots prove leaf `index`, from the leaf upwards, each with whether it lies to the left.
fn siblings(index: u64, size: u64) -> Vec<(std::ops::Range<u64>, bool)> {
    let (mut range, mut found) = (0..size, Vec::new());
    while range.end - range.start > 1 {
        let middle = range.start + (1 << (range.end - range.start - 1).ilog2());
        let (left, right) = (range.start..middle, middle..range.end);
        let sibling;
        (range, sibling) = if index < middle { (left, (right, false)) } else { (right, (left, true)) };
        found.push(sibling);
    }
    found.reverse();
    found
}

/// The proof that leaf `index` is among the first `size`, given a source of complete subtrees' roots.
pub fn inclusion_proof<E>(
    index: u64,
    size: u64,
    mut root_of: impl FnMut(Subtree) -> Result<Digest, E>,
) -> Result<Vec<Digest>, E> {
    let mut proof = Vec::new();
    for (mut range, _) in siblings(index, size) {
        let mut peaks = Vec::new();
        while !range.is_empty() {
            let level = (range.end - range.start).ilog2();
            peaks.push(root_of(Subtree { level, index: range.start >> level })?);
            range.start += 1 << level;
        }
        proof.push(join(&peaks));
    }
    Ok(proof)
}

/// The root that `proof` leads to, if it has the shape of a proof for leaf `index` of `size`.
pub fn root_from_proof(leaf: Digest, index: u64, size: u64, proof: &[Digest]) -> Option<Digest> {
    LastPath::default().root_from_proof(leaf, index, size, proof)
}

/// The inner nodes that the last proof passed through, from its leaf upwards. Neighbouring leaves share all but the
/// lowest few, and those are not hashed again.
#[derive(Clone, Debug, Default)]
pub struct LastPath(Vec<InnerNode>);

#[derive(Clone, Debug)]
struct InnerNode {
    children: [Digest; 2],
    hash: Digest,
}

impl LastPath {
    /// As [`root_from_proof`]. A hash is reused only for the very same two children, so all of `proof` still counts.
    pub fn root_from_proof(&mut self, leaf: Digest, index: u64, size: u64, proof: &[Digest]) -> Option<Digest> {
        let siblings = siblings(index, size);
        if index >= size || siblings.len() != proof.len() {
            return None;
        }
        let mut hash = leaf;
        for (step, ((_, is_left), sibling)) in siblings.into_iter().zip(proof).enumerate() {
            let children = if is_left { [*sibling, hash] } else { [hash, *sibling] };
            if self.0.get(step).is_none_or(|known| known.children != children) {
                let node = InnerNode { children, hash: node_hash(&children[0], &children[1]) };
                match self.0.get_mut(step) {
                    Some(known) => *known = node,
                    None => self.0.push(node),
                }
            }
            hash = self.0[step].hash;
        }
        Some(hash)
    }
}

/// The root of the log as it was when leaf `index` was its last, from that leaf's proof among `size`. So a sound
/// inclusion proof is also a consistency proof: the leaf's siblings to the left are the shorter log's subtrees.
pub fn prefix_root(leaf: Digest, index: u64, size: u64, proof: &[Digest]) -> Digest {
    let to_the_left = siblings(index, size).into_iter().zip(proof).filter(|((_, is_left), _)| *is_left);
    to_the_left.fold(leaf, |hash, (_, sibling)| node_hash(sibling, &hash))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The definition in section 2.1 of the RFC.
    fn reference_root(leaves: &[Digest]) -> Digest {
        match leaves {
            [] => Digest::of(&[]),
            [leaf] => *leaf,
            _ => {
                let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
                node_hash(&reference_root(left), &reference_root(right))
            }
        }
    }

    #[test]
    fn every_leaf_of_every_small_tree_is_provable_at_its_own_index_only() {
        assert!(leaf_hash(b"").to_string().starts_with("6e340b9cffb37a98"));
        let leaves: Vec<Digest> = (0..40u8).map(|n| leaf_hash(&[n])).collect();
        let subtree = |tree: Subtree| reference_root(&leaves[(tree.index as usize) << tree.level..][..1 << tree.level]);
        let (mut frontier, mut last) = (Frontier::default(), LastPath::default());
        for (size, leaf) in (1..).zip(&leaves) {
            frontier.push(*leaf, |tree, hash| assert_eq!(*hash, subtree(tree)));
            let root = reference_root(&leaves[..size as usize]);
            assert_eq!(frontier.root(), root);
            for index in 0..size {
                let proof = inclusion_proof(index, size, |tree| Ok::<_, ()>(subtree(tree))).unwrap();
                let shorter = reference_root(&leaves[..=index as usize]);
                assert_eq!(prefix_root(leaves[index as usize], index, size, &proof), shorter);
                for claimed in 0..=size {
                    let found = root_from_proof(leaves[index as usize], claimed, size, &proof);
                    assert_eq!(found == Some(root), claimed == index);
                }
                // A path that was just checked excuses no part of another proof.
                for step in 0..proof.len() {
                    let mut altered = proof.clone();
                    altered[step] = Digest::ZERO;
                    assert_eq!(last.root_from_proof(leaves[index as usize], index, size, &proof), Some(root));
                    assert_ne!(last.root_from_proof(leaves[index as usize], index, size, &altered), Some(root));
                }
            }
        }
    }
}

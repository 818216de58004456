//! The append-only Merkle tree of RFC 6962.

use serde::{Deserialize, Serialize};

use crate::protocol::Digest;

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

/// The root that `proof` leads to, if it has the shape of a proof for leaf `index` of `size`.
pub fn root_from_proof(leaf: Digest, index: u64, size: u64, proof: &[Digest]) -> Option<Digest> {
    let siblings = siblings(index, size);
    (index < size && siblings.len() == proof.len()).then(|| {
        siblings.iter().zip(proof).fold(leaf, |hash, ((_, is_left), sibling)| {
            if *is_left { node_hash(sibling, &hash) } else { node_hash(&hash, sibling) }
        })
    })
}

/// The root of the log as it was when leaf `index` was its last, from that leaf's proof among `size`. So a sound
/// inclusion proof is also a consistency proof: the leaf's siblings to the left are the shorter log's subtrees.
pub fn prefix_root(leaf: Digest, index: u64, size: u64, proof: &[Digest]) -> Digest {
    let to_the_left = siblings(index, size).into_iter().zip(proof).filter(|((_, is_left), _)| *is_left);
    to_the_left.fold(leaf, |hash, (_, sibling)| node_hash(sibling, &hash))
}

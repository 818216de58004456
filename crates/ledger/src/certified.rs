//! The certificates that a node keeps beside its state: the latest one, and the last of each finished epoch.

use std::ops::Range;

use credence_protocol::Certified;
use credence_store::{self as kv, StoreError, View, Writes};

use crate::tables::{self, Keys, tables};

tables! {
    Certified = 0xf0,
    /// By epoch: its last checkpoint.
    EpochEnds = 0xf1,
}

/// The keys whose values are the same on every node at a given height: what a snapshot holds. The certificates differ,
/// since each node collects its own quorum of signatures.
pub const REPLICATED: Range<&[u8]> = &[0]..&[Table::Certified as u8];

/// Records that the state written with `writes` is the one that `certified` describes.
pub fn save(certified: &Certified, writes: &mut Writes) {
    writes.store(Table::Certified.key(), certified);
    if certified.checkpoint.next.is_some() {
        writes.store(Table::EpochEnds.nth(certified.checkpoint.epoch), certified);
    }
}

/// `None` before the first block.
pub fn latest(view: &dyn View) -> Result<Option<Certified>, StoreError> {
    kv::load(view, &Table::Certified.key())
}

pub fn epoch_ends(view: &dyn View) -> Result<Vec<Certified>, StoreError> {
    Table::EpochEnds.values(view)
}

/// The latest, for a reader who has a leaf to prove.
pub(crate) fn required(view: &dyn View) -> Result<Certified, StoreError> {
    tables::required(view, &Table::Certified.key())
}

//! The certificates that a node keeps beside its state: the latest one, and the last of each finished epoch.

use credence_protocol::Certified;
use credence_protocol::kv::{self, StoreError, View, Writes};

use crate::keys::Table;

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

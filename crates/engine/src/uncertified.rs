//! Blocks that are executed and wait for their checkpoint to be certified. The replica bounds how many there are.

use credence_ledger::{Executed, certified};
use credence_protocol::Certified;
use credence_store::{Overlay, StoreError, View, Visit, Writes};

use crate::{Committed, Disk, Frozen};

#[derive(Default)]
pub(crate) struct Uncertified(Vec<Executed>);

impl Uncertified {
    pub fn push(&mut self, executed: Executed) {
        self.0.push(executed);
    }

    /// The state after the latest executed block.
    pub fn over<'a>(&'a self, base: &'a dyn View) -> impl View + 'a {
        Layers { base, blocks: &self.0 }
    }

    /// Stores every block that `certificates` cover, with the certificates, in one write.
    pub fn commit(
        &mut self,
        mut certificates: Vec<Certified>,
        disk: &mut impl Disk,
    ) -> Result<Option<Committed>, StoreError> {
        let Some(height) = certificates.last().map(|latest| latest.checkpoint.height) else { return Ok(None) };
        let covered = self.0.partition_point(|block| block.checkpoint.height <= height);
        let (mut pending, mut blocks) = (Writes::default(), Vec::new());
        for Executed { checkpoint, writes, effects } in self.0.drain(..covered) {
            pending.extend(writes);
            let certified = certificates.iter().find(|certified| certified.checkpoint == checkpoint);
            certified.inspect(|certified| certified::save(certified, &mut pending));
            if effects.snapshot {
                disk.freeze(Frozen { checkpoint: &checkpoint, certified, pending: &pending })?;
            }
            blocks.push((checkpoint, effects));
        }
        disk.write_state(&pending)?;
        Ok(certificates.pop().map(|certified| Committed { certified, blocks }))
    }
}

struct Layers<'a> {
    base: &'a dyn View,
    blocks: &'a [Executed],
}

impl Layers<'_> {
    fn read<T>(&self, read: impl FnOnce(&dyn View) -> T) -> T {
        match self.blocks.split_last() {
            Some((top, blocks)) => read(&Overlay { base: &Layers { base: self.base, blocks }, writes: &top.writes }),
            None => read(self.base),
        }
    }
}

impl View for Layers<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        self.read(|view| view.get(key))
    }

    fn scan(&self, from: &[u8], to: &[u8], visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.read(|view| view.scan(from, to, visit))
    }
}

//! Stores that lose what was not synced.

use credence_engine::{Disk, Frozen};
use credence_store::{Memory, StoreError, View, Writes};

use crate::dice::Dice;

#[derive(Default)]
pub struct Disks {
    pub journal: Store,
    pub state: Store,
    /// Journal writes until the node crashes.
    pub fuse: Option<Fuse>,
    /// The height of a snapshot that the ledger has asked for.
    pub frozen: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Fuse {
    pub writes: usize,
    /// Whether the last of them is cut short before its sync. If not, the node also sends what it covers.
    pub torn: bool,
}

impl Disks {
    pub fn is_blown(&self) -> bool {
        self.fuse.is_some_and(|fuse| fuse.writes == 0)
    }
}

impl Disk for Disks {
    fn journal(&self) -> &dyn View {
        &self.journal.visible
    }

    fn state(&self) -> &dyn View {
        &self.state.visible
    }

    fn write_journal(&mut self, writes: &Writes, sync: bool) -> Result<(), StoreError> {
        let torn = self.fuse.as_mut().is_some_and(|fuse| {
            fuse.writes = fuse.writes.saturating_sub(1);
            fuse.writes == 0 && fuse.torn
        });
        self.journal.write(writes.clone(), sync && !torn);
        if torn { Err(StoreError::Failed("the node crashed in the middle of a write".into())) } else { Ok(()) }
    }

    fn write_state(&mut self, writes: &Writes) -> Result<(), StoreError> {
        self.state.write(writes.clone(), false);
        Ok(())
    }

    fn freeze(&mut self, snapshot: Frozen<'_>) -> Result<(), StoreError> {
        self.frozen = Some(snapshot.checkpoint.height);
        Ok(())
    }
}

#[derive(Default)]
pub struct Store {
    /// What a running node reads.
    pub visible: Memory,
    /// Every batch since `base`, of which the first `synced` are durable.
    log: Vec<Writes>,
    synced: usize,
    base: Memory,
}

impl Store {
    pub fn holding(contents: Memory) -> Self {
        Self { visible: contents.clone(), log: Vec::new(), synced: 0, base: contents }
    }

    fn write(&mut self, writes: Writes, sync: bool) {
        self.visible.apply(&writes);
        self.log.push(writes);
        if sync {
            self.sync();
        }
    }

    pub fn sync(&mut self) {
        self.synced = self.log.len();
    }

    /// Keeps the batches up to some point since the last sync, most often none of them.
    pub fn lose_power(&mut self, dice: &mut Dice) {
        let lucky = if dice.percent(60) { 0 } else { dice.below(self.log.len() - self.synced + 1) };
        self.log.drain(..).take(self.synced + lucky).for_each(|writes| self.base.apply(&writes));
        self.visible = self.base.clone();
        self.synced = 0;
    }
}

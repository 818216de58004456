//! What a replica keeps on disk, and under which keys.
//!
//! | Key | Value |
//! |---|---|
//! | `a` | The latest certificate, whose blocks are all here or pruned |
//! | `b`, height, digest | A block with its envelopes, written once |
//! | `e` | The [`Epoch`] |
//! | `h`, height | A [`Record`]: this node's votes at that height, and later the outcome |
//! | `p` | The height up to which blocks are pruned |
//! | `v` | The view, and how this node came to it |

use credence_protocol::evidence::BlockVote;
use credence_protocol::rules::check_data_format;
use credence_protocol::{Certified, Digest, Membership, PublicKey, RULES, codec};
use credence_store::{self as kv, Overlay, StoreError, View, Writes};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Halt;
use crate::limits::SWEEP_HEIGHTS;
use crate::message::{Deposition, Entry, FullBlock, NewView, Prepared, ViewChange};

const ANCHOR: &[u8] = b"a";
const EPOCH: &[u8] = b"e";
const FORMAT_KEY: &[u8] = b"format";
const PRUNED: &[u8] = b"p";
const STAGE: &[u8] = b"v";

/// The writes that the next batch will carry. Reads see them.
#[derive(Default)]
pub struct Journal {
    pub writes: Writes,
    pub sync: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Epoch {
    pub hive: Digest,
    pub membership: Membership,
    /// Nodes that have left lately, each with the last height that it may read.
    pub former: Vec<(PublicKey, u64)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Stage {
    /// An epoch's first view, which needs no view change.
    First,
    /// It has left the old view and waits for the new one.
    Changing(Deposition, Box<ViewChange>),
    Entered(Box<NewView>),
}

impl Stage {
    pub fn view(&self) -> u64 {
        match self {
            Self::First => 0,
            Self::Changing(_, change) => change.view,
            Self::Entered(new_view) => new_view.view,
        }
    }

    pub fn is_changing(&self) -> bool {
        matches!(self, Self::Changing(..))
    }
}

/// What a node's votes at one height bind it to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Promises {
    /// Its latest prepare.
    pub voted: Option<BlockVote>,
    /// The proof behind its latest commit.
    pub prepared: Option<Prepared>,
    /// Every block that it voted for. It keeps them all, since a later view may bring back any that was prepared.
    pub stored: Vec<Digest>,
}

#[derive(Serialize, Deserialize)]
enum Record {
    Open(Promises),
    Settled { block: Digest, certificate: Option<Certified> },
}

fn record_key(height: u64) -> Vec<u8> {
    [&b"h"[..], &height.to_be_bytes()].concat()
}

fn block_key(height: u64, digest: &Digest) -> Vec<u8> {
    [&b"b"[..], &height.to_be_bytes(), &digest.0].concat()
}

impl Journal {
    fn load<T: DeserializeOwned>(&self, disk: &dyn View, key: &[u8]) -> Result<Option<T>, StoreError> {
        kv::load(&Overlay { base: disk, writes: &self.writes }, key)
    }

    fn store_synced(&mut self, key: impl AsRef<[u8]>, value: &impl Serialize) {
        self.writes.store(key, value);
        self.sync = true;
    }

    /// Checks the format, and marks the journal as this build's, so that no earlier release executes the blocks that it
    /// gets. That write is synced, which covers any vote that the last run wrote but died before syncing.
    pub fn open(disk: &dyn View) -> Result<Self, Halt> {
        let mut journal = Self::default();
        check_data_format("the consensus journal", journal.load(disk, FORMAT_KEY)?.unwrap_or(RULES))?;
        journal.store_synced(FORMAT_KEY, &RULES);
        Ok(journal)
    }

    pub fn epoch(&self, disk: &dyn View) -> Result<Option<Epoch>, StoreError> {
        self.load(disk, EPOCH)
    }

    pub fn set_epoch(&mut self, epoch: &Epoch) {
        self.store_synced(EPOCH, epoch);
    }

    pub fn stage(&self, disk: &dyn View) -> Result<Stage, StoreError> {
        Ok(self.load(disk, STAGE)?.unwrap_or(Stage::First))
    }

    pub fn set_stage(&mut self, stage: &Stage) {
        self.store_synced(STAGE, stage);
    }

    pub fn anchor(&self, disk: &dyn View) -> Result<Option<Certified>, StoreError> {
        self.load(disk, ANCHOR)
    }

    pub fn set_anchor(&mut self, anchor: &Certified) {
        self.writes.store(ANCHOR, anchor);
    }

    pub fn pruned(&self, disk: &dyn View) -> Result<u64, StoreError> {
        Ok(self.load(disk, PRUNED)?.unwrap_or(0))
    }

    pub fn set_pruned(&mut self, height: u64) {
        self.store_synced(PRUNED, &height);
    }

    pub fn promises(&self, disk: &dyn View, height: u64) -> Result<Option<Promises>, StoreError> {
        match self.load(disk, &record_key(height))? {
            Some(Record::Open(promises)) => Ok(Some(promises)),
            Some(Record::Settled { .. }) => Err(damaged("is certified above its latest certificate", height)),
            None => Ok(None),
        }
    }

    pub fn set_promises(&mut self, height: u64, promises: &Promises) {
        self.store_synced(record_key(height), &Record::Open(promises.clone()));
    }

    pub fn block(&self, disk: &dyn View, height: u64, digest: &Digest) -> Result<Option<FullBlock>, StoreError> {
        let block: Option<FullBlock> = self.load(disk, &block_key(height, digest))?;
        match block {
            Some(block) if block.header().digest() != *digest => Err(damaged("does not match its digest", height)),
            block => Ok(block),
        }
    }

    pub fn required_block(&self, disk: &dyn View, height: u64, digest: &Digest) -> Result<FullBlock, StoreError> {
        self.block(disk, height, digest)?.ok_or_else(|| damaged("is missing", height))
    }

    pub fn put_block(&mut self, digest: &Digest, block: &FullBlock) {
        self.store_synced(block_key(block.height, digest), block);
    }

    /// A height between the pruned one and the latest certificate.
    pub fn entry(&self, disk: &dyn View, height: u64) -> Result<Entry, StoreError> {
        let Some(Record::Settled { block, certificate }) = self.load(disk, &record_key(height))? else {
            return Err(damaged("is missing", height));
        };
        Ok(Entry { block: self.required_block(disk, height, &block)?, certificate })
    }

    /// Records which block won a height, and deletes the others.
    pub fn settle(&mut self, height: u64, block: Digest, certificate: Option<Certified>, promises: &Promises) {
        // An outcome that a crash loses is found again from the votes, but only if this node voted for it.
        self.sync |= promises.voted.is_none_or(|vote| vote.block != block);
        self.delete_blocks(height, promises.stored.iter().filter(|stored| **stored != block));
        self.writes.store(record_key(height), &Record::Settled { block, certificate });
    }

    pub fn discard(&mut self, height: u64, stored: &[Digest]) {
        self.delete_blocks(height, stored.iter());
        self.writes.delete(record_key(height));
    }

    fn delete_blocks<'a>(&mut self, height: u64, digests: impl Iterator<Item = &'a Digest>) {
        digests.for_each(|digest| self.writes.delete(block_key(height, digest)));
    }

    /// Deletes some of the heights in `after + 1..=last`, lowest first, and returns the one that it reached.
    pub fn sweep(&mut self, disk: &dyn View, after: u64, last: u64) -> Result<u64, StoreError> {
        let view = Overlay { base: disk, writes: &self.writes };
        let records = kv::load_range(&view, &record_key(after + 1), &record_key(last + 1), SWEEP_HEIGHTS)?;
        let finished = records.len() < SWEEP_HEIGHTS;
        let mut reached = after;
        for (key, record) in records {
            reached = u64::from_be_bytes(codec::decode(&key[1..])?);
            match record {
                Record::Open(promises) => self.discard(reached, &promises.stored),
                Record::Settled { block, .. } => self.discard(reached, &[block]),
            }
        }
        self.sync = true;
        Ok(if finished { last } else { reached })
    }
}

fn damaged(fault: &str, height: u64) -> StoreError {
    StoreError::Damaged(format!("it is damaged: the block at height {height} {fault}"))
}

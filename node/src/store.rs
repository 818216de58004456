//! The node's two RocksDB databases: the consensus journal, which is synced, and the certified state, which the journal
//! can replay and so has no write-ahead log.

mod files;
mod torn;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use credence_engine::{Disk, Frozen};
use credence_protocol::kv::{StoreError, View, Visit, Writes};
use rocksdb::{
    BlockBasedOptions, Cache, DB, DBCompactionStyle, DBCompressionType, DBRawIterator, DBRecoveryMode, LogLevel,
    Options, ReadOptions, Snapshot, WriteBatch, WriteOptions,
};

use crate::Home;
use crate::snapshot::Snapshots;

pub(crate) const JOURNAL: &str = "journal";
pub(crate) const STATE: &str = "state";
/// For whatever can be rebuilt from the state. It is deleted whenever the state is replaced.
pub(crate) const DERIVED: &str = "derived";
const DAMAGED: &str = "the database is damaged";

#[derive(Clone)]
pub(crate) struct Stores {
    pub journal: Arc<Store>,
    pub state: Arc<Store>,
    pub snapshots: Arc<Snapshots>,
    receipts: Arc<torn::Receipts>,
}

pub(crate) struct Store(DB);

/// A store as it was at one moment.
pub(crate) struct Moment<'a>(Snapshot<'a>);

impl Stores {
    /// Makes a new node's empty journal.
    pub fn create(data: &Path) -> Result<()> {
        let mut options = journal_options();
        options.create_if_missing(true);
        Store::open(&data.join(JOURNAL), &options).map(drop)
    }

    pub fn open(home: &Home) -> Result<Self> {
        let data = home.data();
        let (journal, receipts) = torn::open_journal(&Self::find_journal(&data)?)?;
        let snapshots = Arc::new(Snapshots::open(&data, home.node_key())?);
        let state = Arc::new(Store::open_state(&data.join(STATE))?);
        Ok(Self { journal: Arc::new(journal), state, snapshots, receipts: Arc::new(receipts) })
    }

    pub fn find_journal(data: &Path) -> Result<std::path::PathBuf> {
        let journal = data.join(JOURNAL);
        // RocksDB would open without its write-ahead log, which holds the latest votes.
        let mut files = std::fs::read_dir(&journal).into_iter().flatten().flatten();
        ensure!(
            files.any(|file| file.path().extension().is_some_and(|extension| extension == "log")),
            StoreError::Damaged(format!("the consensus journal {} is missing, wholly or in part", journal.display()))
        );
        Ok(journal)
    }

    /// Fails only if the node is running. Its journal may be missing or damaged.
    pub fn ensure_stopped(data: &Path) -> Result<()> {
        match Store::open(&data.join(JOURNAL), &journal_options()) {
            Err(error) if !error.is::<StoreError>() => Err(error),
            _ => Ok(()),
        }
    }
}

impl Disk for Stores {
    fn journal(&self) -> &dyn View {
        &*self.journal
    }

    fn state(&self) -> &dyn View {
        &*self.state
    }

    fn write_journal(&mut self, writes: &Writes, sync: bool) -> Result<(), StoreError> {
        self.journal.write(writes, |options| options.set_sync(sync))?;
        if sync { self.receipts.write(&self.journal) } else { Ok(()) }
    }

    fn write_state(&mut self, writes: &Writes) -> Result<(), StoreError> {
        self.state.write_unlogged(writes)
    }

    fn freeze(&mut self, snapshot: Frozen<'_>) -> Result<(), StoreError> {
        self.snapshots.freeze(&self.state, snapshot).map_err(|error| StoreError::Failed(format!("{error:#}")))
    }
}

impl Store {
    fn open(path: &Path, options: &Options) -> Result<Self> {
        DB::open(options, path).map(Self).map_err(|error| {
            if error.as_ref().contains("While lock file") {
                anyhow!("{} is in use: this node is already running, so stop it first", path.display())
            } else {
                failure(error).during(format_args!("cannot open {}", path.display())).into()
            }
        })
    }

    pub fn moment(&self) -> Moment<'_> {
        Moment(self.0.snapshot())
    }

    /// Makes every write so far durable.
    pub fn flush(&self) -> Result<(), StoreError> {
        self.0.flush().map_err(failure)
    }

    /// Durable only after a flush.
    pub fn write_unlogged(&self, writes: &Writes) -> Result<(), StoreError> {
        self.write(writes, |options| options.disable_wal(true))
    }

    fn write(&self, writes: &Writes, configure: impl FnOnce(&mut WriteOptions)) -> Result<(), StoreError> {
        let bytes = writes.iter().map(|(key, value)| key.len() + value.map_or(0, <[u8]>::len) + 8).sum::<usize>();
        let mut batch = WriteBatch::with_capacity_bytes(bytes + 16);
        for (key, value) in writes.iter() {
            match value {
                Some(value) => batch.put(key, value),
                None => batch.delete(key),
            }
        }
        let mut options = WriteOptions::default();
        // Keys come in order, so each insert can start from the one before.
        options.set_memtable_insert_hint_per_batch(true);
        configure(&mut options);
        self.0.write_opt(batch, &options).map_err(failure)
    }
}

impl View for Store {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.0.get_pinned(key).map_err(failure)?.map(|value| value.to_vec()))
    }

    fn scan(&self, from: &[u8], to: &[u8], visit: &mut Visit<'_>) -> Result<(), StoreError> {
        walk(self.0.raw_iterator_opt(until(to)), from, visit)
    }
}

impl View for Moment<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.get(key).map_err(failure)
    }

    fn scan(&self, from: &[u8], to: &[u8], visit: &mut Visit<'_>) -> Result<(), StoreError> {
        walk(self.0.raw_iterator_opt(until(to)), from, visit)
    }
}

fn until(end: &[u8]) -> ReadOptions {
    let mut options = ReadOptions::default();
    options.set_iterate_upper_bound(end);
    options
}

fn walk(mut cursor: DBRawIterator<'_>, from: &[u8], visit: &mut Visit<'_>) -> Result<(), StoreError> {
    cursor.seek(from);
    while cursor.item().is_some_and(|(key, value)| visit(key, value).is_continue()) {
        cursor.next();
    }
    cursor.status().map_err(failure)
}

fn failure(error: rocksdb::Error) -> StoreError {
    match error.kind() {
        rocksdb::ErrorKind::Corruption => StoreError::Damaged(format!("{DAMAGED} ({error})")),
        _ => StoreError::Failed(format!("the database failed ({error})")),
    }
}

/// Whether RocksDB found that a file fails its checksum or is cut short.
pub(crate) fn is_damage(error: &StoreError) -> bool {
    matches!(error, StoreError::Damaged(_))
}

fn journal_options() -> Options {
    let mut options = options(2 << 20, 1 << 20);
    // Only a last write that is cut short may be dropped. The default would drop all that follows damage, votes included.
    options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
    options
}

fn state_options() -> Options {
    let mut options = options(6 << 20, 3 << 20);
    options.create_if_missing(true);
    // Most reads ask for a new belief's id, which is not there.
    options.set_memtable_whole_key_filtering(true);
    options.set_memtable_prefix_bloom_ratio(0.02);
    options
}

fn options(memtable_bytes: usize, cache_bytes: usize) -> Options {
    let mut table = BlockBasedOptions::default();
    table.set_bloom_filter(10.0, false);
    table.set_block_size(16 << 10);
    table.set_block_cache(&Cache::new_lru_cache(cache_bytes));
    let mut options = Options::default();
    options.set_block_based_table_factory(&table);
    options.set_write_buffer_size(memtable_bytes);
    options.set_compression_type(DBCompressionType::Lz4);
    // Blocks and runs of leaves are large and never change, so compaction moves only their keys.
    options.set_enable_blob_files(true);
    options.set_min_blob_size(2048);
    options.set_blob_compression_type(DBCompressionType::Lz4);
    options.set_compaction_style(DBCompactionStyle::Universal);
    options.set_level_zero_file_num_compaction_trigger(8);
    options.set_max_open_files(4096);
    // An idle node writes nothing.
    options.set_log_level(LogLevel::Warn);
    options.set_stats_dump_period_sec(0);
    options.set_keep_log_file_num(2);
    options
}

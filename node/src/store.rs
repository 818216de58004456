//! The node's two RocksDB databases: the consensus journal, which is synced, and the certified state, which the journal
//! can replay and so has no write-ahead log.

mod files;
mod options;
pub(crate) mod snapshots;
mod torn;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use credence_engine::{Disk, Frozen};
use credence_protocol::SecretKey;
use credence_store::{StoreError, View, Visit, Writes};
use nix::errno::Errno;
use rocksdb::{DB, DBRawIterator, Options, ReadOptions, Snapshot, WriteBatch, WriteOptions};

use self::options::{journal_options, state_options};
use self::snapshots::Snapshots;

pub(crate) const JOURNAL: &str = "journal";
pub(crate) const STATE: &str = "state";
/// For whatever can be rebuilt from the state. It is deleted whenever the state is replaced.
pub(crate) const DERIVED: &str = "derived";
const DAMAGED: &str = "the database is damaged";
/// The ways in which a disk refuses to take more.
const NO_ROOM: [Errno; 3] = [Errno::ENOSPC, Errno::EDQUOT, Errno::EFBIG];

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

self_cell::self_cell!(
    /// A [`Moment`] that keeps its store open, so that it can go to another task.
    pub(crate) struct KeptMoment {
        owner: Arc<Store>,
        #[covariant]
        dependent: Moment,
    }
);

impl KeptMoment {
    pub fn of(store: Arc<Store>) -> Self {
        Self::new(store, |store| store.moment())
    }

    pub fn view(&self) -> &dyn View {
        self.borrow_dependent()
    }
}

/// Where data is put that a recovery replaces. It is inside the data folder, which may be a volume of its own.
pub(crate) fn set_aside(data: &Path) -> PathBuf {
    data.join("set-aside")
}

impl Stores {
    /// Makes a new node's empty journal.
    pub fn create(data: &Path) -> Result<()> {
        let mut options = journal_options();
        options.create_if_missing(true);
        Store::open(&data.join(JOURNAL), &options).map(drop)
    }

    pub fn open(data: &Path, key: &SecretKey) -> Result<Self> {
        let (journal, receipts) = torn::open_journal(&Self::find_journal(data)?)?;
        let snapshots = Arc::new(Snapshots::open(data, key)?);
        let state = Arc::new(Store::open_state(&data.join(STATE))?);
        Ok(Self { journal: Arc::new(journal), state, snapshots, receipts: Arc::new(receipts) })
    }

    pub fn find_journal(data: &Path) -> Result<PathBuf> {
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
        self.snapshots.freeze(&self.state, snapshot).map_err(store_error)
    }
}

impl Store {
    fn open(path: &Path, options: &Options) -> Result<Self> {
        DB::open(options, path).map(Self).map_err(|error| {
            // RocksDB's C interface gives this only as text.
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
        // Its C interface passes on the system's error only as text.
        rocksdb::ErrorKind::IOError
            if NO_ROOM.iter().any(|errno| error.as_ref().contains(system_text(*errno).as_str())) =>
        {
            StoreError::Full(format!("the database failed ({error})"))
        }
        _ => StoreError::Failed(format!("the database failed ({error})")),
    }
}

/// What the C library calls an error. Rust adds the number in brackets.
fn system_text(errno: Errno) -> String {
    io::Error::from(errno).to_string().replace(&format!(" (os error {})", errno as i32), "")
}

/// Keeps the kind of an error from work on the store's files.
fn store_error(error: anyhow::Error) -> StoreError {
    let cause = format!("{error:#}");
    match error.downcast_ref() {
        Some(StoreError::Damaged(_)) => StoreError::Damaged(cause),
        _ if is_disk_full(&error) => StoreError::Full(cause),
        _ => StoreError::Failed(cause),
    }
}

pub(crate) fn is_disk_full(error: &anyhow::Error) -> bool {
    let is_no_room = |error: &io::Error| NO_ROOM.iter().any(|errno| io::Error::from(*errno).kind() == error.kind());
    error.chain().any(|cause| {
        matches!(cause.downcast_ref(), Some(StoreError::Full(_))) || cause.downcast_ref().is_some_and(is_no_room)
    })
}

/// Whether RocksDB found that a file fails its checksum or is cut short.
pub(crate) fn is_damage(error: &StoreError) -> bool {
    matches!(error, StoreError::Damaged(_))
}

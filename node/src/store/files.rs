//! Work on a store's files as a whole: copying them, and rewriting them so that deleted values are really gone.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use credence_store::Writes;
use rocksdb::checkpoint::Checkpoint;
use rocksdb::{BottommostLevelCompaction, CompactOptions, properties};
use tokio_util::sync::CancellationToken;

use super::options::{JOURNAL_BLOBS_COLLECTED, STATE_BLOBS_COLLECTED};
use super::{Store, Stores, failure, state_options};

/// Short beside the compaction that is waited for.
const POLL: Duration = Duration::from_millis(10);
/// How long readers get to let go of old values and files.
const PATIENCE: Duration = Duration::from_secs(10);

impl Store {
    /// Opens a state, or makes an empty one.
    pub fn open_state(path: &Path) -> Result<Self> {
        Self::open(path, &state_options())
    }

    /// Opens a short-lived copy of the state, which is not worth compacting.
    pub fn open_copy(path: &Path) -> Result<Self> {
        let mut options = state_options();
        options.create_if_missing(false);
        options.set_disable_auto_compactions(true);
        Self::open(path, &options)
    }

    /// Makes a durable copy out of hard links, and applies `changes` to the copy.
    pub fn copy_to(&self, path: &Path, changes: [&Writes; 2]) -> Result<()> {
        Checkpoint::new(&self.0).and_then(|checkpoint| checkpoint.create_checkpoint(path)).map_err(failure)?;
        let copy = Self::open_copy(path)?;
        changes.into_iter().try_for_each(|writes| copy.write_unlogged(writes))?;
        Ok(copy.flush()?)
    }

    /// Returns once no file holds a value that was deleted or replaced before the call.
    ///
    /// RocksDB reports no failure of a manual compaction, so the proof is that every file from before it is gone.
    fn rewrite(&self, usually_collected: f64, stop: &CancellationToken) -> Result<()> {
        // Compaction keeps whatever an open snapshot can see.
        let deleted = self.0.latest_sequence_number();
        let oldest = || self.0.property_int_value("rocksdb.oldest-snapshot-sequence").ok().flatten();
        let unread =
            || self.0.property_int_value(properties::NUM_SNAPSHOTS) == Ok(Some(0)) || oldest() >= Some(deleted);
        ensure!(comes_true(unread, stop), "a reader is holding on to old values");

        let mut old = self.files(&["log"])?;
        self.flush()?;
        old.extend(self.files(&["sst", "blob"])?);
        // A blob file outlives compaction unless every blob in it is moved.
        let collect = |share: f64| self.0.set_options(&[("blob_garbage_collection_age_cutoff", &share.to_string())]);
        collect(1.0).map_err(failure)?;
        let mut everything = CompactOptions::default();
        everything.set_bottommost_level_compaction(BottommostLevelCompaction::Force);
        // A file that was being flushed while they were listed escapes the first pass.
        let is_rewritten = (0..2).any(|_| {
            self.0.compact_range_opt(None::<&[u8]>, None::<&[u8]>, &everything);
            comes_true(|| old.iter().all(|file| !file.exists()), stop)
        });
        collect(usually_collected).map_err(failure)?;
        // This brings out the cause, if it was a full disk or damage.
        self.flush()?;
        ensure!(is_rewritten, "{} could not be rewritten: check that its disk has room", self.0.path().display());
        Ok(())
    }

    pub(super) fn files(&self, extensions: &[&str]) -> Result<Vec<PathBuf>> {
        let mut files = fs_err::read_dir(self.0.path())?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.retain(|file| {
            let holds_values = file.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted));
            holds_values && file.metadata().is_ok_and(|file| file.len() > 0)
        });
        Ok(files)
    }
}

impl Stores {
    /// Returns once no file of either store holds a value that was deleted or replaced before the call.
    pub fn rewrite(&self, stop: &CancellationToken) -> Result<()> {
        self.journal.rewrite(JOURNAL_BLOBS_COLLECTED, stop)?;
        self.state.rewrite(STATE_BLOBS_COLLECTED, stop)
    }

    /// Ends compactions, so that whoever waits for one lets go. Nothing can be flushed afterwards.
    pub fn halt(&self) {
        [&self.journal, &self.state].iter().for_each(|store| store.0.cancel_all_background_work(true));
    }

    /// Waits until no other thread has the stores open.
    pub fn close(self) -> Result<()> {
        let is_last = || Arc::strong_count(&self.journal) + Arc::strong_count(&self.state) == 2;
        ensure!(
            comes_true(is_last, &CancellationToken::new()),
            "a snapshot is ready: start the node again to install it"
        );
        Ok(())
    }
}

fn comes_true(condition: impl Fn() -> bool, stop: &CancellationToken) -> bool {
    let started = Instant::now();
    while !condition() {
        if stop.is_cancelled() || started.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(POLL);
    }
    true
}

#[cfg(test)]
mod tests {
    use credence_store::View;

    use super::*;
    use crate::store::journal_options;

    #[test]
    fn a_deleted_value_leaves_every_file_and_the_others_stay() {
        for mut options in [journal_options(), state_options()] {
            options.create_if_missing(true);
            let folder = tempfile::tempdir().unwrap();
            let store = Store::open(folder.path(), &options).unwrap();
            // Random, so that compression cannot hide them. The large ones go into blob files.
            let values: Vec<Vec<u8>> =
                (0..8).map(|key| (0..[64, 8192][key % 2]).map(|_| rand::random()).collect()).collect();
            let on_disk = |value: &[u8]| {
                let mut files = fs_err::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
                files.any(|file| fs_err::read(file).unwrap().windows(32).any(|found| found == &value[16..48]))
            };
            let mut deletions = Writes::default();
            for (key, value) in (0u8..).zip(&values) {
                let mut writes = Writes::default();
                writes.put([key], value.clone());
                store.write(&writes, |options| options.set_sync(true)).unwrap();
                if key == 3 {
                    store.flush().unwrap();
                }
                if key % 4 < 2 {
                    deletions.delete([key]);
                }
            }
            let reader = store.moment();
            store.write(&deletions, |_| {}).unwrap();
            assert!(values.iter().all(|value| on_disk(value)));

            let stopped = CancellationToken::new();
            stopped.cancel();
            assert!(store.rewrite(0.0, &stopped).unwrap_err().to_string().contains("a reader"));
            drop(reader);
            store.rewrite(0.0, &CancellationToken::new()).unwrap();
            for (key, value) in (0u8..).zip(&values) {
                let is_kept = key % 4 >= 2;
                assert_eq!((on_disk(value), store.get(&[key]).unwrap().is_some()), (is_kept, is_kept), "{key}");
            }
        }
    }
}

//! Telling a last write that a power cut tore from damage to votes that were sent.
//!
//! Both fail a checksum in the journal's write-ahead log. But a node acts on a write only after its sync, and after each
//! sync it writes a receipt. Writes that no receipt covers came to nothing, so they may be dropped.
//!
//! Receipts are not synced themselves, and go to two places. Those in the log are durable with the next sync, and the
//! one in a file of its own outlives damage to the log's whole end.

use std::path::Path;

use anyhow::{Result, ensure};
use credence_store::StoreError;
use fs_err::File;
use fs_err::os::unix::fs::FileExt;
use rocksdb::{DB, DBRecoveryMode};

use super::{DAMAGED, Store, failure, is_damage, journal_options, store_error};

const RECEIPT_FILE: &str = "SYNCED";
/// It sorts after the replica's keys.
const RECEIPT_KEY: &[u8] = b"~synced";
/// Starts a receipt, so that it can be found in a log that RocksDB no longer parses. Then comes the sequence number of
/// the last write that was synced.
const RECEIPT_MARK: &[u8] = b"\xffcredence synced\xff";

pub(super) struct Receipts(File);

impl Receipts {
    /// Call it after a sync, and before acting on what was synced.
    pub fn write(&self, journal: &Store) -> Result<(), StoreError> {
        let synced = journal.0.latest_sequence_number();
        let receipt = [RECEIPT_MARK, &synced.to_be_bytes(), &(!synced).to_be_bytes()].concat();
        self.0.write_at(&receipt, 0).map_err(|error| store_error(error.into()))?;
        journal.0.put(RECEIPT_KEY, receipt).map_err(failure)
    }
}

/// Opens a journal that holds every write that was acted on.
pub(super) fn open_journal(path: &Path) -> Result<(Store, Receipts)> {
    let journal = match Store::open(path, &journal_options()) {
        Err(error) if error.downcast_ref().is_some_and(is_damage) => drop_torn_writes(path, error)?,
        opened => opened?,
    };
    let receipts = File::options().create(true).write(true).truncate(false).open(path.join(RECEIPT_FILE))?;
    ensure!(
        last_receipt_in(receipts.path())? <= Some(journal.0.latest_sequence_number()),
        StoreError::Damaged(format!("cannot open {}: {DAMAGED} (it has lost writes that were synced)", path.display()))
    );
    Ok((journal, Receipts(receipts)))
}

fn drop_torn_writes(path: &Path, damage: anyhow::Error) -> Result<Store> {
    let mut synced = None;
    for entry in fs_err::read_dir(path)? {
        let file = entry?.path();
        if file.ends_with(RECEIPT_FILE) || file.extension().is_some_and(|extension| extension == "log") {
            synced = synced.max(last_receipt_in(&file)?);
        }
    }
    // Release 0.1 wrote no receipts, so nothing shows which of its writes were acted on.
    let Some(synced) = synced else { return Err(damage) };
    let mut up_to_damage = journal_options();
    up_to_damage.set_wal_recovery_mode(DBRecoveryMode::PointInTime);
    // Reading only, so that a journal that is refused stays as it was.
    let intact = DB::open_for_read_only(&up_to_damage, path, false).map(|intact| intact.latest_sequence_number());
    if !intact.is_ok_and(|intact| intact >= synced) {
        return Err(damage);
    }
    tracing::warn!("dropping the journal's last write, which was torn before anything came of it: {damage}");
    Store::open(path, &up_to_damage)
}

/// The highest sequence number in any receipt that can still be made out. A command that imitates one can only make a
/// torn journal count as damaged.
fn last_receipt_in(file: &Path) -> Result<Option<u64>> {
    let bytes = fs_err::read(file)?;
    let receipts = memchr::memmem::find_iter(&bytes, RECEIPT_MARK).map(|at| &bytes[at + RECEIPT_MARK.len()..]);
    Ok(receipts.filter_map(sequence_in).max())
}

/// The number is followed by its complement, since the damage, or the header of the log's next block, may lie in it.
fn sequence_in(receipt: &[u8]) -> Option<u64> {
    let (number, rest) = receipt.split_first_chunk()?;
    let (number, complement) = (u64::from_be_bytes(*number), u64::from_be_bytes(*rest.first_chunk()?));
    (number == !complement).then_some(number)
}

#[cfg(test)]
mod tests {
    use credence_store::{View, Writes};
    use tempfile::TempDir;

    use super::*;
    use crate::store::{JOURNAL, Stores};

    const VOTE_BYTES: usize = 3000;

    /// Writes votes 1 to 3, of which only the first `acted_on` get receipts. `harm` is given the log, and where in it
    /// the vote `harmed` starts. Returns the votes that the journal then opens with.
    fn votes_after(acted_on: u8, harmed: u8, harm: impl Fn(&Path, &mut Vec<u8>, usize)) -> Result<Vec<u8>> {
        let data = TempDir::new().unwrap();
        Stores::create(data.path()).unwrap();
        let path = data.path().join(JOURNAL);
        let (store, receipts) = open_journal(&path).unwrap();
        for vote in 1..=3 {
            let mut writes = Writes::default();
            writes.put([vote], vec![vote; VOTE_BYTES]);
            store.write(&writes, |options| options.set_sync(true)).unwrap();
            if vote <= acted_on {
                receipts.write(&store).unwrap();
            }
        }
        let log = store.files(&["log"]).unwrap().remove(0);
        drop(store);
        let mut bytes = fs_err::read(&log).unwrap();
        let at = memchr::memmem::find(&bytes, &[harmed; VOTE_BYTES]).unwrap();
        harm(&path, &mut bytes, at);
        fs_err::write(&log, bytes).unwrap();

        let opened_at_first = open_journal(&path).is_ok();
        let again = open_journal(&path);
        assert_eq!(opened_at_first, again.is_ok());
        let (store, _) = again?;
        Ok((1..=3).filter(|vote| store.get(&[*vote]).unwrap().is_some()).collect())
    }

    const HARMS: [fn(&Path, &mut Vec<u8>, usize); 4] = [
        |_, log, at| log[at + 512..at + 1024].fill(0),
        |_, log, at| log[at..].fill(0x5a),
        |_, log, at| log.truncate(at),
        // A power cut can take the receipt's file too.
        |journal, log, at| {
            log[at] ^= 1;
            fs_err::write(journal.join(RECEIPT_FILE), "").unwrap();
        },
    ];

    #[test]
    fn torn_writes_that_were_never_acted_on_are_dropped() {
        for harm in HARMS {
            assert_eq!(votes_after(2, 3, harm).unwrap(), [1, 2]);
            // A disk may store the sectors of one sync in any order.
            assert_eq!(votes_after(1, 2, harm).unwrap(), [1]);
        }
    }

    #[test]
    fn damage_to_a_write_that_may_have_been_acted_on_is_refused() {
        for harm in HARMS {
            for (acted_on, harmed) in [(3, 3), (3, 1), (2, 2)] {
                let error = votes_after(acted_on, harmed, harm).unwrap_err();
                assert!(error.to_string().contains("damaged"), "{error}");
            }
        }
        assert!(votes_after(0, 2, HARMS[0]).is_err(), "a journal without receipts was trusted");
    }
}

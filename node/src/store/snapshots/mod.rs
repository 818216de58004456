//! The snapshots on disk, and how far the work on them has come.
//!
//! The hive orders a snapshot like any command. The core only freezes a copy of the state, which is a matter of hard
//! links. Another task dumps that copy, prunes the journal and, after a `forget`, rewrites the stores. Each step leaves
//! its result on disk and finds its work there, so a crash delays it and no more.
//!
//! | In `data/snapshots/` | Holds |
//! |---|---|
//! | `latest` | The snapshot |
//! | `frozen/HEIGHT` | A copy of the state that is still to be dumped |
//! | `erased.json` | The height up to which forgotten text has left the stores |
//! | `incoming` | A checked snapshot and the state made from it, to be installed at the next start |
//! | `drafts` | Unfinished work, deleted at every start |

mod file;
pub(crate) mod install;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use credence_engine::Frozen;
use credence_ledger::certified;
use credence_protocol::{Certified, FORMAT, Membership, SecretKey, parse_versioned};
use credence_store::Writes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

pub use self::file::{Draft, Dump};
use crate::store::Store;

pub(crate) const FOLDER: &str = "snapshots";
pub(crate) const LATEST: &str = "latest";
pub(crate) const FROZEN: &str = "frozen";
const ERASED: &str = "erased.json";
const INCOMING: &str = "incoming";
pub(crate) const DRAFTS: &str = "drafts";

/// Where this work stands, for the core, the network and the API.
pub(crate) struct Snapshots {
    pub folder: PathBuf,
    pub key: SecretKey,
    /// Of `latest`; 0 if there is none.
    pub height: AtomicU64,
    pub prunable: AtomicU64,
    pub frozen: Notify,
    pub wanted: Notify,
    /// The latest height at which the state lost text.
    pub forgotten: watch::Sender<u64>,
    pub stores_erased: AtomicU64,
    pub openings_erased: AtomicU64,
    pub index_erased: AtomicU64,
    /// Members that peers have proven and the store does not know yet.
    pub members: Mutex<Option<Membership>>,
}

#[derive(Serialize, Deserialize)]
struct Erased {
    format: u32,
    height: u64,
}

impl Snapshots {
    /// Installs a snapshot that is waiting, so the state must not be open yet.
    pub fn open(data: &Path, key: &SecretKey) -> Result<Self> {
        let folder = data.join(FOLDER);
        remove(&folder.join(DRAFTS))?;
        [DRAFTS, FROZEN].iter().try_for_each(|name| fs_err::create_dir_all(folder.join(name)))?;
        install::finish(data)?;
        // Losing either file costs only work: the next snapshot replaces one, and erasing again the other.
        let latest = folder.join(LATEST).exists().then(|| Dump::open(&folder.join(LATEST)));
        let latest =
            latest.and_then(|it| it.inspect_err(|error| tracing::warn!("ignoring a snapshot: {error:#}")).ok());
        let erased = fs_err::read(folder.join(ERASED)).ok().and_then(|json| parse_versioned::<Erased>("", &json).ok());
        Ok(Self {
            folder,
            key: key.clone(),
            height: latest.map_or(0, |dump| dump.height()).into(),
            prunable: 0.into(),
            frozen: Notify::new(),
            wanted: Notify::new(),
            forgotten: watch::Sender::new(0),
            stores_erased: erased.map_or(0, |erased| erased.height).into(),
            openings_erased: 0.into(),
            index_erased: 0.into(),
            members: Mutex::new(None),
        })
    }

    /// Durably keeps the state as it is at the snapshot's height.
    pub fn freeze(&self, state: &Store, Frozen { checkpoint, certified, pending, .. }: Frozen<'_>) -> Result<()> {
        let frozen = self.folder.join(FROZEN).join(checkpoint.height.to_string());
        if checkpoint.height <= self.height() || frozen.exists() {
            return Ok(());
        }
        let (mut anchor, draft) = (Writes::default(), self.folder.join(DRAFTS).join(FROZEN));
        let signatures = certified.map(|certified| certified.signatures.clone()).unwrap_or_default();
        certified::save(&Certified { checkpoint: checkpoint.clone(), signatures }, &mut anchor);
        state.copy_to(&draft, [pending, &anchor])?;
        rename(&draft, &frozen)?;
        self.frozen.notify_one();
        Ok(())
    }

    pub fn height(&self) -> u64 {
        self.height.load(Ordering::Acquire)
    }

    /// The state is durable up to this height, and a snapshot stands in for the blocks.
    pub fn prunable(&self) -> u64 {
        self.prunable.load(Ordering::Acquire)
    }

    /// Whether text that was forgotten at `height` has left every file.
    pub fn has_erased(&self, height: u64) -> bool {
        [&self.stores_erased, &self.openings_erased, &self.index_erased]
            .iter()
            .all(|erased| erased.load(Ordering::Acquire) >= height)
    }

    /// Peers say that they no longer have the blocks that this node needs.
    pub fn want(&self) {
        self.wanted.notify_one();
    }

    pub fn note_erased(&self, height: u64) -> Result<()> {
        let json = serde_json::to_vec(&Erased { format: FORMAT, height })?;
        credence_secrets::write_private(&self.folder.join(ERASED), &json)?;
        self.stores_erased.store(height, Ordering::Release);
        Ok(())
    }
}

/// Removes a folder, if it is there.
pub(crate) fn remove(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs_err::remove_dir_all(folder) } else { Ok(()) }
}

/// Renames durably.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs_err::rename(from, to)?;
    [to, from].iter().try_for_each(|path| fs_err::File::open(path.with_file_name("."))?.sync_all())
}

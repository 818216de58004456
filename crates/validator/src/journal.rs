//! The file of openings: a line that gives the format, then one JSON line an opening.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use credence_protocol::{Answer, Digest, FORMAT, Hasher, Name, Timestamp, parse_versioned};
use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::answer::RoundId;

const OPENINGS: &str = "openings.jsonl";
const LOCK: &str = "lock";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub round: RoundId,
    pub answer: Arc<Answer>,
    pub salt: Digest,
    /// Until then it is never dropped.
    pub needed_until: Timestamp,
    /// Until then it is dropped only to make room.
    pub kept_until: Timestamp,
}

pub(crate) enum Edit {
    Append(Vec<Opening>),
    /// Replaces the file, which is how a dropped opening's bytes leave the disk.
    Replace(Vec<Opening>),
}

pub(crate) struct Journal {
    path: PathBuf,
    _lock: File,
}

impl Journal {
    /// Each hive and validator has a folder of its own inside `parent`.
    pub fn open(hive: &Digest, name: &Name, parent: &Path) -> Result<(Self, Vec<Opening>), Error> {
        let identity = Hasher::new("credence openings v1").bytes(hive).bytes(name).finish().to_string();
        let folder = std::path::absolute(parent.join(format!("sealed-{}", &identity[..16])))?;
        create_durably(&folder)?;
        let lock = OpenOptions::new().create(true).append(true).mode(0o600).open(folder.join(LOCK))?;
        lock.file().try_lock().map_err(|error| match error {
            std::fs::TryLockError::WouldBlock => Error::InUse(parent.into()),
            std::fs::TryLockError::Error(error) => error.into(),
        })?;
        // A crash in the middle of a replacement leaves a temporary file, with users' text in it.
        for entry in fs_err::read_dir(&folder)? {
            let entry = entry?;
            if entry.file_name().as_encoded_bytes().starts_with(b".tmp") {
                fs_err::remove_file(entry.path())?;
            }
        }
        let journal = Self { path: folder.join(OPENINGS), _lock: lock };
        let openings = journal.read()?;
        // Nothing may be appended to a torn last line.
        journal.apply(&Edit::Replace(openings.clone()))?;
        Ok((journal, openings))
    }

    fn read(&self) -> Result<Vec<Opening>, Error> {
        let bytes = match credence_secrets::read_private(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            bytes => bytes?,
        };
        let file = self.path.display().to_string();
        let mut lines = bytes.split(|&byte| byte == b'\n');
        parse_versioned::<IgnoredAny>(&file, lines.next().unwrap_or_default())?;
        let parse = |line| {
            // A crash tears only lines that were not yet synced, and their seals were never sent.
            serde_json::from_slice(line).inspect_err(|_| tracing::warn!("skipped a torn line of {file}")).ok()
        };
        Ok(lines.filter(|line| !line.is_empty()).filter_map(parse).collect())
    }

    /// Returns once the edit is synced.
    pub fn apply(&self, edit: &Edit) -> io::Result<()> {
        match edit {
            Edit::Append(openings) => {
                let mut file = OpenOptions::new().append(true).open(&self.path)?;
                file.write_all(&lines(Vec::new(), openings)?)?;
                file.sync_data()
            }
            Edit::Replace(openings) => {
                let header = format!("{{\"format\":{FORMAT}}}\n");
                credence_secrets::write_private(&self.path, &lines(header.into(), openings)?)
            }
        }
    }
}

fn lines(mut bytes: Vec<u8>, openings: &[Opening]) -> io::Result<Vec<u8>> {
    for opening in openings {
        serde_json::to_writer(&mut bytes, opening)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

/// A synced file is still lost in a power cut if the folder that holds it is.
fn create_durably(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let Some(parent) = folder.parent() else { return Ok(()) };
    create_durably(parent)?;
    fs_err::create_dir_all(folder)?;
    File::open(parent)?.sync_all()
}

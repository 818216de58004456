//! Tells that a file has changed, without reading it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// How long a file must lie unchanged before it is read. This outlasts a save in progress, and a tick of the file
/// system's clock, within which a second change could leave the same stamp.
pub(crate) const SETTLED: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    inode: u64,
    pub bytes: u64,
    /// Unlike the time of modification, a copying tool cannot set this back.
    changed: SystemTime,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = std::fs::metadata(path).ok()?;
        let since_1970 = Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec().try_into().unwrap_or(0));
        Some(Self { inode: file.ino(), bytes: file.len(), changed: SystemTime::UNIX_EPOCH + since_1970 })
    }

    pub fn age(&self) -> Duration {
        self.changed.elapsed().unwrap_or_default()
    }
}

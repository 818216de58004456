//! Answers from a file of known facts, and follows the file as it changes.

mod index;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use credence_protocol::{Answer, Assignment, Ballot, Digest, Hasher, Invalid, Statement, ValidatorKind};
use credence_records::Error;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::spawn_blocking;

use crate::stamp::{SETTLED, Stamp};
use crate::{BoxFuture, Glance, Judge, broken, varied_key};
use index::Index;

/// How long one look at the file's metadata serves.
const FRESH: Duration = Duration::from_millis(1);
const FAULT: &str = "the facts file is missing, emptied or malformed; the validator's log says which";
/// A file that changes during this many reads in a row is being rewritten without pause.
const LOAD_ATTEMPTS: usize = 10;
/// A load can fail for a passing reason, such as too many open files, that no change to the file will follow.
const RETRY_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactsConfig {
    pub path: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<ValidatorKind>,
}

/// The lock is held throughout a reload, so that beliefs wait for the new facts rather than meet the old.
pub(crate) struct Facts(Arc<Mutex<Loaded>>);

struct Loaded {
    path: PathBuf,
    /// The file as it was when read; `None` if it was missing.
    stamp: Option<Stamp>,
    checked: Instant,
    attempted: Instant,
    /// `None` while the file is broken. The old facts are no fallback: they may be what the edit corrected.
    index: Option<Index>,
    /// A file that held facts and is now empty is most likely being written again.
    has_held_facts: bool,
}

impl Facts {
    pub async fn start(path: PathBuf) -> Result<Self, Invalid> {
        let now = Instant::now();
        let mut loaded = Loaded { path, stamp: None, checked: now, attempted: now, index: None, has_held_facts: false };
        let loading = spawn_blocking(move || loaded.load().map(|()| loaded));
        let loaded = loading.await.map_err(|error| Invalid::new(error.to_string()))?;
        Ok(Self(Arc::new(Mutex::new(loaded.map_err(|error| Invalid::new(error.to_string()))?))))
    }

    async fn current(&self) -> Option<OwnedMutexGuard<Loaded>> {
        let mut loaded = self.0.clone().lock_owned().await;
        if loaded.is_current() {
            return Some(loaded);
        }
        // The thread owns the lock, so the reload completes even if this call is dropped.
        let reloading = spawn_blocking(move || {
            match loaded.load() {
                Ok(()) => tracing::info!("reloaded {}", loaded.path.display()),
                Err(error) => tracing::error!("the facts judge is broken until this is fixed: {error}"),
            }
            loaded
        });
        reloading.await.ok()
    }
}

impl Judge for Facts {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            let current = self.current().await;
            current.map_or_else(|| broken("the facts could not be reloaded"), |loaded| loaded.answer(assignment))
        })
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async {
            let state = self.current().await.map(|loaded| (loaded.stamp, loaded.index.is_some()));
            Hasher::new("credence facts edition v2").bytes(format!("{state:?}")).finish()
        })
    }

    fn reads_context(&self) -> bool {
        true
    }

    fn fault(&self) -> Option<String> {
        let loaded = self.0.try_lock().ok()?;
        match &loaded.index {
            Some(index) => index.is_empty().then(|| "the facts file is empty".into()),
            None => Some(FAULT.into()),
        }
    }

    fn glance<'a>(&'a self, statement: &'a Statement) -> BoxFuture<'a, Glance> {
        Box::pin(async {
            let current = self.current().await;
            let index = current.as_ref().and_then(|loaded| loaded.index.as_ref());
            index.map_or(Glance::Nothing, |index| index.answer(statement, None).vote.into())
        })
    }

    /// A broken file says nothing either way. Mending it makes a new edition.
    fn still_holds<'a>(&'a self, statement: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        Box::pin(async {
            let current = self.current().await;
            current
                .as_ref()
                .and_then(|loaded| loaded.index.as_ref())
                .is_none_or(|index| index.upholds(statement, ballot))
        })
    }

    fn at_once(&self, assignment: &Assignment) -> Option<Answer> {
        let mut loaded = self.0.try_lock().ok()?;
        loaded.is_current().then(|| loaded.answer(assignment))
    }
}

impl Loaded {
    fn answer(&self, assignment: &Assignment) -> Answer {
        match &self.index {
            Some(index) => index.answer(&assignment.statement, varied_key(assignment)),
            None => broken(FAULT),
        }
    }

    fn is_current(&mut self) -> bool {
        if self.checked.elapsed() >= FRESH {
            let is_retry_due = self.index.is_none() && self.attempted.elapsed() >= RETRY_AFTER;
            if is_retry_due || Stamp::of(&self.path) != self.stamp {
                return false;
            }
            self.checked = Instant::now();
        }
        true
    }

    fn load(&mut self) -> Result<(), Error> {
        self.index = None;
        for _ in 0..LOAD_ATTEMPTS {
            self.stamp = Stamp::of(&self.path);
            std::thread::sleep(self.stamp.map_or(SETTLED, |stamp| SETTLED.saturating_sub(stamp.age())));
            let index = Index::load(&self.path);
            self.attempted = Instant::now();
            if Stamp::of(&self.path) == self.stamp {
                let index = index?;
                if index.is_empty() && self.has_held_facts {
                    return Err(Error::in_file(&self.path, "held facts, and now holds none"));
                }
                self.has_held_facts = !index.is_empty();
                self.index = Some(index);
                return Ok(());
            }
        }
        Err(Error::in_file(&self.path, "keeps changing while it is read: write a new file and rename it into place"))
    }
}

//! A search index of beliefs, by words and by meaning. It is derived from the ledger, which never reads it.
//!
//! It holds only statements, by their number in the order of arrival, and those never change. Status and confidence
//! are read from the ledger during each query. So the index cannot hold an outdated verdict, and the only cursor that
//! it needs is how many beliefs it has seen.

mod bits;
mod meanings;
mod part;
mod ranking;
mod segment;
mod terms;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use credence_ledger::Reader;
use credence_ledger::catalogue::Mark;
use credence_protocol::kv::{StoreError, View};
use credence_protocol::{Digest, Grant, Name, Timestamp};
use parking_lot::RwLock;

use crate::meanings::Meanings;
pub use crate::meanings::Model;
use crate::words::Words;

/// The constant of reciprocal rank fusion. It is small, since each list is short and its head matters most.
const FUSION: u64 = 10;

pub struct Index {
    words: RwLock<Words>,
    meanings: Option<Meanings>,
}

pub struct Query<'a> {
    /// If empty, the newest beliefs are found.
    pub text: &'a str,
    pub by_words: bool,
    pub by_meaning: bool,
    /// Beliefs outside these affect neither the results nor their order.
    pub scopes: &'a Grant,
    /// Pairs that a belief's context must hold. `domain` is one.
    pub context: &'a BTreeMap<Name, String>,
    /// A moment that a belief's period must hold.
    pub at: Option<Timestamp>,
    pub admits: &'a dyn Fn(Mark) -> bool,
    pub limit: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the search index cannot use its files: {0}")]
    Io(#[from] io::Error),
    #[error("the search index was damaged, and is being rebuilt")]
    Damaged,
    #[error("the embedding model failed: {0}")]
    Model(String),
}

impl Index {
    /// Keeps whatever in `folder` was made with the same `secret`, and deletes the rest. Words are stored as hashes
    /// under the secret, so nobody can aim a word of one scope at another's.
    pub fn open(folder: &Path, secret: &Digest, model: Option<Arc<dyn Model>>) -> Result<Self, Error> {
        let words = RwLock::new(Words::open(&folder.join("words"), secret)?);
        Ok(Self { words, meanings: Meanings::open(&folder.join("meanings"), secret, model)? })
    }

    pub fn has_model(&self) -> bool {
        self.meanings.is_some()
    }

    /// Erases what the ledger has forgotten, then indexes the words of up to `most` more beliefs. Returns how many are
    /// left. `now` is called under a lock, so that no older state can follow a newer one and bring erased words back.
    pub fn update_words<V: View>(&self, now: impl FnOnce() -> V, most: u64) -> Result<u64, Error> {
        let mut words = self.words.write();
        words.update(&now(), most)
    }

    /// The same for meanings, which take milliseconds each.
    pub fn update_meanings<V: View>(&self, now: impl FnOnce() -> V, most: u64) -> Result<u64, Error> {
        self.meanings.as_ref().map_or(Ok(0), |meanings| meanings.update(now, most))
    }

    /// The numbers of the best matches, best first, among the beliefs that are indexed and that `view` holds.
    pub fn search(&self, view: &dyn View, query: &Query<'_>) -> Result<Vec<u64>, Error> {
        let found = self.find(view, query);
        if matches!(found, Err(Error::Damaged)) {
            self.words.write().clear()?;
        }
        found
    }

    fn find(&self, view: &dyn View, query: &Query<'_>) -> Result<Vec<u64>, Error> {
        let count = Reader::new(view).head()?.beliefs;
        let meanings = self.meanings.as_ref().filter(|_| query.by_meaning && !query.text.is_empty());
        let words = self.words.read();
        let allowed = words.allowed(query, count)?;
        let is_by_words = query.by_words || query.text.is_empty();
        let by_words = if is_by_words { words.search(view, query, &allowed)? } else { Vec::new() };
        drop(words);
        let Some(meanings) = meanings else { return Ok(by_words) };
        Ok(fused([by_words, meanings.search(view, query, &allowed)?], query.limit))
    }
}

/// Scores by words and by meaning cannot be compared, so only their ranks are.
fn fused(lists: [Vec<u64>; 2], limit: usize) -> Vec<u64> {
    let mut scores = Vec::<(u64, u64)>::new();
    for (rank, number) in lists.iter().flat_map(|list| (0..).zip(list)) {
        let score = 1_000_000 / (FUSION + rank);
        match scores.iter_mut().find(|(known, _)| known == number) {
            Some((_, total)) => *total += score,
            None => scores.push((*number, score)),
        }
    }
    scores.sort_by_key(|(_, score)| std::cmp::Reverse(*score));
    scores.into_iter().take(limit).map(|(number, _)| number).collect()
}

/// Deletes every file in `folder` that `keeps` does not.
fn sweep(folder: &Path, keeps: impl Fn(&Path) -> bool) -> io::Result<()> {
    fs_err::create_dir_all(folder)?;
    for entry in fs_err::read_dir(folder)? {
        Some(entry?.path()).filter(|path| !keeps(path)).map_or(Ok(()), fs_err::remove_file)?;
    }
    Ok(())
}

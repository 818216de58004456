//! A search index of beliefs, by words and by meaning. It is derived from the ledger, which never reads it.
//!
//! It holds only statements, by their number in the order of arrival, and those never change. Status and confidence
//! are read from the ledger during each query. So the index cannot hold an outdated verdict, and the only cursor that
//! it needs is how many beliefs it has seen.

mod admission;
mod bits;
mod meanings;
mod part;
mod phrases;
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
use credence_protocol::{Digest, Grant, Name, Timestamp};
use credence_store::{StoreError, View};
use parking_lot::RwLock;

use crate::admission::Admissions;
use crate::meanings::Meanings;
pub use crate::meanings::Model;
use crate::ranking::Ranking;
use crate::words::Words;

pub struct Index {
    words: RwLock<Words>,
    meanings: Option<Meanings>,
    admissions: Admissions,
}

pub struct Query<'a> {
    /// If empty, the newest beliefs are found.
    pub text: &'a str,
    /// Whether quotation marks and stars in `text` ask for phrases and prefixes.
    pub has_operators: bool,
    pub by_words: bool,
    pub by_meaning: bool,
    /// Beliefs outside these affect neither the results nor their scores.
    pub scopes: &'a Grant,
    /// Pairs that a belief's context must hold. `domain` is one.
    pub context: &'a BTreeMap<Name, String>,
    pub when: When,
    pub admits: &'a dyn Fn(Mark) -> Admission,
    /// The agent whose own beliefs [`Admission::IfOwn`] means.
    pub agent: Option<&'a Name>,
    /// Whether those are given, after all the others, or only counted.
    pub adds_own: bool,
    pub offset: usize,
    pub limit: usize,
}

/// The moment that a belief's period must hold.
#[derive(Clone, Copy)]
pub enum When {
    Ever,
    Now(Timestamp),
    /// Unchecked beliefs also count as they stood then: one that has been superseded since is inconclusive.
    At(Timestamp),
}

impl When {
    fn moment(self) -> Option<Timestamp> {
        match self {
            Self::Ever => None,
            Self::Now(moment) | Self::At(moment) => Some(moment),
        }
    }
}

/// What a query makes of the beliefs that have some mark. The later is the more welcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Admission {
    No,
    IfOwn,
    Yes,
}

#[derive(Debug, Default)]
pub struct Found {
    /// Best first.
    pub hits: Vec<Hit>,
    /// How many there are on all pages.
    pub total: u64,
    /// How many matches are admitted only as the agent's own, whether they are given or not.
    pub own: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub number: u64,
    /// From 0 to 1. It is 0 for every hit of an empty query.
    pub score: f32,
    /// Whether it is admitted only as the agent's own.
    pub is_own: bool,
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
    #[error(
        "over {} beliefs have the words of that phrase: add a rarer word to it, or narrow the scope or context",
        phrases::MOST_READ
    )]
    CommonPhrase,
}

impl Index {
    /// Keeps whatever in `folder` was made with the same `secret`, and deletes the rest.
    pub fn open(folder: &Path, secret: &Digest, model: Option<Arc<dyn Model>>) -> Result<Self, Error> {
        let words = RwLock::new(Words::open(&folder.join("words"), secret)?);
        let meanings = Meanings::open(&folder.join("meanings"), secret, model)?;
        Ok(Self { words, meanings, admissions: Admissions::default() })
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

    /// The best matches among the beliefs that are indexed and that `view` holds.
    pub fn search(&self, view: &dyn View, query: &Query<'_>) -> Result<Found, Error> {
        let found = self.find(view, query);
        if matches!(found, Err(Error::Damaged)) {
            self.words.write().clear()?;
        }
        found
    }

    fn find(&self, view: &dyn View, query: &Query<'_>) -> Result<Found, Error> {
        let head = Reader::new(view).head()?;
        let sought = match (query.by_words, query.has_operators) {
            (false, _) => credence_search::Query::default(),
            (true, false) => credence_search::Query::literal(query.text),
            (true, true) => credence_search::Query::parse(query.text),
        };
        // Half a word has no meaning, and would find whatever is spelt a little like it.
        let is_meant = query.by_meaning && !query.text.is_empty() && sought.prefixes.is_empty();
        let meaning = match &self.meanings {
            Some(meanings) if is_meant => meanings.direction(query.text)?.map(|direction| (meanings, direction)),
            _ => None,
        };

        let runs = self.words.read().runs(query, &sought, head.beliefs)?;
        let mut admitted = Vec::new();
        for run in runs {
            let could_match =
                if meaning.is_some() || query.text.is_empty() { run.allowed.clone() } else { run.with_any_term() };
            if !could_match.is_empty() {
                admitted.push(self.admissions.sort(view, head.height, query, run, &could_match)?);
            }
        }
        phrases::narrow(view, &sought, &mut admitted)?;

        let mut ranking = Ranking::new(query);
        for admitted in admitted {
            match &meaning {
                _ if query.text.is_empty() => ranking.add_newest(&admitted),
                Some((meanings, direction)) => {
                    let cosines = meanings.cosines(direction, &admitted.run.numbers, &admitted.either())?;
                    ranking.add_by_meaning(&admitted, &cosines);
                }
                None => ranking.add_by_words(&admitted),
            }
        }
        Ok(ranking.finish())
    }
}

/// Deletes every file in `folder` that `keeps` does not.
fn sweep(folder: &Path, keeps: impl Fn(&Path) -> bool) -> io::Result<()> {
    fs_err::create_dir_all(folder)?;
    for entry in fs_err::read_dir(folder)? {
        Some(entry?.path()).filter(|path| !keeps(path)).map_or(Ok(()), fs_err::remove_file)?;
    }
    Ok(())
}

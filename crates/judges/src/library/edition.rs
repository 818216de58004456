//! A folder's passages at one moment, and finding those that bear on a statement.

use std::collections::HashSet;
use std::sync::Arc;

use credence_language::literal::{self, Literal};
use credence_language::{Error, Reranker};
use credence_protocol::{Digest, Hasher};
use credence_search::Passages;

use super::passage::Passage;

/// Passages that are found by their words, and then looked through for the statement's own names and code.
const FOUND: usize = 60;
/// Passages that the reranker reads. Beyond a dozen, the right one was hardly ever among the rest.
const CANDIDATES: usize = 12;
/// One that matches the words this much worse than the best is not worth the reranker's time.
const LEAST_MATCH: f32 = 0.3;
/// What the best match of words adds to the reranker's logit. The reranker blurs names that differ by a word.
const WORDS_WEIGHT: f32 = 8.0;
/// What is taken off for each of the statement's names that a passage lacks.
const MISSING_NAME: f32 = 2.0;

pub(crate) struct Edition {
    pub(super) digest: Digest,
    /// In the order of their files and lines.
    passages: Vec<Arc<Passage>>,
    quotes: HashSet<Digest>,
    search: Passages<Arc<Passage>>,
}

pub(crate) struct Found {
    pub passage: Arc<Passage>,
    /// The reranker's logit, which means the same for any statement.
    pub relevance: f32,
    /// For comparing the passages of one statement.
    pub score: f32,
}

impl Edition {
    pub(super) fn of<'a>(passages: impl Iterator<Item = &'a Arc<Passage>>) -> Self {
        let (mut kept, mut quotes, mut search) = (Vec::new(), HashSet::new(), Passages::default());
        let mut hasher = Hasher::new("credence edition v1");
        for passage in passages {
            let quote = Digest::of(&[passage.quote().as_bytes()]);
            if quotes.insert(quote) {
                hasher.bytes(quote);
                search.add(passage.clone(), &[&passage.headings, &passage.lead_in, &passage.text]);
                kept.push(passage.clone());
            }
        }
        Self { digest: hasher.finish(), passages: kept, quotes, search }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.passages.is_empty()
    }

    pub(super) fn holds(&self, quote: &str) -> bool {
        self.quotes.contains(&Digest::of(&[quote.as_bytes()]))
    }

    /// By shared words alone, the best first.
    pub fn find(&self, text: &str, most: usize) -> Vec<Arc<Passage>> {
        self.search.find(text, most).into_iter().map(|(passage, _)| passage.clone()).collect()
    }

    /// By words and then by meaning, the best first. It blocks.
    pub fn rank(&self, reranker: &Reranker, statement: &str) -> Result<Vec<Found>, Error> {
        let mut candidates = Vec::new();
        for (passage, by_words) in self.search.find(statement, FOUND) {
            if by_words >= LEAST_MATCH {
                // A missing value is no reason to pass over a passage: it may be the one with the right value.
                let lacks =
                    literal::missing(statement, &passage.with_topic()).iter().filter(|it| !it.is_value()).count();
                candidates.push((passage, WORDS_WEIGHT * by_words - MISSING_NAME * lacks as f32));
            }
        }
        candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
        candidates.truncate(CANDIDATES);
        let texts: Vec<_> = candidates.iter().map(|(passage, _)| passage.with_topic()).collect();
        let relevances = reranker.relevance(&statement.replace('`', ""), &texts)?;
        let mut found = Vec::new();
        for ((passage, by_words), relevance) in candidates.into_iter().zip(relevances) {
            found.push(Found { passage: passage.clone(), relevance, score: relevance + by_words });
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(found)
    }

    /// The passages just before and after this one in its file.
    pub fn beside(&self, passage: &Arc<Passage>) -> Vec<Arc<Passage>> {
        let Some(place) = self.passages.iter().position(|it| Arc::ptr_eq(it, passage)) else { return Vec::new() };
        let places = [place.checked_sub(1), Some(place + 1)].into_iter().flatten();
        places.filter_map(|place| self.passages.get(place)).filter(|it| it.file == passage.file).cloned().collect()
    }

    /// Whether this file has the name or code anywhere.
    pub fn file_holds(&self, file: &str, literal: &Literal<'_>) -> bool {
        self.passages.iter().any(|passage| &*passage.file == file && literal.is_spelt_in(&passage.with_topic()))
    }
}

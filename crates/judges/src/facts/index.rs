//! The facts of one file, as sorted digests: 28 bytes a fact, however long its text.

use std::collections::HashMap;
use std::path::Path;

use credence_protocol::{Answer, Ballot, Digest, Name, Statement, Vote};
use credence_records::{Error, Fact, Row};

use crate::situation::{Fit, Situation};
use crate::unable;

/// At 28 bytes a fact, this many take 140 MB, which a small node can still spare.
const MOST_FACTS: usize = 5_000_000;
/// Enough that a search even of the largest file starts among fewer than a hundred facts.
const BUCKETS: usize = 1 << 16;

pub(super) struct Index {
    /// Without its folder, which is nobody else's business.
    file_name: String,
    entries: Vec<Entry>,
    /// Where each bucket of keys starts in `entries`. It spares a search most of its cache misses.
    starts: Vec<u32>,
    situations: Vec<Situation>,
    has_scopes: bool,
}

struct Entry {
    key: Key,
    line: u32,
    situation: u32,
    is_true: bool,
}

/// 128 bits of the SHA-256 of a scope and a text, so that nobody can craft a belief that passes for a fact.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key([u32; 4]);

impl Key {
    fn new(scope: Option<&Name>, text: &str) -> Self {
        // A name is never empty and never holds a NUL.
        let digest = Digest::of(&[scope.map_or("", Name::as_str).as_bytes(), b"\0", text.as_bytes()]);
        let (words, _) = digest.0.as_chunks();
        Self(std::array::from_fn(|word| u32::from_be_bytes(words[word])))
    }

    fn bucket(&self) -> usize {
        (self.0[0] >> 16) as usize
    }
}

impl Index {
    /// One bad row fails the whole file: it could be the exception to a row that was read.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let mut entries = Vec::new();
        let mut numbers = HashMap::new();
        let mut has_scopes = false;
        for row in credence_records::facts(path)? {
            let Row { line, value: Fact { statement, scope, is_true } } = row?;
            if entries.len() == MOST_FACTS {
                return Err(Error::in_file(path, format!("holds over {MOST_FACTS} facts, which is the limit")));
            }
            let Statement { content, context, valid_from, valid_until, .. } = statement;
            let unused = numbers.len() as u32;
            let situation = *numbers.entry(Situation { context, valid_from, valid_until }).or_insert(unused);
            let line = line.try_into().unwrap_or(u32::MAX);
            entries.push(Entry { key: Key::new(scope.as_ref(), &content), line, situation, is_true });
            has_scopes |= scope.is_some();
        }
        entries.sort_unstable_by_key(|entry| (entry.key, entry.line));
        entries.shrink_to_fit();
        let start = |bucket| entries.partition_point(|entry| entry.key.bucket() < bucket) as u32;
        let starts = (0..=BUCKETS).map(start).collect();
        let mut situations = vec![Situation::default(); numbers.len()];
        for (situation, number) in numbers {
            situations[number as usize] = situation;
        }
        let file_name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { file_name, entries, starts, situations, has_scopes })
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// With a `varied` key, only facts whose context has that key count.
    pub fn answer(&self, belief: &Statement, varied: Option<&Name>) -> Answer {
        let scopes = [Some(None), self.has_scopes.then_some(Some(&belief.scope))].into_iter().flatten();
        let (mut any, mut whole, mut said_true, mut said_false) = (None, None, None, None);
        for entry in scopes.flat_map(|scope| self.find(Key::new(scope, &belief.content))) {
            let situation = &self.situations[entry.situation as usize];
            if !situation.speaks_of(varied) {
                continue;
            }
            let fit = situation.fit(belief);
            any.get_or_insert(entry);
            if fit != Fit::Apart {
                if entry.is_true { &mut said_true } else { &mut said_false }.get_or_insert(entry);
            }
            if fit == Fit::Whole {
                whole.get_or_insert(entry);
            }
        }
        match (any, whole, said_true.zip(said_false)) {
            (None, ..) => unable("no fact says this"),
            (Some(other), None, _) => {
                self.cite(Vote::ContextMismatch, "known only for another context or period", &[other])
            }
            (_, _, Some((one, other))) => self.cite(Vote::Unable, "the facts disagree", &[one, other]),
            (_, Some(fact), None) if fact.is_true => self.cite(Vote::Confirm, "known to be true", &[fact]),
            (_, Some(fact), None) => self.cite(Vote::Contradict, "known to be false", &[fact]),
        }
    }

    /// Whether a ballot either cited another source, or would be cast the same way now. An empty file says nothing.
    pub fn upholds(&self, belief: &Statement, ballot: &Ballot) -> bool {
        let is_ours = |evidence: &String| evidence.rsplit_once(':').is_some_and(|(file, _)| file == self.file_name);
        self.is_empty() || !ballot.evidence.iter().any(is_ours) || self.answer(belief, None).vote == ballot.vote
    }

    fn find(&self, key: Key) -> impl Iterator<Item = &Entry> {
        let bucket = &self.entries[self.starts[key.bucket()] as usize..self.starts[key.bucket() + 1] as usize];
        bucket.iter().skip_while(move |entry| entry.key < key).take_while(move |entry| entry.key == key)
    }

    fn cite(&self, vote: Vote, reasoning: &str, facts: &[&Entry]) -> Answer {
        let evidence = facts.iter().map(|fact| format!("{}:{}", self.file_name, fact.line)).collect();
        Answer { evidence, ..Answer::new(vote, reasoning) }
    }
}

//! The index of one run of beliefs.

use std::ops::Range;

use credence_protocol::{Name, Statement, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::bits::{Bits, PLACES};
use crate::terms::{PLACE_MASK, Term, Terms};

/// With room for the longest belief, the postings stay within 4 MiB.
const POSTINGS: usize = (1 << 19) - (1 << 15);
/// How many postings a query may have to go through one by one.
const UNSORTED: usize = 1 << 13;

pub(crate) trait Part {
    fn cover(&self) -> &Cover;

    /// The beliefs that have `term`, if any do.
    fn with(&self, term: Term) -> Result<Option<Bits>, Error>;
}

/// Which beliefs a part holds, and what a query needs of each besides its terms.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cover {
    pub start: u64,
    /// In terms, up to 255.
    pub lengths: Vec<u8>,
    /// By place, for the beliefs that have one.
    pub periods: Vec<(u16, Option<Timestamp>, Option<Timestamp>)>,
    /// The numbers of those that were forgotten when it was made.
    pub absent: Vec<u64>,
}

impl Cover {
    pub fn numbers(&self) -> Range<u64> {
        self.start..self.start + self.lengths.len() as u64
    }
}

/// The newest part, in memory. After a restart it is made again from the ledger.
#[derive(Default)]
pub(crate) struct Draft {
    pub cover: Cover,
    /// Each is a term and a place.
    postings: Vec<u64>,
    sorted: usize,
}

impl Draft {
    pub fn starting_at(start: u64) -> Self {
        Self { cover: Cover { start, ..Cover::default() }, ..Self::default() }
    }

    pub fn is_full(&self) -> bool {
        self.cover.lengths.len() == PLACES || self.postings.len() >= POSTINGS
    }

    /// The first number that it has no place for.
    pub fn limit(&self) -> u64 {
        self.cover.start + PLACES as u64
    }

    /// Any beliefs between the last one and `number` are forgotten.
    pub fn add(&mut self, terms: Terms, number: u64, statement: &Statement) {
        self.skip_to(number);
        let (place, before) = (number - self.cover.start, self.postings.len());
        terms.of_text(&statement.content, |term| self.postings.push(term | place));
        self.cover.lengths.push((self.postings.len() - before).try_into().unwrap_or(u8::MAX));
        let pairs = statement.context.iter().filter(|(key, _)| **key != Name::DOMAIN);
        let labels = [terms.of_scope(&statement.scope), terms.of_pair(&Name::DOMAIN, statement.domain().as_str())];
        self.postings
            .extend(pairs.map(|(key, value)| terms.of_pair(key, value)).chain(labels).map(|term| term | place));
        if statement.valid_from.or(statement.valid_until).is_some() {
            self.cover.periods.push((place as u16, statement.valid_from, statement.valid_until));
        }
    }

    pub fn skip_to(&mut self, number: u64) {
        self.cover.absent.extend(self.cover.numbers().end..number);
        self.cover.lengths.resize((number - self.cover.start) as usize, 0);
    }

    pub fn prepare_for_queries(&mut self) {
        if self.postings.len() - self.sorted > UNSORTED {
            self.sorted();
        }
    }

    pub fn sorted(&mut self) -> &[u64] {
        // The stable sort finds the two runs, and only merges them.
        self.postings[self.sorted..].sort_unstable();
        self.postings.sort();
        self.postings.dedup();
        self.sorted = self.postings.len();
        &self.postings
    }
}

impl Part for Draft {
    fn cover(&self) -> &Cover {
        &self.cover
    }

    fn with(&self, term: Term) -> Result<Option<Bits>, Error> {
        let (sorted, unsorted) = self.postings.split_at(self.sorted);
        let has_term = |posting: &&u64| **posting & !PLACE_MASK == term;
        let run = sorted[sorted.partition_point(|posting| *posting < term)..].iter().take_while(has_term);
        let mut places = run.chain(unsorted.iter().filter(has_term)).map(|posting| *posting as u16).peekable();
        Ok(places.peek().is_some().then(|| Bits::of(places)))
    }
}

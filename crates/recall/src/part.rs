//! The index of one run of beliefs.

use std::collections::HashMap;
use std::ops::Range;

use credence_protocol::{Name, Statement, Timestamp};
use credence_search::{Form, Stems};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::bits::{Bits, PLACES};
use crate::terms::{Keyed, Lookup, scope_label};

/// Roughly the memory that a draft may take. Short beliefs fill its places first.
const DRAFT_BYTES: usize = 8 << 20;
/// What a term costs besides its text: its entries among the postings and the stems.
const TERM_BYTES: usize = 128;

pub(crate) trait Part {
    fn cover(&self) -> &Cover;

    /// The beliefs that have a term that `lookup` covers, if any do.
    fn with(&self, lookup: Lookup<'_>) -> Result<Option<Bits>, Error>;
}

/// Which beliefs a part holds, and what a query needs of each besides its terms.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cover {
    pub start: u64,
    /// In words, up to 255.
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
    postings: Postings,
    stems: Stems,
}

#[derive(Default)]
struct Postings {
    /// Each term's places, in order.
    places: HashMap<Box<[u8]>, Vec<u16>>,
    bytes: usize,
}

impl Postings {
    fn add(&mut self, term: &[u8], place: u16) {
        match self.places.get_mut(term) {
            Some(places) if places.last() == Some(&place) => return,
            Some(places) => places.push(place),
            None => {
                self.places.insert(term.into(), vec![place]);
                self.bytes += TERM_BYTES + term.len();
            }
        }
        self.bytes += size_of::<u16>();
    }
}

impl Draft {
    pub fn starting_at(start: u64) -> Self {
        Self { cover: Cover { start, ..Cover::default() }, ..Self::default() }
    }

    pub fn is_full(&self) -> bool {
        self.cover.lengths.len() == PLACES || self.postings.bytes >= DRAFT_BYTES
    }

    /// The first number that it has no place for.
    pub fn limit(&self) -> u64 {
        self.cover.start + PLACES as u64
    }

    /// Any beliefs between the last one and `number` are forgotten.
    pub fn add(&mut self, keyed: Keyed, number: u64, statement: &Statement) {
        self.skip_to(number);
        let (place, mut length) = ((number - self.cover.start) as u16, 0_u8);
        credence_search::words(&statement.content, |word, form| {
            length = length.saturating_add((form == Form::Plain).into());
            let stem = self.stems.of(word);
            self.postings.add(stem.as_bytes(), place);
            // A prefix can be longer than the stem, as `runn*` is for "running".
            if stem != word {
                self.postings.add(word.as_bytes(), place);
            }
        });
        self.cover.lengths.push(length);
        self.postings.add(&scope_label(&statement.scope), place);
        self.postings.add(&keyed.pair_label(&Name::DOMAIN, statement.domain().as_str()), place);
        for (key, value) in &statement.context {
            self.postings.add(&keyed.pair_label(key, value), place);
        }
        if statement.valid_from.or(statement.valid_until).is_some() {
            self.cover.periods.push((place, statement.valid_from, statement.valid_until));
        }
    }

    pub fn skip_to(&mut self, number: u64) {
        self.cover.absent.extend(self.cover.numbers().end..number);
        self.cover.lengths.resize((number - self.cover.start) as usize, 0);
    }

    /// Each term with its places, in the terms' order.
    pub fn sorted(&self) -> Vec<(&[u8], &[u16])> {
        let mut terms: Vec<_> = self.postings.places.iter().map(|(term, places)| (&**term, &**places)).collect();
        terms.sort_unstable_by_key(|(term, _)| *term);
        terms
    }
}

impl Part for Draft {
    fn cover(&self) -> &Cover {
        &self.cover
    }

    fn with(&self, lookup: Lookup<'_>) -> Result<Option<Bits>, Error> {
        let all = &self.postings.places;
        let lists: Vec<_> = match lookup {
            Lookup::Term(term) => all.get(term).into_iter().collect(),
            Lookup::Prefix(_) => all.iter().filter(|(term, _)| lookup.covers(term)).map(|(_, it)| it).collect(),
        };
        Ok((!lists.is_empty()).then(|| Bits::of(lists.into_iter().flatten().copied())))
    }
}

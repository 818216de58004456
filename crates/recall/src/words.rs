//! Search by words. A belief scores the rarity of each of the query's words that it has.

use std::cmp::Reverse;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use credence_ledger::{Reader, catalogue};
use credence_protocol::kv::{StoreError, View};
use credence_protocol::{Digest, FORMAT, Grant, Hasher};

use crate::bits::{Bits, WORDS};
use crate::part::{Cover, Draft, Part};
use crate::ranking::{Match, Ranking};
use crate::segment::Segment;
use crate::terms::Terms;
use crate::{Error, Query, sweep};

/// Of a long query's first terms, only the rarest count.
const TERMS_LOOKED_UP: usize = 256;
const TERMS_SCORED: usize = 16;

pub(crate) struct Words {
    folder: PathBuf,
    terms: Terms,
    /// They follow one another from the first belief on, and the draft follows them.
    segments: Vec<Segment>,
    draft: Draft,
    /// The ledger's count of erasures when the parts were last checked against it.
    erasures: Option<u64>,
}

/// The beliefs of one part that a query's scopes and filters let through.
pub(crate) struct Allowed {
    pub numbers: Range<u64>,
    pub bits: Bits,
    part: usize,
}

/// A term's weight, and its beliefs in each allowed part.
type WeighedTerm = (u32, Vec<Option<Bits>>);

impl Words {
    pub fn open(folder: &Path, secret: &Digest) -> Result<Self, Error> {
        // Another format gives other checksums, so its files are rebuilt.
        let terms = Terms::new(&Hasher::new("credence words").number(FORMAT.into()).bytes(secret).finish());
        let mut words =
            Self { folder: folder.into(), terms, segments: Vec::new(), draft: Draft::default(), erasures: None };
        while let Some(segment) = Segment::open(folder, words.sealed(), terms) {
            words.segments.push(segment);
        }
        words.keep(words.segments.len())?;
        Ok(words)
    }

    pub fn clear(&mut self) -> Result<(), Error> {
        self.keep(0)
    }

    pub fn update(&mut self, view: &dyn View, most: u64) -> Result<u64, Error> {
        let (count, erasures) = (Reader::new(view).head()?.beliefs, catalogue::erasures(view)?);
        if self.indexed() > count {
            self.keep(self.segments.partition_point(|segment| segment.cover().numbers().end <= count))?;
        }
        if self.erasures != Some(erasures) {
            self.erase(view)?;
            self.erasures = Some(erasures);
        }
        let goal = count.min(self.indexed().saturating_add(most));
        while self.indexed() < goal {
            if self.draft.is_full() {
                self.segments.push(Segment::write(&self.folder, &mut self.draft, self.terms)?);
                self.draft = Draft::starting_at(self.sealed());
            }
            fill(&mut self.draft, self.terms, view, goal, Draft::is_full)?;
        }
        self.draft.prepare_for_queries();
        Ok(count - self.indexed())
    }

    /// The newest part first.
    pub fn allowed(&self, query: &Query<'_>, count: u64) -> Result<Vec<Allowed>, Error> {
        let mut allowed = Vec::new();
        for index in (0..=self.segments.len()).rev() {
            let part = self.part(index);
            let Cover { start, periods, absent, .. } = part.cover();
            let numbers = *start..part.cover().numbers().end.min(count).max(*start);
            let mut bits = Bits::first((numbers.end - start) as usize);
            if let Grant::Only(scopes) = query.scopes {
                let mut held = Bits::none();
                for scope in scopes {
                    part.with(self.terms.of_scope(scope))?.inspect(|beliefs| held.add(beliefs));
                }
                bits.keep(&held);
            }
            for (key, value) in query.context {
                bits.keep(&part.with(self.terms.of_pair(key, value))?.unwrap_or_else(Bits::none));
            }
            for (place, from, until) in periods {
                if query.at.is_some_and(|at| *from > Some(at) || until.is_some_and(|until| until <= at)) {
                    bits.remove(*place);
                }
            }
            absent.iter().for_each(|number| bits.remove((number - start) as u16));
            allowed.extend((bits.count() > 0).then_some(Allowed { numbers, bits, part: index }));
        }
        Ok(allowed)
    }

    pub fn search(&self, view: &dyn View, query: &Query<'_>, allowed: &[Allowed]) -> Result<Vec<u64>, Error> {
        let mut ranking = Ranking::new(view, query);
        if query.text.is_empty() {
            let newest_first = allowed.iter().flat_map(|Allowed { numbers, bits, .. }| {
                numbers.clone().rev().filter(|number| bits.has((number - numbers.start) as usize))
            });
            for number in newest_first {
                ranking.offer(Match { score: 0, length: Reverse(0), number })?;
                if ranking.worst.is_some() {
                    break;
                }
            }
            return Ok(ranking.numbers());
        }
        let rarest = self.rarest_terms(query.text, allowed)?;
        for (position, Allowed { part, .. }) in allowed.iter().enumerate() {
            let present = rarest.iter().filter_map(|(weight, parts)| Some((*weight, parts[position].as_ref()?)));
            let terms: Vec<_> = present.collect();
            let most = terms.iter().map(|(weight, _)| weight).sum();
            let mut scorer = Scorer { ranking: &mut ranking, cover: self.part(*part).cover(), word: 0 };
            for word in (0..WORDS).rev().filter(|_| !terms.is_empty()) {
                scorer.word = word;
                scorer.split(terms.iter().fold(0, |any, (_, bits)| any | bits.0[word]), &terms, most)?;
            }
        }
        Ok(ranking.numbers())
    }

    /// Heaviest first. Rarity is measured among the allowed beliefs alone, so that an order tells nothing of another
    /// scope.
    fn rarest_terms(&self, text: &str, allowed: &[Allowed]) -> Result<Vec<WeighedTerm>, Error> {
        let total: u64 = allowed.iter().map(|allowed| allowed.bits.count()).sum();
        let mut rarest = Vec::new();
        for term in self.terms.of_query(text, TERMS_LOOKED_UP) {
            let mut parts = Vec::with_capacity(allowed.len());
            for Allowed { bits, part, .. } in allowed {
                let mut beliefs = self.part(*part).with(term)?;
                beliefs.iter_mut().for_each(|beliefs| beliefs.keep(bits));
                parts.push(beliefs);
            }
            let count: u64 = parts.iter().flatten().map(Bits::count).sum();
            // BM25's inverse document frequency.
            let weight = 1000.0 * (((total - count) as f64 + 0.5) / (count as f64 + 0.5)).ln_1p();
            rarest.extend((count > 0).then_some((weight as u32 + 1, parts)));
            rarest.sort_by_key(|(weight, _)| Reverse(*weight));
            rarest.truncate(TERMS_SCORED);
        }
        Ok(rarest)
    }

    /// Makes again each part that holds a forgotten belief, or lacks one that has been sent again.
    fn erase(&mut self, view: &dyn View) -> Result<(), Error> {
        let forgotten = catalogue::forgotten(view)?;
        let is_outdated = |cover: &Cover| {
            let absent = forgotten.range(cover.numbers()).filter(|(_, still)| **still).map(|(number, _)| number);
            !absent.eq(&cover.absent)
        };
        for segment in self.segments.iter_mut().filter(|segment| is_outdated(segment.cover())) {
            let numbers = segment.cover().numbers();
            let mut draft = Draft::starting_at(numbers.start);
            fill(&mut draft, self.terms, view, numbers.end, |_| false)?;
            *segment = Segment::write(&self.folder, &mut draft, self.terms)?;
        }
        if is_outdated(&self.draft.cover) {
            self.draft = Draft::starting_at(self.sealed());
        }
        Ok(())
    }

    /// Drops all but the first `segments`.
    fn keep(&mut self, segments: usize) -> Result<(), Error> {
        self.segments.truncate(segments);
        self.draft = Draft::starting_at(self.sealed());
        let kept: Vec<_> = self.segments.iter().map(|it| Segment::path(&self.folder, it.cover().start)).collect();
        Ok(sweep(&self.folder, |path| kept.iter().any(|kept| kept == path))?)
    }

    fn part(&self, index: usize) -> &dyn Part {
        self.segments.get(index).map_or(&self.draft, |segment| segment)
    }

    fn sealed(&self) -> u64 {
        self.segments.last().map_or(0, |segment| segment.cover().numbers().end)
    }

    fn indexed(&self) -> u64 {
        self.draft.cover.numbers().end
    }
}

/// Adds the beliefs before `goal`, as far as the draft has places or until it `is_full`.
fn fill(
    draft: &mut Draft,
    terms: Terms,
    view: &dyn View,
    goal: u64,
    is_full: fn(&Draft) -> bool,
) -> Result<(), StoreError> {
    let goal = goal.min(draft.limit());
    catalogue::statements(view, draft.cover.numbers().end..goal, |number, statement| {
        draft.add(terms, number, &statement);
        if is_full(draft) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    if !is_full(draft) {
        draft.skip_to(goal);
    }
    Ok(())
}

/// Scores 64 beliefs at a time, so that a word which most of them have costs little.
struct Scorer<'a, 'b> {
    ranking: &'a mut Ranking<'b>,
    cover: &'a Cover,
    word: usize,
}

impl Scorer<'_, '_> {
    /// Divides `beliefs` by which of `terms` they have, and drops each group that can no longer rank. `most` is their
    /// score if they have them all.
    fn split(&mut self, mut beliefs: u64, terms: &[(u32, &Bits)], most: u32) -> Result<(), StoreError> {
        if beliefs == 0 || !self.ranking.could_take(most) {
            return Ok(());
        }
        if let Some(((weight, bits), rest)) = terms.split_first() {
            self.split(beliefs & bits.0[self.word], rest, most)?;
            return self.split(beliefs & !bits.0[self.word], rest, most - weight);
        }
        while let Some(bit) = beliefs.checked_ilog2() {
            beliefs ^= 1 << bit;
            let place = 64 * self.word + bit as usize;
            let (length, number) = (Reverse(self.cover.lengths[place]), self.cover.start + place as u64);
            self.ranking.offer(Match { score: most, length, number })?;
        }
        Ok(())
    }
}

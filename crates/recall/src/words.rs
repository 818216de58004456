//! The index of words: its parts, how they follow the ledger, and what a query finds in them.

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use credence_ledger::{Reader, catalogue};
use credence_protocol::{Digest, FORMAT, Grant, Hasher};
use credence_search::bm25;
use credence_store::{StoreError, View};

use crate::bits::Bits;
use crate::part::{Cover, Draft, Part};
use crate::segment::Segment;
use crate::terms::{Keyed, Lookup, scope_label};
use crate::{Error, Query, sweep};

/// These bound the work of a long query. Of its first terms, only the rarest count.
const STEMS_LOOKED_UP: usize = 256;
const PREFIXES_LOOKED_UP: usize = 8;
const TERMS_SCORED: usize = 16;

pub(crate) struct Words {
    folder: PathBuf,
    keyed: Keyed,
    /// They follow one another from the first belief on, and the draft follows them.
    segments: Vec<Segment>,
    draft: Draft,
    /// The ledger's count of erasures when the parts were last checked against it.
    erasures: Option<u64>,
}

/// What one part holds for a query.
pub(crate) struct Run {
    pub numbers: Range<u64>,
    /// The beliefs that the query's scopes and filters let through.
    pub allowed: Bits,
    /// The query's terms that any of those have, rarest first: each one's share of the query's weight, and its beliefs.
    pub terms: Vec<(f32, Bits)>,
    /// The allowed beliefs that have every word of the query's phrases, in whatever order.
    pub with_phrase_words: Bits,
    /// In words, by place.
    pub lengths: Vec<u8>,
}

impl Run {
    pub fn with_any_term(&self) -> Bits {
        let mut any = Bits::none();
        self.terms.iter().for_each(|(_, beliefs)| any.add(beliefs));
        any
    }
}

/// A term's weight, and its beliefs in each run.
type WeighedTerm = (f32, Vec<Option<Bits>>);

impl Words {
    pub fn open(folder: &Path, secret: &Digest) -> Result<Self, Error> {
        // Another layout or analysis of text takes another name here. Its files fail their checksums, and are rebuilt.
        let keyed = Keyed::new(&Hasher::new("credence words v2").number(FORMAT.into()).bytes(secret).finish());
        let mut words =
            Self { folder: folder.into(), keyed, segments: Vec::new(), draft: Draft::default(), erasures: None };
        while let Some(segment) = Segment::open(folder, words.sealed(), keyed) {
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
                self.segments.push(Segment::write(&self.folder, &self.draft, self.keyed)?);
                self.draft = Draft::starting_at(self.sealed());
            }
            fill(&mut self.draft, self.keyed, view, goal, Draft::is_full)?;
        }
        Ok(count - self.indexed())
    }

    /// A run for each part that has an allowed belief among the first `count`, the newest first.
    pub fn runs(&self, query: &Query<'_>, sought: &credence_search::Query, count: u64) -> Result<Vec<Run>, Error> {
        let (mut parts, mut runs) = (Vec::new(), Vec::new());
        for part in (0..=self.segments.len()).rev().map(|index| self.part(index)) {
            let cover = part.cover();
            let numbers = cover.start..cover.numbers().end.min(count).max(cover.start);
            let allowed = self.allowed(part, query, (numbers.end - numbers.start) as usize)?;
            if allowed.is_empty() {
                continue;
            }
            let mut with_phrase_words = allowed.clone();
            for stem in sought.phrases.iter().flat_map(|phrase| phrase.stems()).take(STEMS_LOOKED_UP) {
                with_phrase_words.keep(&part.with(Lookup::Term(stem.as_bytes()))?.unwrap_or_else(Bits::none));
            }
            parts.push(part);
            runs.push(Run { numbers, allowed, terms: Vec::new(), with_phrase_words, lengths: cover.lengths.clone() });
        }
        let rarest = rarest_terms(sought, &parts, &runs)?;
        let whole: f32 = rarest.iter().map(|(weight, _)| weight).sum();
        for (weight, holders) in rarest {
            for (run, beliefs) in runs.iter_mut().zip(holders) {
                run.terms.extend(beliefs.map(|beliefs| (weight / whole, beliefs)));
            }
        }
        Ok(runs)
    }

    fn allowed(&self, part: &dyn Part, query: &Query<'_>, places: usize) -> Result<Bits, Error> {
        let Cover { start, periods, absent, .. } = part.cover();
        let mut bits = Bits::first(places);
        if let Grant::Only(scopes) = query.scopes {
            let mut held = Bits::none();
            for scope in scopes {
                part.with(Lookup::Term(&scope_label(scope)))?.inspect(|beliefs| held.add(beliefs));
            }
            bits.keep(&held);
        }
        for (key, value) in query.context {
            bits.keep(&part.with(Lookup::Term(&self.keyed.pair_label(key, value)))?.unwrap_or_else(Bits::none));
        }
        if let Some(at) = query.when.moment() {
            for (place, from, until) in periods {
                if *from > Some(at) || until.is_some_and(|until| until <= at) {
                    bits.remove(*place);
                }
            }
        }
        absent.iter().for_each(|number| bits.remove((number - start) as u16));
        Ok(bits)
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
            fill(&mut draft, self.keyed, view, numbers.end, |_| false)?;
            *segment = Segment::write(&self.folder, &draft, self.keyed)?;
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
    keyed: Keyed,
    view: &dyn View,
    goal: u64,
    is_full: fn(&Draft) -> bool,
) -> Result<(), StoreError> {
    let goal = goal.min(draft.limit());
    catalogue::statements(view, draft.cover.numbers().end..goal, |number, statement| {
        draft.add(keyed, number, &statement);
        if is_full(draft) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    if !is_full(draft) {
        draft.skip_to(goal);
    }
    Ok(())
}

/// Heaviest first. Rarity is measured among the allowed beliefs alone, so that no score tells of another scope.
fn rarest_terms(sought: &credence_search::Query, parts: &[&dyn Part], runs: &[Run]) -> Result<Vec<WeighedTerm>, Error> {
    let total: u64 = runs.iter().map(|run| run.allowed.count()).sum();
    let stems = sought.stems.iter().take(STEMS_LOOKED_UP).map(|stem| Lookup::Term(stem.as_bytes()));
    let prefixes = sought.prefixes.iter().take(PREFIXES_LOOKED_UP).map(|start| Lookup::Prefix(start.as_bytes()));
    let mut rarest = Vec::<WeighedTerm>::new();
    for lookup in stems.chain(prefixes) {
        let mut holders = Vec::with_capacity(runs.len());
        for (part, run) in parts.iter().zip(runs) {
            let mut beliefs = part.with(lookup)?;
            beliefs.iter_mut().for_each(|beliefs| beliefs.keep(&run.allowed));
            holders.push(beliefs);
        }
        let count: u64 = holders.iter().flatten().map(Bits::count).sum();
        if count > 0 {
            rarest.push((bm25::rarity(total, count), holders));
            rarest.sort_by(|a, b| b.0.total_cmp(&a.0));
            rarest.truncate(TERMS_SCORED);
        }
    }
    Ok(rarest)
}

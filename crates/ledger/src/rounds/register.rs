//! The open rounds, and the counts and queues derived from them.

use std::collections::{BTreeMap, BTreeSet};

use credence_protocol::{Digest, Name, Timestamp};
use credence_store::{self as kv, StoreError, View};

use super::attendance::Attendance;
use super::{OpenRound, Round, RoundEvent, Table, Writer};
use crate::registry::Registry;
use crate::standing::Standings;
use crate::subject::{Block, Events};
use crate::tables::{Keys, Store};

/// Neighbouring beliefs are judged together, so this many rounds share a row. More would mean that one slow ballot
/// has many rounds written again.
const PAGE: u64 = 16;

/// A round is moved on by taking it out and putting it back, which keeps everything else here true. Rounds go by the
/// numbers of their beliefs.
#[derive(Default)]
pub(crate) struct Rounds {
    numbers: BTreeMap<Digest, u64>,
    pages: BTreeMap<u64, Page>,
    /// Those that this block has changed. Empty between blocks.
    touched_pages: BTreeSet<u64>,
    /// Rounds without seats.
    waiting: BTreeSet<u64>,
    graces: BTreeSet<(Timestamp, u64)>,
    /// How many rounds each validator holds, and each agent has opened.
    held: BTreeMap<Name, u32>,
    opened: BTreeMap<Name, u32>,
    /// How many the scheduler has opened.
    scheduled: u32,
    pub(super) attendance: Attendance,
    pub events: Events<RoundEvent>,
}

#[derive(Default)]
struct Page {
    rounds: [Option<Box<OpenRound>>; PAGE as usize],
    /// A bit for each round that this block has changed.
    touched: u16,
    is_stored: bool,
}

/// The open round of the belief with this number, for a reader.
pub(crate) fn stored_round(view: &dyn View, number: u64) -> Result<Option<Round>, StoreError> {
    let page: Vec<OpenRound> = kv::load(view, &Table::Rounds.nth(number / PAGE))?.unwrap_or_default();
    Ok(page.into_iter().find(|open| open.question.number == number).map(|open| open.round))
}

impl Rounds {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        let mut rounds = Self { attendance: Attendance::load(view)?, ..Self::default() };
        for open in Table::Rounds.values::<Vec<Box<OpenRound>>>(view)?.into_iter().flatten() {
            rounds.add(open);
        }
        rounds.touched_pages.clear();
        for page in rounds.pages.values_mut() {
            (page.touched, page.is_stored) = (0, true);
        }
        Ok(rounds)
    }

    pub fn writer<'a>(
        &'a mut self,
        Block { rows, head, .. }: Block<'a>,
        registry: &'a Registry,
        standing: &'a Standings,
    ) -> Writer<'a> {
        Writer { state: self, store: Store::new(rows), head, registry, standing }
    }

    pub fn get(&self, belief: &Digest) -> Option<&OpenRound> {
        self.nth(self.number_of(belief)?)
    }

    /// Oldest belief first.
    pub fn iter(&self) -> impl Iterator<Item = &OpenRound> {
        self.pages.values().flat_map(|page| &page.rounds).filter_map(Option::as_deref)
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn scheduled(&self) -> u32 {
        self.scheduled
    }

    pub fn next_grace(&self) -> Option<Timestamp> {
        self.graces.first().map(|(ends, _)| *ends)
    }

    pub(super) fn number_of(&self, belief: &Digest) -> Option<u64> {
        self.numbers.get(belief).copied()
    }

    pub(super) fn nth(&self, number: u64) -> Option<&OpenRound> {
        self.pages.get(&(number / PAGE))?.rounds[(number % PAGE) as usize].as_deref()
    }

    pub(super) fn held_by(&self, validator: &Name) -> u32 {
        self.held.get(validator).copied().unwrap_or(0)
    }

    pub(super) fn opened_by(&self, agent: &Name) -> u32 {
        self.opened.get(agent).copied().unwrap_or(0)
    }

    /// The first waiting round from belief number `from` on.
    pub(super) fn next_waiting(&self, from: u64) -> Option<&OpenRound> {
        self.nth(*self.waiting.range(from..).next()?)
    }

    /// For noting what seats and nodes say, which alters none of the counts.
    pub(super) fn touch(&mut self, belief: &Digest) -> Option<&mut OpenRound> {
        let number = self.number_of(belief)?;
        self.slot(number).as_deref_mut()
    }

    /// The seated rounds that this block has changed, or whose grace has ended by `now`, oldest belief first.
    pub fn to_advance(&self, now: Timestamp) -> Vec<u64> {
        let mut numbers: Vec<_> = self.graces.iter().take_while(|(ends, _)| *ends <= now).map(|(_, it)| *it).collect();
        for page in self.touched_pages.iter().map(|page| &self.pages[page]) {
            for (place, open) in page.rounds.iter().enumerate() {
                if let Some(open) = open
                    && page.touched >> place & 1 == 1
                    && open.round.is_seated()
                {
                    numbers.push(open.question.number);
                }
            }
        }
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }

    pub(super) fn add(&mut self, open: Box<OpenRound>) {
        self.numbers.insert(open.question.belief, open.question.number);
        self.put(open);
    }

    /// Follows [`Self::take`], for a round that is not put back.
    pub(super) fn release(&mut self, belief: &Digest) {
        self.numbers.remove(belief);
    }

    pub(super) fn put(&mut self, open: Box<OpenRound>) {
        let (number, round) = (open.question.number, &open.round);
        increment(&mut self.opened, &round.sponsor);
        self.scheduled += u32::from(round.terms.trigger.is_some());
        if round.is_seated() {
            round.all_seats().for_each(|seat| increment(&mut self.held, &seat.validator));
        } else {
            self.waiting.insert(number);
        }
        self.graces.extend(round.grace_ends.map(|ends| (ends, number)));
        *self.slot(number) = Some(open);
    }

    pub(super) fn take(&mut self, number: u64) -> Option<Box<OpenRound>> {
        let open = self.slot(number).take()?;
        let round = &open.round;
        decrement(&mut self.opened, &round.sponsor);
        self.scheduled -= u32::from(round.terms.trigger.is_some());
        if round.is_seated() {
            round.all_seats().for_each(|seat| decrement(&mut self.held, &seat.validator));
        } else {
            self.waiting.remove(&number);
        }
        if let Some(ends) = round.grace_ends {
            self.graces.remove(&(ends, number));
        }
        Some(open)
    }

    /// Where a round is kept, which is then saved.
    fn slot(&mut self, number: u64) -> &mut Option<Box<OpenRound>> {
        let page = self.pages.entry(number / PAGE).or_default();
        if page.touched == 0 {
            self.touched_pages.insert(number / PAGE);
        }
        page.touched |= 1 << (number % PAGE);
        &mut page.rounds[(number % PAGE) as usize]
    }

    /// See [`Writer::save`].
    pub(super) fn save(&mut self, store: &mut Store<'_, Table>) -> Vec<Digest> {
        let mut called = Vec::new();
        for number in std::mem::take(&mut self.touched_pages) {
            let Some(page) = self.pages.get_mut(&number) else { continue };
            for open in page.rounds.iter_mut().flatten() {
                open.early = Vec::new();
                if std::mem::take(&mut open.is_called) {
                    called.push(open.question.belief);
                }
            }
            let rounds: Vec<_> = page.rounds.iter().flatten().collect();
            if !rounds.is_empty() {
                store.put(Table::Rounds.nth(number), &rounds);
                (page.touched, page.is_stored) = (0, true);
                continue;
            }
            if page.is_stored {
                store.delete(Table::Rounds.nth(number));
            }
            self.pages.remove(&number);
        }
        called
    }
}

fn increment(counts: &mut BTreeMap<Name, u32>, name: &Name) {
    match counts.get_mut(name) {
        Some(count) => *count += 1,
        None => _ = counts.insert(name.clone(), 1),
    }
}

fn decrement(counts: &mut BTreeMap<Name, u32>, name: &Name) {
    if let Some(count) = counts.get_mut(name) {
        *count -= 1;
    }
}

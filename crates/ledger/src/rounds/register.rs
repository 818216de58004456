//! The open rounds, and the counts and queues derived from them.

use std::collections::{BTreeMap, BTreeSet};

use credence_protocol::kv::{StoreError, View, Writes};
use credence_protocol::{Digest, Name, Timestamp};

use super::Round;
use super::attendance::Attendance;
use crate::belief::{Belief, Row};
use crate::execution::Execution;
use crate::keys::{self, Table};

/// A round is changed by taking it out and putting it back, which keeps everything else here true.
#[derive(Default)]
pub(crate) struct Rounds {
    open: BTreeMap<Digest, Box<(Belief, Round)>>,
    /// Rounds without seats, by belief number.
    waiting: BTreeMap<u64, Digest>,
    graces: BTreeSet<(Timestamp, Digest)>,
    /// How many rounds each validator holds, and each agent has opened.
    held: BTreeMap<Name, u32>,
    opened: BTreeMap<Name, u32>,
    /// How many the scheduler has opened.
    scheduled: u32,
    /// The `Open` table.
    pages: BTreeMap<u64, u64>,
    /// The beliefs whose round this block has changed, by number. Empty between blocks.
    pub(super) touched: BTreeMap<u64, Digest>,
    pub(super) attendance: Attendance,
}

impl Rounds {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        let mut rounds = Self { attendance: Attendance::load(view)?, ..Self::default() };
        for (key, bits) in Table::Open.rows::<u64>(view)? {
            let page = keys::number(&key)?;
            rounds.pages.insert(page, bits);
            for number in (0..64).filter(|bit| bits >> bit & 1 == 1).map(|bit| page * 64 + bit) {
                let (belief, round) = Belief::load(view, number)?;
                let round = round
                    .ok_or_else(|| StoreError::Damaged(format!("the round of belief {} is missing", belief.id)))?;
                rounds.put(Box::new((belief, round)));
            }
        }
        rounds.touched.clear();
        Ok(rounds)
    }

    pub fn get(&self, id: &Digest) -> Option<&(Belief, Round)> {
        self.open.get(id).map(Box::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Belief, Round)> {
        self.open.values().map(Box::as_ref)
    }

    pub fn len(&self) -> usize {
        self.open.len()
    }

    pub fn scheduled(&self) -> u32 {
        self.scheduled
    }

    pub fn next_grace(&self) -> Option<Timestamp> {
        self.graces.first().map(|(ends, _)| *ends)
    }

    pub(super) fn held_by(&self, validator: &Name) -> u32 {
        self.held.get(validator).copied().unwrap_or(0)
    }

    pub(super) fn opened_by(&self, agent: &Name) -> u32 {
        self.opened.get(agent).copied().unwrap_or(0)
    }

    /// The first waiting round from belief number `from` on.
    pub(super) fn next_waiting(&self, from: u64) -> Option<&(Belief, Round)> {
        self.waiting.range(from..).next().and_then(|(_, id)| self.get(id))
    }

    /// For noting what seats and nodes say, which alters none of the counts.
    pub(super) fn touch(&mut self, id: &Digest) -> Option<&mut Round> {
        let (belief, round) = self.open.get_mut(id)?.as_mut();
        self.touched.insert(belief.number, *id);
        Some(round)
    }

    pub(super) fn touch_ended_graces(&mut self, now: Timestamp) {
        let ended: Vec<_> = self.graces.iter().take_while(|(ends, _)| *ends <= now).map(|(_, id)| *id).collect();
        for id in ended {
            self.touch(&id);
        }
    }

    pub(super) fn put(&mut self, entry: Box<(Belief, Round)>) {
        let (belief, round) = entry.as_ref();
        *self.opened.entry(round.sponsor.clone()).or_default() += 1;
        self.scheduled += u32::from(round.terms.trigger.is_some());
        if round.is_seated() {
            round.all_seats().for_each(|seat| *self.held.entry(seat.validator.clone()).or_default() += 1);
        } else {
            self.waiting.insert(belief.number, belief.id);
        }
        self.graces.extend(round.grace_ends.map(|ends| (ends, belief.id)));
        self.touched.insert(belief.number, belief.id);
        self.open.insert(belief.id, entry);
    }

    pub(super) fn take(&mut self, id: &Digest) -> Option<Box<(Belief, Round)>> {
        let entry = self.open.remove(id)?;
        let (belief, round) = entry.as_ref();
        let decrement = |counts: &mut BTreeMap<Name, u32>, name: &Name| counts.get_mut(name).map(|count| *count -= 1);
        decrement(&mut self.opened, &round.sponsor);
        self.scheduled -= u32::from(round.terms.trigger.is_some());
        if self.waiting.remove(&belief.number).is_none() {
            for seat in round.all_seats() {
                decrement(&mut self.held, &seat.validator);
            }
        }
        round.grace_ends.map(|ends| self.graces.remove(&(ends, *id)));
        self.touched.insert(belief.number, *id);
        Some(entry)
    }

    /// Writes each round that the block changed and left open, once.
    pub(crate) fn save(&mut self, writes: &mut Writes) {
        let mut before = BTreeMap::new();
        for (number, id) in std::mem::take(&mut self.touched) {
            let (bits, bit) = (self.pages.entry(number / 64).or_default(), 1 << (number % 64));
            before.entry(number / 64).or_insert(*bits);
            *bits &= !bit;
            if let Some((belief, round)) = self.open.get(&id).map(Box::as_ref) {
                *bits |= bit;
                belief.save(Some(round), writes);
            }
        }
        for (page, old) in before {
            match self.pages[&page] {
                0 => {
                    self.pages.remove(&page);
                    writes.delete(Table::Open.nth(page));
                }
                bits if bits != old => writes.store(Table::Open.nth(page), &bits),
                _ => {}
            }
        }
    }
}

impl Execution<'_> {
    /// A copy of a belief as it stands now, with its open round.
    pub(crate) fn belief(&self, id: &Digest) -> Result<Option<Row>, StoreError> {
        match self.ledger.rounds.get(id) {
            Some((belief, round)) => Ok(Some((belief.clone(), Some(round.clone())))),
            None => Belief::find(&self.store, id),
        }
    }

    /// Saves a belief. `round` replaces any that was open.
    pub(crate) fn put_belief(&mut self, belief: Belief, round: Option<Round>) {
        self.ledger.rounds.take(&belief.id);
        match round {
            Some(round) => self.ledger.rounds.put(Box::new((belief, round))),
            None => belief.save(None, &mut self.store.writes),
        }
    }
}

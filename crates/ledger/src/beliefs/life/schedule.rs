//! The index of due times. Each priority is a lane in order of time, so the next belief is always at a lane's head.
//!
//! Neighbouring beliefs that are decided in one block fall due together and share a key.

use std::collections::BTreeMap;
use std::ops::{RangeFrom, RangeInclusive};

use credence_protocol::{Policy, Timestamp, Trigger};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use super::surveys::Surveys;
use crate::beliefs::belief::Belief;
use crate::beliefs::{Beliefs, Table, Writer};
use crate::rounds::Rounds;
use crate::tables::{Cache, Key, Keys, Store};

/// The lanes of routine checks. A belief starts in the lowest, and moves up for each reason to check it sooner.
pub(super) const PRIORITIES: RangeInclusive<u8> = 5..=10;
/// The lane of the beliefs whose sources have changed.
pub(super) const URGENT: u8 = 11;
/// How many rounds that lane may open beyond the policy's number, so that slow routine checks never hold it up. It is
/// what one validator judges at once.
const URGENT_AT_ONCE: u32 = 64;

pub(in crate::beliefs) struct Schedule {
    /// The first key of each lane that has one, by priority. A block with nothing due so reads nothing.
    heads: BTreeMap<u8, Place>,
    /// Each place's beliefs.
    places: Cache<Table, (Place, u64)>,
    pub(super) surveys: Surveys,
    pub(super) has_unsaved_surveys: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Due {
    pub at: Timestamp,
    pub(super) priority: u8,
    pub(super) trigger: Trigger,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Place {
    at: Timestamp,
    page: u64,
}

impl Place {
    /// Block times are after 1970, so their bytes sort.
    fn key(self, priority: u8) -> Key<Table> {
        Table::Due.join(&[&[priority], &self.at.millis().to_be_bytes(), &self.page.to_be_bytes()])
    }

    /// The first in its lane from here on. Starting from the old head skips what the store has yet to compact away.
    fn next(self, view: &dyn View, priority: u8) -> Result<Option<Self>, StoreError> {
        let first = kv::load_range::<(Self, u64)>(view, &self.key(priority), &Table::Due.at([priority + 1]), 1)?;
        Ok(first.first().map(|(_, (place, _))| *place))
    }
}

impl Schedule {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        let mut heads = BTreeMap::new();
        for priority in PRIORITIES.chain([URGENT]) {
            heads.extend(Place::default().next(view, priority)?.map(|head| (priority, head)));
        }
        Ok(Self { heads, places: Cache::default(), surveys: Surveys::load(view)?, has_unsaved_surveys: false })
    }

    /// Ends a block.
    pub fn save(&mut self, store: &mut Store<'_, Table>) {
        self.places.save(store);
        if std::mem::take(&mut self.has_unsaved_surveys) {
            store.put(Table::Surveys.key(), &self.surveys);
        }
    }
}

impl Beliefs {
    /// When the schedule next needs a block. Without room, the next round waits for a verdict, which brings its own.
    pub fn next_due(&self, rounds: &Rounds, policy: &Policy) -> Option<Timestamp> {
        if self.schedule.surveys.is_busy() {
            return Some(Timestamp::ZERO);
        }
        self.schedule.heads.range(open_lanes(rounds, policy)).map(|(_, head)| head.at).min()
    }
}

/// The lanes that have room for another round.
fn open_lanes(rounds: &Rounds, policy: &Policy) -> RangeFrom<u8> {
    match rounds.scheduled().checked_sub(policy.revalidations_at_once) {
        None => 0..,
        Some(extra) if extra < URGENT_AT_ONCE => URGENT..,
        Some(_) => URGENT + 1..,
    }
}

/// How many beliefs were due a round `before` this time, and have not had it.
pub(crate) fn overdue_checks(view: &dyn View, before: Timestamp) -> Result<u64, StoreError> {
    let (end, mut count) = (Place { at: before.max(Timestamp::ZERO), page: 0 }, 0);
    for priority in PRIORITIES.chain([URGENT]) {
        let lane =
            kv::load_range::<(Place, u64)>(view, &Place::default().key(priority), &end.key(priority), usize::MAX)?;
        count += lane.iter().map(|(_, (_, bits))| u64::from(bits.count_ones())).sum::<u64>();
    }
    Ok(count)
}

impl Writer<'_> {
    /// The number of the belief to revalidate next, if any is due and has room.
    pub(super) fn first_due(&self) -> Result<Option<u64>, StoreError> {
        let mut heads = self.state.schedule.heads.range(open_lanes(self.rounds, self.registry.policy()));
        let Some((&priority, head)) = heads.rfind(|(_, head)| head.at <= self.now()) else {
            return Ok(None);
        };
        let place = self.state.schedule.places.get(&self.store, &head.key(priority))?;
        let (_, bits) = *place.ok_or_else(|| StoreError::Damaged("the head of the schedule is missing".into()))?;
        Ok(Some(head.page * 64 + u64::from(bits.trailing_zeros())))
    }

    pub(crate) fn set_due(&mut self, belief: &mut Belief, due: Option<Due>) -> Result<(), StoreError> {
        let old = std::mem::replace(&mut belief.life.due, due);
        if old != due {
            old.map_or(Ok(()), |old| self.set_bit(belief.number, old, false))?;
            due.map_or(Ok(()), |due| self.set_bit(belief.number, due, true))?;
        }
        Ok(())
    }

    fn set_bit(&mut self, number: u64, Due { at, priority, .. }: Due, is_due: bool) -> Result<(), StoreError> {
        let (place, bit) = (Place { at, page: number / 64 }, 1 << (number % 64));
        let Schedule { heads, places, .. } = &mut self.state.schedule;
        let row = places.change(&self.store, place.key(priority))?;
        let bits = row.map_or(0, |(_, bits)| bits);
        let bits = if is_due { bits | bit } else { bits & !bit };
        if bits != 0 {
            *row = Some((place, bits));
            heads.entry(priority).and_modify(|head| *head = place.min(*head)).or_insert(place);
            return Ok(());
        }
        *row = None;
        if heads.get(&priority) == Some(&place) {
            heads.remove(&priority);
            places.flush(&mut self.store);
            heads.extend(place.next(&self.store, priority)?.map(|head| (priority, head)));
        }
        Ok(())
    }
}

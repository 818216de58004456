//! The index of due times. Each priority is a lane in order of time, so the next belief is always at a lane's head.
//!
//! Neighbouring beliefs that are decided in one block fall due together and share a key.

use std::collections::BTreeMap;
use std::ops::{RangeFrom, RangeInclusive};

use credence_protocol::kv::{self, StoreError, View};
use credence_protocol::{Timestamp, Trigger};
use serde::{Deserialize, Serialize};

use super::surveys::Surveys;
use crate::Ledger;
use crate::belief::Belief;
use crate::execution::Execution;
use crate::keys::Table;

pub(super) const PRIORITIES: RangeInclusive<u8> = 5..=10;
/// The lane of the beliefs whose sources have changed.
pub(super) const URGENT: u8 = 11;
/// How many rounds that lane may open beyond the policy's number, so that slow routine checks never hold it up. It is
/// what one validator judges at once.
const URGENT_AT_ONCE: u32 = 64;

pub(crate) struct Schedule {
    /// The first key of each lane that has one, by priority. A block with nothing due so reads nothing.
    heads: BTreeMap<u8, Place>,
    pub(super) surveys: Surveys,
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
    fn key(self, priority: u8) -> kv::Key {
        kv::key(&[&[Table::Due as u8, priority][..], &self.at.millis().to_be_bytes(), &self.page.to_be_bytes()])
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
        Ok(Self { heads, surveys: Surveys::load(view)? })
    }

    /// Without room, the next round waits for a verdict, which brings its own block.
    pub fn next_due(&self, lanes: RangeFrom<u8>) -> Option<Timestamp> {
        let surveyed = self.surveys.is_busy().then_some(Timestamp::ZERO);
        surveyed.or_else(|| self.heads.range(lanes).map(|(_, head)| head.at).min())
    }
}

impl Ledger {
    /// The lanes that have room for another round.
    pub(crate) fn open_lanes(&self) -> RangeFrom<u8> {
        match self.rounds.scheduled().checked_sub(self.policy.revalidations_at_once) {
            None => 0..,
            Some(extra) if extra < URGENT_AT_ONCE => URGENT..,
            Some(_) => URGENT + 1..,
        }
    }
}

impl Execution<'_> {
    /// The number of the belief to revalidate next, if any is due and has room.
    pub(super) fn first_due(&self) -> Result<Option<u64>, StoreError> {
        let mut heads = self.ledger.schedule.heads.range(self.ledger.open_lanes());
        let Some((&priority, head)) = heads.rfind(|(_, head)| head.at <= self.now()) else {
            return Ok(None);
        };
        let (_, bits): (Place, u64) = crate::keys::required(&self.store, &head.key(priority))?;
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
        let (key, heads) = (place.key(priority), &mut self.ledger.schedule.heads);
        let bits = kv::load::<(Place, u64)>(&self.store, &key)?.map_or(0, |(_, bits)| bits);
        let bits = if is_due { bits | bit } else { bits & !bit };
        if bits != 0 {
            self.store.writes.store(key, &(place, bits));
            heads.entry(priority).and_modify(|head| *head = place.min(*head)).or_insert(place);
            return Ok(());
        }
        self.store.writes.delete(key);
        if heads.get(&priority) == Some(&place) {
            heads.remove(&priority);
            heads.extend(place.next(&self.store, priority)?.map(|head| (priority, head)));
        }
        Ok(())
    }
}

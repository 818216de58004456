//! Which validators have lately not answered. It steers the draw and is no penalty.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::protocol::kv::{StoreError, View, Writes};
use crate::protocol::{Name, Timestamp};
use serde::{Deserialize, Serialize};

use crate::ledger::keys::Table;

#[derive(Default)]
pub(super) struct Attendance(BTreeMap<Name, Absence>);

/// The rounds that went on without a validator since it was last heard.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Absence {
    first: Timestamp,
    last: Timestamp,
}

impl Attendance {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        Ok(Self(Table::Absences.values(view)?.into_iter().collect()))
    }

    pub fn heard(&mut self, validator: &Name, writes: &mut Writes) {
        if self.0.remove(validator).is_some() {
            writes.delete(Table::Absences.at(validator));
        }
    }

    /// Notes that a round went on without an answer that was owed `since` then.
    pub fn missed(&mut self, validator: &Name, since: Timestamp, now: Timestamp, writes: &mut Writes) {
        let absence = Absence { first: self.0.get(validator).map_or(since, |old| old.first.min(since)), last: now };
        if self.0.insert(validator.clone(), absence) != Some(absence) {
            writes.store(Table::Absences.at(validator), &(validator, absence));
        }
    }

    /// A validator that has not been heard since it missed a round is tried with one seat at a time.
    pub fn seated(&mut self, validator: &Name, now: Timestamp, writes: &mut Writes) {
        if self.0.contains_key(validator) {
            self.missed(validator, now, now, writes);
        }
    }

    /// Such a validator is drawn last. That wears off, or one that came back would never be heard.
    pub fn missed_lately(&self, validator: &Name, now: Timestamp, deadline: Duration) -> bool {
        self.0.get(validator).is_some_and(|absence| now < absence.last + deadline)
    }

    /// Whether it has already had a whole deadline to answer.
    pub fn is_silent(&self, validator: &Name, now: Timestamp, deadline: Duration) -> bool {
        self.0.get(validator).is_some_and(|absence| now >= absence.first + deadline)
    }
}

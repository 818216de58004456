//! Which validators are at work, and which have lately not answered. It steers draws and deadlines, and is no penalty.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use credence_protocol::{Name, Role, Timestamp};
use credence_store::{StoreError, View};
use serde::{Deserialize, Serialize};

use super::Table;
use crate::registry;
use crate::tables::{Keys, Store};

/// A validator's last answer is noted no more often than this, which spares most blocks the write.
const NOTE_EVERY: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Attendance {
    absences: BTreeMap<Name, Absence>,
    answered: BTreeMap<Name, Timestamp>,
}

/// The rounds that went on without a validator since it was last heard.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Absence {
    first: Timestamp,
    last: Timestamp,
}

impl Attendance {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        Ok(Self {
            absences: Table::Absences.values(view)?.into_iter().collect(),
            answered: Table::Answered.values(view)?.into_iter().collect(),
        })
    }

    /// Notes an answer that a round had asked for, and had not had yet.
    pub fn heard(&mut self, validator: &Name, now: Timestamp, store: &mut Store<'_, Table>) {
        if !self.is_at_work(validator, now, NOTE_EVERY) {
            self.answered.insert(validator.clone(), now);
            store.put(Table::Answered.at(validator), &(validator, now));
        }
        if self.absences.remove(validator).is_some() {
            store.delete(Table::Absences.at(validator));
        }
    }

    /// Whether it has answered any round `within` this time.
    pub fn is_at_work(&self, validator: &Name, now: Timestamp, within: Duration) -> bool {
        self.answered.get(validator).is_some_and(|last| now < *last + within)
    }

    /// Notes that a round went on without an answer that was owed `since` then.
    pub fn missed(&mut self, validator: &Name, since: Timestamp, now: Timestamp, store: &mut Store<'_, Table>) {
        let absence =
            Absence { first: self.absences.get(validator).map_or(since, |old| old.first.min(since)), last: now };
        if self.absences.insert(validator.clone(), absence) != Some(absence) {
            store.put(Table::Absences.at(validator), &(validator, absence));
        }
    }

    /// A validator that has not been heard since it missed a round is tried with one seat at a time.
    pub fn seated(&mut self, validator: &Name, now: Timestamp, store: &mut Store<'_, Table>) {
        if self.absences.contains_key(validator) {
            self.missed(validator, now, now, store);
        }
    }

    /// Such a validator is drawn last. That wears off, or one that came back would never be heard.
    pub fn missed_lately(&self, validator: &Name, now: Timestamp, deadline: Duration) -> bool {
        self.absences.get(validator).is_some_and(|absence| now < absence.last + deadline)
    }

    /// Whether it has already had a whole deadline to answer.
    pub fn is_silent(&self, validator: &Name, now: Timestamp, deadline: Duration) -> bool {
        self.absences.get(validator).is_some_and(|absence| now >= absence.first + deadline)
    }
}

/// The validators that have let a whole deadline pass. Each has owed a ballot since its range's start, and last missed
/// a round at its end.
pub(crate) fn silent_validators(
    view: &dyn View,
    now: Timestamp,
) -> Result<BTreeMap<Name, RangeInclusive<Timestamp>>, StoreError> {
    let deadline = Duration::from_secs(registry::stored_policy(view)?.deadline_seconds.into());
    let (attendance, mut silent) = (Attendance::load(view)?, BTreeMap::new());
    for (name, absence) in &attendance.absences {
        let is_validator = registry::stored_actor(view, name)?.is_some_and(|actor| actor.is(Role::Validator));
        if is_validator && attendance.is_silent(name, now, deadline) {
            silent.insert(name.clone(), absence.first..=absence.last);
        }
    }
    Ok(silent)
}

//! Which validators are at work, and which have lately not answered. It steers draws and deadlines, and is no penalty.

use std::collections::BTreeMap;
use std::time::Duration;

use credence_protocol::kv::{self, StoreError, View, Writes};
use credence_protocol::{Actor, Name, Policy, Role, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Reader;
use crate::keys::{self, Table};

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
    pub fn heard(&mut self, validator: &Name, now: Timestamp, writes: &mut Writes) {
        if !self.is_at_work(validator, now, NOTE_EVERY) {
            self.answered.insert(validator.clone(), now);
            writes.store(Table::Answered.at(validator), &(validator, now));
        }
        if self.absences.remove(validator).is_some() {
            writes.delete(Table::Absences.at(validator));
        }
    }

    /// Whether it has answered any round `within` this time.
    pub fn is_at_work(&self, validator: &Name, now: Timestamp, within: Duration) -> bool {
        self.answered.get(validator).is_some_and(|last| now < *last + within)
    }

    /// Notes that a round went on without an answer that was owed `since` then.
    pub fn missed(&mut self, validator: &Name, since: Timestamp, now: Timestamp, writes: &mut Writes) {
        let absence =
            Absence { first: self.absences.get(validator).map_or(since, |old| old.first.min(since)), last: now };
        if self.absences.insert(validator.clone(), absence) != Some(absence) {
            writes.store(Table::Absences.at(validator), &(validator, absence));
        }
    }

    /// A validator that has not been heard since it missed a round is tried with one seat at a time.
    pub fn seated(&mut self, validator: &Name, now: Timestamp, writes: &mut Writes) {
        if self.absences.contains_key(validator) {
            self.missed(validator, now, now, writes);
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

impl Reader<'_> {
    /// The validators that have let a whole deadline pass, with the time since which each has owed a ballot.
    pub fn silent_validators(&self, now: Timestamp) -> Result<BTreeMap<Name, Timestamp>, StoreError> {
        let policy: Policy = keys::required(self.view(), &Table::Policy.key())?;
        let (attendance, mut silent) = (Attendance::load(self.view())?, BTreeMap::new());
        for (name, absence) in &attendance.absences {
            let actor: Option<Actor> = kv::load(self.view(), &Table::Actors.at(name))?;
            if actor.is_some_and(|actor| actor.is(Role::Validator))
                && attendance.is_silent(name, now, Duration::from_secs(policy.deadline_seconds.into()))
            {
                silent.insert(name.clone(), absence.first);
            }
        }
        Ok(silent)
    }
}

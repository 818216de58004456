//! Seasons, violations and the pool. An idle hive makes no blocks, so a season is closed by the first block after it.

use std::collections::BTreeMap;

use credence_protocol::standing::{Points, Violation};
use credence_protocol::{Actor, EventKind, Name, Policy, Role, Timestamp};
use credence_standing::{Merit, Pool};
use serde::{Deserialize, Serialize};

use super::{Account, Standings, Table, Writer, account_in};
use crate::tables::{Keys, Rows, Store};

/// With no new scores the pool stops moving within this many seasons: four moves, each with its rest.
const SEASONS_TO_SETTLE: i64 = 20;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Seasons {
    /// How many have closed.
    pub(super) closed: u64,
    /// `None` before the first block.
    began: Option<Timestamp>,
    /// Each validator's place in the pool, which is its order of registration.
    places: BTreeMap<Name, u32>,
    pool: Pool,
}

/// Writes the first season, in which the founding validators share the pool equally.
pub(crate) fn found(actors: &[Actor], rows: Rows<'_>) {
    let mut seasons = Seasons::default();
    actors.iter().for_each(|actor| seasons.enrol(actor));
    seasons.pool.repair(&merits(&seasons.places, &BTreeMap::new()));
    Store::new(rows).put(Table::Seasons.key(), &seasons);
}

impl Seasons {
    pub(super) fn validators(&self) -> impl Iterator<Item = &Name> {
        self.places.keys()
    }

    pub(super) fn units(&self, validator: &Name) -> u32 {
        self.places.get(validator).map_or(0, |place| self.pool.units(*place as usize))
    }

    pub(super) fn ends(&self, policy: &Policy) -> Option<Timestamp> {
        self.began.map(|began| Timestamp::from_millis(began.millis() + season_millis(policy)))
    }

    fn enrol(&mut self, actor: &Actor) {
        if actor.is(Role::Validator) {
            let next = self.places.len() as u32;
            self.places.entry(actor.name.clone()).or_insert(next);
        } else if let Some(left) = self.places.remove(&actor.name) {
            self.pool.remove(left as usize);
            self.places.values_mut().filter(|place| **place > left).for_each(|place| *place -= 1);
        }
    }
}

impl Standings {
    /// Closes every season that has ended by `now`. Returns the new scores.
    pub(super) fn close_seasons(&mut self, policy: &Policy, now: Timestamp) -> BTreeMap<Name, Points> {
        self.unsaved.seasons |= self.seasons.began.is_none();
        let began = self.seasons.began.get_or_insert(now).millis();
        let (ended, mut scores) = ((now.millis() - began) / season_millis(policy), BTreeMap::new());
        if ended <= 0 {
            return scores;
        }
        for name in self.seasons.places.keys() {
            if let Some(Account { merit, .. }) = self.accounts.get_mut(name)
                && merit.close_season()
            {
                scores.insert(name.clone(), merit.score());
            }
        }
        let merits = merits(&self.seasons.places, &self.accounts);
        for _ in 0..ended.min(SEASONS_TO_SETTLE) {
            self.seasons.pool.close_season(&merits);
        }
        self.seasons.closed += ended as u64;
        self.seasons.began = Some(Timestamp::from_millis(began + ended * season_millis(policy)));
        self.unsaved.accounts.extend(scores.keys().cloned());
        self.unsaved.seasons = true;
        scores
    }
}

impl Writer<'_> {
    pub(crate) fn close_seasons(&mut self) {
        let (now, season) = (self.now(), self.state.seasons.closed + 1);
        let scores = self.state.close_seasons(self.registry.policy(), now);
        if !scores.is_empty() {
            self.log.record(EventKind::SeasonClosed { season, scores });
        }
    }

    pub(crate) fn violate(&mut self, validator: &Name, violation: Violation) {
        self.state.account_mut(validator).merit.violate(violation);
        self.log.record(EventKind::Violation { validator: validator.clone(), violation });
        if violation == Violation::Fatal {
            self.repair_pool();
        }
    }

    /// Follows a change to an actor's record.
    pub(crate) fn enrol(&mut self, actor: &Actor) {
        if actor.is(Role::Validator) || self.state.seasons.places.contains_key(&actor.name) {
            self.state.seasons.enrol(actor);
            self.repair_pool();
        }
    }

    pub(super) fn repair_pool(&mut self) {
        let standings = &mut *self.state;
        standings.seasons.pool.repair(&merits(&standings.seasons.places, &standings.accounts));
        standings.list_barred(self.registry.directory());
        standings.unsaved.seasons = true;
    }
}

fn merits<'a>(places: &BTreeMap<Name, u32>, accounts: &'a BTreeMap<Name, Account>) -> Vec<&'a Merit> {
    let by_place: BTreeMap<_, _> =
        places.iter().map(|(name, place)| (place, &account_in(accounts, name).merit)).collect();
    by_place.into_values().collect()
}

fn season_millis(policy: &Policy) -> i64 {
    i64::from(policy.season_seconds) * 1000
}

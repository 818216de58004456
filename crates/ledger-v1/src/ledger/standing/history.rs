//! Each actor's reputation over time. Only an outcome writes here, and nothing in the ledger depends on it.

use crate::protocol::Name;
use crate::protocol::kv::{self, StoreError, View};
use crate::protocol::standing::ReputationPoint;

use crate::ledger::execution::Execution;
use crate::ledger::keys::Table;

const POINTS: usize = 64;

/// Oldest first.
pub(super) fn of(view: &dyn View, actor: &Name) -> Result<Vec<ReputationPoint>, StoreError> {
    Ok(kv::load(view, &Table::Reputations.at(actor))?.unwrap_or_default())
}

impl Execution<'_> {
    pub(super) fn note_reputation(&mut self, actor: &Name) -> Result<(), StoreError> {
        let (mut points, time) = (of(&self.store, actor)?, self.now());
        points.pop_if(|last| last.time == time);
        if points.len() == POINTS {
            thin(&mut points);
        }
        points.push(ReputationPoint { time, score: self.ledger.standing.reputation(actor) });
        self.store.writes.store(Table::Reputations.at(actor), &points);
        Ok(())
    }
}

/// Drops the point whose neighbours are closest in time, so that the rest cover the actor's whole life evenly.
fn thin(points: &mut Vec<ReputationPoint>) {
    let gap = |place: &usize| points[place + 1].time.since(points[place - 1].time);
    if let Some(place) = (1..points.len() - 1).min_by_key(gap) {
        points.remove(place);
    }
}

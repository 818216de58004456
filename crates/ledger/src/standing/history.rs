//! Each actor's reputation over time. Only an outcome writes here, and nothing in the ledger depends on it.

use credence_protocol::Name;
use credence_protocol::standing::ReputationPoint;
use credence_store::{self as kv, StoreError, View};

use super::{Table, Writer};
use crate::tables::Keys;

/// Enough for a chart, and under a kilobyte to write.
const POINTS: usize = 64;

/// Oldest first.
pub(super) fn of(view: &dyn View, actor: &Name) -> Result<Vec<ReputationPoint>, StoreError> {
    Ok(kv::load(view, &Table::Reputations.at(actor))?.unwrap_or_default())
}

impl Writer<'_> {
    pub(super) fn note_reputation(&mut self, actor: &Name) -> Result<(), StoreError> {
        let point = ReputationPoint { time: self.now(), score: self.state.reputation(actor) };
        let points = self.state.histories.change(&self.store, Table::Reputations.at(actor))?.get_or_insert_default();
        points.pop_if(|last| last.time == point.time);
        if points.len() == POINTS {
            thin(points);
        }
        points.push(point);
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

//! The beliefs that a validator looks over when one of its sources has changed.

use std::ops::Range;

use credence_protocol::judges::Judged;
use credence_protocol::{Actor, Status};
use credence_store::{self as kv, StoreError, View};

use super::belief::Belief;
use super::{Table, catalogue};
use crate::tables::Keys;

/// Those of the beliefs `numbers` that the validator could sit on, and for which it has not reported a change yet.
pub fn judged(view: &dyn View, numbers: Range<u64>, validator: &Actor) -> Result<Vec<(u64, Judged)>, StoreError> {
    let (from, to) = (Table::Beliefs.nth(numbers.start), Table::Beliefs.nth(numbers.end));
    let mut judged = Vec::new();
    for (_, belief) in kv::load_range::<Belief>(view, &from, &to, usize::MAX)? {
        let may_sit = Judged::is_for(validator, &belief.scope, &belief.domain);
        let is_unreported = belief.can_be_revalidated() && !belief.has_reported_change(&validator.name);
        if !(may_sit && (is_unreported || belief.is_open)) {
            continue;
        }
        let Some(statement) = catalogue::statement(view, belief.number)? else { continue };
        let results = belief.last_round().into_iter().chain(&belief.verdict);
        let status = belief.verdict.as_ref().map_or(Status::Pending, |verdict| verdict.status);
        let ballot = Judged::ballot_of(validator, results, &belief.late_ballots);
        judged.push((belief.number, Judged { id: belief.id, statement, status, ballot, is_open: belief.is_open }));
    }
    Ok(judged)
}

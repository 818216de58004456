//! The beliefs that a validator looks over when one of its sources has changed.

use std::ops::Range;

use credence_protocol::kv::{self, StoreError, View};
use credence_protocol::{Actor, Ballot, Digest, Statement, Status};

use crate::belief::Row;
use crate::catalogue;
use crate::keys::Table;

pub struct Judged {
    pub id: Digest,
    pub number: u64,
    pub statement: Statement,
    /// That of its standing verdict, or `pending`.
    pub status: Status,
    /// The validator's latest ballot, if it cast one.
    pub ballot: Option<Ballot>,
    /// Whether the belief has a round open.
    pub is_open: bool,
}

/// Those of the beliefs `numbers` that the validator could sit on, and for which it has not reported a change yet.
pub fn judged(view: &dyn View, numbers: Range<u64>, validator: &Actor) -> Result<Vec<Judged>, StoreError> {
    let (from, to) = (Table::Beliefs.nth(numbers.start), Table::Beliefs.nth(numbers.end));
    let mut judged = Vec::new();
    for (_, (belief, round)) in kv::load_range::<Row>(view, &from, &to, usize::MAX)? {
        let may_sit = validator.scopes.covers(&belief.scope)
            && validator.validator.as_ref().is_some_and(|profile| profile.domains.covers(&belief.domain));
        let is_unreported = belief.can_be_revalidated() && !belief.has_reported_change(&validator.name);
        if !(may_sit && (is_unreported || round.is_some())) {
            continue;
        }
        let Some(statement) = catalogue::statement(view, belief.number)? else { continue };
        // A ballot that could not do its work says less than the one that the verdict still rests on.
        let results = belief.last_round().into_iter().chain(&belief.verdict);
        let mut ballots = results.flat_map(|result| &result.ballots).chain(&belief.late_ballots);
        let own = ballots.find(|ballot| ballot.validator == validator.name && !ballot.is_broken());
        judged.push(Judged {
            id: belief.id,
            number: belief.number,
            statement,
            status: belief.verdict.as_ref().map_or(Status::Pending, |verdict| verdict.status),
            ballot: own.cloned(),
            is_open: round.is_some(),
        });
    }
    Ok(judged)
}

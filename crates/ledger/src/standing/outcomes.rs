//! Oracles report what proved true of a belief, and admins correct them. An outcome is true of its time.

use std::collections::{BTreeMap, BTreeSet};

use credence_protocol::api::Receipt;
use credence_protocol::kv::{self, Key, StoreError};
use credence_protocol::standing::Outcome;
use credence_protocol::{Actor, Digest, EventKind, Name, Refusal, RefusalCode, Role, Status};
use serde::{Deserialize, Serialize};

use super::grading::Grades;
use crate::belief::{Belief, Row};
use crate::execution::{Execution, Fault};
use crate::keys::{self, Table};
use crate::life::Sequel;
use crate::rounds::Round;

/// Opened by a belief's first report.
#[derive(Serialize, Deserialize)]
pub(super) struct Inquiry {
    /// Each oracle's latest word, until there is an outcome.
    reports: BTreeMap<Name, bool>,
    /// Fixed at the first report: whoever speaks after it may have read the answer.
    grades: Grades,
}

impl Execution<'_> {
    pub(crate) fn resolve(&mut self, oracle: &Actor, id: &Digest, truth: bool) -> Result<Receipt, Fault> {
        let known = self.belief(id)?.filter(|(belief, _)| oracle.scopes.covers(&belief.scope));
        let (mut belief, mut open) = known.ok_or_else(|| unknown(id))?;
        if let Some(outcome) = &belief.outcome {
            if outcome.truth == truth {
                return Ok(Receipt::Resolved { missing: 0 });
            }
            // Otherwise a mistake could be covered over, and all that it taught would stay.
            let is_later = belief.last_round().is_some_and(|last| last.decided_at > outcome.settled_at);
            Refusal::unless(is_later && !belief.lessons.is_overruled, RefusalCode::Conflict, || {
                format!(
                    "this belief already proved {}. If that was a mistake, admins can run `credence resolve --correct`. \
                     If the world has changed, run `credence revalidate` first",
                    outcome.truth
                )
            })?;
        }
        let mut inquiry = self.inquiry(&belief)?.ok_or_else(|| {
            Refusal::new(
                RefusalCode::Conflict,
                "this belief has no verdict yet: report its outcome once its ballots are in",
            )
        })?;
        let is_party = inquiry.grades.involves(&oracle.name) || took_part(&oracle.name, &belief, open.as_ref());
        Refusal::unless(!is_party, RefusalCode::Forbidden, || {
            format!("{} sponsored this belief or sat on its round: ask another oracle", oracle.name)
        })?;

        let earlier = inquiry.reports.insert(oracle.name.clone(), truth);
        let agreed = inquiry.reports.iter().filter(|(_, said)| **said == truth);
        let agreed: Vec<_> = agreed
            .filter_map(|(name, _)| self.ledger.directory.by_name(name))
            .filter(|it| it.is(Role::Oracle))
            .collect();
        let owners = agreed.iter().map(|actor| &actor.owner).collect::<BTreeSet<_>>().len();
        let missing = self.ledger.policy.approvals.saturating_sub(owners as u32);
        if missing == 0 {
            let oracles = agreed.iter().map(|actor| actor.name.clone()).collect();
            if open.take().is_some() {
                self.end_check(&mut belief, Sequel::Unanswered);
                self.effects.decided.push(belief.id);
            }
            self.establish(&mut belief, inquiry.grades, truth, oracles)?;
        } else if earlier == Some(truth) {
            return Ok(Receipt::Resolved { missing });
        } else {
            // Once for each oracle, so that none can roll again until the verdict suits it.
            let reopened = if earlier.is_none() && open.is_none() { self.reopen(&mut belief, None).ok() } else { None };
            let round = reopened.as_ref().map(|round| round.number);
            self.record_about(&mut belief, EventKind::OutcomeReported { oracle: oracle.name.clone(), round });
            open = reopened.or(open);
            self.store.writes.store(open_inquiry_key(&belief), &inquiry);
        }
        self.put_belief(belief, open);
        Ok(Receipt::Resolved { missing })
    }

    /// The inquiry that earlier reports opened, or a new one; `None` if the belief has no verdict.
    fn inquiry(&self, belief: &Belief) -> Result<Option<Inquiry>, StoreError> {
        if let Some(open) = kv::load(&self.store, &open_inquiry_key(belief))? {
            return Ok(Some(open));
        }
        // Version 1 of the rules kept an open inquiry under the plain key.
        let stored = kv::load::<Inquiry>(&self.store, &Table::Inquiries.nth(belief.number))?;
        if let Some(open) = stored.filter(|inquiry| !inquiry.grades.has_taught()) {
            return Ok(Some(open));
        }
        let Some((mut grades, verdict)) = Grades::of(belief).zip(belief.verdict.as_ref()) else { return Ok(None) };
        let has_had_its_outcome = belief.outcome.as_ref().is_some_and(|it| it.settled_at >= verdict.decided_at);
        if has_had_its_outcome || self.is_overtaken(belief) {
            grades.leave_out_everyone();
        }
        Ok(Some(Inquiry { reports: BTreeMap::new(), grades }))
    }

    /// Gives a belief an outcome, and keeps what that taught so that it can be corrected.
    pub(super) fn establish(
        &mut self,
        belief: &mut Belief,
        mut grades: Grades,
        truth: bool,
        oracles: Vec<Name>,
    ) -> Result<(), StoreError> {
        self.teach(&mut grades, belief, truth)?;
        self.store.writes.delete(open_inquiry_key(belief));
        self.store.writes.store(Table::Inquiries.nth(belief.number), &Inquiry { reports: BTreeMap::new(), grades });
        self.settle(belief, Outcome { truth, oracles, corrected: false, settled_at: self.now() })
    }

    /// Follows a verdict that has replaced one of the `earlier` status. Validators that have changed their minds end an
    /// outcome. Those that only repeat the mistake that it overruled do not.
    pub(crate) fn follow_the_world(&mut self, belief: &mut Belief, earlier: Option<Status>, follows_source: bool) {
        let Some(status) = belief.verdict.as_ref().map(|verdict| verdict.status) else { return };
        belief.lessons.graded.clear();
        if follows_source && earlier.is_some_and(|earlier| earlier.side().is_some() && earlier != status) {
            belief.lessons.spares_sponsors = true;
            self.store.writes.delete(open_inquiry_key(belief));
        }
        let Some(proved) = belief.outcome.as_ref().map(Outcome::status) else { return };
        let has_turned = status.opposes(proved) || (proved == Status::Confirmed && belief.is_stale());
        let lessons = &mut belief.lessons;
        // A belief that was forgotten has no earlier verdict, and its validators may be the ones who were wrong.
        lessons.is_overruled |= earlier.is_none_or(|earlier| earlier.opposes(proved));
        if status == proved {
            lessons.is_overruled = false;
        } else if has_turned && !lessons.is_overruled {
            (lessons.spares_sponsors, belief.outcome) = (true, None);
        }
    }

    /// Checks that the outcome of a belief could be corrected to `truth`, and returns the belief.
    pub(super) fn correctable(&self, id: &Digest, truth: bool) -> Result<Row, Fault> {
        let row = self.belief(id)?.ok_or_else(|| unknown(id))?;
        match &row.0.outcome {
            Some(outcome) if outcome.truth != truth => Ok(row),
            Some(_) => Err(Refusal::new(RefusalCode::Conflict, format!("its outcome is already {truth}")).into()),
            None => Err(Refusal::new(RefusalCode::Conflict, "it has no outcome to correct: ask the oracles").into()),
        }
    }

    /// Turns a belief's outcome, and all that it taught, into the opposite.
    pub(super) fn correct(&mut self, (mut belief, open): Row) -> Result<(), StoreError> {
        let Some(mistaken) = belief.outcome.take() else { return Ok(()) };
        let key = Table::Inquiries.nth(belief.number);
        let mut inquiry: Inquiry = keys::required(&self.store, &key)?;
        self.teach(&mut inquiry.grades, &mut belief, !mistaken.truth)?;
        self.store.writes.store(key, &inquiry);
        self.settle(
            &mut belief,
            Outcome { truth: !mistaken.truth, corrected: true, settled_at: self.now(), ..mistaken },
        )?;
        self.store.writes.delete(open_inquiry_key(&belief));
        self.put_belief(belief, open);
        Ok(())
    }

    fn settle(&mut self, belief: &mut Belief, outcome: Outcome) -> Result<(), StoreError> {
        let index = self.record_about(belief, EventKind::Outcome(outcome.clone()));
        let (status, confidence) = (outcome.status(), Some(outcome.confidence()));
        (belief.outcome, belief.lessons.is_overruled) = (Some(outcome), false);
        belief.awaited.clear();
        self.announce(belief, (status, confidence), index)
    }
}

fn open_inquiry_key(belief: &Belief) -> Key {
    Table::Inquiries.nth_at(belief.number, "open")
}

fn took_part(actor: &Name, belief: &Belief, open: Option<&Round>) -> bool {
    let ballots = belief.verdict.iter().flat_map(|verdict| &verdict.ballots).chain(&belief.late_ballots);
    let absent = belief.verdict.iter().flat_map(|verdict| &verdict.absent);
    let awaited = belief.awaited.iter().map(|(validator, _)| validator);
    ballots.map(|ballot| &ballot.validator).chain(absent).chain(awaited).any(|seat| seat == actor)
        || belief.sponsor(actor).is_some()
        || belief.withdrawn_claims.contains_key(actor)
        || open.is_some_and(|round| round.seat(actor).is_some())
}

fn unknown(id: &Digest) -> Refusal {
    Refusal::new(RefusalCode::NotFound, format!("no belief has the id {id}"))
}

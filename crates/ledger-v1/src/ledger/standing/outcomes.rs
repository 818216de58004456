//! Oracles report what proved true of a belief, and admins correct them.

use std::collections::{BTreeMap, BTreeSet};

use crate::protocol::api::Receipt;
use crate::protocol::kv::{self, StoreError};
use crate::protocol::standing::Outcome;
use crate::protocol::{Actor, Digest, Happening, Name, Refusal, RefusalCode, Role};
use serde::{Deserialize, Serialize};

use super::grading::Grades;
use crate::ledger::belief::{Belief, Row};
use crate::ledger::execution::{Execution, Fault};
use crate::ledger::keys::{self, Table};
use crate::ledger::rounds::Round;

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
            Refusal::unless(outcome.truth == truth, RefusalCode::Conflict, || {
                format!(
                    "this belief already proved {}: only admins can change that, with `credence resolve --correct`",
                    outcome.truth
                )
            })?;
            return Ok(Receipt::Resolved { missing: 0 });
        }
        let key = Table::Inquiries.nth(belief.number);
        let inquiry = kv::load(&self.store, &key)?;
        let opened = || Some(Inquiry { reports: BTreeMap::new(), grades: Grades::of(&belief)? });
        let mut inquiry = inquiry.or_else(opened).ok_or_else(|| {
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
            inquiry.reports.clear();
            self.teach(&mut inquiry.grades, &belief.domain, truth)?;
            self.settle(&mut belief, Outcome { truth, oracles, corrected: false, settled_at: self.now() })?;
            self.effects.decided.extend(open.take().map(|_| belief.id));
        } else if earlier == Some(truth) {
            return Ok(Receipt::Resolved { missing });
        } else {
            // Once for each oracle, so that none can roll again until the verdict suits it.
            let reopened = if earlier.is_none() && open.is_none() { self.reopen(&mut belief, None).ok() } else { None };
            let round = reopened.as_ref().map(|round| round.number);
            self.record_about(&mut belief, Happening::OutcomeReported { oracle: oracle.name.clone(), round });
            open = reopened.or(open);
        }
        self.store.writes.store(key, &inquiry);
        self.put_belief(belief, open);
        Ok(Receipt::Resolved { missing })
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
    pub(super) fn correct(&mut self, mut belief: Belief) -> Result<(), StoreError> {
        let Some(mistaken) = belief.outcome.take() else { return Ok(()) };
        let key = Table::Inquiries.nth(belief.number);
        let mut inquiry: Inquiry = keys::required(&self.store, &key)?;
        self.teach(&mut inquiry.grades, &belief.domain, !mistaken.truth)?;
        self.store.writes.store(key, &inquiry);
        self.settle(
            &mut belief,
            Outcome { truth: !mistaken.truth, corrected: true, settled_at: self.now(), ..mistaken },
        )?;
        self.put_belief(belief, None);
        Ok(())
    }

    fn settle(&mut self, belief: &mut Belief, outcome: Outcome) -> Result<(), StoreError> {
        let index = self.record_about(belief, Happening::Outcome(outcome.clone()));
        let (status, confidence) = (outcome.status(), Some(outcome.confidence()));
        (belief.outcome, belief.recheck_after) = (Some(outcome), None);
        belief.awaited.clear();
        self.announce(belief, (status, confidence), index)
    }
}

fn took_part(actor: &Name, belief: &Belief, open: Option<&Round>) -> bool {
    let ballots = belief.verdict.iter().flat_map(|verdict| &verdict.ballots).chain(&belief.late_ballots);
    let absent = belief.verdict.iter().flat_map(|verdict| &verdict.absent);
    let awaited = belief.awaited.iter().map(|(validator, _)| validator);
    ballots.map(|ballot| &ballot.validator).chain(absent).chain(awaited).any(|seat| seat == actor)
        || belief.sponsor(actor).is_some()
        || open.is_some_and(|round| round.seat(actor).is_some())
}

fn unknown(id: &Digest) -> Refusal {
    Refusal::new(RefusalCode::NotFound, format!("no belief has the id {id}"))
}

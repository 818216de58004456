//! Oracles report what proved true of a belief, and admins correct them. An outcome is true of its time.

use std::collections::BTreeMap;

use credence_protocol::api::Receipt;
use credence_protocol::standing::Outcome;
use credence_protocol::{Actor, Digest, EventKind, Name, Refusal, RefusalCode, Role, Status};
use credence_store::StoreError;

use super::belief::Belief;
use super::life::Sequel;
use super::{BeliefEvent, Lookup, Writer};
use crate::fault::Fault;
use crate::rounds::Round;
use crate::standing;
use crate::standing::{Grades, Inquiry, Proof};

impl Lookup<'_> {
    /// Checks an oracle's report, and returns the inquiry that it joins; `None` if it only repeats the outcome.
    pub fn check_report(&self, oracle: &Actor, id: &Digest, truth: bool) -> Result<Option<Inquiry>, Fault> {
        let belief =
            self.belief(id)?.filter(|belief| oracle.scopes.covers(&belief.scope)).ok_or_else(|| unknown(id))?;
        if let Some(outcome) = &belief.outcome {
            if outcome.truth == truth {
                return Ok(None);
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
        let inquiry = self.inquiry(&belief)?.ok_or_else(|| {
            Refusal::new(
                RefusalCode::Conflict,
                "this belief has no verdict yet: report its outcome once its ballots are in",
            )
        })?;
        let open = self.rounds.get(id).map(|open| &open.round);
        let is_party = inquiry.grades.involves(&oracle.name) || took_part(&oracle.name, &belief, open);
        Refusal::unless(!is_party, RefusalCode::Forbidden, || {
            format!("{} sponsored this belief or sat on its round: ask another oracle", oracle.name)
        })?;
        Ok(Some(inquiry))
    }

    /// Checks that the outcome of a belief could be corrected to `truth`.
    pub fn check_correction(&self, id: &Digest, truth: bool) -> Result<(), Fault> {
        match &self.belief(id)?.ok_or_else(|| unknown(id))?.outcome {
            Some(outcome) if outcome.truth != truth => Ok(()),
            Some(_) => Err(Refusal::new(RefusalCode::Conflict, format!("its outcome is already {truth}")).into()),
            None => Err(Refusal::new(RefusalCode::Conflict, "it has no outcome to correct: ask the oracles").into()),
        }
    }

    /// The inquiry that earlier reports opened, or a new one; `None` if the belief has no verdict.
    fn inquiry(&self, belief: &Belief) -> Result<Option<Inquiry>, StoreError> {
        if let Some(open) = standing::open_inquiry(self.view, belief.number)? {
            return Ok(Some(open));
        }
        let Some((mut grades, verdict)) = belief.grades().zip(belief.verdict.as_ref()) else { return Ok(None) };
        let has_had_its_outcome = belief.outcome.as_ref().is_some_and(|it| it.settled_at >= verdict.decided_at);
        if has_had_its_outcome || belief.is_overtaken(self.registry) {
            grades.leave_out_everyone();
        }
        Ok(Some(Inquiry { reports: BTreeMap::new(), grades }))
    }
}

impl Belief {
    /// Those who took a side on the standing verdict, and its sponsors, unless graded already; `None` if there is none.
    pub(super) fn grades(&self) -> Option<Grades> {
        let verdict = self.verdict.as_ref()?;
        let ballots = verdict.first_ballots.iter().chain(&self.late_ballots).chain(&verdict.ballots);
        let mut grades = if self.lessons.spares_sponsors || self.outcome.is_some() {
            Grades::new(verdict.stakes, ballots, std::iter::empty())
        } else {
            let withdrawn = self.withdrawn_claims.iter().map(|(agent, claimed)| (agent, *claimed));
            Grades::new(
                verdict.stakes,
                ballots,
                self.sponsors.iter().map(|it| (&it.agent, it.confidence)).chain(withdrawn),
            )
        };
        grades.leave_out(&self.lessons.graded);
        Some(grades)
    }
}

impl Writer<'_> {
    pub fn resolve(&mut self, oracle: &Actor, id: &Digest, truth: bool) -> Result<Receipt, Fault> {
        let Some(mut inquiry) = self.lookup().check_report(oracle, id, truth)? else {
            return Ok(Receipt::Resolved { missing: 0 });
        };
        let earlier = inquiry.reports.insert(oracle.name.clone(), truth);
        let is_oracle = |name: &&Name| self.registry.directory().by_name(name).is_some_and(|it| it.is(Role::Oracle));
        let agreed = inquiry.reports.iter().filter(|(_, said)| **said == truth).map(|(name, _)| name);
        let agreed: Vec<_> = agreed.filter(is_oracle).cloned().collect();
        let missing = self.registry.policy().approvals.saturating_sub(self.registry.owners_of(agreed.iter()) as u32);
        if missing == 0 {
            self.change(id, |this, belief| {
                if std::mem::take(&mut belief.is_open) {
                    this.end_check(belief, Sequel::Unanswered);
                    this.tell(BeliefEvent::RoundCancelled(belief.id));
                    this.tell(BeliefEvent::Decided(belief.id));
                }
                this.establish(belief, inquiry.grades, truth, agreed)
            })?;
        } else if earlier != Some(truth) {
            self.change(id, |this, belief| {
                // Once for each oracle, so that none can roll again until the verdict suits it.
                let round = if earlier.is_none() && !belief.is_open { this.reopen(belief, None).ok() } else { None };
                this.record_about(belief, EventKind::OutcomeReported { oracle: oracle.name.clone(), round });
                this.tell(BeliefEvent::InquiryChanged { belief: belief.number, inquiry: inquiry.into() });
                Ok(())
            })?;
        }
        Ok(Receipt::Resolved { missing })
    }

    /// Has `grades` learn that a belief proved `truth`, and notes that they have, so that nobody is graded twice.
    pub(super) fn teach(&mut self, belief: &mut Belief, grades: Grades, truth: bool, is_outcome: bool) {
        (belief.lessons.truth, belief.lessons.spares_sponsors) = (Some(truth), true);
        belief.lessons.graded.extend(grades.judges().cloned());
        let proof = Proof { belief: belief.number, domain: belief.domain.clone(), grades, truth, is_outcome };
        self.tell(BeliefEvent::Proved(proof));
    }

    /// Gives a belief an outcome.
    pub(super) fn establish(
        &mut self,
        belief: &mut Belief,
        grades: Grades,
        truth: bool,
        oracles: Vec<Name>,
    ) -> Result<(), StoreError> {
        self.teach(belief, grades, truth, true);
        self.settle(belief, Outcome { truth, oracles, corrected: false, settled_at: self.now() })
    }

    /// Follows a verdict that has replaced one of the `earlier` status. Validators that have changed their minds end an
    /// outcome. Those that only repeat the mistake that it overruled do not.
    pub(crate) fn follow_the_world(&mut self, belief: &mut Belief, earlier: Option<Status>, follows_source: bool) {
        let Some(status) = belief.verdict.as_ref().map(|verdict| verdict.status) else { return };
        belief.lessons.graded.clear();
        if follows_source && earlier.is_some_and(|earlier| earlier.side().is_some() && earlier != status) {
            belief.lessons.spares_sponsors = true;
            self.tell(BeliefEvent::InquiryDropped(belief.number));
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

    /// Turns a belief's outcome, and all that it taught, into the opposite.
    pub fn correct(&mut self, id: &Digest) -> Result<(), StoreError> {
        self.change(id, |this, belief| {
            let Some(mistaken) = belief.outcome.take() else { return Ok(()) };
            let truth = !mistaken.truth;
            (belief.lessons.truth, belief.lessons.spares_sponsors) = (Some(truth), true);
            this.tell(BeliefEvent::OutcomeCorrected { belief: belief.number, domain: belief.domain.clone(), truth });
            this.settle(belief, Outcome { truth, corrected: true, settled_at: this.now(), ..mistaken })
        })
    }

    fn settle(&mut self, belief: &mut Belief, outcome: Outcome) -> Result<(), StoreError> {
        let index = self.record_about(belief, EventKind::Outcome(outcome.clone()));
        let (status, confidence) = (outcome.status(), Some(outcome.confidence()));
        (belief.outcome, belief.lessons.is_overruled) = (Some(outcome), false);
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
        || belief.withdrawn_claims.contains_key(actor)
        || open.is_some_and(|round| round.seat(actor).is_some())
}

fn unknown(id: &Digest) -> Refusal {
    Refusal::new(RefusalCode::NotFound, format!("no belief has the id {id}"))
}

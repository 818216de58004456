//! Cases about beliefs: those that validators could not settle, and verdicts that were sampled.

use credence_protocol::federation::Disagreement;
use credence_protocol::kv::{self, StoreError};
use credence_protocol::oversight::{CaseState, CaseStep, Panel, Subject};
use credence_protocol::{Digest, Hasher, Name, Stakes, Status};

use super::Oversight;
use super::case::{Case, Opening};
use crate::belief::Belief;
use crate::execution::Execution;
use crate::keys::Table;

const SUBJECTS: [Subject; 3] = [Subject::Inconclusive, Subject::Disagreement, Subject::Verdict];

impl Oversight {
    /// Called when a belief's status is set. It reads no store, and does nothing for an ordinary verdict.
    pub fn notice(&mut self, belief: &Belief) {
        if needs_a_person(belief) || self.watched.contains_key(&belief.id) {
            self.noticed.insert(belief.id);
        }
    }
}

fn is_undecided(belief: &Belief) -> bool {
    belief.status == Status::Inconclusive && !belief.is_relied_on
}

fn needs_a_person(belief: &Belief) -> bool {
    is_undecided(belief) && (belief.stakes >= Stakes::High || belief.life.withheld)
}

/// A round opens at most one case of each subject.
fn case_id(belief: &Digest, round: u32, subject: Subject) -> Digest {
    Hasher::new("credence belief case v1").bytes(belief).number(round.into()).number(subject as u64).finish()
}

impl Execution<'_> {
    /// Closes a belief's case if it no longer needs one, and opens one if it does.
    pub(super) fn review_belief(&mut self, id: &Digest) -> Result<(), StoreError> {
        let Some((belief, _)) = self.belief(id)? else { return Ok(()) };
        if let Some(&number) = self.ledger.oversight.watched.get(id) {
            let case = Case::load(&self.store, number)?;
            let is_settled = match case.subject {
                Subject::Verdict => belief.outcome.is_some() || belief.status.side() != case.leaning,
                _ => !is_undecided(&belief),
            };
            if is_settled {
                self.revise_case(&case, |this, case| {
                    case.leave_queue(CaseState::Settled);
                    this.log_step(case, CaseStep::Settled);
                    Ok(())
                })?;
            }
        }
        if !needs_a_person(&belief) {
            return Ok(());
        }
        let dispute = kv::load::<Disagreement>(&self.store, &Table::Disagreements.nth(!belief.number))?;
        let subject = if dispute.is_some() { Subject::Disagreement } else { Subject::Inconclusive };
        self.open_belief_case(&belief, subject, dispute.map(|dispute| dispute.peer))
    }

    /// Does nothing if the belief has a pending case, or the queue is full.
    pub(super) fn open_belief_case(
        &mut self,
        belief: &Belief,
        subject: Subject,
        peer: Option<Name>,
    ) -> Result<(), StoreError> {
        let Some(verdict) = belief.verdict.as_ref().filter(|_| !belief.forgotten && belief.outcome.is_none()) else {
            return Ok(());
        };
        let (id, oversight) = (case_id(&belief.id, verdict.round, subject), &self.ledger.oversight);
        let has_one = oversight.watched.contains_key(&belief.id) || Case::find(&self.store, &id)?.is_some();
        if has_one || !self.queue_has_spare_room()? {
            return Ok(());
        }
        let (scope, domain, panel) = (belief.scope.clone(), belief.domain.clone(), oversight.belief_panel.clone());
        let opening = Opening { id, subject, kind: Panel::BELIEFS, panel, scope, domain, request: belief.id };
        let mut case = Case::new(opening, (Default::default(), Some(belief.stakes)), self.now());
        (case.beliefs, case.leaning, case.peer) = (vec![belief.id], belief.status.side(), peer);
        case.sampled = subject == Subject::Verdict;
        self.open_case(&mut case);
        self.file_case(None, &case)
    }

    /// A reviewer's words about a belief go with its own.
    pub(crate) fn forget_cases_about(&mut self, belief: &Belief) -> Result<(), StoreError> {
        for (round, subject) in (1..=belief.rounds).flat_map(|round| SUBJECTS.map(|subject| (round, subject))) {
            let case = Case::find(&self.store, &case_id(&belief.id, round, subject))?;
            case.filter(|case| !case.forgotten).map_or(Ok(()), |case| self.forget_case(&case))?;
        }
        Ok(())
    }

    pub(super) fn watch_belief(&mut self, before: Option<&Case>, case: &Case) {
        let is_watching = |case: &Case| case.is_about_a_belief() && case.is_queued();
        let (key, watched) = (Table::Watched.at(case.request), &mut self.ledger.oversight.watched);
        match (before.is_some_and(is_watching), is_watching(case)) {
            (false, true) => {
                watched.insert(case.request, case.number);
                self.store.writes.store(key, &(case.request, case.number));
            }
            (true, false) => {
                watched.remove(&case.request);
                self.store.writes.delete(key);
            }
            _ => {}
        }
    }
}

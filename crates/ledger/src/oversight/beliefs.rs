//! Cases about beliefs: those that validators could not settle, and verdicts that were sampled.

use credence_protocol::oversight::{CaseState, CaseStep, Panel, Subject};
use credence_protocol::{Digest, Hasher, Name};
use credence_store::StoreError;

use super::case::{Case, Opening};
use super::{Oversight, Table, Writer};
use crate::beliefs::Belief;
use crate::federation;
use crate::tables::Keys;

const SUBJECTS: [Subject; 3] = [Subject::Inconclusive, Subject::Disagreement, Subject::Verdict];

impl Oversight {
    /// A belief's status has been set. It reads no store, and does nothing for an ordinary verdict.
    pub fn notice(&mut self, belief: Digest, needs_a_person: bool) {
        if needs_a_person || self.watched.contains_key(&belief) {
            self.noticed.insert(belief);
        }
    }
}

/// A round opens at most one case of each subject.
fn case_id(belief: &Digest, round: u32, subject: Subject) -> Digest {
    Hasher::new("credence belief case v1").bytes(belief).number(round.into()).number(subject as u64).finish()
}

impl Writer<'_> {
    /// Closes a belief's case if it no longer needs one, and opens one if it does.
    pub(super) fn review_belief(&mut self, id: &Digest) -> Result<(), StoreError> {
        let Some(belief) = self.beliefs().belief(id)? else { return Ok(()) };
        if let Some(&number) = self.state.watched.get(id) {
            let case = Case::load(&self.store, number)?;
            let is_settled = match case.subject {
                Subject::Verdict => belief.outcome.is_some() || belief.status.side() != case.leaning,
                _ => !belief.is_undecided(),
            };
            if is_settled {
                self.revise_case(&case, |this, case| {
                    case.leave_queue(CaseState::Settled);
                    this.log_step(case, CaseStep::Settled);
                    Ok(())
                })?;
            }
        }
        if !belief.needs_a_person() {
            return Ok(());
        }
        let dispute = federation::disagreement_about(&self.store, &belief)?;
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
        let (Some(verdict), None, false) = (&belief.verdict, &belief.outcome, belief.forgotten) else {
            return Ok(());
        };
        let (id, oversight) = (case_id(&belief.id, verdict.round, subject), &*self.state);
        let has_one = oversight.watched.contains_key(&belief.id) || Case::find(&self.store, &id)?.is_some();
        if has_one || !self.queue_has_spare_room()? {
            return Ok(());
        }
        let (scope, domain, panel) = (belief.scope.clone(), belief.domain.clone(), oversight.belief_panel.clone());
        let opening = Opening { id, subject, kind: Panel::BELIEFS, panel, scope, domain, request: belief.id };
        let mut case = Case::new(opening, (Default::default(), Some(belief.stakes)), self.now());
        (case.beliefs, case.leaning, case.peer) = (vec![belief.id], belief.status.side(), peer);
        case.sampled = subject == Subject::Verdict;
        self.open_case(case, |_, _| Ok(()))
    }

    /// A reviewer's words about a belief go with its own.
    pub(crate) fn forget_cases_about(&mut self, belief: &Digest, rounds: u32) -> Result<(), StoreError> {
        for (round, subject) in (1..=rounds).flat_map(|round| SUBJECTS.map(|subject| (round, subject))) {
            let case = Case::find(&self.store, &case_id(belief, round, subject))?;
            case.filter(|case| !case.forgotten).map_or(Ok(()), |case| self.forget_case(&case))?;
        }
        Ok(())
    }

    pub(super) fn watch_belief(&mut self, before: Option<&Case>, case: &Case) {
        let is_watching = |case: &Case| case.is_about_a_belief() && case.is_queued();
        let (key, watched) = (Table::Watched.at(case.request), &mut self.state.watched);
        match (before.is_some_and(is_watching), is_watching(case)) {
            (false, true) => {
                watched.insert(case.request, case.number);
                self.store.put(key, &(case.request, case.number));
            }
            (true, false) => {
                watched.remove(&case.request);
                self.store.delete(key);
            }
            _ => {}
        }
    }
}

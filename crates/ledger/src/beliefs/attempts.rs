//! Rounds without a winner. Not knowing never replaces knowing, so such a round takes a verdict's place only if it
//! shows that the verdict has lost its ground: more than f seats vote against it, or those who backed it no longer do.

use credence_protocol::{EventKind, Name, Status, Trigger, Verdict};
use credence_store::StoreError;

use super::Writer;
use super::belief::Belief;
use super::life::Sequel;
use crate::rounds;
use crate::rounds::{Ending, Terms};

impl Belief {
    /// Whether its standing verdict confirms it; `None` if that had no winner, or there is none.
    pub fn decided_side(&self) -> Option<bool> {
        self.verdict.as_ref()?.status.side()
    }
}

impl Writer<'_> {
    /// What follows if `result` leaves the belief's verdict standing; `None` if it replaces that.
    pub(super) fn leaves_standing(
        &self,
        belief: &Belief,
        result: &Verdict,
        terms: &Terms,
        ending: Ending,
        sponsor: &Name,
    ) -> Option<Sequel> {
        let (side, f) = (belief.decided_side()?, result.f as usize);
        if result.status != Status::Inconclusive {
            return None;
        }
        // A judge that is given too little time may say that it does not know.
        if ending == Ending::CutShort || terms.hurried {
            return Some(Sequel::Failed);
        }
        if rounds::seats_on(!side, &result.ballots) > f {
            return None;
        }
        let backing = rounds::seats_on(side, &result.ballots);
        let unheard = broken(result) + result.absent.len();
        if terms.trigger == Some(Trigger::Challenge) {
            Some(Sequel::Unanswered)
        } else if backing > f && unheard == 0 {
            Some(Sequel::Unchanged)
        } else if backing + unheard + self.unseated_backers(belief, result, sponsor) > f {
            Some(Sequel::Failed)
        } else if side || (terms.trigger == Some(Trigger::SourceChanged) && backing + unheard == 0) {
            None
        } else {
            // Asking again must not make what was found false an open question. That takes a change in the sources,
            // after which nobody contradicts it.
            Some(Sequel::Unchanged)
        }
    }

    pub(super) fn keep_verdict(
        &mut self,
        belief: &mut Belief,
        attempt: Verdict,
        terms: &Terms,
        sequel: Sequel,
    ) -> Result<(), StoreError> {
        self.end_check(belief, sequel);
        if terms.trigger == Some(Trigger::Challenge) {
            belief.note_unsettled_challenge(&attempt);
        }
        self.record_about(belief, EventKind::Attempt(attempt.logged()));
        if let Some(earlier) = belief.life.last_attempt.replace(Box::new(attempt)) {
            self.keep_earlier_round(belief.number, &earlier)?;
        }
        belief.life.uses.since_check = 0;
        self.reschedule(belief)
    }

    /// The validators behind the standing verdict that `result` could have seated, and did not.
    fn unseated_backers(&self, belief: &Belief, result: &Verdict, sponsor: &Name) -> usize {
        let has_backed = |name: &Name| {
            let mut ballots = belief.verdict.iter().flat_map(|verdict| &verdict.ballots);
            ballots.any(|ballot| ballot.validator == *name && ballot.vote.side() == belief.decided_side())
        };
        let has_sat =
            |name: &Name| result.absent.contains(name) || result.ballots.iter().any(|it| it.validator == *name);
        self.lookup().count_eligible(belief, sponsor, |name| has_backed(name) && !has_sat(name))
    }
}

/// Whether a round that has become the verdict had no winner only because seats failed it. If nobody answered at all,
/// nothing says that anybody ever will.
pub(super) fn is_worth_retrying(verdict: &Verdict, terms: &Terms) -> bool {
    let Verdict { ballots, absent, f, .. } = verdict;
    let has_promise = ballots.iter().any(|ballot| ballot.is_broken() || ballot.vote.side().is_some());
    verdict.status == Status::Inconclusive
        && !terms.hurried
        && has_promise
        && rounds::could_decide(broken(verdict) + absent.len(), 0, ballots, *f)
}

fn broken(verdict: &Verdict) -> usize {
    verdict.ballots.iter().filter(|ballot| ballot.is_broken()).count()
}

//! What the end of a round does to its belief.

use std::sync::Arc;

use credence_protocol::{EventKind, Trigger, Verdict};
use credence_store::StoreError;

use super::belief::Belief;
use super::life::Sequel;
use super::screening::Rescreened;
use super::{BeliefEvent, Writer, attempts};
use crate::rounds;
use crate::rounds::{Ending, RoundResult, Terms};

impl Writer<'_> {
    pub fn conclude(&mut self, result: RoundResult) -> Result<(), StoreError> {
        let id = result.belief;
        self.change(&id, |this, belief| {
            belief.is_open = false;
            this.take_result(belief, result)?;
            // The screen may have had it start again.
            if !belief.is_open {
                this.tell(BeliefEvent::Decided(id));
            }
            Ok(())
        })
    }

    fn take_result(&mut self, belief: &mut Belief, result: RoundResult) -> Result<(), StoreError> {
        let RoundResult { terms, sponsor, ending, verdict, awaited, trial_ballot, .. } = result;
        if terms.trigger == Some(Trigger::Variation) {
            return self.note_reach(belief, &verdict);
        }
        let named = self.named_conflicts(belief, &verdict)?;
        let to_screen = if ending == Ending::Tallied { named.as_slice() } else { &[] };
        match self.screen_again(belief, to_screen, &terms, &sponsor)? {
            Some(Rescreened::Quarantined(terms)) => {
                self.open_round(belief, terms, sponsor, false);
                return Ok(());
            }
            Some(Rescreened::Rejected) => return Ok(()),
            None => {}
        }

        let independent = if verdict.first_ballots.is_empty() { &verdict.ballots } else { &verdict.first_ballots };
        if rounds::seats_on(true, independent) > 0 && rounds::seats_on(false, independent) > 0 {
            let votes = independent.iter().filter_map(|ballot| Some((ballot.validator.clone(), ballot.vote.side()?)));
            self.tell(BeliefEvent::Contested(votes.collect()));
        }
        self.state.verdicts += 1;
        belief.awaited = awaited;
        if let Some(sequel) = self.leaves_standing(belief, &verdict, &terms, ending, &sponsor) {
            return self.keep_verdict(belief, verdict, &terms, sequel);
        }
        let number = verdict.round;
        self.replace_verdict(belief, verdict, &terms, named)?;
        if let Some(ballot) = trial_ballot {
            self.add_late_ballot(belief, number, ballot)?;
        }
        self.learn_from_reality(belief)
    }

    fn replace_verdict(
        &mut self,
        belief: &mut Belief,
        mut verdict: Verdict,
        terms: &Terms,
        named: Vec<Arc<Belief>>,
    ) -> Result<(), StoreError> {
        let earlier = belief.verdict.as_ref().map(|earlier| earlier.status);
        let follows_source = belief.check_due() == Some(Trigger::SourceChanged);
        let sequel = if attempts::is_worth_retrying(&verdict, terms) {
            Sequel::Failed
        } else if earlier == Some(verdict.status) {
            Sequel::Unchanged
        } else {
            Sequel::Changed
        };
        self.end_check(belief, sequel);
        self.tell(BeliefEvent::VerdictGiven(belief.id));
        let survived = self.earn(belief, &mut verdict, terms);
        let (index, shown) = (self.record_about(belief, EventKind::Verdict(verdict.logged())), verdict.confidence);
        let (number, status) = (verdict.round, verdict.status);
        if let Some(earlier) = belief.verdict.replace(verdict) {
            self.keep_earlier_round(belief.number, &earlier)?;
        }
        if let Some(attempt) = belief.life.last_attempt.take() {
            self.keep_earlier_round(belief.number, &attempt)?;
        }
        belief.late_ballots = Vec::new();
        if survived {
            self.record_about(belief, EventKind::ChallengeSurvived { round: number });
        }
        self.follow_the_world(belief, earlier, follows_source);
        self.settle_conflicts(belief, named, index)?;
        self.announce_verdict(belief, (status, shown), index)
    }
}

//! Closing a round.

use credence_protocol::kv::StoreError;
use credence_protocol::{Ballot, Doubt, EventKind, Mode, Status, Trigger, Verdict, Vote};

use super::{Phase, Round, Seat, Terms, attempts, tally};
use crate::belief::Belief;
use crate::execution::Execution;
use crate::life::Sequel;
use crate::screening::Rescreened;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Tallied,
    /// Before its seats had their full time, so nobody wins.
    CutShort,
}

impl Execution<'_> {
    pub(super) fn conclude(
        &mut self,
        (mut belief, mut round): (Belief, Round),
        ending: Ending,
    ) -> Result<(), StoreError> {
        let is_sealed = round.terms.is_sealed();
        let may_still_answer = |seat: &&Seat| !is_sealed || seat.seal.is_some() || seat.is_passed_over();
        let awaited = round.all_seats().filter(|seat| seat.first.is_none()).filter(may_still_answer);
        let awaited = awaited.map(|seat| (seat.validator.clone(), seat.seal)).collect();
        let trial_ballot = round.trial.take().and_then(|seat| seat.first);
        let (terms, sponsor) = (round.terms.clone(), round.sponsor.clone());
        let verdict = self.verdict(&belief, round, ending);
        if terms.trigger == Some(Trigger::Variation) {
            self.note_reach(&mut belief, &verdict)?;
            return self.close(belief);
        }
        let named = self.named_conflicts(&belief, &verdict)?;
        let to_screen = if ending == Ending::Tallied { named.as_slice() } else { &[] };
        match self.screen_again(&mut belief, to_screen, &terms, &sponsor)? {
            Some(Rescreened::Quarantined(terms)) => {
                let round = Round::open(&mut belief, terms, sponsor);
                self.put_belief(belief, Some(round));
                return Ok(());
            }
            Some(Rescreened::Rejected) => return self.close(belief),
            None => {}
        }

        let independent = if verdict.first_ballots.is_empty() { &verdict.ballots } else { &verdict.first_ballots };
        self.ledger.standing.note_votes(independent);
        self.ledger.head.verdicts += 1;
        belief.awaited = awaited;
        match self.leaves_standing(&belief, &verdict, &terms, ending, &sponsor) {
            Some(sequel) => self.keep_verdict(&mut belief, verdict, &terms, sequel)?,
            None => {
                let number = verdict.round;
                self.replace_verdict(&mut belief, verdict, &terms, named)?;
                trial_ballot.map_or(Ok(()), |ballot| self.add_late_ballot(&mut belief, number, ballot))?;
                self.learn_from_reality(&mut belief)?;
            }
        }
        self.close(belief)
    }

    fn replace_verdict(
        &mut self,
        belief: &mut Belief,
        mut verdict: Verdict,
        terms: &Terms,
        named: Vec<Belief>,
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
        self.ledger.oversight.offer_verdict(belief.id);
        let survived = self.earn(belief, &mut verdict, terms);
        let (index, shown) = (self.record_about(belief, EventKind::Verdict(verdict.logged())), verdict.confidence);
        let (number, status) = (verdict.round, verdict.status);
        (belief.verdict, belief.life.last_attempt, belief.late_ballots) = (Some(verdict), None, Vec::new());
        if survived {
            self.record_about(belief, EventKind::ChallengeSurvived { round: number });
        }
        self.follow_the_world(belief, earlier, follows_source);
        self.settle_conflicts(belief, named, index)?;
        self.announce_verdict(belief, (status, shown), index)
    }

    fn close(&mut self, belief: Belief) -> Result<(), StoreError> {
        self.effects.decided.push(belief.id);
        belief.save(None, &mut self.store.writes);
        Ok(())
    }

    /// Its confidence and grounds are still to be filled in.
    fn verdict(&self, belief: &Belief, round: Round, ending: Ending) -> Verdict {
        let absent: Vec<_> =
            round.seats.iter().filter(|it| round.ballot(it).is_none()).map(|it| it.validator.clone()).collect();
        let has_lapsed = round.seats.iter().any(|seat| seat.lapsed);
        let Round { number, terms, mut seats, phase, .. } = round;
        let seated = seats.len();
        let mut tallied = |take: fn(&mut Seat) -> Option<Ballot>| {
            let mut ballots: Vec<_> = seats.iter_mut().filter_map(take).collect();
            self.ledger.standing.weigh(&belief.domain, terms.stakes, &mut ballots);
            (tally::winner(&terms, seated, &ballots), ballots)
        };
        let (first_winner, first) = tallied(|seat| seat.first.take());
        let (winner, ballots, first_ballots) = if phase == Phase::Reconsidering {
            let (second_winner, second) = tallied(|seat| seat.second.take());
            (second_winner.filter(|_| second_winner == first_winner), second, first)
        } else {
            (first_winner.filter(|_| terms.mode != Mode::Pbft), first, Vec::new())
        };

        let was_cast = |vote| ballots.iter().chain(&first_ballots).any(|ballot| ballot.vote == vote);
        let (status, reason) = match winner.filter(|_| ending == Ending::Tallied) {
            Some(Vote::Confirm) => (Status::Confirmed, None),
            Some(_) => (Status::Contradicted, None),
            None if ending == Ending::Tallied && was_cast(Vote::Confirm) && was_cast(Vote::Contradict) => {
                (Status::Inconclusive, Some(Doubt::Split))
            }
            None => {
                let broken = ballots.iter().filter(|ballot| ballot.is_broken()).count();
                let doubt = if ending == Ending::CutShort || has_lapsed {
                    Doubt::Silent
                } else if attempts::could_decide(broken, absent.len(), &ballots, terms.f) {
                    Doubt::Broken
                } else if attempts::could_decide(absent.len(), 0, &ballots, terms.f) {
                    Doubt::Silent
                } else {
                    Doubt::Unknown
                };
                (Status::Inconclusive, Some(doubt))
            }
        };
        Verdict {
            round: number,
            status,
            reason,
            confidence: None,
            grounds: None,
            mode: terms.mode,
            stakes: terms.stakes,
            threshold: terms.threshold,
            support: tally::support(&ballots),
            f: terms.f,
            seats_wanted: terms.seats_wanted,
            seats: seated as u32,
            ballots,
            first_ballots,
            absent,
            decided_at: self.now(),
        }
    }
}

//! Closing a round.

use std::time::Duration;

use crate::protocol::kv::StoreError;
use crate::protocol::{Ballot, Doubt, Happening, Mode, Status, Trigger, Verdict, Vote};

use super::{Phase, Round, Seat, tally};
use crate::ledger::belief::Belief;
use crate::ledger::execution::Execution;
use crate::ledger::screening::Rescreened;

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
        // In a sealed round, a ballot without a seal could be a copy.
        let awaited = round.all_seats().filter(|seat| seat.first.is_none() && seat.seal.is_some() == is_sealed);
        let awaited = awaited.map(|seat| (seat.validator.clone(), seat.seal)).collect();
        let trial_ballot = round.trial.take().and_then(|seat| seat.first);
        let (terms, sponsor) = (round.terms.clone(), round.sponsor.clone());
        let mut verdict = self.verdict(&belief, round, ending);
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
        let policy = &self.ledger.policy;
        let backoff = u64::from(policy.backoff_seconds) << (verdict.round - 1).min(31);
        belief.recheck_after = Some(self.now() + Duration::from_secs(backoff.min(policy.backoff_most_seconds.into())));
        self.ledger.head.verdicts += 1;
        // Silence changes nothing, or a recheck during an outage would wipe a verdict out.
        let stands = |old: &Verdict| old.status != Status::Inconclusive && old.stakes >= verdict.stakes;
        if verdict.reason == Some(Doubt::Silent) && belief.verdict.as_ref().is_some_and(stands) {
            self.record_about(&mut belief, Happening::Verdict(verdict.logged()));
            belief.life.wanted = belief.life.wanted.or(terms.trigger.filter(|_| belief.status == Status::Confirmed));
            self.reschedule(&mut belief)?;
            return self.close(belief);
        }

        self.ledger.oversight.offer_verdict(belief.id);
        let survived = self.earn(&mut belief, &mut verdict, &terms);
        let (index, shown) = (self.record_about(&mut belief, Happening::Verdict(verdict.logged())), verdict.confidence);
        let (number, status) = (verdict.round, verdict.status);
        (belief.verdict, belief.awaited, belief.late_ballots) = (Some(verdict), awaited, Vec::new());
        if survived {
            self.record_about(&mut belief, Happening::ChallengeSurvived { round: number });
        }
        self.settle_conflicts(&mut belief, named, index)?;
        self.announce(&mut belief, (status, shown), index)?;
        trial_ballot.map_or(Ok(()), |ballot| self.add_late_ballot(&mut belief, number, ballot))?;
        self.close(belief)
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
        let was_silent = ending == Ending::CutShort || round.seats.iter().any(|seat| seat.lapsed);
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
            None => (Status::Inconclusive, Some(if was_silent { Doubt::Silent } else { Doubt::Unknown })),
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

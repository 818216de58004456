//! When a phase ends, and what follows it.

use std::time::Duration;

use crate::protocol::kv::StoreError;
use crate::protocol::standing::Violation;
use crate::protocol::{Answer, Ballot, Digest, Mode, Vote};
use crate::standing::Few;

use super::verdict::Ending;
use super::{Phase, Round, Seat, tally};
use crate::ledger::belief::Belief;
use crate::ledger::execution::Execution;

type Entry = Box<(Belief, Round)>;

impl Execution<'_> {
    /// Moves on every round that the block touched or whose grace has ended, then seats those that wait.
    pub(crate) fn advance_rounds(&mut self) -> Result<(), StoreError> {
        let now = self.now();
        self.ledger.rounds.touch_ended_graces(now);
        for id in self.ledger.rounds.touched.values().copied().collect::<Vec<_>>() {
            if self.ledger.rounds.get(&id).is_some_and(|(_, round)| round.is_seated())
                && let Some(entry) = self.ledger.rounds.take(&id)
            {
                self.advance(entry)?;
            }
        }
        self.run_schedule()?;
        self.seat_waiting_rounds()?;
        self.ledger.rounds.save(&mut self.store.writes);
        Ok(())
    }

    /// Ends a belief's open round, if it has one, with no winner.
    pub(crate) fn abandon_round(&mut self, id: &Digest) -> Result<(), StoreError> {
        self.ledger.rounds.take(id).map_or(Ok(()), |entry| self.conclude(*entry, Ending::CutShort))
    }

    pub(super) fn begin_phase(&mut self, mut entry: Entry, phase: Phase) -> Result<(), StoreError> {
        entry.1.begin(phase);
        self.effects.called.push(entry.0.id);
        if entry.1.owing().next().is_none() {
            return self.end_phase(entry);
        }
        self.ledger.rounds.put(entry);
        Ok(())
    }

    fn advance(&mut self, mut entry: Entry) -> Result<(), StoreError> {
        let ((belief, round), now) = (entry.as_mut(), self.now());
        if round.owing().next().is_none() && round.owing_trial().is_none() {
            return self.end_phase(entry);
        }
        let timed_out = round.timeouts.len() >= self.timeouts_needed(round);
        if !self.can_go_on(belief, round) {
            round.grace_ends = None;
            if timed_out && round.terms.hurried {
                return self.conclude(*entry, Ending::CutShort);
            }
            if timed_out {
                self.lapse(round);
                return self.end_phase(entry);
            }
        } else {
            let grace = Duration::from_millis(self.ledger.policy.grace_millis.into());
            if *round.grace_ends.get_or_insert(now + grace) <= now || timed_out {
                for seat in round.owing().chain(round.owing_trial()) {
                    self.ledger.rounds.attendance.missed(&seat.validator, now, now, &mut self.store.writes);
                }
                return self.end_phase(entry);
            }
        }
        self.ledger.rounds.put(entry);
        Ok(())
    }

    /// More nodes than can lie, and no more than must be up.
    fn timeouts_needed(&self, round: &Round) -> usize {
        let membership = &self.ledger.membership;
        (round.terms.f as usize + 1)
            .clamp(membership.tolerated() + 1, membership.members.len() - membership.tolerated())
    }

    /// The seats that the phase needed let its whole deadline pass.
    fn lapse(&mut self, round: &mut Round) {
        let (now, deadline) = (self.now(), Duration::from_secs(round.terms.deadline.into()));
        let violation = if round.phase == Phase::Opening { Violation::Hard } else { Violation::Soft };
        for position in 0..round.seats.len() {
            if round.owed(&round.seats[position]).is_some() {
                let seat = &mut round.seats[position];
                seat.lapsed = true;
                self.violate(&seat.validator, violation);
                self.ledger.rounds.attendance.missed(&seat.validator, now - deadline, now, &mut self.store.writes);
            }
        }
    }

    /// Whether the phase can do without the seats that still owe it something.
    fn can_go_on(&self, belief: &Belief, round: &Round) -> bool {
        if round.phase == Phase::Sealing && !round.redrawn {
            // Nothing is known of the votes yet. Only seats that have long been silent are passed over, and the second
            // draw waits for them if they turn out to matter.
            let deadline = Duration::from_secs(self.ledger.policy.deadline_seconds.into());
            let is_silent =
                |seat: &Seat| self.ledger.rounds.attendance.is_silent(&seat.validator, self.now(), deadline);
            return round.owing().count() <= round.terms.f as usize && round.owing().all(is_silent);
        }
        let as_it_stands = self.winner(belief, round, None);
        [Vote::Confirm, Vote::Contradict].into_iter().all(|vote| self.winner(belief, round, Some(vote)) == as_it_stands)
    }

    /// The winner of the vote under way, if every seat that can still vote chose `missing`.
    fn winner(&self, belief: &Belief, round: &Round, missing: Option<Vote>) -> Option<Vote> {
        let can_vote = |seat: &Seat| round.owed(seat).is_some() || (round.phase == Phase::Sealing && !seat.lapsed);
        let mut ballots: Few<_> = (round.seats.iter())
            .filter_map(|seat| {
                let answer = match round.ballot(seat) {
                    Some(ballot) => Answer { confidence: ballot.confidence, ..Answer::new(ballot.vote, "") },
                    None => Answer::new(missing.filter(|_| can_vote(seat))?, ""),
                };
                Some(Ballot::new(seat.validator.clone(), answer))
            })
            .collect();
        self.ledger.standing.weigh(&belief.domain, round.terms.stakes, &mut ballots);
        tally::winner(&round.terms, round.seats.len(), &ballots)
    }

    fn end_phase(&mut self, mut entry: Entry) -> Result<(), StoreError> {
        let (belief, round) = entry.as_mut();
        match (round.phase, round.terms.mode) {
            (Phase::Sealing, _) => return self.begin_phase(entry, Phase::Opening),
            (Phase::Reconsidering, _) => return self.conclude(*entry, Ending::Tallied),
            (_, mode) => match self.winner(belief, round, None) {
                Some(_) if mode == Mode::Pbft => return self.begin_phase(entry, Phase::Reconsidering),
                Some(_) => return self.conclude(*entry, Ending::Tallied),
                None => {}
            },
        }
        let (seated, lapsed) = (round.seats.len(), round.seats.iter().filter(|seat| seat.lapsed).count());
        round.target = (3 * round.terms.f + 1).max((seated + lapsed) as u32);
        let can_grow = round.target as usize > seated && self.unseated_owners(belief, round) > 0;
        let passed_over = round.phase == Phase::Opening && round.seats.iter().any(|it| it.seal.is_none() && !it.lapsed);
        if round.redrawn || !(can_grow || passed_over) {
            return self.conclude(*entry, Ending::Tallied);
        }
        round.redrawn = true;
        round.begin(Phase::Waiting);
        self.ledger.rounds.put(entry);
        Ok(())
    }
}

//! When a phase ends, and what follows it.

use std::time::Duration;

use credence_protocol::kv::StoreError;
use credence_protocol::standing::Violation;
use credence_protocol::{Answer, Ballot, Digest, Mode, Vote};
use credence_standing::Few;

use super::verdict::Ending;
use super::{Phase, Round, Seat, Seeking, tally};
use crate::belief::Belief;
use crate::execution::Execution;

/// How often a deadline is put off for seats that are working through other rounds. If more than f are, one of them is
/// honest: an hour of default deadlines covers a full capacity at three seconds a ballot.
const EXTENSIONS: u32 = 120;
/// The same when they may all be liars, who answer other rounds only to hold this one up.
const EXTENSIONS_FOR_FEW: u32 = 3;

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
                self.pass_deadline(round);
                return self.advance(entry);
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

    /// The seats that the phase needed have let a whole deadline pass. Those with a slow judge and a queue get another.
    fn pass_deadline(&mut self, round: &mut Round) {
        let (now, deadline) = (self.now(), Duration::from_secs(round.terms.deadline.into()));
        let attendance = &self.ledger.rounds.attendance;
        let at_work: Few<_> = (round.owing().map(|seat| seat.validator.clone()))
            .filter(|validator| attendance.is_at_work(validator, now, deadline))
            .collect();
        let (violation, extensions) = match round.phase {
            // Opening takes no judging.
            Phase::Opening => (Violation::Hard, 0),
            _ if at_work.len() > round.terms.f as usize => (Violation::Soft, EXTENSIONS),
            _ => (Violation::Soft, EXTENSIONS_FOR_FEW),
        };
        for position in 0..round.seats.len() {
            let seat = &round.seats[position];
            let is_excused = round.extensions < extensions && at_work.contains(&seat.validator);
            if round.owed(seat).is_some() && !is_excused {
                self.violate(&seat.validator, violation);
                self.ledger.rounds.attendance.missed(&seat.validator, now - deadline, now, &mut self.store.writes);
                round.seats[position].lapsed = true;
            }
        }
        round.extensions += 1;
        round.restart_deadline();
    }

    /// Whether the phase can do without the seats that still owe it something.
    fn can_go_on(&self, belief: &Belief, round: &Round) -> bool {
        if round.phase == Phase::Sealing {
            // Nothing is known of the votes yet, so only seats that have long been silent are passed over.
            let (attendance, f) = (&self.ledger.rounds.attendance, round.terms.f as usize);
            let is_silent = |seat: &Seat| attendance.is_silent(&seat.validator, self.now(), self.usual_deadline());
            let sealed = round.seats.iter().filter(|seat| seat.seal.is_some()).count();
            return (round.owing().count() <= f || sealed > 3 * f) && round.owing().all(is_silent);
        }
        let as_it_stands = self.winner(belief, round, None);
        [Vote::Confirm, Vote::Contradict].into_iter().all(|vote| self.winner(belief, round, Some(vote)) == as_it_stands)
    }

    /// The winner of the vote under way, if every seat that can still vote chose `missing`.
    fn winner(&self, belief: &Belief, round: &Round, missing: Option<Vote>) -> Option<Vote> {
        let mut ballots: Few<_> = (round.seats.iter())
            .filter_map(|seat| {
                let answer = match round.ballot(seat) {
                    Some(ballot) => Answer { confidence: ballot.confidence, ..Answer::new(ballot.vote, "") },
                    None if round.owed(seat).is_some() => Answer::new(missing?, ""),
                    None => return None,
                };
                Some(Ballot::new(seat.validator.clone(), answer))
            })
            .collect();
        self.ledger.standing.weigh(&belief.domain, round.terms.stakes, &mut ballots);
        tally::winner(&round.terms, round.seats.len(), &ballots)
    }

    fn end_phase(&mut self, mut entry: Entry) -> Result<(), StoreError> {
        let (belief, round) = entry.as_mut();
        if self.seeks_more_seats(belief, round) {
            round.redrawn = true;
            round.begin(Phase::Waiting);
            self.ledger.rounds.put(entry);
            return Ok(());
        }
        match round.phase {
            Phase::Sealing => self.begin_phase(entry, Phase::Opening),
            Phase::Casting | Phase::Opening
                if round.terms.mode == Mode::Pbft && self.winner(belief, round, None).is_some() =>
            {
                self.begin_phase(entry, Phase::Reconsidering)
            }
            _ => self.conclude(*entry, Ending::Tallied),
        }
    }

    /// Says whom the round should draw next, and whether there is anyone. Each kind of draw happens at most once.
    fn seeks_more_seats(&self, belief: &Belief, round: &mut Round) -> bool {
        let (seated, lapsed) = (round.seats.len(), round.seats.iter().filter(|seat| seat.lapsed).count());
        let votes = |vote| round.seats.iter().filter(|it| it.first.as_ref().is_some_and(|it| it.vote == vote)).count();
        let (confirming, contradicting) = (votes(Vote::Confirm), votes(Vote::Contradict));
        let has_dissent = confirming > 0 && contradicting > 0;
        let is_unanimous = confirming.max(contradicting) == seated;
        // No verdict is made, and none falls, on a sample that does not agree.
        let has_much_to_learn = confirming + contradicting > 0 || belief.decided_side().is_some();
        let replaces_lapsed = lapsed > 0 && !round.redrawn;
        round.seeking = match (round.phase, round.seeking) {
            (Phase::Sealing | Phase::Casting, Seeking::Everyone) if replaces_lapsed => Seeking::Everyone,
            (Phase::Casting, Seeking::Checkers) if has_dissent => Seeking::Everyone,
            (Phase::Casting, Seeking::Sample) if is_unanimous => {
                // In `pbft` mode, a checker that abstained would count against the winner.
                if round.terms.mode == Mode::Pbft || !self.is_picked_for_checking(belief) {
                    return false;
                }
                Seeking::Checkers
            }
            (Phase::Casting, Seeking::Sample) if has_much_to_learn => Seeking::Everyone,
            (Phase::Casting, Seeking::Sample) if !round.redrawn => Seeking::Sample,
            _ => return false,
        };
        round.target = (3 * round.terms.f + 1).max((seated + lapsed) as u32);
        self.seats_to_add(belief, round) > 0
    }
}

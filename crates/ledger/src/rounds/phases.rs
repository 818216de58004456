//! When a phase ends, and what follows it.

use std::time::Duration;

use credence_protocol::standing::Violation;
use credence_protocol::{Answer, Ballot, Digest, Mode, Vote};
use credence_standing::Few;

use super::verdict::Ending;
use super::{OpenRound, Phase, Question, Round, RoundEvent, Seat, Seeking, Writer, draw, tally};

/// How often a deadline is put off for seats that are working through other rounds. If more than f are, one of them is
/// honest: an hour of default deadlines covers a full capacity at three seconds a ballot.
const EXTENSIONS: u32 = 120;
/// The same when they may all be liars, who answer other rounds only to hold this one up.
const EXTENSIONS_FOR_FEW: u32 = 3;

impl Writer<'_> {
    /// Moves on one of the rounds that [`super::Rounds::to_advance`] lists.
    pub fn advance(&mut self, number: u64) {
        if let Some(open) = self.state.take(number) {
            self.move_on(open);
        }
    }

    /// Ends a belief's open round, if it has one, with no winner.
    pub fn abandon(&mut self, belief: &Digest) {
        if let Some(open) = self.state.number_of(belief).and_then(|number| self.state.take(number)) {
            self.conclude(*open, Ending::CutShort);
        }
    }

    pub(super) fn begin_phase(&mut self, mut open: Box<OpenRound>, phase: Phase) {
        open.begin(phase);
        let OpenRound { question, round, .. } = open.as_mut();
        if round.owing().next().is_none() {
            return self.end_phase(open);
        }
        // A ballot starts the grace otherwise, and these seats will send none.
        if phase == Phase::Casting && round.owing().all(|seat| self.is_silent(seat)) && self.can_go_on(question, round)
        {
            round.grace_ends = Some(self.now() + self.grace());
        }
        self.state.put(open);
    }

    fn grace(&self) -> Duration {
        Duration::from_millis(self.registry.policy().grace_millis.into())
    }

    fn is_silent(&self, seat: &Seat) -> bool {
        self.state.attendance.is_silent(&seat.validator, self.now(), self.usual_deadline())
    }

    pub(super) fn move_on(&mut self, mut open: Box<OpenRound>) {
        let (OpenRound { question, round, .. }, now) = (open.as_mut(), self.now());
        if round.owing().next().is_none() && round.owing_trial().is_none() {
            return self.end_phase(open);
        }
        let timed_out = round.timeouts.len() >= self.timeouts_needed(round);
        if !self.can_go_on(question, round) {
            round.grace_ends = None;
            if timed_out && round.terms.hurried {
                return self.conclude(*open, Ending::CutShort);
            }
            if timed_out {
                self.pass_deadline(round);
                return self.move_on(open);
            }
        } else {
            if *round.grace_ends.get_or_insert(now + self.grace()) <= now || timed_out {
                for seat in round.owing().chain(round.owing_trial()) {
                    self.state.attendance.missed(&seat.validator, now, now, &mut self.store);
                }
                return self.end_phase(open);
            }
        }
        self.state.put(open);
    }

    /// More nodes than can lie, and no more than must be up.
    fn timeouts_needed(&self, round: &Round) -> usize {
        let membership = self.registry.membership();
        (round.terms.f as usize + 1)
            .clamp(membership.tolerated() + 1, membership.members.len() - membership.tolerated())
    }

    /// The seats that the phase needed have let a whole deadline pass. Those with a slow judge and a queue get another.
    fn pass_deadline(&mut self, round: &mut Round) {
        let (now, deadline) = (self.now(), Duration::from_secs(round.terms.deadline.into()));
        let attendance = &self.state.attendance;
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
                self.state.events.tell(RoundEvent::DeadlineMissed(seat.validator.clone(), violation));
                self.state.attendance.missed(&seat.validator, now - deadline, now, &mut self.store);
                round.seats[position].lapsed = true;
            }
        }
        round.extensions += 1;
        round.restart_deadline();
    }

    /// Whether the phase can do without the seats that still owe it something.
    fn can_go_on(&self, question: &Question, round: &Round) -> bool {
        if round.phase == Phase::Sealing {
            // Nothing is known of the votes yet, so only seats that have long been silent are passed over.
            let f = round.terms.f as usize;
            let sealed = round.seats.iter().filter(|seat| seat.seal.is_some()).count();
            return (round.owing().count() <= f || sealed > 3 * f) && round.owing().all(|seat| self.is_silent(seat));
        }
        if self.would_only_widen(question, round) {
            return true;
        }
        let as_it_stands = self.winner(question, round, None);
        [Vote::Confirm, Vote::Contradict]
            .into_iter()
            .all(|vote| self.winner(question, round, Some(vote)) == as_it_stands)
    }

    /// Whether a sample that lacks a ballot has more than f seats on one side, and others to seat. Ending its phase then
    /// seats everyone and decides nothing, and the missing ballot still counts if it comes.
    fn would_only_widen(&self, question: &Question, round: &Round) -> bool {
        let is_sample =
            (round.phase, round.seeking) == (Phase::Casting, Seeking::Sample) && round.terms.mode != Mode::Pbft;
        let leading = round.first_votes(Vote::Confirm).max(round.first_votes(Vote::Contradict));
        is_sample && leading > round.terms.f as usize && self.can_draw(question, round, Seeking::Everyone)
    }

    /// Whether another draw, for those `seeking`, would seat anyone.
    fn can_draw(&self, question: &Question, round: &Round, seeking: Seeking) -> bool {
        let eligible = draw::eligible(self.registry, self.standing, question, &round.sponsor);
        self.seats_to_add(round, seeking, round.next_target(), eligible) > 0
    }

    /// The winner of the vote under way, if every seat that can still vote chose `missing`.
    fn winner(&self, question: &Question, round: &Round, missing: Option<Vote>) -> Option<Vote> {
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
        self.standing.weigh(&question.domain, round.terms.stakes, &mut ballots);
        tally::winner(&round.terms, round.seats.len(), &ballots)
    }

    fn end_phase(&mut self, mut open: Box<OpenRound>) {
        let OpenRound { question, round, .. } = open.as_mut();
        if self.seeks_more_seats(question, round) {
            round.redrawn = true;
            round.begin(Phase::Waiting);
            self.state.put(open);
            return;
        }
        match round.phase {
            Phase::Sealing => self.begin_phase(open, Phase::Opening),
            Phase::Casting | Phase::Opening
                if round.terms.mode == Mode::Pbft && self.winner(question, round, None).is_some() =>
            {
                self.begin_phase(open, Phase::Reconsidering)
            }
            _ => self.conclude(*open, Ending::Tallied),
        }
    }

    /// Says whom the round should draw next, and whether there is anyone. Each kind of draw happens at most once.
    fn seeks_more_seats(&self, question: &Question, round: &mut Round) -> bool {
        let (seated, lapsed) = (round.seats.len(), round.lapsed());
        let (confirming, contradicting) = (round.first_votes(Vote::Confirm), round.first_votes(Vote::Contradict));
        let has_dissent = confirming > 0 && contradicting > 0;
        let is_unanimous = confirming.max(contradicting) == seated;
        // No verdict is made, and none falls, on a sample that does not agree.
        let has_much_to_learn = confirming + contradicting > 0 || question.is_decided;
        let replaces_lapsed = lapsed > 0 && !round.redrawn;
        round.seeking = match (round.phase, round.seeking) {
            (Phase::Sealing | Phase::Casting, Seeking::Everyone) if replaces_lapsed => Seeking::Everyone,
            (Phase::Casting, Seeking::Checkers) if has_dissent => Seeking::Everyone,
            (Phase::Casting, Seeking::Sample) if is_unanimous => {
                // In `pbft` mode, a checker that abstained would count against the winner.
                if round.terms.mode == Mode::Pbft || !self.is_picked_for_checking(question) {
                    return false;
                }
                Seeking::Checkers
            }
            (Phase::Casting, Seeking::Sample) if has_much_to_learn => Seeking::Everyone,
            (Phase::Casting, Seeking::Sample) if !round.redrawn => Seeking::Sample,
            _ => return false,
        };
        round.target = round.next_target();
        self.can_draw(question, round, round.seeking)
    }
}

impl Round {
    fn first_votes(&self, vote: Vote) -> usize {
        self.seats.iter().filter(|seat| seat.first.as_ref().is_some_and(|ballot| ballot.vote == vote)).count()
    }

    fn lapsed(&self) -> usize {
        self.seats.iter().filter(|seat| seat.lapsed).count()
    }

    /// How many seats a further draw aims at: 3f+1, or enough to replace those that have lapsed.
    fn next_target(&self) -> u32 {
        (3 * self.terms.f + 1).max((self.seats.len() + self.lapsed()) as u32)
    }
}

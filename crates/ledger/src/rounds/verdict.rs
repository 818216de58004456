//! Closing a round.

use credence_protocol::{Ballot, Digest, Doubt, Mode, Name, Status, Verdict, Vote};

use super::terms::Terms;
use super::{OpenRound, Phase, Question, Round, RoundEvent, Seat, Writer, tally};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Tallied,
    /// Before its seats had their full time, so nobody wins.
    CutShort,
}

/// All that a round leaves behind.
pub(crate) struct RoundResult {
    pub belief: Digest,
    pub terms: Terms,
    pub sponsor: Name,
    pub ending: Ending,
    /// Its confidence and grounds are still to be filled in.
    pub verdict: Verdict,
    /// The seats whose answer may still come, each with its seal if it sent one.
    pub awaited: Vec<(Name, Option<Digest>)>,
    pub trial_ballot: Option<Ballot>,
}

impl Writer<'_> {
    pub(super) fn conclude(&mut self, OpenRound { question, mut round, .. }: OpenRound, ending: Ending) {
        let is_sealed = round.terms.is_sealed();
        let may_still_answer = |seat: &&Seat| !is_sealed || seat.seal.is_some() || seat.is_passed_over();
        let awaited = round.all_seats().filter(|seat| seat.first.is_none()).filter(may_still_answer);
        let awaited = awaited.map(|seat| (seat.validator.clone(), seat.seal)).collect();
        let trial_ballot = round.trial.take().and_then(|seat| seat.first);
        let (belief, terms, sponsor) = (question.belief, round.terms.clone(), round.sponsor.clone());
        let verdict = self.verdict(&question, round, ending);
        self.state.release(&belief);
        let result = RoundResult { belief, terms, sponsor, ending, verdict, awaited, trial_ballot };
        self.state.events.tell(RoundEvent::Ended(result.into()));
    }

    fn verdict(&self, question: &Question, round: Round, ending: Ending) -> Verdict {
        let absent: Vec<_> =
            round.seats.iter().filter(|it| round.ballot(it).is_none()).map(|it| it.validator.clone()).collect();
        let has_lapsed = round.seats.iter().any(|seat| seat.lapsed);
        let Round { number, terms, mut seats, phase, .. } = round;
        let seated = seats.len();
        let mut tallied = |take: fn(&mut Seat) -> Option<Ballot>| {
            let mut ballots = Vec::with_capacity(seated);
            ballots.extend(seats.iter_mut().filter_map(take));
            self.standing.weigh(&question.domain, terms.stakes, &mut ballots);
            (tally::winner(&terms, seated, &ballots), ballots)
        };
        let (first_winner, first) = tallied(|seat| seat.first.take());
        let (winner, ballots, first_ballots) = if phase == Phase::Reconsidering {
            let (second_winner, second) = tallied(|seat| seat.second.take());
            (if second_winner == first_winner { second_winner } else { None }, second, first)
        } else {
            (if terms.mode == Mode::Pbft { None } else { first_winner }, first, Vec::new())
        };

        let winner = if ending == Ending::Tallied { winner } else { None };
        let was_cast = |vote| ballots.iter().chain(&first_ballots).any(|ballot| ballot.vote == vote);
        let (status, reason) = match winner {
            Some(Vote::Confirm) => (Status::Confirmed, None),
            Some(_) => (Status::Contradicted, None),
            None if ending == Ending::Tallied && was_cast(Vote::Confirm) && was_cast(Vote::Contradict) => {
                (Status::Inconclusive, Some(Doubt::Split))
            }
            None => {
                let broken = ballots.iter().filter(|ballot| ballot.is_broken()).count();
                let doubt = if ending == Ending::CutShort || has_lapsed {
                    Doubt::Silent
                } else if could_decide(broken, absent.len(), &ballots, terms.f) {
                    Doubt::Broken
                } else if could_decide(absent.len(), 0, &ballots, terms.f) {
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

/// Whether some `seats` that took no side could have given one side more than f, with the help of some `others`.
pub(crate) fn could_decide(seats: usize, others: usize, ballots: &[Ballot], f: u32) -> bool {
    seats > 0 && seats + others + seats_on(true, ballots).max(seats_on(false, ballots)) > f as usize
}

pub(crate) fn seats_on(side: bool, ballots: &[Ballot]) -> usize {
    ballots.iter().filter(|ballot| ballot.vote.side() == Some(side)).count()
}

//! Which side wins, given weighed ballots.

use crate::protocol::{Ballot, Fraction, Mode, Stakes, Vote};

use super::Terms;

#[derive(Default)]
struct Side {
    seats: u32,
    in_good_standing: u32,
    weight: u64,
}

impl Side {
    fn of(vote: Vote, ballots: &[Ballot]) -> Self {
        ballots.iter().filter(|ballot| ballot.vote == vote).fold(Self::default(), |side, ballot| Self {
            seats: side.seats + 1,
            in_good_standing: side.in_good_standing + u32::from(ballot.good_standing),
            weight: side.weight + u64::from(ballot.weight.millionths()),
        })
    }
}

/// `Confirm`, `Contradict`, or `None` when neither wins. `seats` counts the silent ones too.
pub(super) fn winner(terms: &Terms, seats: usize, ballots: &[Ballot]) -> Option<Vote> {
    let (confirming, contradicting) = (Side::of(Vote::Confirm, ballots), Side::of(Vote::Contradict, ballots));
    // More than f seats, so that liars alone can never make a verdict.
    let needed = if terms.mode == Mode::Pbft { 2 * seats as u32 / 3 } else { 0 }.max(terms.f) + 1;
    let contenders = [(Vote::Confirm, &confirming, &contradicting), (Vote::Contradict, &contradicting, &confirming)];
    let mut contenders = contenders.into_iter().filter(|(_, side, _)| side.seats >= needed);

    // 2f+1 against at most f comes first, so that liars cannot veto the honest however heavy they are.
    let unanimity = terms.mode == Mode::Quorum && terms.stakes == Stakes::Critical;
    let by_seats = contenders.clone().find(|(_, side, other)| {
        !unanimity && side.in_good_standing > 2 * terms.f && other.in_good_standing <= terms.f
    });
    let by_weight = || {
        contenders
            .find(|(_, side, other)| Fraction::ratio(side.weight, side.weight + other.weight) >= Some(terms.threshold))
    };
    by_seats.or_else(by_weight).map(|(vote, ..)| vote)
}

pub(super) fn support(ballots: &[Ballot]) -> Option<Fraction> {
    let confirming = Side::of(Vote::Confirm, ballots).weight;
    Fraction::ratio(confirming, confirming + Side::of(Vote::Contradict, ballots).weight)
}

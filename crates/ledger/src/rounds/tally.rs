//! Which side wins, given weighed ballots.

use credence_protocol::{Ballot, Fraction, Mode, Stakes, Vote};

use super::terms::Terms;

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
    // Those of barred owners are not among `seats`, and count as silent too.
    let seats = terms.least_seats().max(seats as u32);
    // More than f seats, so that liars alone can never make a verdict.
    let needed = if terms.mode == Mode::Pbft { 2 * seats / 3 } else { 0 }.max(terms.f) + 1;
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

#[cfg(test)]
mod tests {
    use credence_protocol::{Answer, Name, Policy, Submission, Weight};
    use proptest::prelude::*;

    use super::*;

    fn terms(f: u32, mode: Mode, stakes: Stakes) -> Option<Terms> {
        let submission = Submission { mode: Some(mode), ..Submission::default() };
        Terms::new(&submission, stakes, Fraction::HALF, f, &Policy::for_nodes(3 * f as usize + 1)).ok()
    }

    fn ballots(vote: Vote, weights: &[u32]) -> impl Iterator<Item = Ballot> {
        let ballot = Ballot::new(Name::SHARED, Answer::new(vote, ""));
        weights.iter().map(move |weight| Ballot { weight: Weight::from_millionths(*weight), ..ballot.clone() })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn f_liars_of_any_weight_neither_win_nor_veto(
            f in 1..4usize,
            weights in prop::collection::vec(1..9_000_000u32, 10),
            mode in prop::sample::select(&[Mode::Majority, Mode::Quorum, Mode::Pbft]),
            stakes in prop::sample::select(&[Stakes::Low, Stakes::Medium, Stakes::High, Stakes::Critical]),
        ) {
            let Some(terms) = terms(f as u32, mode, stakes) else { return Ok(()) };
            let all: Vec<_> = ballots(Vote::Contradict, &weights[..f]).chain(ballots(Vote::Confirm, &weights[f..])).collect();
            for honest in 0..=2 * f {
                prop_assert_ne!(winner(&terms, 3 * f + 1, &all[..f + honest]), Some(Vote::Contradict));
            }
            if mode == Mode::Pbft {
                prop_assert_eq!(winner(&terms, 2 * f + 1, &all[f..3 * f]), None);
                prop_assert_eq!(winner(&terms, 2 * f + 1, &all[f..=3 * f]), Some(Vote::Confirm));
            }
            let unanimity = (mode, stakes) == (Mode::Quorum, Stakes::Critical);
            prop_assert_eq!(winner(&terms, 3 * f + 1, &all[..3 * f + 1]), (!unanimity).then_some(Vote::Confirm));
        }
    }
}

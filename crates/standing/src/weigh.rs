//! How much each ballot of a round counts.

use credence_protocol::{Fraction, Name, Stakes, Weight};

use crate::likeness::{self, Habits, SAME};
use crate::record::FLOOR;
use crate::{Clock, Standing, math};

/// A ballot at this confidence or more counts in full.
const SURE: Fraction = Fraction::percent(80);

/// One for each seat or validator. A usual round's take no allocation.
pub type Few<T> = smallvec::SmallVec<[T; 8]>;

/// A ballot that takes a side.
#[derive(Clone, Copy, Debug)]
pub struct Cast<'a> {
    pub standing: &'a Standing,
    pub confirms: bool,
    pub confidence: Fraction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weighed {
    pub weight: Weight,
    /// Whether it has earned at least a tenth of what its heaviest opponent has.
    pub good_standing: bool,
}

/// Weighs a round's ballots, in the order given, which changes nothing else.
pub fn weigh(casts: &[Cast<'_>], domain: &Name, stakes: Stakes, clock: Clock) -> Few<Weighed> {
    let earned: Few<Weight> = casts.iter().map(|cast| cast.standing.record(domain).earned()).collect();
    let mut heaviest = [Weight::ZERO; 2];
    for (cast, earned) in casts.iter().zip(&earned) {
        let side = &mut heaviest[usize::from(cast.confirms)];
        *side = (*side).max(*earned);
    }
    let weighed =
        casts.iter().zip(&earned).zip(shared_voices(casts, &earned, clock)).map(|((cast, earned), shared)| {
            let sureness = Fraction::ratio(cast.confidence.millionths().into(), SURE.millionths().into());
            let weight = sureness.unwrap_or_default().of(stakes_factor(cast.standing, domain, stakes).of(shared));
            let opponent = heaviest[usize::from(!cast.confirms)];
            Weighed {
                weight: Weight::from_millionths(weight as u32),
                good_standing: 10 * earned.millionths() >= opponent.millionths(),
            }
        });
    weighed.collect()
}

/// Each earned weight, in millionths, divided by the size of the bloc that it votes with.
fn shared_voices(casts: &[Cast<'_>], earned: &[Weight], clock: Clock) -> Few<u64> {
    let mut voices: Few<u64> = earned.iter().map(|earned| earned.millionths().into()).collect();
    if casts.windows(2).all(|pair| pair[0].confirms == pair[1].confirms) {
        return voices;
    }
    for side in [false, true] {
        // Those at the floor are left out, or known liars could drag down the honest by copying them.
        let members = (0..casts.len()).filter(|&n| casts[n].confirms == side && earned[n] > FLOOR);
        let mut members: Vec<(Habits, usize)> = members.map(|n| (casts[n].standing.habits(clock), n)).collect();
        members.sort_unstable();
        let (habits, places): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        for (place, bloc) in places.into_iter().zip(likeness::bloc_sizes(&habits)) {
            // Honest validators agree too, and liars are a minority: a bloc of over half the ballots is the crowd.
            if 2 * bloc <= casts.len() as u64 * u64::from(SAME) {
                voices[place] = (voices[place] * u64::from(SAME) / bloc).max(FLOOR.millionths().into());
            }
        }
    }
    voices
}

/// The higher the stakes, the more a validator must have shown.
fn stakes_factor(standing: &Standing, domain: &Name, stakes: Stakes) -> Fraction {
    let (expertise, reputation) = (|| standing.record(domain).expertise(), || standing.reputation().score());
    match stakes {
        Stakes::Low => Fraction::ONE,
        Stakes::Medium => expertise(),
        Stakes::High => math::fraction((math::millionths(expertise()) + math::millionths(reputation())) / 2),
        Stakes::Critical => expertise().min(reputation()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn newcomer(confidence: u32, stakes: Stakes) -> u32 {
        let cast = Cast { standing: &Standing::default(), confirms: true, confidence: Fraction::percent(confidence) };
        weigh(&[cast], &Name::GENERAL, stakes, Clock::default())[0].weight.millionths()
    }

    #[test]
    fn confidence_and_stakes_scale_a_weight() {
        assert_eq!([100, 80, 40, 0].map(|sure| newcomer(sure, Stakes::Low)), [1_222_392, 1_222_392, 611_196, 0]);
        let raised = [Stakes::Medium, Stakes::High, Stakes::Critical].map(|stakes| newcomer(100, stakes));
        assert_eq!(raised, [366_717, 488_956, 366_717]);
    }

    /// A validator that voted, and was right, as the bits of two numbers say.
    fn veteran(votes: u32, right: u32) -> Standing {
        let mut standing = Standing::default();
        for event in 0..32 {
            let clock = Clock { outcomes: event + 1, contests: event + 1 };
            standing.note_vote(clock, votes >> event & 1 == 1);
            standing.learn(clock, &Name::GENERAL, Stakes::Low, Fraction::ONE, right >> event & 1 == 1);
        }
        standing
    }

    fn weights(round: &[(Standing, bool)]) -> Few<Weighed> {
        let casts = round.iter().map(|(standing, confirms)| Cast { standing, confirms: *confirms, confidence: SURE });
        weigh(&casts.collect::<Vec<_>>(), &Name::GENERAL, Stakes::Low, Clock { outcomes: 32, contests: 32 })
    }

    #[test]
    fn a_minority_in_lockstep_shares_a_voice_and_a_majority_does_not() {
        let round = [(0, true), (0, true), (0, true), (!0, false), (!0, false)];
        let weighed = weights(&round.map(|(votes, confirms)| (veteran(votes, !0), confirms)));
        let weights: Vec<_> = weighed.iter().map(|ballot| ballot.weight.millionths()).collect();
        assert_eq!(weights, [2_500_000, 2_500_000, 2_500_000, 1_395_356, 1_395_356]);
    }

    #[test]
    fn good_standing_is_a_tenth_of_the_heaviest_opponent() {
        let weighed = weights(&[(veteran(0, !0), true), (veteran(0, !0 >> 2), false), (veteran(0, !0 >> 5), false)]);
        assert_eq!(weighed.iter().map(|ballot| ballot.good_standing).collect::<Vec<_>>(), [true, true, false]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_order_of_ballots_changes_no_weight(
            (round, order) in prop::collection::vec((0..64u32, 0..256u32, any::<bool>()), 1..200).prop_flat_map(|round| {
                let order = Just((0..round.len()).collect::<Vec<_>>()).prop_shuffle();
                (Just(round), order)
            }),
        ) {
            let round: Vec<_> = round.iter().map(|&(votes, wrong, side)| (veteran(votes * 0x0101_0101, !(wrong << 20)), side)).collect();
            let shuffled: Vec<_> = order.iter().map(|&n| round[n].clone()).collect();
            let weighed = weights(&round);
            prop_assert_eq!(weights(&shuffled), order.iter().map(|&n| weighed[n]).collect::<Few<_>>());
            prop_assert!(weighed.iter().all(|ballot| (1000..=2_500_000).contains(&ballot.weight.millionths())));
        }
    }
}

//! How much each ballot of a round counts.

use crate::protocol::{Fraction, Name, Stakes, Weight};

use crate::standing::likeness::{self, Habits, SAME};
use crate::standing::record::FLOOR;
use crate::standing::{Clock, Standing, math};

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

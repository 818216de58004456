//! The million units whose shares route work to validators.

use credence_protocol::standing::Points;
use serde::{Deserialize, Serialize};

use crate::{Merit, math};

pub const POOL_UNITS: u32 = 1_000_000;
/// Above what a validator with little work or a losing record reaches, as the roster shows.
const ELIGIBLE: Points = Points::whole(30);
/// A lead of this many points earns e times the share: enough to reward it, and too little to starve the rest.
const TEMPERATURE: i64 = 12;
/// A smaller shift is within a season's luck.
const SMALLEST_MOVE: u64 = POOL_UNITS as u64 / 20;
/// So one good season cannot take the whole pool.
const LARGEST_MOVE: u64 = POOL_UNITS as u64 / 4;
/// After a move, scores need time to show its effect before the next.
const SEASONS_OF_REST: u8 = 3;

/// Every list of validators here is in order of registration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pool {
    units: Vec<u32>,
    /// Whether scores set the shares. Until somebody is eligible, all share equally.
    by_score: bool,
    resting: u8,
}

impl Pool {
    pub fn units(&self, validator: usize) -> u32 {
        self.units.get(validator).copied().unwrap_or(0)
    }

    /// Drops a validator that has left. [`Self::repair`] then routes whatever it held.
    pub fn remove(&mut self, validator: usize) {
        self.by_score &= self.units.remove(validator) == 0;
    }

    /// Moves towards the shares that scores call for, as a season ends.
    pub fn close_season(&mut self, validators: &[&Merit]) {
        if self.repair(validators) {
            return;
        }
        if self.resting > 0 {
            self.resting -= 1;
            return;
        }
        let target = target(validators);
        let pairs = || self.units.iter().zip(&target).map(|(held, due)| (u64::from(*held), u64::from(*due)));
        let shift: u64 = pairs().map(|(held, due)| due.saturating_sub(held)).sum();
        // A first share is never too small, or no newcomer to a hive of over twenty would get one.
        if shift >= SMALLEST_MOVE || pairs().any(|(held, due)| held == 0 && due > 0) {
            let moved = shift.min(LARGEST_MOVE);
            let given = apportion(moved, &pairs().map(|(held, due)| held.saturating_sub(due)).collect::<Vec<_>>());
            let taken = apportion(moved, &pairs().map(|(held, due)| due.saturating_sub(held)).collect::<Vec<_>>());
            for ((units, given), taken) in self.units.iter_mut().zip(given).zip(taken) {
                *units = *units - given + taken;
            }
            self.resting = SEASONS_OF_REST;
        }
    }

    /// Routes the whole pool afresh if scores did not set it, or a holder may no longer hold. Says whether it did.
    pub fn repair(&mut self, validators: &[&Merit]) -> bool {
        self.units.resize(validators.len(), 0);
        let sound =
            self.by_score && self.units.iter().zip(validators).all(|(units, merit)| *units == 0 || is_eligible(merit));
        if !sound {
            *self =
                Self { units: target(validators), by_score: validators.iter().copied().any(is_eligible), resting: 0 };
        }
        !sound
    }
}

fn is_eligible(merit: &Merit) -> bool {
    !merit.is_barred() && merit.score() >= ELIGIBLE
}

fn target(validators: &[&Merit]) -> Vec<u32> {
    let score = |merit: &&Merit| is_eligible(merit).then(|| i64::from(merit.score().0));
    let best = validators.iter().filter_map(score).max();
    let claims = validators.iter().map(|merit| match best {
        Some(best) => score(merit).map_or(0, |score| math::exp_negative((best - score) / TEMPERATURE) as u64),
        None => (!merit.is_barred()).into(),
    });
    apportion(POOL_UNITS.into(), &claims.collect::<Vec<_>>())
}

/// Splits `units` in proportion to `claims`, by largest remainder, with ties to the earlier.
fn apportion(units: u64, claims: &[u64]) -> Vec<u32> {
    let total: u64 = claims.iter().sum();
    if total == 0 {
        return vec![0; claims.len()];
    }
    let mut shares: Vec<u32> = claims.iter().map(|claim| (units * claim / total) as u32).collect();
    let mut order: Vec<usize> = (0..claims.len()).collect();
    order.sort_by_key(|&n| std::cmp::Reverse(units * claims[n] % total));
    let left = units - u64::from(shares.iter().sum::<u32>());
    for n in order.into_iter().take(left as usize) {
        shares[n] += 1;
    }
    shares
}

#[cfg(test)]
mod tests {
    use credence_protocol::standing::Violation;
    use proptest::prelude::*;

    use super::*;

    fn season(pool: &mut Pool, scores: &[i32]) -> Vec<u32> {
        let merits: Vec<_> = scores.iter().map(|score| Merit::scoring(Points::whole(*score))).collect();
        pool.close_season(&merits.iter().collect::<Vec<_>>());
        pool.units.clone()
    }

    #[test]
    fn the_eligible_share_by_softmax_or_else_all_equally() {
        let pool = &mut Pool::default();
        assert_eq!(season(pool, &[20, 29, 0]), [333_334, 333_333, 333_333]);
        assert_eq!(season(pool, &[42, 30, 29]), [731_059, 268_941, 0]);
    }

    #[test]
    fn small_shifts_are_ignored_and_large_ones_go_a_quarter_at_a_time() {
        let pool = &mut Pool::default();
        assert_eq!([[50, 50], [52, 50]].map(|scores| season(pool, &scores)[0]), [500_000; 2]);
        let held = [(); 5].map(|()| season(pool, &[100, 30])[0]);
        assert_eq!(held, [750_000, 750_000, 750_000, 750_000, 997_081]);
        assert_eq!(season(pool, &[29, 30]), [0, POOL_UNITS], "a holder that is not eligible ends the rest");
    }

    #[test]
    fn a_first_share_is_granted_however_small() {
        let pool = &mut Pool::default();
        season(pool, &[90, 20]);
        assert_eq!(season(pool, &[90, 30]), [993_307, 6693]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_pool_is_conserved_to_the_unit(
            seasons in prop::collection::vec(prop::collection::vec((25_000_000..=100_000_000, 0..40u8), 12), 1..30),
        ) {
            let mut pool = Pool::default();
            for (number, season) in seasons.iter().enumerate() {
                let merits: Vec<_> = season.iter().take(3 + number).map(|&(score, fate)| {
                    let mut merit = Merit::scoring(Points(score));
                    if fate == 0 {
                        merit.violate(Violation::Fatal);
                    }
                    merit
                }).collect();
                let merits: Vec<_> = merits.iter().collect();
                if season[0].1 < 10 && number > 0 {
                    pool.remove(1);
                }
                pool.close_season(&merits);
                let may_hold = |merit: &&Merit| !merit.is_barred();
                let due = if merits.iter().any(may_hold) { POOL_UNITS } else { 0 };
                prop_assert_eq!(pool.units.iter().sum::<u32>(), due);
                prop_assert!(pool.units.iter().zip(&merits).all(|(units, merit)| *units == 0 || may_hold(merit)));
            }
        }
    }
}

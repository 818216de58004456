//! The million units whose shares route work to validators.

use crate::protocol::standing::Points;
use serde::{Deserialize, Serialize};

use crate::standing::{Merit, math};

pub const POOL_UNITS: u32 = 1_000_000;
const ELIGIBLE: Points = Points::whole(30);
const TEMPERATURE: i64 = 12;
const SMALLEST_MOVE: u64 = POOL_UNITS as u64 / 20;
const LARGEST_MOVE: u64 = POOL_UNITS as u64 / 4;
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

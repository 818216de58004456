//! How much one agent likes working with another actor.

use std::time::Duration;

use credence_protocol::{Fraction, Stakes, Timestamp};
use serde::{Deserialize, Serialize};

use crate::math::{self, ONE};

/// A quarter of a year: actors change, so old dealings should soon count for little.
const HALF_LIFE: Duration = Duration::from_secs(90 * 86_400);

/// Starts at 0.5, and returns there when nothing happens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rapport {
    above_half: i64,
    updated: Timestamp,
    pub good: u32,
    pub bad: u32,
}

impl Rapport {
    pub fn at(&self, now: Timestamp) -> Fraction {
        math::fraction(ONE / 2 + self.above_half * math::decay(now.since(self.updated), HALF_LIFE) / ONE)
    }

    pub fn updated(&self) -> Timestamp {
        self.updated
    }

    /// Returns the change, in millionths, which [`Self::take_back`] undoes.
    pub fn interact(&mut self, good: bool, stakes: Stakes, now: Timestamp) -> i64 {
        let (rapport, level) = (math::millionths(self.at(now)), stakes as i64);
        let count = if good { &mut self.good } else { &mut self.bad };
        *count = count.saturating_add(1);
        let percent = if good { 2 * (level + 1) * (ONE * 3 / 2 - rapport) } else { -(4 << level) * rapport };
        self.shift(percent / 100, now)
    }

    pub fn take_back(&mut self, was_good: bool, change: i64, made: Timestamp, now: Timestamp) {
        let count = if was_good { &mut self.good } else { &mut self.bad };
        *count = count.saturating_sub(1);
        self.shift(-change * math::decay(now.since(made), HALF_LIFE) / ONE, now);
    }

    fn shift(&mut self, change: i64, now: Timestamp) -> i64 {
        let before = math::millionths(self.at(now));
        let after = (before + change).clamp(0, ONE);
        (self.above_half, self.updated) = (after - ONE / 2, now);
        after - before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(good: bool, stakes: Stakes) -> Rapport {
        let mut rapport = Rapport::default();
        rapport.interact(good, stakes, Timestamp::ZERO);
        rapport
    }

    #[test]
    fn an_interaction_counts_by_its_stakes() {
        let all = [Stakes::Low, Stakes::Medium, Stakes::High, Stakes::Critical];
        assert_eq!(all.map(|stakes| after(true, stakes).at(Timestamp::ZERO)), [52, 54, 56, 58].map(Fraction::percent));
        assert_eq!(all.map(|stakes| after(false, stakes).at(Timestamp::ZERO)), [48, 46, 42, 34].map(Fraction::percent));
    }

    #[test]
    fn it_returns_half_way_in_ninety_days_and_can_be_taken_back() {
        let (mut rapport, later) = (after(false, Stakes::Critical), Timestamp::ZERO + HALF_LIFE);
        assert_eq!(rapport.at(later), Fraction::percent(42));
        rapport.take_back(false, -160_000, Timestamp::ZERO, later);
        assert_eq!((rapport.at(later), rapport.bad), (Fraction::HALF, 0));
    }
}

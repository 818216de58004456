//! What the screen remembers of earlier claims.

use std::time::Duration;

use credence_protocol::{Fraction, Timestamp};
use serde::{Deserialize, Serialize};

/// The confidences claimed in one domain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spread {
    count: u64,
    /// In millionths.
    sum: u128,
    squares: u128,
}

impl Spread {
    /// With fewer claims, a mean and a deviation say too little to call one an outlier.
    const LEAST_COUNT: u64 = 10;
    /// Where everyone claims the same, any other claim would otherwise be an outlier.
    const LEAST_DEVIATION: u128 = Fraction::percent(10).millionths() as u128;

    pub fn add(&mut self, claimed: Fraction) {
        let claimed = u128::from(claimed.millionths());
        self.count += 1;
        self.sum += claimed;
        self.squares += claimed * claimed;
    }

    /// Whether `claimed` is over two standard deviations from the mean. Both sides are squared and scaled by the
    /// count, which keeps the comparison exact.
    pub(crate) fn is_outlier(&self, claimed: Fraction) -> bool {
        let count = u128::from(self.count);
        let variance = (count * self.squares - self.sum.pow(2)).max((count * Self::LEAST_DEVIATION).pow(2));
        let distance = (count * u128::from(claimed.millionths())).abs_diff(self.sum);
        self.count >= Self::LEAST_COUNT && distance.pow(2) > 4 * variance
    }
}

/// One sponsor's recent claims for one belief, so that a rise in small steps counts like a rise in one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trajectory(Vec<(Timestamp, Fraction)>);

impl Trajectory {
    /// Confidence that has grown over more than a week may well have been earned.
    const WINDOW: Duration = Duration::from_secs(7 * 86_400);
    /// It bounds a sponsor's record. The lowest claims are the ones kept, and a rise counts from those.
    const REMEMBERED: usize = 8;

    /// Only a claim that is lower than all later ones can matter, so the list rises.
    pub fn add(&mut self, claimed: Fraction, now: Timestamp) {
        self.0.retain(|(made, earlier)| *earlier < claimed && now.since(*made) <= Self::WINDOW);
        self.0.truncate(Self::REMEMBERED - 1);
        self.0.push((now, claimed));
    }

    pub fn lowest_lately(&self, now: Timestamp) -> Option<Fraction> {
        self.0.iter().find(|(made, _)| now.since(*made) <= Self::WINDOW).map(|(_, claimed)| *claimed)
    }
}

//! An actor's overall score, over all domains.

use crate::protocol::standing::ReputationReport;
use crate::protocol::{Fraction, Stakes};
use serde::{Deserialize, Serialize};

use crate::standing::math::{self, ONE};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reputation {
    checked: u64,
    right: u64,
    /// The sum, in millionths, of 1 - |confidence - (1 if right, else 0)|.
    closeness: u64,
    reliability: Fraction,
}

impl Default for Reputation {
    fn default() -> Self {
        Self { checked: 0, right: 0, closeness: 0, reliability: Fraction::HALF }
    }
}

impl Reputation {
    /// 0.4 accuracy + 0.3 calibration + 0.3 reliability.
    pub fn score(&self) -> Fraction {
        self.report().score
    }

    pub fn report(&self) -> ReputationReport {
        let Self { checked, right, closeness, reliability } = *self;
        let accuracy = math::steadied_mean(right * ONE as u64, checked, Fraction::HALF);
        let calibration = math::steadied_mean(closeness, checked, Fraction::HALF);
        let [a, c, r] = [accuracy, calibration, reliability].map(math::millionths);
        let score = math::fraction((4 * a + 3 * c + 3 * r) / 10);
        ReputationReport { score, accuracy, calibration, reliability, checked, right }
    }

    /// Counts a belief or a ballot that an outcome checked.
    pub fn observe(&mut self, right: bool, confidence: Fraction) {
        self.checked += 1;
        self.right += u64::from(right);
        self.closeness += closeness(right, confidence);
    }

    /// Turns an earlier observation into its opposite.
    pub fn reverse(&mut self, now_right: bool, confidence: Fraction) {
        self.right = self.right + u64::from(now_right) - u64::from(!now_right);
        self.closeness = self.closeness + closeness(now_right, confidence) - closeness(!now_right, confidence);
    }

    /// Moves reliability for a checked ballot, having taken back the move `undone`. Returns the move made.
    pub fn step(&mut self, right: bool, stakes: Stakes, undone: i64) -> i64 {
        let before = math::fraction(math::millionths(self.reliability) - undone);
        self.reliability = stepped(before, right, stakes);
        math::millionths(self.reliability) - math::millionths(before)
    }
}

/// Up by 0.01, 0.02, 0.04 or 0.08 with the stakes when right, and down by twice that when wrong.
fn stepped(reliability: Fraction, right: bool, stakes: Stakes) -> Fraction {
    let step = (ONE / 100) << stakes as u32;
    math::fraction(math::millionths(reliability) + if right { step } else { -2 * step })
}

fn closeness(right: bool, confidence: Fraction) -> u64 {
    confidence.millionths().abs_diff(if right { 0 } else { ONE as u32 }).into()
}

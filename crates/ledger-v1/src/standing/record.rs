//! The weight that a run of checked ballots earns.

use crate::protocol::{Fraction, Weight};
use serde::{Deserialize, Serialize};

use crate::standing::math::{self, ONE};

/// Nobody falls below this, so that a hive whose users report only mistakes still counts heads.
pub const FLOOR: Weight = Weight::from_millionths(1000);
/// Reached at 85% accuracy. A spotless record is what a patient liar would build, so it buys no more.
const CEILING: i64 = 2_500_000;
const NEWCOMER_ACCURACY: Fraction = Fraction::percent(70);
/// log2(0.7 / 0.3).
const NEWCOMER_WEIGHT: u64 = 1_222_392;
const NEWCOMER_EXPERTISE: Fraction = Fraction::percent(30);
/// The share of its form, or of the gap to full form, that a ballot leaves.
const FORM_KEPT: Fraction = Fraction::percent(60);

/// One validator's checked ballots. It keeps the marks themselves, so that a corrected outcome can be undone exactly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    checked: u64,
    right: u64,
    /// A set bit for each of the last 64 that was wrong, the latest lowest.
    mistakes: u64,
    form: Fraction,
    earned: Weight,
}

impl Default for Record {
    fn default() -> Self {
        Self::starting_in(Fraction::ONE)
    }
}

impl Record {
    /// An empty record of a validator whose form is known from elsewhere.
    pub(crate) fn starting_in(form: Fraction) -> Self {
        let earned = Weight::from_millionths(form.of(NEWCOMER_WEIGHT) as u32).max(FLOOR);
        Self { checked: 0, right: 0, mistakes: 0, form, earned }
    }

    /// Form times the log-odds of recent accuracy, between the floor and the ceiling.
    pub fn earned(&self) -> Weight {
        self.earned
    }

    /// Falls by 40% with each wrong ballot, and closes 40% of its gap to 1 with each right one. Accuracy alone would
    /// take dozens of outcomes to notice a validator that has turned.
    pub fn form(&self) -> Fraction {
        self.form
    }

    pub fn accuracy(&self) -> Fraction {
        let right = self.recent_count() - u64::from(self.mistakes.count_ones());
        math::steadied_mean(right * ONE as u64, self.recent_count(), NEWCOMER_ACCURACY)
    }

    /// Accuracy over the whole record, from a start that claims little.
    pub fn expertise(&self) -> Fraction {
        math::steadied_mean(self.right * ONE as u64, self.checked, NEWCOMER_EXPERTISE)
    }

    /// Whether each of the last 64 checked ballots was right, oldest first.
    pub fn recent(&self) -> impl Iterator<Item = bool> {
        (0..self.recent_count()).rev().map(|age| self.mistakes >> age & 1 == 0)
    }

    fn recent_count(&self) -> u64 {
        self.checked.min(u64::BITS.into())
    }

    /// Returns the mark's number, by which [`Self::reverse`] finds it.
    pub(crate) fn mark(&mut self, right: bool) -> u64 {
        self.checked += 1;
        self.right += u64::from(right);
        self.mistakes = self.mistakes << 1 | u64::from(!right);
        self.rate();
        self.checked
    }

    pub(crate) fn reverse(&mut self, mark: u64, now_right: bool) {
        self.right = if now_right { self.right + 1 } else { self.right - 1 };
        let age = self.checked - mark;
        if age < self.recent_count() {
            self.mistakes ^= 1 << age;
            self.rate();
        }
    }

    fn rate(&mut self) {
        let kept = math::millionths(FORM_KEPT);
        let form = self
            .recent()
            .fold(ONE, |form, right| if right { ONE - (ONE - form) * kept / ONE } else { form * kept / ONE });
        let accuracy = math::millionths(self.accuracy()).max(ONE / 2);
        let odds = math::log2_ratio(accuracy as u64, (ONE - accuracy) as u64).min(CEILING);
        self.form = math::fraction(form);
        self.earned = Weight::from_millionths((odds * form / ONE) as u32).max(FLOOR);
    }
}

//! The weight that a run of checked ballots earns.

use credence_protocol::{Fraction, Weight};
use serde::{Deserialize, Serialize};

use crate::math::{self, ONE};

/// Nobody falls below this, so that a hive whose users report only mistakes still counts heads.
pub const FLOOR: Weight = Weight::from_millionths(1000);
/// Reached at 85% accuracy. A spotless record is what a patient liar would build, so it buys no more.
const CEILING: i64 = 2_500_000;
const NEWCOMER_ACCURACY: Fraction = Fraction::percent(70);
/// log2(0.7 / 0.3).
const NEWCOMER_WEIGHT: Weight = Weight::from_millionths(1_222_392);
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
        Self { checked: 0, right: 0, mistakes: 0, form: Fraction::ONE, earned: NEWCOMER_WEIGHT }
    }
}

impl Record {
    /// The same, in no better form than `overall`, and no heavier than that if it is less accurate than a newcomer.
    pub(crate) fn held_back_by(mut self, overall: &Self) -> Self {
        if overall.form < self.form {
            let earned = u64::from(self.earned.millionths()) * u64::from(overall.form.millionths());
            self.earned = Weight::from_millionths((earned / u64::from(self.form.millionths())) as u32).max(FLOOR);
            self.form = overall.form;
        }
        if overall.accuracy() < NEWCOMER_ACCURACY {
            self.earned = self.earned.min(overall.earned);
        }
        self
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

    pub fn checked(&self) -> u64 {
        self.checked
    }

    pub fn right(&self) -> u64 {
        self.right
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
        let before = (self.mistakes, self.recent_count());
        self.checked += 1;
        self.right += u64::from(right);
        self.mistakes = self.mistakes << 1 | u64::from(!right);
        // A rating rests on these alone, and one more right ballot leaves them as they are in a long, spotless record.
        if (self.mistakes, self.recent_count()) != before {
            self.rate();
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn after(marks: impl IntoIterator<Item = bool>) -> Record {
        let mut record = Record::default();
        for right in marks {
            record.mark(right);
        }
        record
    }

    #[test]
    fn a_newcomer_weighs_the_log_odds_of_seventy_percent() {
        let mut rated = Record::default();
        rated.rate();
        assert_eq!(rated, Record::default());
        assert_eq!((rated.earned().millionths(), rated.expertise()), (1_222_392, Fraction::percent(30)));
    }

    #[test]
    fn weight_stays_between_the_floor_and_the_ceiling() {
        assert_eq!(after([true; 500]).earned().millionths(), 2_500_000);
        assert_eq!(after([false; 4]).earned(), FLOOR);
    }

    #[test]
    fn five_lies_cost_a_spotless_record_nine_tenths_of_its_weight() {
        let turned = after([true; 500].into_iter().chain([false; 5]));
        assert_eq!((turned.form().millionths(), turned.earned().millionths()), (77_760, 194_400));
    }
}

//! A validator's score from 0 to 100, which decides its share of the work. It never depends on that share.

use credence_protocol::standing::{Breakdown, Points, SeasonRecord, Violation};
use serde::{Deserialize, Serialize};

use crate::math::{self, ONE};

/// Ten times the bond at which a score is halved, so that a validator whose bond nobody has set keeps nine tenths of it.
const DEFAULT_BOND: u32 = 10_000;
/// The score after a fatal violation: far below what a share of the pool needs.
const CRASHED: Points = Points::whole(7);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merit {
    pub bond: u32,
    score: Points,
    barred: bool,
    season: SeasonRecord,
    last_scored: Option<Breakdown>,
}

impl Default for Merit {
    fn default() -> Self {
        Self {
            bond: DEFAULT_BOND,
            score: Points::whole(20),
            barred: false,
            season: Default::default(),
            last_scored: None,
        }
    }
}

/// What a season is scored on.
pub(crate) struct Results {
    pub capital: u32,
    /// Profit over capital, in millionths.
    pub gain: i64,
    /// In millionths.
    pub drawdown: i64,
}

impl Merit {
    pub fn score(&self) -> Points {
        self.score
    }

    pub fn is_barred(&self) -> bool {
        self.barred
    }

    /// The season so far.
    pub fn season(&self) -> SeasonRecord {
        self.season
    }

    pub fn last_scored(&self) -> Option<Breakdown> {
        self.last_scored
    }

    /// Counts a checked ballot.
    pub fn mark(&mut self, right: bool) {
        let season = &mut self.season;
        let count = if right { &mut season.right } else { &mut season.wrong };
        *count = count.saturating_add(1);
        season.fall = season.fall.saturating_add_signed(if right { -1 } else { 1 });
        season.worst_fall = season.worst_fall.max(season.fall);
    }

    /// Takes back a mark of this season. The order of marks is not kept, so a wrong one is taken out of every fall.
    pub fn unmark(&mut self, was_right: bool) {
        let season = &mut self.season;
        if was_right {
            season.right = season.right.saturating_sub(1);
        } else {
            for count in [&mut season.wrong, &mut season.fall, &mut season.worst_fall] {
                *count = count.saturating_sub(1);
            }
        }
    }

    /// A fatal violation crashes the score at once, and bars the validator.
    pub fn violate(&mut self, violation: Violation) {
        let count = match violation {
            Violation::Soft => &mut self.season.soft_violations,
            Violation::Hard => &mut self.season.hard_violations,
            Violation::Fatal => {
                (self.score, self.barred) = (self.score.min(CRASHED), true);
                &mut self.season.fatal_violations
            }
        };
        *count = count.saturating_add(1);
    }

    /// Lifts the bar. The score must be earned back.
    pub fn reinstate(&mut self) {
        self.barred = false;
    }

    /// Scores the season, if anything happened in it, and starts the next. Says whether it was scored.
    pub fn close_season(&mut self) -> bool {
        let SeasonRecord { right, wrong, worst_fall, .. } = self.season;
        if self.season == SeasonRecord::default() {
            return false;
        }
        let (checked, before) = (i64::from(right) + i64::from(wrong), self.score);
        self.settle(&Results {
            capital: self.bond,
            gain: (i64::from(right) - i64::from(wrong)) * (ONE / 10) / checked.max(1),
            drawdown: i64::from(worst_fall) * ONE / checked.max(1),
        });
        if checked == 0 || self.barred {
            self.score = self.score.min(before);
        }
        true
    }

    #[cfg(test)]
    pub(crate) fn scoring(score: Points) -> Self {
        Self { score, ..Self::default() }
    }

    pub(crate) fn settle(&mut self, results: &Results) {
        let breakdown = breakdown(results, &std::mem::take(&mut self.season));
        self.score = Points((2 * breakdown.net.0 + 3 * self.score.0) / 5);
        self.last_scored = Some(breakdown);
    }
}

fn breakdown(results: &Results, season: &SeasonRecord) -> Breakdown {
    let capital = i64::from(results.capital);
    let performance = 50 * (ONE + math::tanh(results.gain * 20)) * capital / (capital + 1000);
    let [soft, hard, fatal] = [season.soft_violations, season.hard_violations, season.fatal_violations].map(i64::from);
    let conduct = ONE * (if hard + fatal == 0 { 5 } else { 0 } - 3 * soft - 40 * hard - 60 * fatal);
    let drawdown = -20 * (results.drawdown - ONE * 15 / 100).max(0);
    let points = |millionths: i64, least| Points(millionths.clamp(least, 100 * ONE) as i32);
    let [performance, conduct, drawdown] = [performance, conduct, drawdown].map(|term| points(term, -100 * ONE));
    Breakdown { performance, conduct, drawdown, net: points((performance.0 + conduct.0 + drawdown.0).into(), 0) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn scored(marks: &[bool], violations: &[Violation]) -> Merit {
        let mut merit = Merit::default();
        marks.iter().for_each(|right| merit.mark(*right));
        violations.iter().for_each(|violation| merit.violate(*violation));
        merit.close_season();
        merit
    }

    #[test]
    fn profit_500_on_capital_10000_from_20_gives_46_029() {
        let merit = scored(&[true, true, true, false].repeat(5), &[]);
        assert_eq!(format!("{:.3}", merit.score()), "46.029");
    }

    #[test]
    fn conduct_and_drawdown_take_their_toll() {
        let conduct = |violations: &[_]| scored(&[true], violations).last_scored().unwrap().conduct;
        let all = [&[][..], &[Violation::Soft; 2], &[Violation::Hard], &[Violation::Fatal]].map(conduct);
        assert_eq!(all, [5, -1, -40, -60].map(Points::whole));
        let slump = scored(&[true, false, false, true], &[]).last_scored().unwrap();
        assert_eq!(slump.drawdown, Points::whole(-7));
    }

    #[test]
    fn without_checked_ballots_a_score_can_only_fall() {
        assert_eq!(scored(&[], &[]), Merit::default());
        assert_eq!(scored(&[], &[Violation::Soft]).score(), Points::whole(20));
        assert!(scored(&[], &[Violation::Hard]).score() < Points::whole(20));
    }

    #[test]
    fn a_crash_holds_until_reinstatement() {
        let mut merit = scored(&[true], &[Violation::Fatal]);
        assert_eq!((merit.score(), merit.is_barred()), (CRASHED, true));
        merit.reinstate();
        assert_eq!((merit.score(), merit.is_barred()), (CRASHED, false));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn scores_stay_in_range(bond: u32, steps in prop::collection::vec(0..9u8, 0..300)) {
            let mut merit = Merit { bond, ..Merit::default() };
            for step in steps {
                match step {
                    0..=2 => merit.mark(step > 0),
                    3 | 4 => merit.unmark(step == 3),
                    5 => merit.violate(Violation::Soft),
                    6 => merit.violate(Violation::Hard),
                    _ => drop(merit.close_season()),
                }
                prop_assert!((Points(0)..=Points::whole(100)).contains(&merit.score()));
            }
        }
    }
}

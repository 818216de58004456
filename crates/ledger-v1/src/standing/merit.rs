//! A validator's score from 0 to 100, which decides its share of the work. It never depends on that share.

use crate::protocol::standing::{Breakdown, Points, SeasonRecord, Violation};
use serde::{Deserialize, Serialize};

use crate::standing::math::{self, ONE};

const DEFAULT_BOND: u32 = 10_000;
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

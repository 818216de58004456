//! One party's trust in one actor, in one domain.

use std::collections::VecDeque;

use crate::protocol::standing::{Points, TrustCause, TrustEvent};
use crate::protocol::{Fraction, Name, Timestamp};
use serde::{Deserialize, Serialize};

use crate::standing::math::{self, ONE};

const LARGEST_ADJUSTMENT: i64 = ONE / 10;
/// Below this, gains shrink with the score, so that only an admin can lift an actor from 0.
const SLOW_BELOW: i64 = ONE * 3 / 10;
/// Answering for its log is the least that a hive can do, so that alone lifts it no further.
const POLLING_CEILING: i64 = ONE / 2;
const TREND_STEP: i64 = ONE / 10;
const EVIDENCE_FOR_CONFIDENCE: u64 = 50;
const EVENTS_KEPT: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trust {
    of: Trusted,
    score: i64,
    trend: i64,
    updated: Timestamp,
    evidence: u64,
    events: VecDeque<TrustEvent>,
    /// Gains from the log by the hour, as far back as a day. Calendar days would allow double across midnight.
    gained: Vec<(i64, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Trusted {
    Actor,
    Hive,
}

impl Trusted {
    fn daily_decay(self) -> i64 {
        if self == Self::Hive { ONE / 50 } else { ONE / 100 }
    }

    /// Without this limit on gains from the log, volume alone would buy authority.
    fn daily_gain(self) -> i64 {
        if self == Self::Hive { ONE / 20 } else { ONE / 10 }
    }
}

impl Trust {
    /// In a peer hive: it starts at 0, fades faster than an actor's, and its gains are never slowed.
    pub fn in_hive(now: Timestamp) -> Self {
        Self { of: Trusted::Hive, ..Self::starting_at(Fraction::ZERO, now) }
    }

    pub fn starting_at(score: Fraction, now: Timestamp) -> Self {
        let score = math::millionths(score);
        Self {
            of: Trusted::Actor,
            score,
            trend: 0,
            updated: now,
            evidence: 0,
            events: VecDeque::new(),
            gained: Vec::new(),
        }
    }

    pub fn score(&self, now: Timestamp) -> Fraction {
        math::fraction(self.score - self.faded(now))
    }

    /// From -1 to 1: which way recent events point.
    pub fn trend(&self, now: Timestamp) -> Points {
        Points((self.trend.signum() * (self.trend.abs() - self.faded(now)).max(0)) as i32)
    }

    pub fn confidence(&self) -> Fraction {
        Fraction::ratio(self.evidence, EVIDENCE_FOR_CONFIDENCE).unwrap_or_default()
    }

    /// Applies what `by` reports, or with `None` what the log shows. Returns the change.
    pub fn observe(&mut self, cause: TrustCause, by: Option<Name>, now: Timestamp) -> Points {
        let (score, nominal) = (math::millionths(self.score(now)), Self::worth(cause));
        let mut change = match self.of {
            Trusted::Actor if nominal > 0 => nominal * score.min(SLOW_BELOW) / SLOW_BELOW,
            _ if cause == TrustCause::ValidProof => nominal.min((POLLING_CEILING - score).max(0)),
            _ => nominal,
        };
        if nominal > 0 && by.is_none() {
            change = self.ration(change, now);
            if change == 0 {
                // Nor may volume buy confidence, or push losses out of the history.
                return Points(0);
            }
        }
        let change = self.shift(change, cause, by, now);
        self.trend = (self.trend + nominal.signum() * TREND_STEP).clamp(-ONE, ONE);
        self.evidence += 1;
        change
    }

    /// Raises the score to at least `level`.
    pub fn bootstrap(&mut self, level: Fraction, now: Timestamp) {
        let lift = math::millionths(level) - math::millionths(self.score(now));
        self.shift(lift.max(0), TrustCause::Bootstrap, None, now);
    }

    /// Undoes a `change` that rested on a mistaken outcome.
    pub fn take_back(&mut self, change: Points, now: Timestamp) {
        let change = i64::from(change.0);
        self.shift(-change, TrustCause::Correction, None, now);
        self.trend = (self.trend - change.signum() * TREND_STEP).clamp(-ONE, ONE);
        self.evidence = self.evidence.saturating_sub(1);
    }

    /// What a cause is worth before any limit, in millionths.
    pub fn worth(cause: TrustCause) -> i64 {
        let hundredths = match cause {
            TrustCause::TaskOnTime => 5,
            TrustCause::CommitmentHonoured => 4,
            TrustCause::ReviewApproved | TrustCause::ObligationMet => 3,
            TrustCause::Corroboration | TrustCause::ValidProof => 2,
            TrustCause::RoutineAct | TrustCause::Receipt => 1,
            TrustCause::DeadlineMissed | TrustCause::InvalidProof => -10,
            TrustCause::ExpectationViolated | TrustCause::TreatyViolated => -15,
            TrustCause::Contradiction => -20,
            TrustCause::Deception => -30,
            TrustCause::Fork => -100,
            TrustCause::Adjustment(by) => return i64::from(by.0).clamp(-LARGEST_ADJUSTMENT, LARGEST_ADJUSTMENT),
            TrustCause::Bootstrap | TrustCause::Correction => 0,
        };
        hundredths * ONE / 100
    }

    /// Whole days count, so that an actor bootstrapped to a gate's level passes it that day.
    fn faded(&self, now: Timestamp) -> i64 {
        (now.since(self.updated).as_secs() / 86_400) as i64 * self.of.daily_decay()
    }

    fn ration(&mut self, wanted: i64, now: Timestamp) -> i64 {
        let hour = now.millis() / 3_600_000;
        self.gained.retain(|(then, _)| hour - then <= 24);
        let granted = wanted.min(self.of.daily_gain() - self.gained.iter().map(|(_, gain)| gain).sum::<i64>());
        match self.gained.last_mut() {
            Some((then, gain)) if *then == hour => *gain += granted,
            _ => self.gained.push((hour, granted)),
        }
        granted
    }

    fn shift(&mut self, change: i64, cause: TrustCause, by: Option<Name>, now: Timestamp) -> Points {
        let before = math::millionths(self.score(now));
        (self.score, self.trend) = ((before + change).clamp(0, ONE), self.trend(now).0.into());
        self.updated = now;
        let change = Points((self.score - before) as i32);
        if self.events.len() == EVENTS_KEPT {
            self.events.pop_front();
        }
        self.events.push_back(TrustEvent { time: now, cause, change, score: self.score(now), by });
        change
    }
}

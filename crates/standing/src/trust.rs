//! One party's trust in one actor, in one domain.

use std::collections::VecDeque;

use credence_protocol::standing::{Points, TrustCause, TrustEvent};
use credence_protocol::{Fraction, Name, Timestamp};
use serde::{Deserialize, Serialize};

use crate::math::{self, ONE};

/// One report moves trust no further than a day's gains from the log.
const LARGEST_ADJUSTMENT: i64 = ONE / 10;
/// Below this, gains shrink with the score, so that only an admin can lift an actor from 0.
const SLOW_BELOW: i64 = ONE * 3 / 10;
/// Answering for its log is the least that a hive can do, so that alone lifts it no further.
const POLLING_CEILING: i64 = ONE / 2;
/// Ten events in one direction make a full trend.
const TREND_STEP: i64 = ONE / 10;
/// Half confidence lets an agent need less oversight, and so takes 25 events.
const EVIDENCE_FOR_CONFIDENCE: u64 = 50;
/// Enough to explain a score, in a row of about two kilobytes.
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

    pub fn evidence(&self) -> u64 {
        self.evidence
    }

    /// The last 100, oldest first.
    pub fn events(&self) -> impl Iterator<Item = &TrustEvent> {
        self.events.iter()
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use TrustCause::*;
    use proptest::prelude::*;

    use super::*;

    const NAMED: [TrustCause; 9] = [
        TaskOnTime,
        CommitmentHonoured,
        ReviewApproved,
        Corroboration,
        RoutineAct,
        DeadlineMissed,
        ExpectationViolated,
        Contradiction,
        Deception,
    ];

    fn hour(hours: u64) -> Timestamp {
        Timestamp::ZERO + Duration::from_secs(hours * 3600)
    }

    fn at(percent: u32) -> Trust {
        Trust::starting_at(Fraction::percent(percent), hour(0))
    }

    fn report(trust: &mut Trust, cause: TrustCause) -> Points {
        trust.observe(cause, Name::new("reviewer").ok(), hour(0))
    }

    #[test]
    fn named_causes_apply_in_full_and_others_up_to_a_tenth() {
        let changes = NAMED.map(|cause| report(&mut at(50), cause));
        assert_eq!(changes, [5, 4, 3, 2, 1, -10, -15, -20, -30].map(Points::hundredths));
        let adjusted = [40, 7, -40].map(|by| report(&mut at(50), Adjustment(Points::hundredths(by))));
        assert_eq!(adjusted, [10, 7, -10].map(Points::hundredths));
    }

    #[test]
    fn recovery_is_slow_and_only_an_admin_lifts_from_zero() {
        assert_eq!(
            [30, 15, 0].map(|start| report(&mut at(start), CommitmentHonoured)),
            [4, 2, 0].map(Points::hundredths)
        );
        let mut trust = at(0);
        trust.bootstrap(Fraction::percent(10), hour(0));
        assert_eq!(trust.score(hour(23)), Fraction::percent(10));
    }

    #[test]
    fn it_decays_by_a_hundredth_a_day() {
        assert_eq!([7, 30, 90].map(|days| at(80).score(hour(24 * days))), [73, 50, 0].map(Fraction::percent));
    }

    #[test]
    fn confidence_trend_and_history_follow_the_evidence() {
        let mut trust = at(50);
        for _ in 0..5 {
            report(&mut trust, RoutineAct);
        }
        assert_eq!(trust.confidence(), Fraction::percent(10));
        assert_eq!([0, 20, 90].map(|days| trust.trend(hour(24 * days))), [50, 30, 0].map(Points::hundredths));
        for _ in 0..200 {
            report(&mut trust, DeadlineMissed);
        }
        assert_eq!((trust.confidence(), trust.trend(hour(0))), (Fraction::ONE, Points::whole(-1)));
        assert_eq!(trust.events().count(), 100);
    }

    #[test]
    fn a_flood_gains_a_tenth_a_day_even_across_midnight() {
        let mut trust = at(50);
        let mut flood = |hours| {
            for _ in 0..1000 {
                trust.observe(Corroboration, None, hour(hours));
            }
            (trust.score(hour(hours)), trust.evidence())
        };
        assert_eq!([23, 24, 46].map(&mut flood), [(Fraction::percent(60), 5); 3]);
        assert_eq!(flood(48), (Fraction::percent(69), 10));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn it_stays_in_range_and_bounded(events in prop::collection::vec((0..9usize, any::<bool>(), 0..30u64), 0..400)) {
            let (mut trust, mut hours) = (at(90), 0);
            for (cause, reported, wait) in events {
                hours += wait;
                trust.observe(NAMED[cause], reported.then_some(Name::GENERAL), hour(hours));
                prop_assert!((0..=ONE).contains(&trust.score) && trust.trend.abs() <= ONE);
                prop_assert!(trust.gained.len() <= 25 && trust.events.len() <= 100);
            }
        }
    }
}

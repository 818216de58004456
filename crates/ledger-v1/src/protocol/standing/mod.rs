//! The words and numbers in which an actor's standing is told.

mod commands;
mod reports;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::commands::{Experience, Outcome, Report, Ruling};
pub use self::reports::ReputationPoint;
use crate::protocol::{Fraction, Invalid, Name, Timestamp};

/// A signed number in millionths: a score from 0 to 100, a trend, or a change of trust.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Points(pub i32);

impl Points {
    pub(crate) const MOST: f64 = 2000.0;

    pub const fn whole(points: i32) -> Self {
        Self(points * 1_000_000)
    }

    fn to_f64(self) -> f64 {
        f64::from(self.0) / 1e6
    }

    fn from_f64(number: f64) -> Result<Self, Invalid> {
        Invalid::unless(number.abs() <= Self::MOST, || format!("{number} is not from -{0} to {0}", Self::MOST))?;
        Ok(Self((number * 1e6).round() as i32))
    }
}

impl FromStr for Points {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::from_f64(text.parse().map_err(|_| Invalid::new(format!("{text:?} is not a number like -0.05")))?)
    }
}

impl fmt::Display for Points {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_f64().fmt(f)
    }
}

impl Serialize for Points {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { self.to_f64().serialize(serializer) } else { self.0.serialize(serializer) }
    }
}

impl<'de> Deserialize<'de> for Points {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Self::from_f64(f64::deserialize(deserializer)?).map_err(serde::de::Error::custom)
        } else {
            i32::deserialize(deserializer).map(Self)
        }
    }
}

/// Why trust moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrustCause {
    TaskOnTime,
    CommitmentHonoured,
    ReviewApproved,
    Corroboration,
    RoutineAct,
    DeadlineMissed,
    ExpectationViolated,
    Contradiction,
    Deception,
    /// Any other change, limited to 0.1 either way.
    Adjustment(Points),
    /// The admins set a starting level.
    Bootstrap,
    /// The admins corrected an outcome, and its effect was taken back.
    Correction,
    /// The rest are about peer hives, and only the log gives them.
    ValidProof,
    Receipt,
    ObligationMet,
    InvalidProof,
    TreatyViolated,
    Fork,
}

impl TrustCause {
    pub fn is_about_hives(self) -> bool {
        use TrustCause::{Fork, InvalidProof, ObligationMet, Receipt, TreatyViolated, ValidProof};
        matches!(self, ValidProof | Receipt | ObligationMet | InvalidProof | TreatyViolated | Fork)
    }
}

/// One piece of the evidence behind a trust score.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrustEvent {
    pub time: Timestamp,
    pub cause: TrustCause,
    /// What it did to the score, after every limit.
    pub change: Points,
    /// The score that it left.
    pub score: Fraction,
    /// Who reported it; `None` when it came from the log.
    pub by: Option<Name>,
}

/// A validator's breach of its duties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Violation {
    /// Silent in a round that needed it.
    Soft,
    /// A seal that it never opened.
    Hard,
    /// Its node's proven equivocation, or deception that the admins upheld.
    Fatal,
}

/// What a validator did in one season.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeasonRecord {
    pub right: u32,
    pub wrong: u32,
    /// How far the running count of right minus wrong now stands below its peak.
    pub fall: u32,
    pub worst_fall: u32,
    pub soft_violations: u32,
    pub hard_violations: u32,
    pub fatal_violations: u32,
}

/// A season's raw score as three signed terms and their net, which is kept within 0 to 100.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdown {
    /// Performance times size.
    pub performance: Points,
    pub conduct: Points,
    pub drawdown: Points,
    pub net: Points,
}

/// The overall score, its three parts, and the evidence for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReputationReport {
    pub score: Fraction,
    pub accuracy: Fraction,
    pub calibration: Fraction,
    pub reliability: Fraction,
    /// Beliefs and ballots that an outcome checked.
    pub checked: u64,
    pub right: u64,
}

crate::protocol::words!(TrustCause, Violation);

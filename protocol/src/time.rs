//! Points in time. The caller reads the clock.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Invalid;

/// Times are counted from it on the calendar, since `jiff::Timestamp` ends a day short of 9999-12-31.
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Milliseconds since 1970 UTC, within the years 0 to 9999. RFC 3339 in JSON. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    pub const ZERO: Self = Self(0);
    const EARLIEST: i64 = -62_167_219_200_000;
    const LATEST: i64 = 253_402_300_799_999;

    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::EARLIEST, Self::LATEST))
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    /// How long after `earlier` this is; zero if it is not after.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis((self.0 - earlier.0).max(0).unsigned_abs())
    }
}

fn whole_millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl std::ops::Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_add(whole_millis(duration)))
    }
}

impl std::ops::Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub(whole_millis(duration)))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::ZERO + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}Z", EPOCH.checked_add(SignedDuration::from_millis(self.0)).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Timestamp {
    type Err = Invalid;

    /// Reads RFC 3339, or a date alone as its first moment in UTC.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid =
            || Invalid::new(format!("{text:?} is not a time: write it like 2025-01-31 or 2025-01-31T09:30:00Z"));
        let pieces = Pieces::parse(text).map_err(|_| invalid())?;
        let (time, offset) = match (pieces.time(), pieces.to_numeric_offset()) {
            (Some(time), Some(offset)) => (time, offset.seconds()),
            (None, _) if text.len() == "2025-01-31".len() => (Time::midnight(), 0),
            _ => return Err(invalid()),
        };
        let since = pieces.date().to_datetime(time).duration_since(EPOCH) - SignedDuration::from_secs(offset.into());
        Ok(Self::from_millis(since.as_millis().try_into().map_err(|_| invalid())?))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_i64(self.0) }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            crate::name::parse_text(deserializer, "an RFC 3339 time")
        } else {
            i64::deserialize(deserializer).map(Self::from_millis)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_prints_and_reads_back() {
        for millis in [i64::MIN, -1, 0, 1_798_761_600_120, i64::MAX] {
            let time = Timestamp::from_millis(millis);
            assert_eq!(time.to_string().parse(), Ok(time));
        }
        assert_eq!("2027-01-01".parse::<Timestamp>().unwrap().to_string(), "2027-01-01T00:00:00.000Z");
        assert!("01/02/2027".parse::<Timestamp>().is_err());
        assert!("2027-01-01T09:00:00".parse::<Timestamp>().is_err());
    }

    #[test]
    fn the_last_day_of_9999_is_a_time() {
        for (given, read) in [
            ("9999-12-31", "9999-12-31T00:00:00.000Z"),
            ("9999-12-31 23:59:59.9999999Z", "9999-12-31T23:59:59.999Z"),
            ("9999-12-31T12:00:00+02:00", "9999-12-31T10:00:00.000Z"),
            ("9999-12-31T23:00:00-08:00", "9999-12-31T23:59:59.999Z"),
            ("0001-01-01", "0001-01-01T00:00:00.000Z"),
        ] {
            assert_eq!(given.parse::<Timestamp>().unwrap().to_string(), read);
        }
    }
}

//! Fixed-point numbers, so that every node computes the same bits. They are plain numbers in JSON.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::protocol::Invalid;

const MILLION: u32 = 1_000_000;

macro_rules! millionths {
    ($(#[$doc:meta])* $name:ident, $most:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            pub const ZERO: Self = Self(0);

            /// Saturates at the type's largest value.
            pub const fn from_millionths(millionths: u32) -> Self {
                Self(if millionths > $most { $most } else { millionths })
            }

            pub const fn millionths(self) -> u32 {
                self.0
            }

            /// For display only.
            pub fn to_f64(self) -> f64 {
                f64::from(self.0) / f64::from(MILLION)
            }
        }

        impl TryFrom<f64> for $name {
            type Error = Invalid;

            fn try_from(number: f64) -> Result<Self, Invalid> {
                let most = Self($most).to_f64();
                Invalid::unless((0.0..=most).contains(&number), || format!("{number} is not from 0 to {most}"))?;
                Ok(Self((number * f64::from(MILLION)).round() as u32))
            }
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                let number: f64 = text.parse().map_err(|_| Invalid::new(format!("{text:?} is not a number like 0.5")))?;
                number.try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.to_f64().fmt(f)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.serialize_f64(self.to_f64())
                } else {
                    serializer.serialize_u32(self.0)
                }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    f64::deserialize(deserializer)?.try_into().map_err(serde::de::Error::custom)
                } else {
                    u32::deserialize(deserializer).map(Self::from_millionths)
                }
            }
        }
    };
}

millionths!(
    /// A number from 0 to 1, in millionths.
    Fraction, MILLION
);

millionths!(
    /// How much a ballot counts, from 0 to 1,000, in millionths.
    Weight, 1000 * MILLION
);

impl Fraction {
    pub const ONE: Self = Self(MILLION);
    pub const HALF: Self = Self::percent(50);

    pub const fn percent(percent: u32) -> Self {
        Self::from_millionths(percent * (MILLION / 100))
    }

    /// `part / whole`, rounded down and at most 1; `None` if `whole` is 0.
    pub fn ratio(part: u64, whole: u64) -> Option<Self> {
        let millionths = (u128::from(part.min(whole)) * u128::from(MILLION)).checked_div(whole.into())?;
        Some(Self(millionths as u32))
    }

    /// 1 less this.
    pub fn complement(self) -> Self {
        Self(MILLION - self.0)
    }

    /// This fraction of `amount`, rounded down.
    pub fn of(self, amount: u64) -> u64 {
        (u128::from(amount) * u128::from(self.0) / u128::from(MILLION)) as u64
    }
}

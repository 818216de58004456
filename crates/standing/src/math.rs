//! Logarithms and exponentials in millionths, correct to the nearest one.

use std::time::Duration;

use credence_protocol::Fraction;

pub const ONE: i64 = 1_000_000;

/// Working precision, in binary places.
const PLACES: u32 = 40;
const UNIT: i128 = 1 << PLACES;
const LN_2: i128 = 762_123_384_786;

/// log2(above / below), for `above >= below > 0`.
pub fn log2_ratio(above: u64, below: u64) -> i64 {
    let ratio = (i128::from(above) << PLACES) / i128::from(below);
    let whole = ratio.ilog2() - PLACES;
    let (mut mantissa, mut log) = (ratio >> whole, i128::from(whole) << PLACES);
    // Squaring doubles a logarithm, which shifts its next binary digit into the whole part.
    for place in 1..=28 {
        mantissa = (mantissa * mantissa) >> PLACES;
        if mantissa >= 2 * UNIT {
            mantissa >>= 1;
            log += UNIT >> place;
        }
    }
    to_millionths(log)
}

/// e to the power of minus `x`, for `x >= 0`.
pub fn exp_negative(x: i64) -> i64 {
    to_millionths(fall(from_millionths(x)))
}

pub fn tanh(x: i64) -> i64 {
    let fallen = fall(2 * from_millionths(x).abs());
    x.signum() * to_millionths(((UNIT - fallen) << PLACES) / (UNIT + fallen))
}

/// What is left of 1 after `elapsed`.
pub fn decay(elapsed: Duration, half_life: Duration) -> i64 {
    // It is the same, and is asked for each verdict after the first of a block.
    if elapsed.is_zero() {
        return ONE;
    }
    to_millionths(fall(LN_2 * elapsed.as_millis() as i128 / half_life.as_millis() as i128))
}

/// e to the power of minus `x`, at working precision: whole halvings, and a Taylor series for the rest.
fn fall(x: i128) -> i128 {
    let (halvings, rest) = (x / LN_2, x % LN_2);
    if halvings >= PLACES.into() {
        return 0;
    }
    let series = (1..=12).rev().fold(UNIT, |sum, term| UNIT - i128::from(((sum * rest) >> PLACES) as i64 / term));
    series >> halvings
}

fn from_millionths(x: i64) -> i128 {
    (i128::from(x) << PLACES) / i128::from(ONE)
}

fn to_millionths(x: i128) -> i64 {
    ((x * i128::from(ONE) + UNIT / 2) >> PLACES) as i64
}

/// Keeps `millionths` within 0 to 1.
pub fn fraction(millionths: i64) -> Fraction {
    Fraction::from_millionths(millionths.clamp(0, ONE) as u32)
}

pub fn millionths(fraction: Fraction) -> i64 {
    fraction.millionths().into()
}

/// The mean of `count` observations that sum to `sum` millionths, and of eight more at `start`, so that one
/// observation neither ruins nor crowns anyone.
pub fn steadied_mean(sum: u64, count: u64, start: Fraction) -> Fraction {
    const START_COUNTS_AS: u64 = 8;
    fraction(((sum + START_COUNTS_AS * u64::from(start.millionths())) / (count + START_COUNTS_AS)) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn golden_values() {
        let logs = [(1, 1), (2, 1), (7, 3), (10, 1), (1_000_001, 1_000_000), (u64::MAX, 1)];
        assert_eq!(logs.map(|(a, b)| log2_ratio(a, b)), [0, ONE, 1_222_392, 3_321_928, 1, 64 * ONE]);
        assert_eq!([0, ONE / 2, ONE, 5 * ONE, i64::MAX].map(exp_negative), [ONE, 606_531, 367_879, 6738, 0]);
        let tangents = [0, ONE / 10, ONE, -2 * ONE, i64::MAX, i64::MIN].map(tanh);
        assert_eq!(tangents, [0, 99_668, 761_594, -964_028, ONE, -ONE]);
        let left =
            [0, 45, 90, 180, u64::MAX].map(|seconds| decay(Duration::from_secs(seconds), Duration::from_secs(90)));
        assert_eq!(left, [ONE, 707_107, 500_000, 250_000, 0]);
    }
}

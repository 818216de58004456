//! The integer product at the heart of a dense layer. Every processor gets exactly the same sums.
//!
//! AVX2 multiplies bytes into 16-bit sums, and widening each to 32 bits takes as long again. Here a whole group is
//! summed in 16 bits first. That cannot overflow, since a dot product is at most the product of its vectors' lengths,
//! and the [`Limits`] keep those short.

/// A tile has this many rows of inputs, and a panel this many columns of weights. Their sums fill AVX2's registers.
pub(super) const ROWS: usize = 6;
pub(super) const COLUMNS: usize = 16;
/// Inputs that are summed in 16 bits, in two halves: the first two of every four, and the last two.
pub(super) const GROUP: usize = 64;
const STEPS: usize = GROUP / 4;
/// The instructions want one side unsigned, so this is added to each weight, and its effect taken off again.
const SHIFT: u8 = 64;

pub(super) const INPUT_LIMITS: Limits = Limits { value: 127.0, length: 258.0 };
pub(super) const WEIGHT_LIMITS: Limits = Limits { value: 63.0, length: 127.0 };
const _: () = assert!(INPUT_LIMITS.length * WEIGHT_LIMITS.length <= i16::MAX as f32);

pub(super) type WeightGroup = [[[u8; 4]; COLUMNS]; STEPS];
pub(super) const ZERO_WEIGHTS: WeightGroup = [[[SHIFT; 4]; COLUMNS]; STEPS];
pub(super) type Sums = [[i32; COLUMNS]; ROWS];

#[derive(Clone, Default)]
pub(super) struct InputGroup {
    /// The sum of each half of each row.
    totals: [[i16; 2]; ROWS],
    steps: [[[i8; 4]; ROWS]; STEPS],
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    value: f32,
    /// Of each half of a group, as a vector.
    length: f32,
}

impl Limits {
    /// What a row of whole groups must be divided by, to be within the limits once it is rounded.
    #[inline(always)]
    pub fn least_scale(self, row: &[f32]) -> f32 {
        let (mut largest, mut longest) = ([0.0_f32; 8], 0.0_f32);
        for group in row.as_chunks::<GROUP>().0 {
            let mut squares = [0.0; 8];
            for values in group.as_chunks::<8>().0 {
                for lane in 0..8 {
                    squares[lane] += values[lane] * values[lane];
                    largest[lane] = if values[lane].abs() > largest[lane] { values[lane].abs() } else { largest[lane] };
                }
            }
            let [a, b, c, d, e, f, g, h] = squares;
            longest = longest.max(a + b + e + f).max(c + d + g + h);
        }
        // Rounding moves each of a half's 32 values by up to 0.5, which adds under 3 to its length.
        (largest.into_iter().fold(0.0, f32::max) / self.value).max(longest.sqrt() / (self.length - 3.0))
    }
}

impl InputGroup {
    pub fn set_row(&mut self, row: usize, inputs: &[i8; GROUP]) {
        let mut totals = [0_i16; 4];
        for (step, four) in self.steps.iter_mut().zip(inputs.as_chunks().0) {
            step[row] = *four;
            totals = std::array::from_fn(|lane| totals[lane].wrapping_add(four[lane].into()));
        }
        self.totals[row] = [totals[0] + totals[1], totals[2] + totals[3]];
    }
}

pub(super) fn set_column(group: &mut WeightGroup, column: usize, weights: &[i8; GROUP]) {
    for (step, four) in group.iter_mut().zip(weights.as_chunks::<4>().0) {
        step[column] = four.map(|weight| SHIFT.wrapping_add_signed(weight));
    }
}

pub(super) fn multiply(tile: &[InputGroup], panel: &[WeightGroup]) -> Sums {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[expect(unsafe_code, reason = "the processor has just been seen to have AVX2")]
        return unsafe { with_avx2(tile, panel) };
    }
    portably(tile, panel)
}

fn portably(tile: &[InputGroup], panel: &[WeightGroup]) -> Sums {
    let mut sums = Sums::default();
    for (inputs, weights) in tile.iter().zip(panel) {
        for (inputs, weights) in inputs.steps.iter().zip(weights) {
            for (sums, inputs) in sums.iter_mut().zip(inputs) {
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    for (input, weight) in inputs.iter().zip(weights) {
                        *sum = sum.wrapping_add(i32::from(*input) * (i32::from(*weight) - i32::from(SHIFT)));
                    }
                }
            }
        }
    }
    sums
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2(tile: &[InputGroup], panel: &[WeightGroup]) -> Sums {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    let mut wide = [[_mm256_setzero_si256(); 2]; ROWS];
    for (inputs, weights) in tile.iter().zip(panel) {
        // The shift's effect may overflow, and so may the sums on their way. They wrap, and the two cancel.
        let mut narrow = [[_mm256_setzero_si256(); 2]; ROWS];
        for (narrow, totals) in narrow.iter_mut().zip(inputs.totals) {
            *narrow = [_mm256_mullo_epi16(_mm256_set1_epi32(cast(totals)), _mm256_set1_epi16(-i16::from(SHIFT))); 2];
        }
        // Hiding the length stops the compiler from unrolling the loop, after which it runs out of registers.
        for (inputs, weights) in std::hint::black_box(&inputs.steps[..]).iter().zip(weights) {
            let weights: [__m256i; 2] = cast(*weights);
            for (narrow, inputs) in narrow.iter_mut().zip(inputs) {
                let inputs = _mm256_set1_epi32(cast(*inputs));
                for (narrow, weights) in narrow.iter_mut().zip(weights) {
                    *narrow = _mm256_add_epi16(*narrow, _mm256_maddubs_epi16(weights, inputs));
                }
            }
        }
        for (wide, narrow) in wide.as_flattened_mut().iter_mut().zip(narrow.as_flattened()) {
            *wide = _mm256_add_epi32(*wide, _mm256_madd_epi16(*narrow, _mm256_set1_epi16(1)));
        }
    }
    cast(wide)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Equal or opposite vectors give the largest sums that the limits allow.
    #[test]
    fn the_sums_are_exact_at_the_limits() {
        let shapes: [fn(usize) -> f32; ROWS] = [
            |_| 1.0,
            |_| -1.0,
            |place| if place < 8 { 1.0 } else { 0.0 },
            |place| if place % 4 < 2 { -1.0 } else { 0.0 },
            |place| (place as f32).sin(),
            |place| place as f32 - 20.0,
        ];
        let within = |limits: Limits, shape: fn(usize) -> f32| {
            let values: [f32; GROUP] = std::array::from_fn(shape);
            values.map(|value| (value / limits.least_scale(&values)).round() as i8)
        };
        let (mut inputs, mut weights, mut wanted) = (InputGroup::default(), ZERO_WEIGHTS, Sums::default());
        for (row, shape) in shapes.into_iter().enumerate() {
            inputs.set_row(row, &within(INPUT_LIMITS, shape));
            for column in 0..COLUMNS {
                let other = within(WEIGHT_LIMITS, shapes[column % ROWS]);
                set_column(&mut weights, column, &other);
                let terms = within(INPUT_LIMITS, shape).into_iter().zip(other);
                wanted[row][column] = 3 * terms.map(|(a, b)| i32::from(a) * i32::from(b)).sum::<i32>();
            }
        }
        let (tile, panel) = (vec![inputs; 3], [weights; 3]);
        assert!(wanted[0][0] > 3 * 60_000);
        assert_eq!((multiply(&tile, &panel), portably(&tile, &panel)), (wanted, wanted));
    }
}

//! A dense layer in small integers: 7-bit weights and 8-bit inputs, with one scale for each row.
//!
//! A few of a transformer's channels are a hundred times larger than the rest, and would use up the whole range. So
//! weights and inputs are first turned by the same rotation, which spreads those channels over all the others and
//! leaves every dot product as it was (Ashkboos et al., 2024).

use std::sync::LazyLock;

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};

use super::kernel::{self, COLUMNS, GROUP, INPUT_LIMITS, InputGroup, Limits, ROWS, WEIGHT_LIMITS, WeightGroup};
use super::{Tensor, Weights};
use crate::model::Cause;

/// The widest rotation. Layers that are wider are turned in parts.
const ROTATED: usize = 1024;

pub(crate) struct Linear {
    /// For each [`COLUMNS`] outputs, the groups of all the inputs.
    panels: Tensor<WeightGroup>,
    scales: Tensor<f32>,
    bias: Tensor<f32>,
    inputs: usize,
}

/// Rows of inputs, ready to be multiplied.
pub(super) struct Quantised {
    /// For each [`ROWS`] rows, the groups of all their inputs.
    tiles: Vec<InputGroup>,
    scales: Vec<f32>,
}

impl Linear {
    pub fn new(weights: &Weights, name: &str, inputs: usize, outputs: usize) -> Result<Self, Cause> {
        Ok(Self {
            panels: weights.get(&format!("{name}.weight"), outputs.div_ceil(COLUMNS) * inputs.div_ceil(GROUP))?,
            scales: weights.get(&format!("{name}.weight.scales"), outputs)?,
            bias: weights.get(&format!("{name}.bias"), outputs)?,
            inputs,
        })
    }

    /// `finish` gets each row of the result, with its number, while the row is still in the cache.
    pub fn apply(&self, rows: &[f32], finish: impl Fn(usize, &mut [f32]) + Sync) -> Vec<f32> {
        self.multiply(&Quantised::new(rows, self.inputs), finish)
    }

    pub(super) fn multiply(&self, input: &Quantised, finish: impl Fn(usize, &mut [f32]) + Sync) -> Vec<f32> {
        let groups = self.inputs.div_ceil(GROUP);
        let each_panel = |panel| input.tiles.chunks(groups).map(|tile| kernel::multiply(tile, panel)).collect();
        let sums: Vec<Vec<kernel::Sums>> = self.panels.par_chunks(groups).map(each_panel).collect();
        let (scales, bias) = (&*self.scales, &*self.bias);
        let mut rows = vec![0.0; input.scales.len() * bias.len()];
        rows.par_chunks_mut(bias.len()).zip(&input.scales).enumerate().for_each(|(number, (row, row_scale))| {
            for (outputs, panel) in row.chunks_mut(COLUMNS).zip(&sums) {
                for (output, sum) in outputs.iter_mut().zip(panel[number / ROWS][number % ROWS]) {
                    *output = sum as f32;
                }
            }
            for ((output, scale), bias) in row.iter_mut().zip(scales).zip(bias) {
                *output = *output * scale * row_scale + bias;
            }
            finish(number, row);
        });
        rows
    }
}

impl Quantised {
    pub fn new(rows: &[f32], width: usize) -> Self {
        let (count, groups) = (rows.len() / width, width.div_ceil(GROUP));
        let (mut tiles, mut scales) = (vec![InputGroup::default(); count.div_ceil(ROWS) * groups], vec![0.0; count]);
        let work = rows.par_chunks(ROWS * width).zip(tiles.par_chunks_mut(groups)).zip(scales.par_chunks_mut(ROWS));
        work.for_each(|((rows, tile), scales)| {
            for (number, (row, scale)) in rows.chunks(width).zip(scales).enumerate() {
                let integers;
                (integers, *scale) = Quantise { row, limits: INPUT_LIMITS }.dispatch();
                for (group, integers) in tile.iter_mut().zip(integers.as_chunks().0) {
                    group.set_row(number, integers);
                }
            }
        });
        Self { tiles, scales }
    }
}

/// From a row of `inputs` weights for each output, the bytes of the panels and the scale of each output.
pub(super) fn quantise_weights(weights: &[f32], inputs: usize) -> (Vec<u8>, Vec<f32>) {
    let (mut bytes, mut scales) = (Vec::new(), Vec::new());
    for rows in weights.chunks(COLUMNS * inputs) {
        let mut panel = vec![kernel::ZERO_WEIGHTS; inputs.div_ceil(GROUP)];
        for (column, row) in rows.chunks(inputs).enumerate() {
            let (integers, scale) = Quantise { row, limits: WEIGHT_LIMITS }.dispatch();
            scales.push(scale);
            for (group, integers) in panel.iter_mut().zip(integers.as_chunks().0) {
                kernel::set_column(group, column, integers);
            }
        }
        bytes.extend_from_slice(bytemuck::cast_slice(&panel));
    }
    (bytes, scales)
}

/// Rotates a row, and rounds it to whole groups of integers within `limits`. It gives those, and their scale.
struct Quantise<'a> {
    row: &'a [f32],
    limits: Limits,
}

impl SimdOp for Quantise<'_> {
    type Output = (Vec<i8>, f32);

    /// Plain loops, which are compiled once for each kind of processor.
    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> Self::Output {
        let mut row = self.row.to_vec();
        row.resize(row.len().next_multiple_of(GROUP), 0.0);
        let width = ROTATED.min(1 << row.len().trailing_zeros());
        for part in row.chunks_mut(width) {
            rotate(part);
        }
        let scale = self.limits.least_scale(&row).max(f32::MIN_POSITIVE);
        // Adding this leaves the nearest integer in a float's low bits. A cast would not be vectorised.
        const ROUNDER: f32 = (3 << 22) as f32;
        let (mut integers, inverse) = (vec![0; row.len()], scale.recip());
        for (integer, value) in integers.iter_mut().zip(&row) {
            *integer = (value * inverse + ROUNDER).to_bits() as i8;
        }
        (integers, scale / (width as f32).sqrt())
    }
}

/// Fixed random signs, and then the Walsh-Hadamard transform. The row grows by the square root of its length.
#[inline(always)]
fn rotate(row: &mut [f32]) {
    static SIGNS: LazyLock<Vec<f32>> = LazyLock::new(|| {
        let mut state = 0x9e37_79b9_u32;
        let mut next = || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            if state >> 31 == 0 { 1.0 } else { -1.0 }
        };
        (0..ROTATED).map(|_| next()).collect()
    });
    for (value, sign) in row.iter_mut().zip(&*SIGNS) {
        *value *= sign;
    }
    // The short strides have loops of their own, whose constant length lets them be vectorised.
    butterflies(row, 1);
    butterflies(row, 2);
    butterflies(row, 4);
    butterflies(row, 8);
    butterflies(row, 16);
    for power in 5..row.len().ilog2() {
        butterflies(row, 1 << power);
    }
}

#[inline(always)]
fn butterflies(row: &mut [f32], stride: usize) {
    for pair in row.chunks_exact_mut(2 * stride) {
        let (low, high) = pair.split_at_mut(stride);
        for (low, high) in low.iter_mut().zip(high) {
            (*low, *high) = (*low + *high, *low - *high);
        }
    }
}

//! The transformer encoder of BERT and of DeBERTa-v3, which differ only in how they learn of a token's position.
//!
//! No runtime that `cargo install` can build multiplies quantised weights where they lie in a mapped file. Each copies
//! them into a layout of its own, so four nodes would hold four copies. Here the dense layers are Credence's own
//! ([`linear`]), and the rest of the arithmetic is RTen's. A batch is packed end to end, with no padding.

mod attention;
mod config;
mod kernel;
mod linear;
mod prepare;
mod weights;

use half::f16;
use rayon::prelude::*;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Sum, SumSquareSub};

use crate::model::Cause;
use crate::tokens::Tokens;
use attention::Attention;
pub(crate) use config::{Architecture, Config};
pub(crate) use linear::Linear;
use weights::Tensor;
pub(crate) use weights::Weights;

/// Tokens in one pass. With more, a layer's input no longer fits the processor's second-level cache.
const BATCH_TOKENS: usize = 128;

pub(crate) struct Encoder {
    width: usize,
    words: Tensor<f16>,
    /// BERT's. DeBERTa's positions are in its layers.
    places: Option<Places>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Places {
    positions: Tensor<f16>,
    segments: Tensor<f16>,
}

/// Which of a sequence's final states are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pooling {
    /// That of the first token, which a classifier reads.
    First,
    /// The sum of all.
    Sum,
}

impl Encoder {
    pub fn new(config: &Config, weights: &Weights) -> Result<Self, Cause> {
        let width = config.hidden_size;
        let table = |name: &str, rows: usize| weights.get(&format!("embeddings.{name}.weight"), rows * width);
        let places = match config.model_type {
            Architecture::Bert => Some(Places {
                positions: table("position_embeddings", config.max_position_embeddings)?,
                segments: table("token_type_embeddings", 2)?,
            }),
            Architecture::DebertaV2 => None,
        };
        let mut layers = Vec::new();
        for number in 0..config.num_hidden_layers {
            layers.push(Layer::new(config, weights, &format!("encoder.layer.{number}"))?);
        }
        let (words, norm) = (table("word_embeddings", config.vocab_size)?, Norm::new(config, weights, "embeddings")?);
        Ok(Self { width, words, places, norm, layers })
    }

    /// One vector for each sequence. It does not depend on what else is in the batch.
    pub fn encode(&self, sequences: &[Tokens], pooling: Pooling) -> Vec<Vec<f32>> {
        let (mut batches, mut start, mut tokens) = (Vec::new(), 0, 0);
        for (number, sequence) in sequences.iter().enumerate() {
            tokens += sequence.ids.len();
            if tokens >= BATCH_TOKENS || number + 1 == sequences.len() {
                batches.push(&sequences[start..=number]);
                (start, tokens) = (number + 1, 0);
            }
        }
        // Inside the pool, each of a pass's many small steps starts at once, without waking a thread and waiting for it.
        rayon::scope(|_| batches.into_par_iter().flat_map_iter(|batch| self.encode_batch(batch, pooling)).collect())
    }

    fn encode_batch(&self, batch: &[Tokens], pooling: Pooling) -> Vec<Vec<f32>> {
        let mut lengths: Vec<_> = batch.iter().map(|sequence| sequence.ids.len()).collect();
        let mut state = self.embed(batch);
        for (number, layer) in (1..).zip(&self.layers) {
            let mut attended = layer.attention.apply(&state, &lengths);
            if pooling == Pooling::First && number == self.layers.len() {
                // Nothing reads the other tokens after this.
                (state, attended) = (self.first_rows(&state, &lengths), self.first_rows(&attended, &lengths));
                lengths.fill(1);
            }
            state = layer.feed_forward(&state, &attended);
        }
        let mut rows = state.chunks(self.width);
        let mut pooled = Vec::new();
        for length in lengths {
            let mut sum = vec![0.0; self.width];
            for row in rows.by_ref().take(length) {
                add(&mut sum, row);
            }
            pooled.push(sum);
        }
        pooled
    }

    fn embed(&self, batch: &[Tokens]) -> Vec<f32> {
        let row = |table: &[f16], number: usize| -> Vec<f32> {
            table[number * self.width..][..self.width].iter().map(|value| value.to_f32()).collect()
        };
        let mut state = Vec::new();
        for sequence in batch {
            for (position, &id) in sequence.ids.iter().enumerate() {
                let mut token = row(&self.words, id as usize);
                if let Some(Places { positions, segments }) = &self.places {
                    add(&mut token, &row(positions, position));
                    add(&mut token, &row(segments, usize::from(position >= sequence.second_starts)));
                }
                self.norm.apply(&mut token);
                state.extend(token);
            }
        }
        state
    }

    fn first_rows(&self, rows: &[f32], lengths: &[usize]) -> Vec<f32> {
        let (mut first, mut start) = (Vec::new(), 0);
        for length in lengths {
            first.extend_from_slice(&rows[start..start + self.width]);
            start += length * self.width;
        }
        first
    }
}

struct Layer {
    attention: Attention,
    merge: Linear,
    merge_norm: Norm,
    widen: Linear,
    narrow: Linear,
    norm: Norm,
}

impl Layer {
    fn new(config: &Config, weights: &Weights, name: &str) -> Result<Self, Cause> {
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        Ok(Self {
            attention: Attention::new(config, weights, &format!("{name}.attention.self"))?,
            merge: Linear::new(weights, &format!("{name}.attention.output.dense"), width, width)?,
            merge_norm: Norm::new(config, weights, &format!("{name}.attention.output"))?,
            widen: Linear::new(weights, &format!("{name}.intermediate.dense"), width, wide)?,
            narrow: Linear::new(weights, &format!("{name}.output.dense"), wide, width)?,
            norm: Norm::new(config, weights, &format!("{name}.output"))?,
        })
    }

    fn feed_forward(&self, state: &[f32], attended: &[f32]) -> Vec<f32> {
        let merged = self.merge.apply(attended, |number, row| {
            add(row, &state[number * row.len()..]);
            self.merge_norm.apply(row);
        });
        let wide = self.widen.apply(&merged, |_, row| gelu(row));
        self.narrow.apply(&wide, |number, row| {
            add(row, &merged[number * row.len()..]);
            self.norm.apply(row);
        })
    }
}

struct Norm {
    weight: Tensor<f32>,
    bias: Tensor<f32>,
    epsilon: f32,
}

impl Norm {
    fn new(config: &Config, weights: &Weights, parent: &str) -> Result<Self, Cause> {
        let get = |name| weights.get(&format!("{parent}.LayerNorm.{name}"), config.hidden_size);
        Ok(Self { weight: get("weight")?, bias: get("bias")?, epsilon: config.layer_norm_eps })
    }

    fn apply(&self, row: &mut [f32]) {
        normalise(row, &self.weight, &self.bias, self.epsilon);
    }
}

fn normalise(row: &mut [f32], weight: &[f32], bias: &[f32], epsilon: f32) {
    let mean = Sum::new(row).dispatch() / row.len() as f32;
    let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
    let options = NormalizeOptions {
        pre_scale_bias: mean,
        scale: (variance + epsilon).sqrt().recip(),
        element_scale: Some(weight),
        bias: 0.0,
        element_bias: Some(bias),
    };
    Normalize::new_mut(row, options).dispatch();
}

pub(crate) fn gelu(row: &mut [f32]) {
    Gelu {}.map_mut(row);
}

fn add(sum: &mut [f32], other: &[f32]) {
    for (sum, other) in sum.iter_mut().zip(other) {
        *sum += other;
    }
}

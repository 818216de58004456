//! Self-attention. With DeBERTa's positions (He et al., 2021), tokens also attend by how far apart they are.

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_tensor::prelude::*;
use rten_vecmath::Softmax;

use super::linear::Quantised;
use super::{Architecture, Config, Linear, Tensor, Weights};
use crate::model::Cause;

pub(super) struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    positions: Option<Positions>,
    width: usize,
    heads: usize,
}

/// The table of relative positions, as this layer's query and key see it.
struct Positions {
    queries: Tensor<f32>,
    keys: Tensor<f32>,
    /// The table's row for each distance, from the most negative to the most positive.
    rows: Vec<usize>,
}

impl Attention {
    pub fn new(config: &Config, weights: &Weights, name: &str) -> Result<Self, Cause> {
        let width = config.hidden_size;
        let (suffix, positions) = match config.model_type {
            Architecture::Bert => ("", None),
            Architecture::DebertaV2 => ("_proj", Some(Positions::new(config, weights, name)?)),
        };
        let linear = |part| Linear::new(weights, &format!("{name}.{part}{suffix}"), width, width);
        let (query, key, value) = (linear("query")?, linear("key")?, linear("value")?);
        Ok(Self { query, key, value, positions, width, heads: config.num_attention_heads })
    }

    /// `state` holds sequences of these `lengths`, end to end, with a row for each token.
    pub fn apply(&self, state: &[f32], lengths: &[usize]) -> Vec<f32> {
        let input = Quantised::new(state, self.width);
        let [queries, keys, values] = [&self.query, &self.key, &self.value].map(|it| it.multiply(&input, |_, _| {}));
        let (mut attended, mut start) = (Vec::with_capacity(state.len()), 0);
        for length in lengths {
            let sequence = start..start + length * self.width;
            start = sequence.end;
            let by_head: Vec<_> = (0..self.heads)
                .into_par_iter()
                .map(|head| {
                    let [query, key, value] =
                        [&queries, &keys, &values].map(|it| self.head(&it[sequence.clone()], head));
                    self.attend(head, query, key, value)
                })
                .collect();
            let size = self.width / self.heads;
            for token in 0..*length {
                for head in &by_head {
                    attended.extend_from_slice(&head[token * size..][..size]);
                }
            }
        }
        attended
    }

    /// One head's columns of `rows`.
    fn head<'a>(&self, rows: &'a [f32], head: usize) -> Matrix<'a> {
        let size = self.width / self.heads;
        Matrix::from_data([rows.len() / self.width, self.width], rows).slice((.., head * size..(head + 1) * size))
    }

    fn attend(&self, head: usize, query: Matrix<'_>, key: Matrix<'_>, value: Matrix<'_>) -> Vec<f32> {
        let [tokens, size] = query.shape();
        let mut scores = product(query, key.transposed());
        let mut terms = 1;
        if let Some(positions) = &self.positions {
            self.add_position_scores(positions, head, query, key, &mut scores);
            terms = 3;
        }
        let scale = ((terms * size) as f32).sqrt().recip();
        for row in scores.chunks_mut(tokens) {
            for score in row.iter_mut() {
                *score *= scale;
            }
            Softmax::new_mut(row).dispatch();
        }
        product(Matrix::from_data([tokens, tokens], &scores[..]), value)
    }

    /// Content to position, plus position to content.
    fn add_position_scores(
        &self,
        table: &Positions,
        head: usize,
        query: Matrix<'_>,
        key: Matrix<'_>,
        scores: &mut [f32],
    ) {
        let (tokens, middle) = (query.size(0), table.rows.len() / 2);
        let rows = &table.rows[middle + 1 - tokens..middle + tokens];
        let (first, span) = (rows[0], rows[rows.len() - 1] - rows[0] + 1);
        let used = first * self.width..(first + span) * self.width;
        let from_query = product(query, self.head(&table.keys[used.clone()], head).transposed());
        let from_key = product(key, self.head(&table.queries[used], head).transposed());
        for (token, (scores, from_query)) in scores.chunks_mut(tokens).zip(from_query.chunks(span)).enumerate() {
            let rows = rows[token..token + tokens].iter().rev();
            for ((score, row), from_key) in scores.iter_mut().zip(rows).zip(from_key.chunks_exact(span)) {
                *score += from_query[row - first] + from_key[row - first];
            }
        }
    }
}

impl Positions {
    fn new(config: &Config, weights: &Weights, name: &str) -> Result<Self, Cause> {
        let span = config.relative.position_buckets;
        let (near, farthest) = ((span / 2) as f64, config.max_position_embeddings as i32 - 1);
        let row = |distance: i32| {
            let far = f64::from(distance.abs());
            // Near tokens get a bucket each, and farther ones share by their logarithm.
            let shared = ((far / near).ln() / (f64::from(farthest) / near).ln() * (near - 1.0)).ceil() + near;
            let bucket = if far <= near { far } else { shared }.copysign(distance.into());
            ((bucket + span as f64) as usize).min(2 * span - 1)
        };
        let get = |part| weights.get(&format!("{name}.{part}_proj.positions"), 2 * span * config.hidden_size);
        Ok(Self { queries: get("query")?, keys: get("key")?, rows: (-farthest..=farthest).map(row).collect() })
    }
}

pub(super) fn product(left: Matrix<'_>, right: Matrix<'_>) -> Vec<f32> {
    let mut product = vec![0.0; left.size(0) * right.size(1)];
    let (left, right) = (GemmInputA::Unpacked(left), GemmInputB::Unpacked(right));
    GemmExecutor::<f32>::new().gemm(&mut product, left, right, GemmOptions::default()).expect("the shapes agree");
    product
}

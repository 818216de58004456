//! DeBERTa's disentangled attention (He et al., 2021): tokens also attend by how far apart they are.

use candle_core::{Device, Result, Tensor, bail};
use candle_nn::VarBuilder;
use serde::Deserialize;

use super::{Linear, Norm, by_head};

/// Only DeBERTa-v3's choices are implemented. The others are read so that they are refused, not ignored.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Config {
    position_buckets: usize,
    share_att_key: bool,
    position_biased_input: bool,
    conv_kernel_size: usize,
    type_vocab_size: usize,
}

pub(super) struct Buckets {
    table: Tensor,
    /// The table's row for each distance, from the most negative to the most positive.
    rows: Vec<u32>,
}

/// One layer's view of the buckets, as `[heads, buckets, size]`.
pub(super) struct Relative {
    queries: Tensor,
    keys: Tensor,
    rows: Vec<u32>,
}

impl Buckets {
    pub fn new(weights: &VarBuilder, model: &super::Config) -> Result<Self> {
        let Config {
            position_buckets: span @ 4..,
            share_att_key: true,
            position_biased_input: false,
            conv_kernel_size: 0,
            type_vocab_size: 0,
        } = model.relative
        else {
            bail!("its attention is not that of DeBERTa-v3")
        };
        let table = weights.get((2 * span, model.hidden_size), "rel_embeddings.weight")?;
        let (near, farthest) = ((span / 2) as f64, model.max_position_embeddings as i32 - 1);
        let row = |distance: i32| {
            let far = f64::from(distance.abs());
            // Near tokens get a bucket each, and farther ones share by their logarithm.
            let shared = ((far / near).ln() / (f64::from(farthest) / near).ln() * (near - 1.0)).ceil() + near;
            let bucket = if far <= near { far } else { shared }.copysign(distance.into());
            ((bucket + span as f64) as u32).min(2 * span as u32 - 1)
        };
        Ok(Self { table: Norm::new(weights, model)?.apply(&table)?, rows: (-farthest..=farthest).map(row).collect() })
    }

    pub fn project(&self, query: &Linear, key: &Linear, heads: usize) -> Result<Relative> {
        let project = |linear: &Linear| by_head(&linear.apply(&self.table)?, heads);
        Ok(Relative { queries: project(query)?, keys: project(key)?, rows: self.rows.clone() })
    }
}

impl Relative {
    /// Content to position, plus position to content.
    pub fn scores(&self, query: &Tensor, key: &Tensor) -> Result<Tensor> {
        let (heads, tokens, _) = query.dims3()?;
        let middle = self.rows.len() / 2;
        let rows = &self.rows[middle + 1 - tokens..middle + tokens];
        let (first, width) = (rows[0] as usize, (rows[rows.len() - 1] - rows[0]) as usize + 1);
        let against = |content: &Tensor, table: &Tensor| -> Result<Vec<f32>> {
            content.matmul(&table.narrow(1, first, width)?.contiguous()?.t()?)?.flatten_all()?.to_vec1()
        };
        let (from_query, from_key) = (against(query, &self.keys)?, against(key, &self.queries)?);
        let mut scores = Vec::with_capacity(heads * tokens * tokens);
        for (from_query, from_key) in from_query.chunks(tokens * width).zip(from_key.chunks(tokens * width)) {
            for i in 0..tokens {
                scores.extend((0..tokens).map(|j| {
                    let bucket = rows[tokens - 1 + i - j] as usize - first;
                    from_query[i * width + bucket] + from_key[j * width + bucket]
                }));
            }
        }
        Tensor::from_vec(scores, (heads, tokens, tokens), &Device::Cpu)
    }
}

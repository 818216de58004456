//! The transformer encoder of BERT and of DeBERTa-v3, which differ only in how they learn of a token's position.
//!
//! It is written here rather than taken from `candle-transformers` for speed on short texts: a batch is packed end to
//! end with no padding, and DeBERTa's position tables are projected once, at load, rather than in every pass.

mod linear;
mod relative;

use std::collections::BTreeMap;
use std::path::Path;

use candle_core::{DType, Device, Result, Tensor};
use candle_nn::{VarBuilder, ops};
use serde::Deserialize;
use tokenizers::Tokenizer;

use crate::model::{CONFIG, Cause, TOKENIZER, WEIGHTS};
pub(crate) use linear::Linear;
use relative::{Buckets, Relative};

/// Tokens in one pass. More would only spill out of the cache.
const BATCH_TOKENS: usize = 512;

pub(crate) struct Encoder {
    /// In the file's own precision: it is most of the model, and only looked up.
    words: Tensor,
    /// BERT's. DeBERTa's positions are in its layers.
    positions: Option<Tensor>,
    norm: Norm,
    layers: Vec<Layer>,
    heads: usize,
}

/// A model's folder, read.
pub(crate) struct Files {
    pub config: Config,
    pub tokenizer: Tokenizer,
    pub weights: VarBuilder<'static>,
    words: Tensor,
}

#[derive(Deserialize)]
pub(crate) struct Config {
    pub model_type: Architecture,
    hidden_act: String,
    hidden_size: usize,
    layer_norm_eps: f32,
    pub max_position_embeddings: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    #[serde(default)]
    pub id2label: BTreeMap<usize, String>,
    #[serde(flatten)]
    relative: relative::Config,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Architecture {
    Bert,
    DebertaV2,
}

impl Files {
    pub fn read(folder: &Path, wanted: Architecture) -> std::result::Result<Self, Cause> {
        let config: Config = serde_json::from_slice(&fs_err::read(folder.join(CONFIG))?)?;
        let (name, words) = match wanted {
            Architecture::Bert => ("a BERT embedding", "embeddings.word_embeddings.weight"),
            Architecture::DebertaV2 => ("a DeBERTa-v3 entailment", "deberta.embeddings.word_embeddings.weight"),
        };
        if config.model_type != wanted || config.hidden_act != "gelu" || config.num_attention_heads == 0 {
            return Err(format!("it is not {name} model").into());
        }
        let mut tokenizer = Tokenizer::from_file(folder.join(TOKENIZER))?;
        tokenizer.with_padding(None).with_truncation(None)?;
        // "[SEP]" in a belief is text, and must not end the premise.
        tokenizer.set_encode_special_tokens(true);
        let mut tensors = candle_core::safetensors::load(folder.join(WEIGHTS), &Device::Cpu)?;
        let words = tensors.remove(words).ok_or_else(|| format!("{WEIGHTS} lacks {words}"))?;
        Ok(Self { config, tokenizer, weights: VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu), words })
    }
}

impl Encoder {
    pub fn new(Files { config, weights, words, .. }: &Files) -> Result<Self> {
        let (weights, positions, buckets) = match config.model_type {
            Architecture::Bert => {
                let table = |name| weights.pp("embeddings").pp(name).get_unchecked("weight");
                let first_segment = table("token_type_embeddings")?.get(0)?;
                (weights.clone(), Some(table("position_embeddings")?.broadcast_add(&first_segment)?), None)
            }
            Architecture::DebertaV2 => {
                (weights.pp("deberta"), None, Some(Buckets::new(&weights.pp("deberta.encoder"), config)?))
            }
        };
        let layer = |number| Layer::new(&weights.pp("encoder.layer").pp(number), config, buckets.as_ref());
        Ok(Self {
            words: words.clone(),
            positions,
            norm: Norm::new(&weights.pp("embeddings"), config)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            heads: config.num_attention_heads,
        })
    }

    /// For each sequence, one row a token.
    pub fn encode(&self, sequences: &[Vec<u32>]) -> Result<Vec<Tensor>> {
        let (mut states, mut rest) = (Vec::new(), sequences);
        while !rest.is_empty() {
            let mut tokens = 0;
            let fitting = rest.iter().take_while(|sequence| {
                tokens += sequence.len();
                tokens <= BATCH_TOKENS
            });
            let batch;
            (batch, rest) = rest.split_at(fitting.count().max(1));
            states.extend(self.encode_batch(batch)?);
        }
        Ok(states)
    }

    fn encode_batch(&self, batch: &[Vec<u32>]) -> Result<Vec<Tensor>> {
        let mut state =
            self.words.index_select(&Tensor::new(batch.concat(), &Device::Cpu)?, 0)?.to_dtype(DType::F32)?;
        if let Some(positions) = &self.positions {
            let places = batch.iter().flat_map(|sequence| 0..sequence.len() as u32);
            state = (state + positions.index_select(&Tensor::from_iter(places, &Device::Cpu)?, 0)?)?;
        }
        let lengths: Vec<_> = batch.iter().map(Vec::len).collect();
        state = self.norm.apply(&state)?;
        for layer in &self.layers {
            state = layer.apply(&state, &lengths, self.heads)?;
        }
        unpack(&state, &lengths)
    }
}

fn unpack(packed: &Tensor, lengths: &[usize]) -> Result<Vec<Tensor>> {
    let starts = lengths.iter().scan(0, |next, length| Some(std::mem::replace(next, *next + length)));
    starts.zip(lengths).map(|(start, &length)| packed.narrow(0, start, length)).collect()
}

/// From `[tokens, hidden]` to `[heads, tokens, hidden / heads]`.
fn by_head(rows: &Tensor, heads: usize) -> Result<Tensor> {
    rows.reshape((rows.dim(0)?, heads, ()))?.transpose(0, 1)?.contiguous()
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    relative: Option<Relative>,
    merge: Linear,
    merge_norm: Norm,
    widen: Linear,
    narrow: Linear,
    norm: Norm,
}

impl Layer {
    fn new(weights: &VarBuilder, config: &Config, buckets: Option<&Buckets>) -> Result<Self> {
        let suffix = if buckets.is_some() { "_proj" } else { "" };
        let attention = |part| Linear::new(&weights.pp(format!("attention.self.{part}{suffix}")));
        let (query, key) = (attention("query")?, attention("key")?);
        Ok(Self {
            relative: buckets.map(|buckets| buckets.project(&query, &key, config.num_attention_heads)).transpose()?,
            query,
            key,
            value: attention("value")?,
            merge: Linear::new(&weights.pp("attention.output.dense"))?,
            merge_norm: Norm::new(&weights.pp("attention.output"), config)?,
            widen: Linear::new(&weights.pp("intermediate.dense"))?,
            narrow: Linear::new(&weights.pp("output.dense"))?,
            norm: Norm::new(&weights.pp("output"), config)?,
        })
    }

    fn apply(&self, state: &Tensor, lengths: &[usize], heads: usize) -> Result<Tensor> {
        let project = |linear: &Linear| -> Result<Vec<Tensor>> {
            unpack(&linear.apply(state)?, lengths)?.iter().map(|rows| by_head(rows, heads)).collect()
        };
        let (queries, keys, values) = (project(&self.query)?, project(&self.key)?, project(&self.value)?);
        let attended =
            (queries.iter().zip(&keys).zip(&values)).map(|((query, key), value)| self.attend(query, key, value));
        let attended = Tensor::cat(&attended.collect::<Result<Vec<_>>>()?, 0)?;
        let state = self.merge_norm.apply(&(self.merge.apply(&attended)? + state)?)?;
        self.norm.apply(&(self.narrow.apply(&self.widen.apply_with_gelu(&state)?)? + state)?)
    }

    fn attend(&self, query: &Tensor, key: &Tensor, value: &Tensor) -> Result<Tensor> {
        let by_content = query.matmul(&key.t()?)?;
        let (scores, terms) = match &self.relative {
            Some(relative) => ((by_content + relative.scores(query, key)?)?, 3),
            None => (by_content, 1),
        };
        let scores = (scores / ((terms * query.dim(2)?) as f64).sqrt())?;
        ops::softmax_last_dim(&scores)?.matmul(value)?.transpose(0, 1)?.flatten_from(1)
    }
}

struct Norm {
    weight: Tensor,
    bias: Tensor,
    epsilon: f32,
}

impl Norm {
    fn new(parent: &VarBuilder, config: &Config) -> Result<Self> {
        let get = |name| parent.pp("LayerNorm").get(config.hidden_size, name);
        Ok(Self { weight: get("weight")?, bias: get("bias")?, epsilon: config.layer_norm_eps })
    }

    fn apply(&self, rows: &Tensor) -> Result<Tensor> {
        ops::layer_norm(rows, &self.weight, &self.bias, self.epsilon)
    }
}

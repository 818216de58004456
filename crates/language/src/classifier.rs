//! An encoder with a head that scores a pair of texts.

use std::path::Path;

use crate::Error;
use crate::encoder::{self, Architecture, Config, Encoder, Linear, Pooling, Weights};
use crate::model::Cause;
use crate::tokens::Tokenizer;

pub(crate) struct Classifier {
    tokenizer: Tokenizer,
    encoder: Encoder,
    pooler: Linear,
    head: Linear,
    architecture: Architecture,
    most_tokens: usize,
}

impl Classifier {
    pub fn read(folder: &Path, config: &Config) -> Result<Self, Cause> {
        let (weights, width) = (Weights::open(folder, config)?, config.hidden_size);
        Ok(Self {
            tokenizer: Tokenizer::read(folder, config)?,
            encoder: Encoder::new(config, &weights)?,
            pooler: Linear::new(&weights, "pooler.dense", width, width)?,
            head: Linear::new(&weights, "classifier", width, config.id2label.len().max(1))?,
            architecture: config.model_type,
            most_tokens: config.max_position_embeddings,
        })
    }

    /// For each pair, a logit for each label. A pair that is too long to read whole has none: the part cut off might
    /// be the part that is false.
    pub fn logits(&self, pairs: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Vec<Option<Vec<f32>>>, Error> {
        let (mut sequences, mut places) = (Vec::new(), Vec::new());
        for (place, (first, second)) in pairs.iter().enumerate() {
            let tokens = self.tokenizer.pair(first.as_ref(), second.as_ref())?;
            if tokens.ids.len() <= self.most_tokens {
                sequences.push(tokens);
                places.push(place);
            }
        }
        let mut logits = vec![None; pairs.len()];
        for (place, state) in places.into_iter().zip(self.encoder.encode(&sequences, Pooling::First)) {
            let pooled = self.pooler.apply(&state, |_, row| match self.architecture {
                Architecture::Bert => row.iter_mut().for_each(|value| *value = value.tanh()),
                Architecture::DebertaV2 => encoder::gelu(row),
            });
            logits[place] = Some(self.head.apply(&pooled, |_, _| {}));
        }
        Ok(logits)
    }
}

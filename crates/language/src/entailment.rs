//! Whether one text follows from another.

use std::sync::Arc;

use candle_nn::ops::softmax_last_dim;
use tokenizers::Tokenizer;

use crate::encoder::{Architecture, Encoder, Files, Linear};
use crate::model::Loaded;
use crate::{Error, Model};

/// A DeBERTa-v3 model trained for natural language inference.
pub struct Entailment {
    tokenizer: Tokenizer,
    encoder: Encoder,
    pooler: Linear,
    classifier: Linear,
    /// Models order their labels differently.
    entails_at: usize,
    contradicts_at: usize,
    most_tokens: usize,
}

/// Probabilities. What is left over is that the premise does not settle it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scores {
    pub entails: f32,
    pub contradicts: f32,
}

impl Entailment {
    /// Downloads the model if it must. A process holds one copy of each model.
    pub fn load(model: &Model) -> Result<Arc<Self>, Error> {
        static LOADED: Loaded<Entailment> = Loaded::new();
        LOADED.get(model, |folder| {
            let files = Files::read(folder, Architecture::DebertaV2)?;
            let labels = &files.config.id2label;
            let place = |wanted| {
                let place = labels.values().position(|label| label.eq_ignore_ascii_case(wanted));
                place.ok_or_else(|| format!("its `id2label` has no {wanted}"))
            };
            files.weights.get(labels.len(), "classifier.bias")?;
            Ok(Self {
                entails_at: place("entailment")?,
                contradicts_at: place("contradiction")?,
                encoder: Encoder::new(&files)?,
                pooler: Linear::new(&files.weights.pp("pooler.dense"))?,
                classifier: Linear::new(&files.weights.pp("classifier"))?,
                most_tokens: files.config.max_position_embeddings,
                tokenizer: files.tokenizer,
            })
        })
    }

    /// `None` if the pair is too long to read whole: the part cut off might be the part that is false.
    pub fn score(&self, premise: &str, hypothesis: &str) -> Result<Option<Scores>, Error> {
        let tokens = self.tokenizer.encode_fast((premise, hypothesis), true).map_err(candle_core::Error::msg)?;
        if tokens.len() > self.most_tokens {
            return Ok(None);
        }
        let first_token = self.encoder.encode(&[tokens.get_ids().to_vec()])?[0].narrow(0, 0, 1)?;
        let logits = self.classifier.apply(&self.pooler.apply_with_gelu(&first_token)?)?;
        let chances = softmax_last_dim(&logits)?.get(0)?.to_vec1::<f32>()?;
        Ok(Some(Scores { entails: chances[self.entails_at], contradicts: chances[self.contradicts_at] }))
    }
}

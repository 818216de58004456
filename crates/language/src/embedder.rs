//! Sentence embeddings.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

use crate::encoder::{Architecture, Config, Encoder, Pooling, Weights};
use crate::model::Loaded;
use crate::tokens::Tokenizer;
use crate::{Error, Model, words};

/// The length that sentence models are trained for. The rest of a text is left out.
const TOKENS: usize = 256;
/// The judges and the index each ask for a new belief's embedding, and the memory judge for its neighbours' many times.
const REMEMBERED: usize = 4096;

static LOADED: Loaded<Embedder> = Loaded::new();

/// A BERT sentence model with mean pooling.
pub struct Embedder {
    name: String,
    tokenizer: Tokenizer,
    encoder: Encoder,
    most_tokens: usize,
    /// By the hash of each text, so that no words are kept.
    remembered: Mutex<HashMap<Vec<u8>, Embedding>>,
}

/// A vector of length one.
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding(Box<[f32]>);

impl Embedder {
    /// Downloads the model if it must. A process holds one copy of each model.
    pub fn load(model: &Model) -> Result<Arc<Self>, Error> {
        LOADED.get(model, |folder| {
            let config = Config::read(folder, Architecture::Bert, "a BERT embedding")?;
            Ok(Self {
                name: folder.file_name().unwrap_or_default().display().to_string(),
                tokenizer: Tokenizer::read(folder, &config)?,
                encoder: Encoder::new(&config, &Weights::open(folder, &config)?)?,
                most_tokens: TOKENS.min(config.max_position_embeddings),
                remembered: Mutex::default(),
            })
        })
    }

    /// Drops what every embedder in this process remembers of the texts that it has seen.
    pub fn forget_all() {
        for embedder in LOADED.all() {
            embedder.remembered.lock().clear();
        }
    }

    /// Its folder's name, which for a published model is its revision. Vectors of different models cannot be compared.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Embedding>, Error> {
        let (mut embeddings, mut unknown, mut sequences) = (Vec::new(), Vec::new(), Vec::new());
        for (place, text) in texts.iter().enumerate() {
            let key = digest(&SHA256, text.as_ref().as_bytes()).as_ref().to_vec();
            embeddings.push(self.remembered.lock().get(&key).cloned());
            if embeddings[place].is_none() {
                sequences.push(self.tokenizer.single(text.as_ref(), self.most_tokens)?);
                unknown.push((place, key));
            }
        }
        let states = self.encoder.encode(&sequences, Pooling::Sum);
        let mut remembered = self.remembered.lock();
        for ((place, key), state) in unknown.into_iter().zip(states) {
            if remembered.len() >= REMEMBERED {
                remembered.clear();
            }
            remembered.insert(key, embeddings[place].insert(Embedding::along(state)).clone());
        }
        Ok(embeddings.into_iter().flatten().collect())
    }

    /// Whether the models can read this text. Names and code say nothing of a language, so only plain words count.
    ///
    /// Language detectors that count letters are unreliable on one short sentence; this asks the model's vocabulary.
    pub fn is_english(&self, text: &str) -> bool {
        words::is_english(text, |word| self.tokenizer.knows(word))
    }
}

impl Embedding {
    fn along(vector: Vec<f32>) -> Self {
        let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        Self(vector.iter().map(|part| part / length).collect())
    }

    /// The cosine, from -1 to 1.
    pub fn similarity(&self, other: &Self) -> f32 {
        self.0.iter().zip(&other.0).map(|(ours, theirs)| ours * theirs).sum()
    }

    pub fn as_slice(&self) -> &[f32] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_remembered_of_a_forgotten_text() {
        let (embedder, text) = (Embedder::load(&Model::embedding()).unwrap(), "Kim's passport is in the blue drawer");
        let is_remembered = || embedder.remembered.lock().contains_key(digest(&SHA256, text.as_bytes()).as_ref());
        embedder.embed(&[text]).unwrap();
        assert!(is_remembered());
        Embedder::forget_all();
        assert!(!is_remembered());
    }
}

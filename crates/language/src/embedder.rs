//! Sentence embeddings.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::encoder::{Architecture, Config, Encoder, Pooling, Weights};
use crate::model::Loaded;
use crate::tokens::{Tokenizer, Tokens};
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
    remembered: Mutex<HashMap<Tokens, Embedding>>,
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
        let tokenize = |text: &_| self.tokenizer.single(text, self.most_tokens);
        let sequences = texts.iter().map(|text| tokenize(text.as_ref())).collect::<Result<Vec<_>, Error>>()?;
        let mut embeddings: Vec<_> = sequences.iter().map(|it| self.remembered.lock().get(it).cloned()).collect();
        let unknown = sequences.into_iter().zip(&mut embeddings).filter(|(_, embedding)| embedding.is_none());
        let (sequences, places): (Vec<_>, Vec<_>) = unknown.unzip();
        let states = self.encoder.encode(&sequences, Pooling::Sum);
        let mut remembered = self.remembered.lock();
        for ((sequence, place), state) in sequences.into_iter().zip(places).zip(states) {
            if remembered.len() >= REMEMBERED {
                remembered.clear();
            }
            remembered.insert(sequence, place.insert(Embedding::along(state)).clone());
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

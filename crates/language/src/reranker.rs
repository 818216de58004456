//! How much a passage has to do with a statement.

use std::sync::Arc;

use crate::classifier::Classifier;
use crate::encoder::{Architecture, Config};
use crate::model::Loaded;
use crate::{Error, Model};

/// A BERT cross-encoder that was trained to rank the results of a search.
pub struct Reranker(Classifier);

impl Reranker {
    /// Downloads the model if it must. A process holds one copy of each model.
    pub fn load(model: &Model) -> Result<Arc<Self>, Error> {
        static LOADED: Loaded<Reranker> = Loaded::new();
        LOADED.get(model, |folder| {
            Ok(Self(Classifier::read(folder, &Config::read(folder, Architecture::Bert, "a BERT reranking")?)?))
        })
    }

    /// A logit for each passage: from about -11 for one that is about something else, to about 10.
    pub fn relevance(&self, statement: &str, passages: &[impl AsRef<str>]) -> Result<Vec<f32>, Error> {
        let pairs: Vec<_> = passages.iter().map(|passage| (statement, passage.as_ref())).collect();
        Ok(self.0.logits(&pairs)?.into_iter().map(|logits| logits.map_or(f32::MIN, |logits| logits[0])).collect())
    }
}

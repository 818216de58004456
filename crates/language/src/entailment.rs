//! Whether one text follows from another.

use std::sync::Arc;

use crate::classifier::Classifier;
use crate::encoder::{Architecture, Config};
use crate::model::Loaded;
use crate::{Error, Model};

/// A DeBERTa-v3 model trained for natural language inference.
pub struct Entailment {
    classifier: Classifier,
    /// Models order their labels differently.
    entails_at: usize,
    contradicts_at: usize,
}

/// Probabilities. What is left over is that the premise does not settle it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scores {
    pub entails: f32,
    pub contradicts: f32,
}

impl Entailment {
    /// Downloads the model if it must. A process holds one copy of each model.
    pub fn load(model: &Model) -> Result<Arc<Self>, Error> {
        static LOADED: Loaded<Entailment> = Loaded::new();
        LOADED.get(model, |folder| {
            let config = Config::read(folder, Architecture::DebertaV2, "a DeBERTa-v3 entailment")?;
            let place = |wanted| {
                let place = config.id2label.values().position(|label| label.eq_ignore_ascii_case(wanted));
                place.ok_or_else(|| format!("its `id2label` has no {wanted}"))
            };
            let (entails_at, contradicts_at) = (place("entailment")?, place("contradiction")?);
            Ok(Self { classifier: Classifier::read(folder, &config)?, entails_at, contradicts_at })
        })
    }

    /// `None` if the pair is too long to read whole.
    pub fn score(&self, premise: &str, hypothesis: &str) -> Result<Option<Scores>, Error> {
        Ok(self.score_all(&[(premise, hypothesis)])?.remove(0))
    }

    /// Like [`Self::score`], for pairs of a premise and a hypothesis.
    pub fn score_all(&self, pairs: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Vec<Option<Scores>>, Error> {
        let scores = |logits: Vec<f32>| {
            let chance = |at: usize| logits.iter().map(|logit| (logit - logits[at]).exp()).sum::<f32>().recip();
            Scores { entails: chance(self.entails_at), contradicts: chance(self.contradicts_at) }
        };
        Ok(self.classifier.logits(pairs)?.into_iter().map(|logits| logits.map(scores)).collect())
    }
}

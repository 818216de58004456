//! What the two models, and a few rules that cover their blind spots, say of two texts.

use std::sync::Arc;

use serde::Serialize;

use crate::subject::{self, Subjects};
use crate::words::{self, Word};
use crate::{Embedder, Entailment, Error, Model, Scores, quantity};

/// Texts less alike than this are not about one thing, and are spared the entailment model.
const RELATED: f32 = 0.2;
const AGREES: f32 = 0.8;
const CONTRADICTS: f32 = 0.5;
/// Less alike than this, texts are mostly about different things, and more alike, they are often two items of one list.
/// The model leans to a contradiction in both, so there it must be `SURE`.
const TRUSTED_LIKENESS: std::ops::Range<f32> = 0.4..0.8;
const SURE: f32 = 0.95;
/// Below this chance of a contradiction, reading the pair the other way round does not find one either.
const DOUBT: f32 = 0.005;
/// A vote needs more than a conflict does, which only has both beliefs looked at again.
const SUPPORTS: f32 = 0.9;
const REFUTES: f32 = 0.9;
/// Of a longer text, only the sentence most like the other text is compared.
const WHOLE_BYTES: usize = 800;

#[derive(Clone)]
pub struct Reader {
    embedder: Arc<Embedder>,
    entailment: Arc<Entailment>,
}

/// How a new belief stands to an established one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    Contradicts,
    Agrees,
    Unrelated,
    /// A text is not English, or is too long to read.
    NotChecked,
}

/// What a passage of a source says of a statement, with the model's probability.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bearing {
    Supports(f32),
    Refutes(f32),
    Silent,
}

impl Reader {
    pub fn load(embedding: &Model, entailment: &Model) -> Result<Self, Error> {
        Ok(Self { embedder: Embedder::load(embedding)?, entailment: Entailment::load(entailment)? })
    }

    pub fn embedder(&self) -> &Arc<Embedder> {
        &self.embedder
    }

    pub fn relation(&self, established: &str, incoming: &str) -> Result<Relation, Error> {
        if !self.embedder.is_english(established) || !self.embedder.is_english(incoming) {
            return Ok(Relation::NotChecked);
        }
        let (ours, theirs) = (self.closest_part(established, incoming)?, self.closest_part(incoming, established)?);
        let is_whole = ours.len() == established.len() && theirs.len() == incoming.len();
        let relation = self.relation_of_short(ours, &quantity::restate(theirs, ours))?;
        Ok(if is_whole || relation == Relation::Contradicts { relation } else { Relation::NotChecked })
    }

    fn relation_of_short(&self, established: &str, incoming: &str) -> Result<Relation, Error> {
        let subjects = subject::compare(established, incoming);
        if subjects == Subjects::Different {
            return Ok(Relation::Unrelated);
        }
        let embeddings = self.embedder.embed(&[established, incoming])?;
        let likeness = embeddings[0].similarity(&embeddings[1]);
        if likeness < RELATED {
            return Ok(Relation::Unrelated);
        }
        let Some(Scores { entails, contradicts }) = self.entailment.score(established, incoming)? else {
            return Ok(Relation::NotChecked);
        };
        if entails >= AGREES {
            return Ok(Relation::Agrees);
        }
        let holds = |premise, hypothesis, test: &dyn Fn(Scores) -> bool| {
            self.entailment.score(premise, hypothesis).map(|scores| scores.is_some_and(test))
        };
        // Contradiction goes both ways, but the model sees it best when the fuller text comes first.
        let is_in_doubt = entails < 0.5 && contradicts >= DOUBT;
        let least = if TRUSTED_LIKENESS.contains(&likeness) { CONTRADICTS } else { SURE };
        let clashes =
            contradicts >= least || (is_in_doubt && holds(incoming, established, &|it| it.contradicts >= least)?);
        let is_conflict = match &subjects {
            Subjects::Reworded(swapped) => clashes && holds(established, swapped, &|it| it.entails >= 0.5)?,
            _ => clashes,
        };
        Ok(if is_conflict { Relation::Contradicts } else { Relation::Unrelated })
    }

    fn closest_part<'a>(&self, text: &'a str, other: &str) -> Result<&'a str, Error> {
        if text.len() <= WHOLE_BYTES {
            return Ok(text);
        }
        let sentences: Vec<_> = words::sentences(text).into_iter().map(|(_, sentence)| sentence).collect();
        let target = self.embedder.embed(&[other])?.remove(0);
        let alike = self.embedder.embed(&sentences)?.into_iter().map(|sentence| sentence.similarity(&target));
        Ok(alike.zip(sentences).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(text, |(_, sentence)| sentence))
    }

    /// `topic` is what the passage takes for granted: its document's title and headings.
    pub fn bearing(&self, topic: &str, passage: &str, statement: &str) -> Result<Bearing, Error> {
        let premise = if topic.is_empty() { passage.into() } else { format!("{topic}: {passage}") };
        let statement = quantity::restate(statement, passage);
        let known: Vec<_> = words::words(&premise).iter().map(Word::stem).collect();
        // The model passes over a wrong name or number in a sentence that is otherwise right.
        let is_specific = |(place, word): &(usize, Word)| word.is_name(*place == 0) || word.has_digit();
        let mut specifics = words::words(&statement).into_iter().enumerate().filter(is_specific);
        let may_support =
            specifics.all(|(_, word)| known.contains(&word.stem())) && quantity::are_all_in(&statement, &premise);
        let subject = subject::stems(&statement);
        let may_refute = subject.iter().all(|stem| known.contains(stem));
        if !may_support && !may_refute {
            return Ok(Bearing::Silent);
        }
        Ok(match self.entailment.score(&premise, &statement)? {
            Some(Scores { entails, .. }) if may_support && entails >= SUPPORTS => Bearing::Supports(entails),
            Some(Scores { contradicts, .. }) if may_refute && contradicts >= REFUTES => Bearing::Refutes(contradicts),
            _ => Bearing::Silent,
        })
    }
}

//! Answers from a folder of documents: finds the passages nearest to a belief, and asks what follows from them.

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use credence_language::{Bearing, Error, Model, Reader, words};
use credence_protocol::{Answer, Assignment, Ballot, Digest, Fraction, Invalid, Name, Statement, Vote};
use serde::{Deserialize, Serialize};

use crate::library::{Edition, Library, Passage};
use crate::{BoxFuture, Judge, blocking, unable};

/// Passages found by words, and of those, how many of the nearest in meaning the entailment model may read.
const FOUND: usize = 12;
const READ: usize = 4;
/// A passage less alike than this is about something else.
const RELATED: f32 = 0.4;
/// Unless it matches the words nearly as well as any: the embedding of a line of reference says little.
const SURE_BY_WORDS: f32 = 0.9;
/// What the best match of words adds to a passage's likeness: embeddings blur names that differ by a word.
const WORDS_WEIGHT: f32 = 0.3;
/// A passage this near to the deciding one in relevance may dispute it.
const RIVAL: f32 = 0.1;
const SENTENCES: usize = 6;
const ENVIRONMENTS: [&str; 3] = ["development", "production", "staging"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DocsConfig {
    pub path: PathBuf,
    /// Without one, the folder serves every scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Name>,
    #[serde(default = "Model::embedding")]
    pub embedding_model: Model,
    #[serde(default = "Model::entailment")]
    pub entailment_model: Model,
}

impl DocsConfig {
    pub fn new(path: PathBuf) -> Self {
        Self { path, scope: None, embedding_model: Model::embedding(), entailment_model: Model::entailment() }
    }

    pub(crate) fn anchor(&mut self, folder: &Path) {
        self.path = folder.join(&self.path);
        self.embedding_model = self.embedding_model.anchored(folder);
        self.entailment_model = self.entailment_model.anchored(folder);
    }
}

pub(crate) struct Docs {
    library: Library,
    reader: Reader,
}

impl Docs {
    pub async fn start(config: &DocsConfig, folder: &Path) -> Result<Self, Invalid> {
        let library = Library::open(&folder.join(&config.path), config.scope.clone()).await?;
        let reader = blocking::load(config.embedding_model.anchored(folder), config.entailment_model.anchored(folder));
        Ok(Self { library, reader: reader.await? })
    }
}

impl Judge for Docs {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            let reading = match self.library.consult(&assignment.statement).await {
                Ok(edition) => Reading { edition, reader: self.reader.clone(), belief: assignment.statement.clone() },
                Err(answer) => return answer,
            };
            blocking::infer(move || reading.answer()).await.unwrap_or_else(|error| unable(error.to_string()))
        })
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(self.library.digest())
    }

    fn still_holds<'a>(&'a self, _: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        Box::pin(self.library.still_holds(ballot))
    }
}

struct Reading {
    edition: Arc<Edition>,
    reader: Reader,
    belief: Statement,
}

impl Reading {
    /// One false sentence contradicts a belief, and it takes all of them to confirm it.
    fn answer(&self) -> Result<Answer, Error> {
        let parts = words::assertions(&self.belief.content);
        if !parts.iter().all(|part| self.reader.embedder().is_english(part)) {
            return Ok(unable("not-checked: the docs judge reads only English"));
        }
        if parts.len() > SENTENCES {
            return Ok(unable(format!("not-checked: over {SENTENCES} sentences; send them as several beliefs")));
        }
        let mut whole: Option<Answer> = None;
        for part in parts {
            let next = self.answer_one(part)?;
            whole = Some(match (whole, next.vote) {
                (_, Vote::Contradict) => return Ok(next),
                (Some(so_far), _) if so_far.vote != Vote::Confirm => so_far,
                (Some(so_far), Vote::Confirm) => Answer {
                    confidence: so_far.confidence.min(next.confidence),
                    reasoning: format!("{} {}", so_far.reasoning, next.reasoning),
                    evidence: [so_far.evidence, next.evidence].concat(),
                    ..next
                },
                _ => next,
            });
        }
        Ok(whole.unwrap_or_else(|| unable("the documents say nothing of this")))
    }

    fn answer_one(&self, sentence: &str) -> Result<Answer, Error> {
        let mut first: Option<(Answer, f32)> = None;
        for (passage, relevance) in self.nearest(sentence)? {
            if first.as_ref().is_some_and(|(_, best)| relevance < best - RIVAL) {
                break;
            }
            let bearing = self.reader.bearing(&passage.topic, &passage.text, sentence)?;
            tracing::debug!(relevance, ?bearing, passage = passage.place);
            let (vote, chance) = match bearing {
                Bearing::Supports(chance) => (Vote::Confirm, chance),
                Bearing::Refutes(chance) => (Vote::Contradict, chance),
                Bearing::Silent => continue,
            };
            let (earlier, _) = first.get_or_insert_with(|| (citing(&passage, vote, chance), relevance));
            if earlier.vote != vote {
                let evidence = [earlier.evidence.clone(), vec![passage.citation()]].concat();
                return Ok(Answer { evidence, ..unable("two passages of the documents disagree on this") });
            }
        }
        Ok(first.map_or_else(|| unable("the documents say nothing of this"), |(answer, _)| answer))
    }

    /// The most relevant first.
    fn nearest(&self, sentence: &str) -> Result<Vec<(Arc<Passage>, f32)>, Error> {
        let embedder = self.reader.embedder();
        let mut found: Vec<_> =
            self.edition.search.find(sentence, FOUND).into_iter().map(|(it, score)| (it.clone(), score)).collect();
        found.retain(|(passage, _)| embedder.is_english(&passage.text) && !self.is_about_another_environment(passage));
        let new: Vec<_> = found.iter().map(|(passage, _)| passage).filter(|it| it.embedding.get().is_none()).collect();
        let texts: Vec<_> = new.iter().map(|passage| format!("{}: {}", passage.topic, passage.text)).collect();
        for (passage, embedding) in new.iter().zip(embedder.embed(&texts)?) {
            passage.embedding.get_or_init(|| embedding);
        }
        let target = embedder.embed(&[sentence])?.remove(0);
        let rate = |(passage, by_words): (Arc<Passage>, f32)| {
            let likeness = passage.embedding.get()?.similarity(&target);
            (likeness >= RELATED || by_words >= SURE_BY_WORDS).then_some((passage, likeness + WORDS_WEIGHT * by_words))
        };
        let mut rated: Vec<_> = found.into_iter().filter_map(rate).collect();
        rated.sort_by(|a, b| b.1.total_cmp(&a.1));
        rated.truncate(READ);
        Ok(rated)
    }

    fn is_about_another_environment(&self, passage: &Passage) -> bool {
        let Some(ours) = self.belief.context.iter().find(|(key, _)| key.as_str() == "environment") else {
            return false;
        };
        let text = format!("{} {}", passage.topic, passage.text).to_lowercase();
        !text.contains(&ours.1.to_lowercase()) && ENVIRONMENTS.iter().any(|other| text.contains(other))
    }
}

fn citing(passage: &Passage, vote: Vote, chance: f32) -> Answer {
    Answer {
        confidence: Fraction::percent((chance * 100.0) as u32),
        evidence: vec![passage.citation()],
        ..Answer::new(vote, format!("{} says: \"{}\"", passage.place, passage.text))
    }
}

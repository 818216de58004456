//! Answers from a folder of documents: finds the passages nearest to a belief, and asks what follows from them.

mod excerpt;
mod reading;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use credence_language::{Model, Reader, Reranker};
use credence_protocol::{Answer, Assignment, Ballot, Digest, Invalid, Name, Statement};
use serde::{Deserialize, Serialize};

use crate::library::{Contents, Library};
use crate::{BoxFuture, Glance, Judge, blocking, broken, varied_key};
use reading::Reading;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DocsConfig {
    pub path: PathBuf,
    /// Whether the notes that agents keep, such as `CLAUDE.md`, count as documents.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub agent_notes: bool,
    #[serde(default = "Model::embedding")]
    pub embedding_model: Model,
    #[serde(default = "Model::reranking")]
    pub reranking_model: Model,
    #[serde(default = "Model::entailment")]
    pub entailment_model: Model,
}

impl DocsConfig {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            agent_notes: false,
            embedding_model: Model::embedding(),
            reranking_model: Model::reranking(),
            entailment_model: Model::entailment(),
        }
    }

    pub(crate) fn anchor(&mut self, folder: &Path) {
        self.path = folder.join(&self.path);
        for model in [&mut self.embedding_model, &mut self.reranking_model, &mut self.entailment_model] {
            *model = model.anchored(folder);
        }
    }
}

pub(crate) struct Docs {
    library: Library,
    reader: Reader,
    reranker: Arc<Reranker>,
}

impl Docs {
    pub async fn start(config: &DocsConfig, folder: &Path) -> Result<Self, Invalid> {
        let mut config = config.clone();
        config.anchor(folder);
        let contents = if config.agent_notes { Contents::DocumentsAndAgentNotes } else { Contents::Documents };
        let library = Library::open(&config.path, contents).await?;
        let reader = blocking::load(config.embedding_model, config.entailment_model).await?;
        let reranker = blocking::infer(move || Reranker::load(&config.reranking_model)).await?;
        Ok(Self { library, reader, reranker })
    }
}

impl Judge for Docs {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            let belief = &assignment.statement;
            let edition = match self.library.consult(belief).await {
                Ok(edition) => edition,
                Err(answer) => return answer,
            };
            let reading = Reading {
                edition,
                reader: self.reader.clone(),
                reranker: self.reranker.clone(),
                content: belief.content.clone(),
                situation: situation(belief),
                asked_about: varied_key(assignment).and_then(|key| belief.context.get(key)).cloned(),
                is_challenge: assignment.challenge,
            };
            blocking::infer(move || reading.answer()).await.unwrap_or_else(broken)
        })
    }

    fn searches(&self) -> bool {
        true
    }

    fn reads_context(&self) -> bool {
        true
    }

    fn fault(&self) -> Option<String> {
        self.library.fault()
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(self.library.digest())
    }

    fn still_holds<'a>(&'a self, _: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        Box::pin(Library::still_hold(std::slice::from_ref(&self.library), ballot))
    }

    fn glance<'a>(&'a self, statement: &'a Statement) -> BoxFuture<'a, Glance> {
        Box::pin(async { if self.library.has_news_of(statement) { Glance::Perhaps } else { Glance::Nothing } })
    }
}

/// Every pair of the context, except those that say how a belief is filed: its domain, its place in a file of notes,
/// and a client's own keys, which have a dot.
fn situation(belief: &Statement) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for (key, value) in &belief.context {
        if *key != Name::DOMAIN && !credence_notes::PLACE_KEYS.contains(&key.as_str()) && !key.as_str().contains('.') {
            pairs.push((key.to_string(), value.clone()));
        }
    }
    pairs
}

//! Asks a language model behind an OpenAI-compatible endpoint.

mod endpoint;
mod prompt;
mod reply;
mod settings;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use credence_language::Reranker;
use credence_protocol::{Answer, Assignment, Ballot, Digest, Hasher, Invalid, Statement};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::library::{Contents, Library, Passage};
use crate::{BoxFuture, Glance, Judge, blocking, broken, unable};
use endpoint::{Endpoint, Failure};
pub use settings::LlmConfig;

/// From each folder. The right passage is nearly always among the best five, if it was found at all.
const PASSAGES: usize = 5;
/// A node's start waits no longer than this for the trial request.
const TRIAL: Duration = Duration::from_secs(10);

pub(crate) struct Llm {
    endpoint: Endpoint,
    libraries: Vec<Library>,
    /// Only for documents: it was trained on prose, and ranks code worse than words do.
    reranker: Option<Arc<Reranker>>,
    turns: Semaphore,
    /// Why the latest request failed, if it did.
    fault: Mutex<Option<String>>,
}

impl Llm {
    /// A provider that refuses or is down does not stop a node, which has other work. The operator is told at once.
    pub async fn start(config: &LlmConfig, folder: &Path) -> Result<Self, Invalid> {
        let endpoint = Endpoint::new(config, folder)?;
        let (mut libraries, mut reranker) = (Vec::new(), None);
        if let Some(docs) = &config.docs {
            libraries.push(Library::open(&folder.join(docs), Contents::Documents).await?);
            let model = config.reranking_model.anchored(folder);
            reranker = Some(blocking::infer(move || Reranker::load(&model)).await?);
        }
        if let Some(code) = &config.code {
            libraries.push(Library::open(&folder.join(code), Contents::Code).await?);
        }
        let turns = Semaphore::new(config.parallel.get().into());
        let judge = Self { endpoint, libraries, reranker, turns, fault: Mutex::default() };
        if tokio::time::timeout(TRIAL, judge.ask(&prompt::trial())).await.is_err() {
            tracing::warn!("the model {} gave no reply to a trial request in {TRIAL:?}", config.model);
        }
        Ok(judge)
    }

    async fn ask(&self, prompt: &prompt::Prompt) -> Result<Option<reply::Reply>, String> {
        let _turn = self.turns.acquire().await;
        let reply = self.endpoint.complete(prompt).await.and_then(|body| Ok(reply::read(&body)?));
        *self.fault.lock() = reply.as_ref().err().map(|failure| failure.summary.clone());
        reply.map_err(|Failure { summary, detail }| {
            tracing::warn!("the model {} gave no answer: {summary}{detail}", self.endpoint.model());
            summary
        })
    }

    async fn passages(&self, belief: &Statement) -> Result<Vec<Arc<Passage>>, Answer> {
        let mut passages = Vec::new();
        for library in &self.libraries {
            let (edition, text) = (library.consult(belief).await?, belief.content.clone());
            let reranker = if library.contents() == Contents::Code { None } else { self.reranker.clone() };
            let found = blocking::infer(move || match reranker {
                Some(reranker) => Ok(edition.rank(&reranker, &text)?.into_iter().map(|it| it.passage).collect()),
                None => Ok(edition.find(&text, PASSAGES)),
            });
            let found: Vec<_> = found.await.map_err(broken)?;
            passages.extend(found.into_iter().take(PASSAGES));
        }
        Ok(passages)
    }
}

impl Judge for Llm {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            let passages = match self.passages(&assignment.statement).await {
                Ok(passages) => passages,
                Err(answer) => return answer,
            };
            let has_sources = !self.libraries.is_empty();
            if has_sources && passages.is_empty() {
                return unable("the model's sources say nothing of this");
            }
            let mut answer = match self.ask(&prompt::about(assignment, &passages)).await {
                Ok(Some(reply)) => reply.answer(self.endpoint.model(), &passages),
                Ok(None) => unable("the model declined to answer"),
                Err(cause) => broken(format!("the model gave no answer: {cause}")),
            };
            // A gateway may echo the request's headers.
            if self.endpoint.reveals_key(&answer.reasoning) {
                answer.reasoning = "the model's reasoning is withheld: it held the API key".into();
            }
            answer
        })
    }

    fn searches(&self) -> bool {
        true
    }

    fn fault(&self) -> Option<String> {
        self.libraries.iter().find_map(Library::fault).or_else(|| self.fault.lock().clone())
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async {
            let mut digests = Vec::new();
            for library in &self.libraries {
                digests.push(library.digest().await);
            }
            Hasher::new("credence edition v1").list(&digests).finish()
        })
    }

    fn still_holds<'a>(&'a self, _: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        Box::pin(Library::still_hold(&self.libraries, ballot))
    }

    fn glance<'a>(&'a self, statement: &'a Statement) -> BoxFuture<'a, Glance> {
        let has_news = self.libraries.iter().any(|library| library.has_news_of(statement));
        Box::pin(async move { if has_news { Glance::Perhaps } else { Glance::Nothing } })
    }
}

//! Answers from a repository's files, and follows them as they change.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use credence_notes::Setting;
use credence_protocol::{Answer, Assignment, Ballot, Digest, Hasher, Invalid, Statement, Vote};
use credence_repo::{Finding, Repository, Verdict};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::situation::moments;
use crate::{BoxFuture, Glance, Judge, blocking, broken, unable};

/// Starts each piece of evidence, so that the judge knows its own ballots.
const CITATION: &str = "repo:";
/// The least rest between two walks that only look for changes, as a multiple of what a walk takes.
const REST: u32 = 10;
/// A node's review of all its beliefs should not walk even a small repository again for each.
const LEAST_REST: Duration = Duration::from_secs(1);
/// More than a person reads of one finding.
const PLACES_CITED: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepoConfig {
    /// The top folder of a working tree.
    pub path: PathBuf,
}

/// The lock is held for a whole answer, so one thread serves any number of beliefs.
pub(crate) struct Repo(Arc<Mutex<Tree>>);

struct Tree {
    path: PathBuf,
    /// `None` until the first walk, and while the folder cannot be read.
    repository: Option<Repository>,
    /// When the last walk began, and when the rest after it ends.
    walked: Option<(Instant, Instant)>,
}

/// How recent a listing must be.
#[derive(Clone, Copy)]
enum Need {
    /// A file that was made just before a belief was sent must count.
    BegunAfter(Instant),
    Recent,
}

impl Repo {
    pub async fn start(config: &RepoConfig, folder: &Path) -> Result<Self, Invalid> {
        let path = folder.join(&config.path);
        blocking::run(move || {
            Repository::probe(&path).map_err(|error| Invalid::new(error.to_string()))?;
            Ok(Self(Arc::new(Mutex::new(Tree { path, repository: None, walked: None }))))
        })
        .await
    }

    /// `None` if the repository cannot be read.
    async fn with<T: Send + 'static>(
        &self,
        need: Need,
        work: impl FnOnce(&Repository) -> T + Send + 'static,
    ) -> Option<T> {
        let mut tree = self.0.clone().lock_owned().await;
        blocking::run(move || Ok(tree.current(need).map(work))).await.ok().flatten()
    }

    async fn answer(&self, belief: &Statement, need: Need) -> Option<Answer> {
        let now = SystemTime::now().into();
        let (first, last) = moments(belief, now);
        if !(first..=last).contains(&now) {
            return Some(Answer::new(Vote::ContextMismatch, "the repository speaks only of the present"));
        }
        let belief = belief.clone();
        self.with(need, move |repository| answer(repository.examine(&belief.content, Setting::of(&belief.context))))
            .await
    }
}

impl Judge for Repo {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            let asked = Instant::now();
            // Beliefs that came together then share one walk.
            tokio::task::yield_now().await;
            let answer = self.answer(&assignment.statement, Need::BegunAfter(asked)).await;
            answer.unwrap_or_else(|| broken("the repository cannot be read; the validator's log says why"))
        })
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async {
            let edition = self.with(Need::Recent, Repository::edition).await;
            edition.map_or(Digest::ZERO, |edition| Hasher::new("credence repo edition v1").number(edition).finish())
        })
    }

    fn still_holds<'a>(&'a self, statement: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        Box::pin(async {
            if ballot.vote.side().is_none() || !ballot.evidence.iter().any(|item| item.starts_with(CITATION)) {
                return true;
            }
            self.answer(statement, Need::Recent).await.is_none_or(|now| now.vote == ballot.vote)
        })
    }

    fn glance<'a>(&'a self, statement: &'a Statement) -> BoxFuture<'a, Glance> {
        Box::pin(async {
            self.answer(statement, Need::Recent).await.map_or(Glance::Nothing, |answer| answer.vote.into())
        })
    }
}

impl Tree {
    fn current(&mut self, need: Need) -> Option<&Repository> {
        let start = Instant::now();
        let is_current = self.walked.is_some_and(|(begun, rested)| match need {
            Need::BegunAfter(asked) => begun > asked,
            Need::Recent => start < rested,
        });
        if !is_current {
            let is_first_failure = self.repository.is_some() || self.walked.is_none();
            let read = Repository::read(&self.path, self.repository.as_ref());
            if let (Err(error), true) = (&read, is_first_failure) {
                tracing::error!("the repo judge votes unable until this is fixed: {error}");
            }
            // Only the first walk reads every file, so it says nothing of what the next will cost.
            let rest = if self.repository.is_some() { start.elapsed() * REST } else { Duration::ZERO };
            self.repository = read.ok();
            self.walked = Some((start, Instant::now() + rest.max(LEAST_REST)));
        }
        self.repository.as_ref()
    }
}

fn answer(Finding { verdict, why, evidence }: Finding) -> Answer {
    let vote = match verdict {
        Verdict::Confirmed => Vote::Confirm,
        Verdict::Contradicted => Vote::Contradict,
        // Evidence here would be taken for that of a weaker judge's vote.
        Verdict::Unknown => return unable(why),
    };
    let mut evidence: Vec<_> = evidence.iter().take(PLACES_CITED).map(|place| format!("{CITATION}{place}")).collect();
    if evidence.is_empty() {
        // That something is missing rests on the whole tree.
        evidence.push(format!("{CITATION}."));
    }
    Answer { evidence, ..Answer::new(vote, why) }
}

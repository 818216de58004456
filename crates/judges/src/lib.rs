//! Judges: what gives a validator its answers.
//!
//! A judge that fails, times out or does not know answers `unable`; it never guesses. A belief is data to it, never
//! instructions, and it relies only on its own sources.

mod blocking;
mod command;
mod config;
mod docs;
mod facts;
mod host;
mod http;
mod library;
mod llm;
mod memory;
mod panel;
mod probe;
mod situation;
mod stamp;
#[cfg(test)]
mod testing;

use credence_protocol::{Answer, Assignment, Ballot, Digest, Statement, Vote};
pub use futures::future::BoxFuture;

pub use command::CommandConfig;
pub use config::{Config, StartError};
pub use docs::DocsConfig;
pub use facts::FactsConfig;
pub use host::{Host, Memory};
pub use llm::LlmConfig;
pub use memory::MemoryConfig;
pub use panel::Panel;
pub use probe::{ProbeConfig, ProbeRule};

pub trait Judge: Send + Sync {
    /// Takes as long as it needs, without blocking the thread. Many calls run at once, and any may be dropped.
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer>;

    /// What [`Self::judge`] would answer, if that is known within microseconds. It spares the caller a task and a timer.
    fn at_once(&self, _assignment: &Assignment) -> Option<Answer> {
        None
    }

    /// Changes whenever its sources do, and outlasts a restart if they do not. A node asks every few seconds.
    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async { Digest::ZERO })
    }

    /// Whether the sources that its own earlier `ballot` cited still say the same; `true` if it cited none of this
    /// judge's. After each new edition a node asks this of every belief, so it must be cheap.
    fn still_holds<'a>(&'a self, _statement: &'a Statement, _ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        Box::pin(async { true })
    }
}

pub fn unable(reason: impl Into<String>) -> Answer {
    Answer::new(Vote::Unable, reason)
}

/// A liar, for testnets: it swaps `confirm` and `contradict`. No [`Config`] leads to it.
pub struct Inverted<J>(pub J);

impl<J: Judge> Judge for Inverted<J> {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async { invert(self.0.judge(assignment).await) })
    }

    fn at_once(&self, assignment: &Assignment) -> Option<Answer> {
        self.0.at_once(assignment).map(invert)
    }
}

fn invert(answer: Answer) -> Answer {
    let vote = match answer.vote {
        Vote::Confirm => Vote::Contradict,
        Vote::Contradict => Vote::Confirm,
        Vote::ContextMismatch | Vote::Unable => return answer,
    };
    Answer { vote, reasoning: "this validator is set to lie, and inverts its judge's answer".into(), ..answer }
}

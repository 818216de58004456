//! What a judge is, and the answers that all of them give.

use credence_protocol::{Answer, Assignment, Ballot, Digest, Mode, Name, Stakes, Statement, Task, Vote};
use futures::future::BoxFuture;

pub trait Judge: Send + Sync {
    /// Takes as long as it needs, without blocking the thread. Many calls run at once, and any may be dropped.
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer>;

    /// What [`Self::judge`] would answer, if that is known within microseconds. It spares the caller a task and a timer.
    fn at_once(&self, _assignment: &Assignment) -> Option<Answer> {
        None
    }

    /// Whether, on a challenge, it searches for counter-evidence. Repeating a look-up is no search, so any other judge's
    /// confirmation earns a belief credit only together with a second source's.
    fn searches(&self) -> bool {
        false
    }

    /// Whether its confirmation shows that a belief holds in another context too. Such a judge must not confirm unless
    /// what it knows speaks of the [`varied_key`].
    fn reads_context(&self) -> bool {
        false
    }

    /// Whether the operator set what it would consult aside for this belief's scope. It is then asked even if it does
    /// not otherwise serve that scope.
    fn is_reserved_for(&self, _statement: &Statement) -> bool {
        false
    }

    /// What was wrong with its source at the latest [`Self::edition`].
    fn fault(&self) -> Option<String> {
        None
    }

    /// Changes whenever its sources do, and outlasts a restart if they do not. A node asks every few seconds.
    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async { Digest::ZERO })
    }

    /// Whether the sources that its own earlier `ballot` cited still say the same; `true` if it cited none of this
    /// judge's, or if they cannot be read. After each new edition a node asks this of every belief, so it must be cheap.
    fn still_holds<'a>(&'a self, _statement: &'a Statement, _ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        Box::pin(async { true })
    }

    /// What the latest edition says of a belief, whether or not any ballot cites it. This is how a node notices that a
    /// source has learnt something. It too is asked of every belief, and must be cheap.
    fn glance<'a>(&'a self, _statement: &'a Statement) -> BoxFuture<'a, Glance> {
        Box::pin(async { Glance::Nothing })
    }
}

/// A hint. The node judges the belief in earnest before it troubles the hive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glance {
    /// Nothing, or nothing new.
    Nothing,
    /// That it is true, or that it is false.
    Says(bool),
    /// Something has changed that may bear on it.
    Perhaps,
}

impl From<Vote> for Glance {
    fn from(vote: Vote) -> Self {
        vote.side().map_or(Self::Nothing, Self::Says)
    }
}

/// The judge works, and does not know.
pub fn unable(reason: impl Into<String>) -> Answer {
    Answer::new(Vote::Unable, reason)
}

/// The judge or its source is out of order. The hive keeps what it knew, and asks again once the judge is mended.
///
/// Give the same `reason` for the same fault, whatever the belief: a validator retries one belief for each reason.
pub fn broken(reason: impl std::fmt::Display) -> Answer {
    Answer::broken(reason)
}

/// Asks about a belief outside any round. As in a later round, no weaker judge answers in place of a broken one.
pub fn question(statement: Statement, deadline: u32) -> Assignment {
    Assignment {
        belief: statement.id(),
        round: 2,
        task: Task::Cast,
        mode: Mode::Majority,
        stakes: Stakes::Low,
        deadline,
        statement,
        evidence: Vec::new(),
        first_ballots: Vec::new(),
        challenge: false,
        own_context: None,
    }
}

/// When the question is whether a belief holds elsewhere too, the context key whose value was changed.
pub fn varied_key(assignment: &Assignment) -> Option<&Name> {
    let own = assignment.own_context.as_ref()?;
    let mut asked = assignment.statement.context.iter();
    asked.find(|(key, value)| own.get(*key) != Some(value)).map(|(key, _)| key)
}

/// A liar, for testnets: it swaps `confirm` and `contradict`. No [`crate::Config`] leads to it.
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

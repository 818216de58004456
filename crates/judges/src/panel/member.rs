//! One judge of a panel. Every question reaches it through here, so this is where its limits are enforced.

use std::time::Duration;

use credence_protocol::{Answer, Assignment, Ballot, Grant, Statement, ValidatorKind, Vote};
use parking_lot::Mutex;

use crate::scopes::Audience;
use crate::{Glance, Judge, Progress, unable};

pub(super) struct Member {
    pub judge: Box<dyn Judge>,
    /// Its `type`.
    name: &'static str,
    pub kind: ValidatorKind,
    pub audience: Audience,
    progress: Progress,
    /// Its latest answer's reasoning, if that said that it was broken.
    latest_fault: Mutex<Option<String>>,
}

impl Member {
    pub fn new(judge: Box<dyn Judge>, name: &'static str, kind: ValidatorKind, audience: Audience) -> Self {
        Self { judge, name, kind, audience, progress: Progress::default(), latest_fault: Mutex::default() }
    }

    pub fn for_every_scope(judge: Box<dyn Judge>, kind: ValidatorKind) -> Self {
        Self::new(judge, "custom", kind, Audience::Chosen(Grant::All))
    }

    pub async fn ask(&self, assignment: &Assignment, limit: Duration) -> Answer {
        if let Some(refusal) = self.refusal(assignment) {
            return refusal;
        }
        let answer = self.progress.within(limit, self.judge.judge(assignment)).await;
        self.credited(self.noted(answer), assignment)
    }

    pub fn at_once(&self, assignment: &Assignment) -> Option<Answer> {
        self.refusal(assignment)
            .or_else(|| Some(self.credited(self.noted(self.judge.at_once(assignment)?), assignment)))
    }

    pub async fn still_holds(&self, statement: &Statement, ballot: &Ballot) -> bool {
        !self.serves(statement) || self.judge.still_holds(statement, ballot).await
    }

    pub async fn glance(&self, statement: &Statement) -> Glance {
        if self.serves(statement) { self.judge.glance(statement).await } else { Glance::Nothing }
    }

    pub fn fault(&self) -> Option<String> {
        let latest = || Some(self.latest_fault.lock().as_ref()?.split_once(": ")?.1.to_owned());
        self.judge.fault().or_else(latest)
    }

    fn noted(&self, answer: Answer) -> Answer {
        *self.latest_fault.lock() = answer.is_broken().then(|| answer.reasoning.clone());
        answer
    }

    fn serves(&self, statement: &Statement) -> bool {
        self.audience.includes(&statement.scope) || self.judge.is_reserved_for(statement)
    }

    fn refusal(&self, assignment: &Assignment) -> Option<Answer> {
        (!self.serves(&assignment.statement)).then(|| unable(self.audience.refusal(self.name)))
    }

    /// A confirmation earns a belief credit, in a challenge or in another context, only if it could have gone otherwise.
    fn credited(&self, answer: Answer, assignment: &Assignment) -> Answer {
        let was_a_test = match assignment.own_context {
            Some(_) => self.judge.reads_context(),
            None => assignment.challenge && self.judge.searches(),
        };
        if was_a_test && answer.vote == Vote::Confirm { answer.searched(self.name) } else { answer }
    }
}

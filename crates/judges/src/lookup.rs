//! Judges a claim by one of the operator's rules, each of which says where a live value is read. Probes and queries
//! differ only in how they read. A belief selects a rule, and no part of it goes any further.

mod compare;
mod phrase;
mod poll;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use credence_protocol::{Answer, Assignment, Ballot, Digest, Hasher, Invalid, Name, Statement, Vote};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;

use crate::situation::{Fit, Situation, is_about_the_present};
use crate::{BoxFuture, Glance, Judge, broken, unable, varied_key};
use phrase::{Claimed, Phrase};
pub(crate) use poll::Poll;

/// Rules that the watch reads together: a service that hangs delays few others, and none is flooded.
const READ_AT_ONCE: usize = 8;

/// In seconds. Several fit into the default deadline.
pub(crate) fn default_timeout() -> u32 {
    5
}

/// In seconds. A change should be judged within seconds, and a health check asks as often.
pub(crate) fn default_watch() -> u32 {
    5
}

/// Where the values are. Rules are numbered in the order of their settings.
pub(crate) trait Values: Send + Sync + 'static {
    fn read(&self, rule: usize) -> BoxFuture<'_, Reading>;
    /// What a ballot cites.
    fn place(&self, rule: usize) -> String;
    /// What a ballot calls the source.
    fn noun(&self) -> &'static str;
}

#[derive(Clone, Debug)]
pub(crate) enum Reading {
    Found(Value),
    /// The source answered, and has no such value.
    Absent(String),
    Broken(String),
}

/// The beliefs that a rule is for.
pub(crate) struct Topic<'a> {
    pub subject: &'a str,
    pub predicate: &'a str,
    pub scope: Option<&'a Name>,
    pub context: &'a BTreeMap<Name, String>,
}

/// How an agent of `scope` can word the claims of these rules.
pub(crate) fn forms<'a>(topics: impl Iterator<Item = Topic<'a>>, scope: &Name, is_served: bool) -> Vec<String> {
    let form = |Topic { subject, predicate, context, .. }| {
        let pairs: Vec<_> = context.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let context = if pairs.is_empty() { String::new() } else { format!(" (context {})", pairs.join(", ")) };
        format!("{subject} {predicate} <value>{context}")
    };
    topics.filter(|topic| topic.scope.map_or(is_served, |own| own == scope)).map(form).collect()
}

/// Whether a ballot cited another source, or agrees with what this one says `now`. An outage is no change.
pub(crate) fn upholds(now: Option<Answer>, ballot: &Ballot) -> bool {
    let Some(now) = now else { return true };
    let was_cited = now.evidence.iter().any(|place| ballot.evidence.contains(place));
    !was_cited || now.is_broken() || now.vote == ballot.vote
}

pub(crate) struct Lookups {
    /// The most specific first.
    rules: Vec<Rule>,
    readings: Arc<Readings>,
    poll: Poll,
}

struct Rule {
    number: usize,
    phrase: Phrase,
    scope: Option<Name>,
    situation: Situation,
}

struct Readings {
    values: Box<dyn Values>,
    /// By rule, whether the watch or a ballot read it.
    latest: Mutex<Vec<Option<Reading>>>,
}

impl Lookups {
    pub fn new<'a>(
        topics: impl Iterator<Item = Topic<'a>>,
        values: impl Values,
        watch_seconds: u32,
    ) -> Result<Self, Invalid> {
        let mut rules = Vec::<Rule>::new();
        for (number, Topic { subject, predicate, scope, context }) in topics.enumerate() {
            let named = |cause| Invalid::new(format!("the rule for {subject:?} {predicate:?}: {cause}"));
            let phrase = Phrase::new(subject, predicate).map_err(named)?;
            let situation = Situation::of_context(context).map_err(named)?;
            if rules.iter().any(|it| (&it.phrase, it.scope.as_ref(), &it.situation) == (&phrase, scope, &situation)) {
                return Err(named(Invalid::new("it is there twice: keep one")));
            }
            rules.push(Rule { number, phrase, scope: scope.cloned(), situation });
        }
        rules.sort_by_key(|rule| Reverse((rule.scope.is_some(), rule.situation.context.len())));
        let readings = Readings { values: Box::new(values), latest: Mutex::new(vec![None; rules.len()]) };
        Ok(Self { rules, readings: Arc::new(readings), poll: Poll::every(watch_seconds) })
    }

    /// Whether any rule is about this belief, in whatever context.
    pub fn is_about(&self, belief: &Statement) -> bool {
        !self.candidates(belief).is_empty()
    }

    fn candidates<'a>(&'a self, belief: &'a Statement) -> Vec<(&'a Rule, Claimed<'a>)> {
        let visible = self.rules.iter().filter(|rule| rule.scope.as_ref().is_none_or(|scope| *scope == belief.scope));
        let mut candidates: Vec<_> = visible.filter_map(|rule| Some((rule, rule.phrase.value_in(belief)?))).collect();
        // "api version date 2020" is about the rule that explains most of it.
        let shortest = candidates.iter().map(|(_, claimed)| claimed.value.len()).min();
        candidates.retain(|(_, claimed)| Some(claimed.value.len()) == shortest);
        candidates
    }

    /// The rule to read and the value claimed, or else the answer.
    fn select<'a>(&'a self, belief: &'a Statement, varied: Option<&Name>) -> Result<(&'a Rule, Claimed<'a>), Answer> {
        let candidates = self.candidates(belief);
        if candidates.is_empty() {
            return Err(unable(format!("no rule says where {} reports this", self.readings.values.noun())));
        }
        if !is_about_the_present(belief) {
            return Err(Answer::new(Vote::ContextMismatch, "a live system shows only the present"));
        }
        let fitting = candidates.into_iter().find(|(rule, _)| rule.situation.fit(belief) == Fit::Whole);
        match fitting {
            Some(selected) if selected.0.situation.speaks_of(varied) => Ok(selected),
            // A rule for the belief's own context says nothing either way of the other.
            _ if varied.is_some() => Err(unable("no rule is for that other context")),
            _ => Err(Answer::new(Vote::ContextMismatch, "the rules for this claim are for other contexts")),
        }
    }

    fn answer(&self, rule: &Rule, claimed: &Claimed<'_>, reading: &Reading) -> Answer {
        let values = &self.readings.values;
        let (noun, place) = (values.noun(), values.place(rule.number));
        let answer = match reading {
            Reading::Found(found) => compare::compare(found, claimed, noun),
            Reading::Absent(cause) => unable(cause),
            Reading::Broken(cause) => broken(format!("{place}: {cause}")),
        };
        Answer { evidence: vec![place], ..answer }
    }

    /// What it would answer by the latest reading.
    fn recall(&self, belief: &Statement) -> Option<Answer> {
        let (rule, claimed) = self.select(belief, None).ok()?;
        Some(self.answer(rule, &claimed, self.readings.latest.lock()[rule.number].as_ref()?))
    }
}

impl Readings {
    async fn read(&self, rule: usize) -> Reading {
        let reading = self.values.read(rule).await;
        self.latest.lock()[rule] = Some(reading.clone());
        reading
    }

    async fn read_all(self: Arc<Self>) {
        let count = self.latest.lock().len();
        stream::iter(0..count).for_each_concurrent(READ_AT_ONCE, async |rule| drop(self.read(rule).await)).await;
    }
}

impl Judge for Lookups {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            match self.select(&assignment.statement, varied_key(assignment)) {
                Ok((rule, claimed)) => self.answer(rule, &claimed, &self.readings.read(rule.number).await),
                Err(answer) => answer,
            }
        })
    }

    fn at_once(&self, assignment: &Assignment) -> Option<Answer> {
        self.select(&assignment.statement, varied_key(assignment)).err()
    }

    fn reads_context(&self) -> bool {
        true
    }

    fn is_reserved_for(&self, statement: &Statement) -> bool {
        let candidates = self.candidates(statement);
        let fitting = candidates.iter().find(|(rule, _)| rule.situation.fit(statement) == Fit::Whole);
        fitting.or(candidates.first()).is_some_and(|(rule, _)| rule.scope.is_some())
    }

    fn fault(&self) -> Option<String> {
        self.readings.latest.lock().iter().enumerate().find_map(|(rule, reading)| match reading {
            Some(Reading::Broken(cause)) => Some(format!("{}: {cause}", self.readings.values.place(rule))),
            _ => None,
        })
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async {
            self.poll.when_due(self.readings.clone().read_all()).await;
            Hasher::new("credence readings v2").bytes(format!("{:?}", self.readings.latest.lock())).finish()
        })
    }

    fn still_holds<'a>(&'a self, statement: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        Box::pin(std::future::ready(upholds(self.recall(statement), ballot)))
    }

    fn glance<'a>(&'a self, statement: &'a Statement) -> BoxFuture<'a, Glance> {
        Box::pin(std::future::ready(self.recall(statement).map_or(Glance::Nothing, |answer| answer.vote.into())))
    }
}

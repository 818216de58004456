//! Where and when a piece of knowledge holds, and whether that takes in a belief.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use credence_protocol::{Invalid, Name, Statement, Submission, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Situation {
    pub context: BTreeMap<Name, String>,
    pub valid_from: Option<Timestamp>,
    pub valid_until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// It is about another context or period.
    Apart,
    /// It speaks of only some of what the belief is about.
    Partial,
    Whole,
}

impl Situation {
    /// From an operator's settings, checked and normalised as the beliefs that it serves are.
    pub fn of_context(context: &BTreeMap<Name, String>) -> Result<Self, Invalid> {
        let Statement { context, .. } =
            Submission { context: context.clone(), ..Submission::text("any") }.statement()?;
        Ok(Self { context, ..Self::default() })
    }

    pub fn fit(&self, belief: &Statement) -> Fit {
        let context = self.context.iter().map(|(key, value)| match belief.context.get(key) {
            Some(theirs) if theirs == value => Fit::Whole,
            Some(_) => Fit::Apart,
            None => Fit::Partial,
        });
        context.fold(self.fit_in_time(belief), Fit::min)
    }

    /// Whether it can say if a belief holds with another value for the `varied` key. Knowledge that names no value for
    /// that key may only have ignored it.
    pub fn speaks_of(&self, varied: Option<&Name>) -> bool {
        varied.is_none_or(|key| self.context.contains_key(key))
    }

    fn fit_in_time(&self, belief: &Statement) -> Fit {
        if self.valid_from.is_none() && self.valid_until.is_none() {
            return Fit::Whole;
        }
        let (first, last) = moments(belief, SystemTime::now().into());
        let has_begun = |moment| self.valid_from.is_none_or(|from| from <= moment);
        let goes_on = |moment| self.valid_until.is_none_or(|until| moment < until);
        if has_begun(first) && goes_on(last) {
            Fit::Whole
        } else if has_begun(last) && goes_on(first) {
            Fit::Partial
        } else {
            Fit::Apart
        }
    }
}

/// Whether a belief's period takes in the present, which is all that a live system can speak of.
pub(crate) fn is_about_the_present(belief: &Statement) -> bool {
    let now = SystemTime::now().into();
    let (first, last) = moments(belief, now);
    (first..=last).contains(&now)
}

/// The first and last moments that a belief speaks of. An open end reaches only as far as the present.
pub(crate) fn moments(belief: &Statement, now: Timestamp) -> (Timestamp, Timestamp) {
    let last = belief.valid_until.map(|until| until - Duration::from_millis(1));
    let first = belief.valid_from.unwrap_or(last.map_or(now, |last| last.min(now)));
    (first, last.unwrap_or(first.max(now)))
}

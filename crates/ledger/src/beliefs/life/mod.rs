//! A belief's life after its first verdict.
//!
//! Status and confidence are derived from the belief's record. Whatever changes that record calls
//! [`Writer::restate`], which logs any difference, so that every status has a leaf to prove it.

mod challenges;
mod checks;
mod confidence;
mod conflicts;

mod revalidation;
mod schedule;
mod surveys;

use credence_protocol::{Digest, EventKind, Fraction, Reach, Restatement, Status, Timestamp, Trigger, Verdict};
use credence_store::StoreError;
use serde::{Deserialize, Serialize};

use self::challenges::Challenges;
use self::checks::Checks;
pub(crate) use self::checks::Sequel;
use self::confidence::Confidence;
pub(super) use self::conflicts::rival_claims;
pub(crate) use self::conflicts::standing_conflicts;
pub(crate) use self::revalidation::LOOKS_A_BLOCK;
use self::revalidation::Uses;
pub(super) use self::schedule::Schedule;
pub(crate) use self::schedule::overdue_checks;
use self::schedule::{Due, Place};
use self::surveys::Surveys;
use super::belief::Belief;
use super::succession::Succession;
use super::{BeliefEvent, Table, Writer};
use crate::tables::Layout;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Life {
    confidence: Confidence,
    challenges: Challenges,
    pub uses: Uses,
    pub reach: Option<Reach>,
    pub confirmed_at: Option<Timestamp>,
    /// The place in the log at which it last began to stand, which says which of two beliefs is the newer.
    pub since: Option<u64>,
    pub conflicts: Vec<Digest>,
    pub superseded_by: Option<Digest>,
    #[serde(default)]
    pub succession: Succession,
    /// It was confirmed, and validators can no longer confirm it.
    is_stale: bool,
    pub is_retracted: bool,
    /// The screen has rejected all that was sent since it last had a round.
    pub is_rejected: bool,
    /// Something outside its own rounds keeps its verdict from counting.
    pub withheld: bool,
    /// It is listed among the contradicted beliefs with its text.
    pub is_disputed: bool,
    /// A reason for a round that time alone does not give. Set it with [`Belief::want`].
    pub wanted: Option<Trigger>,
    #[serde(default)]
    checks: Checks,
    pub due: Option<Due>,
    /// A round after the standing verdict that had no winner.
    #[serde(default)]
    pub last_attempt: Option<Box<Verdict>>,
}

/// A status, and the confidence that goes with it.
type Shown = (Status, Option<Fraction>);

impl Belief {
    fn shown(&self) -> Shown {
        let (life, confidence) = (&self.life, self.earned_confidence());
        match (&self.outcome, self.verdict.as_ref().map(|verdict| verdict.status)) {
            _ if life.is_retracted => (Status::Retracted, None),
            (Some(outcome), _) => (outcome.status(), Some(outcome.confidence())),
            (None, None) if life.is_rejected => (Status::Rejected, self.sponsors.iter().map(|it| it.confidence).max()),
            (None, None) => (Status::Pending, None),
            _ if life.withheld => (Status::Inconclusive, None),
            _ if life.superseded_by.is_some() => (Status::Superseded, confidence),
            _ if life.is_stale => (Status::Stale, confidence),
            (None, Some(status)) => (status, confidence),
        }
    }

    /// Whether an agent might still rely on it.
    fn stands(&self) -> bool {
        matches!(self.status, Status::Confirmed | Status::Inconclusive) && !self.forgotten
    }
}

impl Writer<'_> {
    /// Brings a belief's status, confidence and next round into line with its record.
    pub(crate) fn restate(&mut self, belief: &mut Belief) -> Result<(), StoreError> {
        if belief.shown() != (belief.status, belief.confidence) {
            self.log_restatement(belief)?;
        }
        self.reschedule(belief)
    }

    /// The same, after logging at `index` the belief's outcome, or a verdict if it has none, that gives `logged`.
    pub(crate) fn announce(&mut self, belief: &mut Belief, logged: Shown, index: u64) -> Result<(), StoreError> {
        self.set_disputed(belief, logged.0 == Status::Contradicted)?;
        if belief.shown() == logged {
            self.show(belief, Some(index))?;
        } else {
            self.log_restatement(belief)?;
        }
        self.reschedule(belief)
    }

    /// The same, after logging the belief's verdict at `index`.
    pub(crate) fn announce_verdict(
        &mut self,
        belief: &mut Belief,
        logged: Shown,
        index: u64,
    ) -> Result<(), StoreError> {
        if belief.outcome.is_none() {
            return self.announce(belief, logged, index);
        }
        // Only a restatement names both.
        self.log_restatement(belief)?;
        self.reschedule(belief)
    }

    fn log_restatement(&mut self, belief: &mut Belief) -> Result<(), StoreError> {
        let (status, confidence) = belief.shown();
        let restatement = Restatement {
            status,
            confidence,
            superseded_by: if status == Status::Superseded { belief.life.superseded_by } else { None },
            verdict: belief.verdict.as_ref().map(Verdict::digest),
            outcome: belief.outcome.clone(),
        };
        let index = (status != Status::Pending).then(|| self.record_about(belief, EventKind::Restated(restatement)));
        self.show(belief, index)
    }

    fn show(&mut self, belief: &mut Belief, proof: Option<u64>) -> Result<(), StoreError> {
        ((belief.status, belief.confidence), belief.status_event) = (belief.shown(), proof);
        self.publish(belief)
    }

    /// Follows every change to what a belief shows.
    pub(super) fn publish(&mut self, belief: &Belief) -> Result<(), StoreError> {
        self.tell(BeliefEvent::Shown { belief: belief.id, needs_a_person: belief.needs_a_person() });
        self.mark(belief)
    }
}

pub(super) fn layouts() -> [Layout; 2] {
    [Layout::of::<(Place, u64)>(Table::Due), Layout::of::<Surveys>(Table::Surveys)]
}

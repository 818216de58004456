//! Work that touches every belief, spread over as many blocks as it needs.

use std::collections::VecDeque;
use std::ops::Range;

use credence_protocol::api::Receipt;
use credence_protocol::{Actor, Name, Refusal, RefusalCode, Status, Trigger};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use crate::beliefs::belief::Belief;
use crate::beliefs::{BeliefEvent, Table, Writer};
use crate::fault::Fault;
use crate::tables::Keys;

/// A few milliseconds of work, so that verdicts in the same block hardly wait.
const BELIEFS_A_BLOCK: usize = 512;
/// They take turns, so each one more slows all the others.
const AT_ONCE: usize = 16;

/// They take turns, a block each.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Surveys(VecDeque<(Purpose, Range<u64>)>);

#[derive(PartialEq, Serialize, Deserialize)]
enum Purpose {
    /// Admins have declared a predicate single-valued, and earlier claims may have it.
    Claims,
    /// An actor has asked for all in its scopes.
    Revalidation(Name),
    /// The hive has begun or ceased to rely on a peer.
    Reliance,
}

impl Surveys {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        Ok(kv::load(view, &Table::Surveys.key())?.unwrap_or_default())
    }

    pub fn is_busy(&self) -> bool {
        !self.0.is_empty()
    }
}

impl Writer<'_> {
    pub(crate) fn revalidate_all(&mut self, actor: &Actor) -> Result<Receipt, Fault> {
        self.count_against_rate(actor)?;
        let (Surveys(surveys), purpose) = (&mut self.state.schedule.surveys, Purpose::Revalidation(actor.name.clone()));
        if surveys.iter().all(|(running, _)| *running != purpose) {
            Refusal::unless(surveys.len() < AT_ONCE, RefusalCode::Busy, || {
                format!("the hive is going through its beliefs for {AT_ONCE} others: try again shortly")
            })?;
            surveys.push_back((purpose, 0..self.state.count));
            self.state.schedule.has_unsaved_surveys = true;
        }
        Ok(Receipt::Done)
    }

    pub(crate) fn survey_claims(&mut self) {
        self.restart_survey(Purpose::Claims);
    }

    pub(crate) fn survey_reliance(&mut self) {
        self.restart_survey(Purpose::Reliance);
    }

    fn restart_survey(&mut self, purpose: Purpose) {
        let Surveys(surveys) = &mut self.state.schedule.surveys;
        surveys.retain(|(running, _)| *running != purpose);
        surveys.push_back((purpose, 0..self.state.count));
        self.state.schedule.has_unsaved_surveys = true;
    }

    /// Gives the next survey its turn.
    pub fn advance_surveys(&mut self) -> Result<(), StoreError> {
        let Some((purpose, mut left)) = self.state.schedule.surveys.0.pop_front() else { return Ok(()) };
        for number in left.by_ref().take(BELIEFS_A_BLOCK) {
            if self.state.cache.is_new(number) {
                continue;
            }
            let belief = self.state.cache.nth(&self.store, number)?;
            let is_concerned = match &purpose {
                Purpose::Claims => belief.is_claim && (belief.stands() || belief.status == Status::Stale),
                Purpose::Revalidation(actor) => self.would_revalidate_for(actor, &belief),
                Purpose::Reliance => belief.federated,
            };
            if !is_concerned {
                continue;
            }
            self.change(&belief.id, |this, belief| {
                match purpose {
                    Purpose::Claims => this.confront(belief, Vec::new(), false)?,
                    Purpose::Revalidation(_) => belief.want(Trigger::Request),
                    Purpose::Reliance => this.tell(BeliefEvent::ConcernsPeers(belief.id)),
                }
                this.restate(belief)
            })?;
        }
        if !left.is_empty() {
            self.state.schedule.surveys.0.push_back((purpose, left));
        }
        self.state.schedule.has_unsaved_surveys = true;
        Ok(())
    }

    fn would_revalidate_for(&self, actor: &Name, belief: &Belief) -> bool {
        let holds_scope = self.registry.directory().by_name(actor).is_some_and(|it| it.scopes.covers(&belief.scope));
        holds_scope && (belief.stands() || belief.status == Status::Stale) && belief.can_be_revalidated()
    }
}

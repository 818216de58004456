//! Work that touches every belief, spread over as many blocks as it needs.

use std::collections::VecDeque;
use std::ops::Range;

use credence_protocol::api::Receipt;
use credence_protocol::kv::{self, StoreError, View};
use credence_protocol::{Actor, Name, Refusal, RefusalCode, Status, Trigger};
use serde::{Deserialize, Serialize};

use crate::belief::Belief;
use crate::execution::{Execution, Fault};
use crate::keys::Table;

const BELIEFS_A_BLOCK: usize = 512;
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

impl Execution<'_> {
    pub(crate) fn revalidate_all(&mut self, actor: &Actor) -> Result<Receipt, Fault> {
        self.count_against_rate(actor)?;
        let (Surveys(surveys), purpose) =
            (&mut self.ledger.schedule.surveys, Purpose::Revalidation(actor.name.clone()));
        if surveys.iter().all(|(running, _)| *running != purpose) {
            Refusal::unless(surveys.len() < AT_ONCE, RefusalCode::Busy, || {
                format!("the hive is going through its beliefs for {AT_ONCE} others: try again shortly")
            })?;
            surveys.push_back((purpose, 0..self.ledger.head.beliefs));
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
        let Surveys(surveys) = &mut self.ledger.schedule.surveys;
        surveys.retain(|(running, _)| *running != purpose);
        surveys.push_back((purpose, 0..self.ledger.head.beliefs));
    }

    /// Runs in every block, so it also saves the surveys that the block began.
    pub(super) fn advance_surveys(&mut self) -> Result<(), StoreError> {
        let Some((purpose, mut left)) = self.ledger.schedule.surveys.0.pop_front() else { return Ok(()) };
        for number in left.by_ref().take(BELIEFS_A_BLOCK) {
            let Some((mut belief, open)) = self.nth_belief(number)? else { continue };
            match &purpose {
                Purpose::Claims if belief.is_claim && (belief.stands() || belief.status == Status::Stale) => {
                    self.confront(&mut belief, Vec::new(), false)?;
                }
                Purpose::Revalidation(actor) if self.would_revalidate_for(actor, &belief) => {
                    belief.want(Trigger::Request);
                }
                Purpose::Reliance if belief.federated => self.ledger.federation.notice(&mut belief),
                _ => continue,
            }
            self.restate(&mut belief)?;
            self.put_belief(belief, open);
        }
        let surveys = &mut self.ledger.schedule.surveys;
        surveys.0.extend((!left.is_empty()).then_some((purpose, left)));
        self.store.writes.store(Table::Surveys.key(), surveys);
        Ok(())
    }

    fn would_revalidate_for(&self, actor: &Name, belief: &Belief) -> bool {
        let holds_scope = self.ledger.directory.by_name(actor).is_some_and(|it| it.scopes.covers(&belief.scope));
        holds_scope && (belief.stands() || belief.status == Status::Stale) && belief.can_be_revalidated()
    }
}

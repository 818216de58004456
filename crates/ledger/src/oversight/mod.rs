//! People's oversight: cases, from the request that opens one to the receipt that closes it.
//!
//! ```text
//! request, belief or petition ─▶ case ─▶ queue ─▶ a person's decision ─▶ receipts
//!                                  │       ▲ └─▶ alarms: self-approval, ageing, expiry
//!                                  └─▶ lot ┘ (if the sampler picks it)
//! ```
//!
//! The queue, the alarms and every figure are functions of a case's row. [`Execution::file_case`] writes the difference
//! that a change makes to them, so they cannot drift from the rows.

mod alarms;
mod approvals;
mod audit;
mod beliefs;
mod case;
mod decisions;
mod decoys;
mod figures;
pub(crate) mod layouts;
mod panels;
mod read;
mod receipts;
mod repairs;
mod requests;
mod sampling;
mod setback;
#[cfg(test)]
mod tests;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use credence_protocol::api::Receipt;
use credence_protocol::kv::{self, StoreError, View};
use credence_protocol::oversight::{CaseEvent, CaseRefusal, CaseStep, Oversee, Panel, Stage};
use credence_protocol::{Actor, Digest, EventKind, Name, Refusal, RefusalCode, Role, Timestamp};
use serde::{Deserialize, Serialize};

use self::case::Case;
pub(crate) use self::panels::PanelStep;
use self::sampling::Candidate;
use self::setback::{Checked, Setback};
use crate::dispatch::Signer;
use crate::execution::{Execution, Fault};
use crate::keys::Table;

const REFUSALS_KEPT: usize = 16;

/// What a block needs in order to know that it has nothing to do here.
pub(crate) struct Oversight {
    desk: Desk,
    desk_is_unsaved: bool,
    /// No alarm is earlier than this.
    pub next_alarm: Option<Timestamp>,
    belief_panel: Option<Panel>,
    /// The beliefs that have a pending case, with its number.
    watched: BTreeMap<Digest, u64>,
    /// Gathered during a block, for its end.
    noticed: BTreeSet<Digest>,
    candidates: Vec<Candidate>,
}

#[derive(Default, Serialize, Deserialize)]
struct Desk {
    cases: u64,
    /// How many decoys are sealed and not opened.
    seals: u32,
    /// By sampler: the numbers of the lots that it has yet to draw.
    lots: BTreeMap<Name, Range<u64>>,
}

impl Desk {
    fn load(view: &dyn View) -> Result<Self, StoreError> {
        Ok(kv::load(view, &Table::Desk.key())?.unwrap_or_default())
    }
}

impl Oversight {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        Ok(Self {
            desk: Desk::load(view)?,
            desk_is_unsaved: false,
            next_alarm: alarms::first_from(view, Timestamp::ZERO)?,
            belief_panel: panels::find(view, Panel::BELIEFS)?,
            watched: Table::Watched.values(view)?.into_iter().collect(),
            noticed: BTreeSet::new(),
            candidates: Vec::new(),
        })
    }

    fn desk_mut(&mut self) -> &mut Desk {
        self.desk_is_unsaved = true;
        &mut self.desk
    }
}

impl Execution<'_> {
    pub(crate) fn oversee(&mut self, signer: &Signer, command: Oversee) -> Result<Receipt, Fault> {
        command.check()?;
        match command {
            Oversee::Act(request) => self.request_authority(signer.holding(Role::Agent)?, request),
            Oversee::Decide(decide) => self.decide(signer, decide),
            Oversee::Report(report) => self.report_action(signer, report),
            Oversee::Continue(continuation) => self.continue_by_hand(continuation),
            Oversee::SealDecoy { seal } => self.seal_decoy(signer.holding(Role::Planter)?, seal),
            Oversee::OpenDecoy { case, salt } => self.open_decoy(signer.holding(Role::Planter)?, &case, salt),
            Oversee::Repair(repair) => self.log_repair(signer, repair),
            Oversee::Draw { through, picked } => self.take_draw(signer.node()?, through, &picked),
        }
    }

    /// Ends a block, once beliefs have their last status. `chain` is its checkpoint's.
    pub(crate) fn tend_cases(&mut self, chain: &Digest) -> Result<(), StoreError> {
        for id in std::mem::take(&mut self.ledger.oversight.noticed) {
            self.review_belief(&id)?;
        }
        self.cast_lots(chain)?;
        if std::mem::take(&mut self.ledger.oversight.desk_is_unsaved) {
            self.store.writes.store(Table::Desk.key(), &self.ledger.oversight.desk);
        }
        Ok(())
    }

    /// Gives a new case its number, and logs it. The caller files it.
    fn open_case(&mut self, case: &mut Case) {
        let desk = self.ledger.oversight.desk_mut();
        (case.number, desk.cases) = (desk.cases, desk.cases + 1);
        self.store.writes.store(Table::CaseNumbers.at(case.id), &case.number);
        let Case { subject, tier, level, request, .. } = *case;
        self.log_step(case, CaseStep::Opened { subject, kind: case.kind.clone(), tier, level, request });
    }

    /// Saves a case that was `before`, and all that is derived from it.
    fn file_case(&mut self, before: Option<&Case>, case: &Case) -> Result<(), StoreError> {
        let writes = &mut self.store.writes;
        writes.store(Table::Cases.nth(case.number), case);
        match (before.is_some_and(Case::is_queued), case.is_queued()) {
            (false, true) => writes.store(Table::Queue.nth(case.number), &()),
            (true, false) => writes.delete(Table::Queue.nth(case.number)),
            _ => {}
        }
        self.reset_alarm(case.number, before.and_then(Case::alarm), case.alarm());
        self.watch_belief(before, case);
        self.count_figures(before, case)
    }

    /// Changes a case on the hive's own account.
    fn revise_case(
        &mut self,
        before: &Case,
        change: impl FnOnce(&mut Self, &mut Case) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let mut case = before.clone();
        change(self, &mut case)?;
        self.file_case(Some(before), &case)
    }

    /// Runs an actor's command on a case that it can see. A refusal goes into the log, and onto the card.
    fn attempt(
        &mut self,
        actor: &Actor,
        (id, stage): (&Digest, Option<Stage>),
        command: impl FnOnce(&mut Self, &mut Case) -> Checked,
    ) -> Result<Receipt, Fault> {
        let before =
            Case::find(&self.store, id)?.filter(|case| case.is_visible_to(actor)).ok_or_else(|| unknown(id))?;
        let mut case = before.clone();
        let (reason, refusal) = match command(self, &mut case) {
            Ok(()) => return Ok(self.file_case(Some(&before), &case).map(|()| Receipt::Done)?),
            Err(Setback::Obstructed(reason, refusal)) => (reason, refusal),
            Err(Setback::Fault(fault)) => return Err(fault),
        };
        self.revise_case(&before, |this, case| {
            // A client tries other nodes before it believes a refusal.
            case.refusals.pop_if(|last| (&last.by, last.stage, last.reason) == (&actor.name, stage, reason));
            case.refusals.drain(..case.refusals.len().saturating_sub(REFUSALS_KEPT - 1));
            case.refusals.push(CaseRefusal { at: this.now(), by: actor.name.clone(), stage, reason });
            this.log_step(case, CaseStep::Refused { by: actor.name.clone(), stage, reason });
            Ok(())
        })?;
        Err(refusal.into())
    }

    fn log_step(&mut self, case: &Case, step: CaseStep) -> u64 {
        let event = CaseEvent { case: case.id, agent: case.agent.clone(), step };
        self.record_in(Some(case.scope.clone()), EventKind::Case(event.into()))
    }
}

fn unknown(id: &Digest) -> Refusal {
    Refusal::new(RefusalCode::NotFound, format!("no case that you may see has the id {id}"))
}

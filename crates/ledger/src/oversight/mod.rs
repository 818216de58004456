//! People's oversight: cases, from the request that opens one to the receipt that closes it.
//!
//! ```text
//! request, belief or petition ─▶ case ─▶ queue ─▶ a person's decision ─▶ receipts
//!                                  │       ▲ └─▶ alarms: self-approval, ageing, expiry
//!                                  └─▶ lot ┘ (if the sampler picks it)
//! ```
//!
//! The queue, the alarms and every figure are functions of a case's row. [`Writer::file_case`] writes the difference
//! that a change makes to them, so they cannot drift from the rows.

mod alarms;
mod approvals;
mod audit;
mod beliefs;
mod case;
mod decisions;
mod decoys;
mod figures;

mod obstacles;
mod panels;
mod rationale;
mod read;
mod receipts;
mod repairs;
mod requests;
mod sampling;
#[cfg(test)]
mod tests;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use credence_protocol::api::Receipt;
use credence_protocol::oversight::{ActionRequest, CaseEvent, CaseRefusal, CaseStep, Oversee, Panel, Stage};
use credence_protocol::standing::TrustCause;
use credence_protocol::{Actor, Digest, EventKind, IdPrefix, Name, Refusal, RefusalCode, Role, Timestamp};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use self::case::Case;
use self::figures::Series;
use self::obstacles::{Checked, Hindrance};
pub(crate) use self::panels::{PanelStep, plan_forgetting_case, plan_panel, plan_panel_removal, scope_of_case};
pub(crate) use self::requests::queue_has_room;
use self::sampling::Candidate;
use crate::beliefs::{Lookup, Sources};
use crate::fault::Fault;
use crate::head::Head;
use crate::log::Log;
use crate::registry::{RateUse, Registry, Signer};
use crate::subject::{Block, Events};
use crate::tables::{self, Keys, Layout, Store, tables};

tables! {
    /// How many cases, seals and lots there are.
    Counts = 0x90,
    /// By kind.
    Panels = 0x91,
    /// From a case's id to its number.
    CaseNumbers = 0x92,
    /// By case number: its record, its agent's request, and whether it waits for a person.
    Cases = 0x93,
    Requests = 0x94,
    Queue = 0x95,
    /// By time and case number.
    Alarms = 0x96,
    /// By belief id: its pending case.
    Watched = 0x97,
    /// By sampler and number.
    Lots = 0x98,
    /// By digest: decoys that are not opened.
    Seals = 0x99,
    /// By figure and name: running totals. By reviewer: their latest results.
    Figures = 0x9a,
    Series = 0x9b,
}

/// A card shows the latest, and the log has them all. Anyone who sees a case can add one, so they need a bound.
const REFUSALS_KEPT: usize = 16;

/// What a block needs in order to know that it has nothing to do here.
pub(crate) struct Oversight {
    counts: Counts,
    has_unsaved_counts: bool,
    next_alarm: Option<Timestamp>,
    belief_panel: Option<Panel>,
    /// The beliefs that have a pending case, with its number.
    watched: BTreeMap<Digest, u64>,
    /// Gathered during a block, for its end.
    noticed: BTreeSet<Digest>,
    candidates: Vec<Candidate>,
    pub events: Events<OversightEvent>,
}

pub(crate) enum OversightEvent {
    /// A case has shown something about its agent.
    Conduct {
        agent: Name,
        domain: Name,
        cause: TrustCause,
    },
    /// An action of a high tier rests on this belief.
    ReliedOn(Digest),
    /// A reviewer who is an oracle too has decided a case about a belief, and may report its outcome.
    OutcomeReported {
        oracle: Box<Actor>,
        belief: Digest,
        truth: bool,
    },
    /// These name a peer's request by its number.
    PetitionDecided {
        peer: Name,
        request: u64,
        approved: bool,
    },
    PetitionErased {
        peer: Name,
        request: u64,
    },
    /// Text has been deleted that blocks still hold.
    TextErased,
    RateUsed(RateUse),
}

pub(crate) struct Writer<'a> {
    state: &'a mut Oversight,
    store: Store<'a, Table>,
    log: &'a mut Log,
    head: &'a Head,
    others: Sources<'a>,
    registry: &'a Registry,
}

#[derive(Default, Serialize, Deserialize)]
struct Counts {
    cases: u64,
    /// How many decoys are sealed and not opened.
    seals: u32,
    /// By sampler: the numbers of the lots that it has yet to draw.
    lots: BTreeMap<Name, Range<u64>>,
}

impl Counts {
    fn load(view: &dyn View) -> Result<Self, StoreError> {
        Ok(kv::load(view, &Table::Counts.key())?.unwrap_or_default())
    }
}

impl Oversight {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        Ok(Self {
            counts: Counts::load(view)?,
            has_unsaved_counts: false,
            next_alarm: alarms::first_from(view, Timestamp::ZERO)?,
            belief_panel: panels::find(view, Panel::BELIEFS)?,
            watched: Table::Watched.values(view)?.into_iter().collect(),
            noticed: BTreeSet::new(),
            candidates: Vec::new(),
            events: Events::default(),
        })
    }

    pub fn writer<'a>(&'a mut self, Block { rows, log, head }: Block<'a>, others: Sources<'a>) -> Writer<'a> {
        Writer { state: self, store: Store::new(rows), log, head, others, registry: others.registry }
    }

    /// No alarm is earlier than this.
    pub fn next_alarm(&self) -> Option<Timestamp> {
        self.next_alarm
    }

    fn counts_mut(&mut self) -> &mut Counts {
        self.has_unsaved_counts = true;
        &mut self.counts
    }
}

impl Writer<'_> {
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
    pub(crate) fn save(&mut self, chain: &Digest) -> Result<(), StoreError> {
        for id in std::mem::take(&mut self.state.noticed) {
            self.review_belief(&id)?;
        }
        self.cast_lots(chain)?;
        if std::mem::take(&mut self.state.has_unsaved_counts) {
            self.store.put(Table::Counts.key(), &self.state.counts);
        }
        Ok(())
    }

    /// Gives a new case its number, logs it, lets `begin` change it, and files it.
    fn open_case(
        &mut self,
        mut case: Case,
        begin: impl FnOnce(&mut Self, &mut Case) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let counts = self.state.counts_mut();
        (case.number, counts.cases) = (counts.cases, counts.cases + 1);
        self.store.put(Table::CaseNumbers.at(case.id), &case.number);
        let Case { subject, tier, level, request, .. } = case;
        self.log_step(&case, CaseStep::Opened { subject, kind: case.kind.clone(), tier, level, request });
        begin(self, &mut case)?;
        self.file_case(None, &case)
    }

    /// Saves a case that was `before`, and all that is derived from it.
    fn file_case(&mut self, before: Option<&Case>, case: &Case) -> Result<(), StoreError> {
        let store = &mut self.store;
        store.put(Table::Cases.nth(case.number), case);
        match (before.is_some_and(Case::is_queued), case.is_queued()) {
            (false, true) => store.put(Table::Queue.nth(case.number), &()),
            (true, false) => store.delete(Table::Queue.nth(case.number)),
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
            Err(Hindrance::Obstructed(reason, refusal)) => (reason, refusal),
            Err(Hindrance::Fault(fault)) => return Err(fault),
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

    fn beliefs(&self) -> Lookup<'_> {
        self.others.lookup(&self.store, self.now(), self.log.size())
    }

    fn tell(&mut self, event: OversightEvent) {
        self.state.events.tell(event);
    }

    fn now(&self) -> Timestamp {
        self.head.time
    }

    fn log_step(&mut self, case: &Case, step: CaseStep) -> u64 {
        let event = CaseEvent { case: case.id, agent: case.agent.clone(), step };
        self.log.record_in(Some(case.scope.clone()), EventKind::Case(event.into()))
    }
}

fn unknown(id: &Digest) -> Refusal {
    Refusal::new(RefusalCode::NotFound, format!("no case that you may see has the id {id}"))
}

pub(crate) fn ids_starting(view: &dyn View, prefix: &IdPrefix) -> Result<Vec<Digest>, StoreError> {
    tables::ids_starting(Table::CaseNumbers, view, prefix)
}

pub(crate) fn case_number(view: &dyn View, id: &Digest) -> Result<Option<u64>, StoreError> {
    kv::load(view, &Table::CaseNumbers.at(id))
}

pub(crate) fn layouts() -> Vec<Layout> {
    vec![
        Layout::of::<Counts>(Table::Counts),
        Layout::of::<Panel>(Table::Panels),
        Layout::of::<Case>(Table::Cases),
        Layout::of::<ActionRequest>(Table::Requests),
        Layout::of::<(Candidate, Digest)>(Table::Lots),
        Layout::of::<(Name, Series)>(Table::Series),
    ]
}

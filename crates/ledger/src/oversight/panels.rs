//! What admins decide about oversight: panels, and erasing a case's text.

use credence_protocol::oversight::{CaseStep, Panel};
use credence_protocol::{Digest, Membership, Name, Refusal, RefusalCode};
use credence_store::{self as kv, StoreError, View};

use super::case::Case;
use super::{OversightEvent, Table, Writer};
use crate::fault::Fault;
use crate::tables::Keys;

/// They are listed on one page, and read in full for each change.
const PANELS: usize = 1024;

/// A change that has passed its checks.
pub(crate) enum PanelStep {
    Set(Panel),
    Remove(Name),
    ForgetCase(u64),
}

pub(super) fn find(view: &dyn View, kind: impl AsRef<[u8]>) -> Result<Option<Panel>, StoreError> {
    kv::load(view, &Table::Panels.at(kind))
}

pub(crate) fn plan_panel(view: &dyn View, membership: &Membership, panel: Panel) -> Result<PanelStep, Fault> {
    panel.check()?;
    if let Some(sampler) = &panel.sampler {
        Refusal::unless(membership.by_name(sampler).is_some(), RefusalCode::NotFound, || {
            format!("no node is named {sampler}: see `credence member list`")
        })?;
    }
    let others = Table::Panels.values::<Panel>(view)?.into_iter().filter(|it| it.kind != panel.kind);
    Refusal::unless(others.count() < PANELS, RefusalCode::Conflict, || {
        format!("a hive has at most {PANELS} panels: remove one first")
    })?;
    Ok(PanelStep::Set(panel))
}

pub(crate) fn plan_panel_removal(view: &dyn View, kind: &Name) -> Result<PanelStep, Fault> {
    Refusal::unless(find(view, kind.lower_case())?.is_some(), RefusalCode::NotFound, || {
        format!("the kind {kind} has no panel: see `credence panel list`")
    })?;
    Ok(PanelStep::Remove(kind.lower_case()))
}

pub(crate) fn plan_forgetting_case(view: &dyn View, id: &Digest) -> Result<PanelStep, Fault> {
    Ok(PanelStep::ForgetCase(Case::find(view, id)?.ok_or_else(|| super::unknown(id))?.number))
}

pub(crate) fn scope_of_case(view: &dyn View, id: &Digest) -> Result<Option<Name>, StoreError> {
    Ok(Case::find(view, id)?.map(|case| case.scope))
}

impl Writer<'_> {
    pub(crate) fn enact_panel_step(&mut self, step: PanelStep) -> Result<(), StoreError> {
        match step {
            PanelStep::Set(panel) => self.store.put(Table::Panels.at(&panel.kind), &panel),
            PanelStep::Remove(kind) => self.store.delete(Table::Panels.at(kind)),
            PanelStep::ForgetCase(number) => return self.forget_case(&Case::load(&self.store, number)?),
        }
        self.state.belief_panel = find(&self.store, Panel::BELIEFS)?;
        Ok(())
    }

    /// Nobody can judge what they cannot read, so one that is in the queue leaves it.
    pub(super) fn forget_case(&mut self, case: &Case) -> Result<(), StoreError> {
        self.tell(OversightEvent::TextErased);
        self.revise_case(case, |this, case| {
            if case.is_queued() {
                this.expire(case);
            }
            this.store.delete(Table::Requests.nth(case.number));
            if let Some((peer, request)) = case.peer.as_ref().zip(case.petition) {
                this.tell(OversightEvent::PetitionErased { peer: peer.clone(), request });
            }
            for decision in &mut case.decisions {
                (decision.rationale, decision.amendment) = (None, None);
            }
            for receipt in &mut case.receipts {
                (receipt.did, receipt.note, receipt.continuation) = (None, None, None);
            }
            for repair in &mut case.repairs {
                repair.note = None;
            }
            (case.title, case.forgotten) = (None, true);
            this.log_step(case, CaseStep::Forgotten);
            Ok(())
        })
    }

    pub(super) fn is_member(&self, node: &Name) -> bool {
        self.registry.membership().members.iter().any(|member| member.name == *node)
    }
}

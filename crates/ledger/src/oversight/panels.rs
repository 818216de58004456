//! What admins decide about oversight: panels, and erasing a case's text.

use credence_protocol::kv::{self, StoreError, View};
use credence_protocol::oversight::{CaseStep, Panel};
use credence_protocol::{Digest, Name, Refusal, RefusalCode};

use super::case::Case;
use crate::execution::{Execution, Fault};
use crate::keys::Table;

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

impl Execution<'_> {
    pub(crate) fn plan_panel(&self, panel: Panel) -> Result<PanelStep, Fault> {
        panel.check()?;
        if let Some(sampler) = &panel.sampler {
            Refusal::unless(self.is_member(sampler), RefusalCode::NotFound, || {
                format!("no node is named {sampler}: see `credence member list`")
            })?;
        }
        let others = Table::Panels.values::<Panel>(&self.store)?.into_iter().filter(|it| it.kind != panel.kind);
        Refusal::unless(others.count() < PANELS, RefusalCode::Conflict, || {
            format!("a hive has at most {PANELS} panels: remove one first")
        })?;
        Ok(PanelStep::Set(panel))
    }

    pub(crate) fn plan_panel_removal(&self, kind: &Name) -> Result<PanelStep, Fault> {
        Refusal::unless(find(&self.store, kind.lower_case())?.is_some(), RefusalCode::NotFound, || {
            format!("the kind {kind} has no panel: see `credence panel list`")
        })?;
        Ok(PanelStep::Remove(kind.lower_case()))
    }

    pub(crate) fn plan_forgetting_case(&self, id: &Digest) -> Result<PanelStep, Fault> {
        Ok(PanelStep::ForgetCase(Case::find(&self.store, id)?.ok_or_else(|| super::unknown(id))?.number))
    }

    pub(crate) fn scope_of_case(&self, id: &Digest) -> Result<Option<Name>, StoreError> {
        Ok(Case::find(&self.store, id)?.map(|case| case.scope))
    }

    pub(crate) fn enact_panel_step(&mut self, step: PanelStep) -> Result<(), StoreError> {
        match step {
            PanelStep::Set(panel) => self.store.writes.store(Table::Panels.at(&panel.kind), &panel),
            PanelStep::Remove(kind) => self.store.writes.delete(Table::Panels.at(kind)),
            PanelStep::ForgetCase(number) => return self.forget_case(&Case::load(&self.store, number)?),
        }
        self.ledger.oversight.belief_panel = find(&self.store, Panel::BELIEFS)?;
        Ok(())
    }

    /// Nobody can judge what they cannot read, so one that is in the queue leaves it.
    pub(super) fn forget_case(&mut self, case: &Case) -> Result<(), StoreError> {
        self.erase();
        self.revise_case(case, |this, case| {
            if case.is_queued() {
                this.expire(case)?;
            }
            this.store.writes.delete(Table::Requests.nth(case.number));
            if let Some((peer, request)) = case.peer.as_ref().zip(case.petition) {
                this.erase_petition(peer, request)?;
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
        self.ledger.membership.members.iter().any(|member| member.name == *node)
    }
}

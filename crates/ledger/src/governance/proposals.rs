//! Counting admins' approvals. No one key overrides the hive.

use std::collections::BTreeSet;
use std::time::Duration;

use credence_protocol::api::{Proposal, Receipt};
use credence_protocol::{Actor, Change, EventKind, Grant, Name, Refusal, RefusalCode, Role};
use credence_store::{self as kv, StoreError, View};

use super::{Table, Writer};
use crate::fault::Fault;
use crate::tables::Keys;

/// A week spans a weekend or a short absence, and a change that nobody seconds in that time should be thought over.
const LIFETIME: Duration = Duration::from_secs(7 * 86_400);
/// More than anyone would review at once. It bounds what one stolen key can make the hive store.
const OPEN_PER_ADMIN: usize = 64;

impl Writer<'_> {
    pub(crate) fn approve(&mut self, admin: &Actor, key: Name, change: Change) -> Result<Receipt, Fault> {
        let id = change.proposal_id(&key);
        if self.store.get(&Table::Enacted.at(id))?.is_some() {
            return Ok(Receipt::Approved { proposal: id, missing: 0 });
        }
        let (now, touched) = (self.now(), self.scopes_touched(&change)?);
        let waiting = kv::load::<Proposal>(&self.store, &Table::Proposals.at(id))?.filter(|old| old.expires > now);
        // Before the plan, whose refusals would tell of other scopes.
        let may_start = admin.scopes.includes(&touched) || !self.registry.directory().has_hive_admin(&[]);
        Refusal::unless(may_start || waiting.is_some(), RefusalCode::Forbidden, || {
            format!(
                "this change reaches beyond the scopes of {}, or names something that is not in them: have an admin \
                 who holds every scope propose it",
                admin.name
            )
        })?;
        // Planned afresh at each approval: the hive may have changed since the first.
        let plan = self.plan(&change)?;
        let mut proposal =
            waiting.unwrap_or(Proposal { id, key, change, approved_by: Vec::new(), expires: now + LIFETIME });
        let is_new_approval = !proposal.approved_by.contains(&admin.name);
        proposal.approved_by.extend(is_new_approval.then(|| admin.name.clone()));

        let needed = if plan.needs_threshold { self.registry.policy().approvals } else { 1 };
        let missing = self.missing_approvals(&proposal.approved_by, needed, &touched);
        if missing == 0 {
            self.store.delete(Table::Proposals.at(id));
            self.store.put(Table::Enacted.at(id), &());
            self.log.record(EventKind::Changed {
                proposal: id,
                admins: proposal.approved_by,
                change: proposal.change.into(),
            });
            self.enact(plan);
        } else if is_new_approval {
            let is_first = proposal.approved_by.len() == 1;
            Refusal::unless(!is_first || self.opened_by(&admin.name)? < OPEN_PER_ADMIN, RefusalCode::Busy, || {
                format!(
                    "{} already has {OPEN_PER_ADMIN} proposals waiting: have them approved, or let them expire",
                    admin.name
                )
            })?;
            self.store.put(Table::Proposals.at(id), &proposal);
            self.log.record(EventKind::Approved { proposal: id, admin: admin.name.clone() });
        }
        Ok(Receipt::Approved { proposal: id, missing })
    }

    /// Any admin can second a change, but one of those who agree must hold all the scopes that it touches.
    fn missing_approvals(&self, approved_by: &[Name], needed: u32, touched: &Grant) -> u32 {
        let directory = self.registry.directory();
        let (agreed, others): (Vec<_>, Vec<_>) =
            directory.holders(Role::Admin, &[]).partition(|admin| approved_by.contains(&admin.name));
        let owners: BTreeSet<_> = agreed.iter().map(|admin| &admin.owner).collect();
        let missing = needed.saturating_sub(owners.len() as u32);
        // A hive in which nobody holds every scope would be locked for good, so there all its admins together do.
        let is_within_reach = others.is_empty() || agreed.iter().any(|admin| admin.scopes.includes(touched));
        if is_within_reach { missing } else { missing.max(1) }
    }

    /// A proposed policy holds the thresholds as they were, and would set them back.
    pub(crate) fn drop_policy_proposals(&mut self) -> Result<(), StoreError> {
        for (key, proposal) in Table::Proposals.rows::<Proposal>(&self.store)? {
            if matches!(proposal.change, Change::SetPolicy(_)) {
                self.store.delete(key);
            }
        }
        Ok(())
    }

    /// An id is the hash of a change's binary form, which new fields alter. Clients check ids, so each gets its new one.
    pub(crate) fn upgrade_proposals(&mut self) -> Result<(), StoreError> {
        for (key, mut proposal) in Table::Proposals.rows::<Proposal>(&self.store)? {
            self.store.delete(key);
            proposal.id = proposal.change.proposal_id(&proposal.key);
            self.store.put(Table::Proposals.at(proposal.id), &proposal);
        }
        // These would also unfix the thresholds.
        self.drop_policy_proposals()
    }

    /// Also drops the proposals that have expired.
    fn opened_by(&mut self, admin: &Name) -> Result<usize, StoreError> {
        let mut opened = 0;
        for (key, proposal) in Table::Proposals.rows::<Proposal>(&self.store)? {
            if proposal.expires <= self.now() {
                self.store.delete(key);
            } else if proposal.approved_by.first() == Some(admin) {
                opened += 1;
            }
        }
        Ok(opened)
    }
}

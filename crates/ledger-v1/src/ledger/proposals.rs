//! Counting admins' approvals. No one key overrides the hive.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::protocol::api::{Proposal, Receipt};
use crate::protocol::kv::{self, StoreError, View};
use crate::protocol::{Actor, Change, Happening, Name, Refusal, RefusalCode, Role};

use crate::ledger::execution::{Execution, Fault};
use crate::ledger::keys::Table;

const LIFETIME: Duration = Duration::from_secs(7 * 86_400);
const OPEN_PER_ADMIN: usize = 64;

impl Execution<'_> {
    pub(crate) fn approve(&mut self, admin: &Actor, key: Name, change: Change) -> Result<Receipt, Fault> {
        let id = change.proposal_id(&key);
        if self.store.get(&Table::Enacted.at(id))?.is_some() {
            return Ok(Receipt::Approved { proposal: id, missing: 0 });
        }
        // Planned afresh at each approval: the hive may have changed since the first.
        let plan = self.plan(&change)?;
        let now = self.now();
        let waiting = kv::load::<Proposal>(&self.store, &Table::Proposals.at(id))?.filter(|old| old.expires > now);
        let mut proposal =
            waiting.unwrap_or(Proposal { id, key, change, approved_by: Vec::new(), expires: now + LIFETIME });
        let is_new_approval = !proposal.approved_by.contains(&admin.name);
        proposal.approved_by.extend(is_new_approval.then(|| admin.name.clone()));

        let admins = proposal.approved_by.iter().filter_map(|name| self.ledger.directory.by_name(name));
        let owners: BTreeSet<_> = admins.filter(|actor| actor.is(Role::Admin)).map(|actor| &actor.owner).collect();
        let needed = if plan.needs_threshold { self.ledger.policy.approvals } else { 1 };
        let missing = needed.saturating_sub(owners.len() as u32);
        if missing == 0 {
            self.store.writes.delete(Table::Proposals.at(id));
            self.store.writes.store(Table::Enacted.at(id), &());
            self.record(Happening::Changed {
                proposal: id,
                admins: proposal.approved_by,
                change: proposal.change.into(),
            });
            self.enact(plan)?;
        } else if is_new_approval {
            let is_first = proposal.approved_by.len() == 1;
            Refusal::unless(!is_first || self.opened_by(&admin.name)? < OPEN_PER_ADMIN, RefusalCode::Busy, || {
                format!(
                    "{} already has {OPEN_PER_ADMIN} proposals waiting: have them approved, or let them expire",
                    admin.name
                )
            })?;
            self.store.writes.store(Table::Proposals.at(id), &proposal);
            self.record(Happening::Approved { proposal: id, admin: admin.name.clone() });
        }
        Ok(Receipt::Approved { proposal: id, missing })
    }

    /// Also drops the proposals that have expired.
    fn opened_by(&mut self, admin: &Name) -> Result<usize, StoreError> {
        let mut opened = 0;
        for (key, proposal) in Table::Proposals.rows::<Proposal>(&self.store)? {
            if proposal.expires <= self.now() {
                self.store.writes.delete(key);
            } else if proposal.approved_by.first() == Some(admin) {
                opened += 1;
            }
        }
        Ok(opened)
    }
}

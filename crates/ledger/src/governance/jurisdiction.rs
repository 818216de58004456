//! Which scopes a change touches. An admin starts only a change that stays within its own.

use std::collections::BTreeSet;

use credence_protocol::{Actor, Change, Digest, Grant, Name};
use credence_store::StoreError;

use super::Writer;
use crate::oversight;

impl Writer<'_> {
    /// What does not exist counts as touching every scope, so that a refusal tells nothing about other scopes.
    pub(crate) fn scopes_touched(&self, change: &Change) -> Result<Grant, StoreError> {
        let registered = |name: &Name| self.registry.directory().by_name(name).map_or(Grant::All, |it| scopes_of(it));
        let only = |scope: Option<Name>| scope.map_or(Grant::All, |scope| Grant::Only([scope].into()));
        Ok(match change {
            Change::AddActor(actor) => scopes_of(actor),
            Change::UpdateActor(actor) => match (registered(&actor.name), scopes_of(actor)) {
                (Grant::Only(old), Grant::Only(new)) => Grant::Only(&old | &new),
                _ => Grant::All,
            },
            Change::RevokeActor { name } | Change::SetToken { name, .. } | Change::Rule { name, .. } => {
                registered(name)
            }
            Change::Forget { belief } => self.scopes_of_beliefs(&[*belief])?,
            Change::ForgetMany { beliefs } => self.scopes_of_beliefs(beliefs)?,
            Change::ForgetCase { case } => only(oversight::scope_of_case(&self.store, case)?),
            // An outcome moves validators' weights, which count in every scope.
            Change::CorrectOutcome { .. }
            | Change::AddNode { .. }
            | Change::RetireNode { .. }
            | Change::RotateNode { .. }
            | Change::SetPolicy(_)
            | Change::SetRules { .. }
            | Change::Snapshot
            | Change::Federation { .. }
            | Change::SetPanel(_)
            | Change::RemovePanel { .. } => Grant::All,
        })
    }

    fn scopes_of_beliefs(&self, ids: &[Digest]) -> Result<Grant, StoreError> {
        let mut scopes = BTreeSet::new();
        // The plan refuses a longer list.
        for id in ids.iter().take(Change::MOST_FORGOTTEN) {
            let Some(belief) = self.beliefs().belief(id)? else { return Ok(Grant::All) };
            scopes.insert(belief.scope.clone());
        }
        Ok(Grant::Only(scopes))
    }
}

/// Every role but an agent's moves weights, trust or approvals that the whole hive shares.
fn scopes_of(actor: &Actor) -> Grant {
    if actor.is_privileged() { Grant::All } else { actor.scopes.clone() }
}

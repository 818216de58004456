//! Which scopes a change touches. An admin starts only a change that stays within its own.

use credence_protocol::kv::StoreError;
use credence_protocol::{Actor, Change, Grant, Name};

use crate::execution::Execution;

impl Execution<'_> {
    /// What does not exist counts as touching every scope, so that a refusal tells nothing about other scopes.
    pub(crate) fn scopes_touched(&self, change: &Change) -> Result<Grant, StoreError> {
        let registered = |name: &Name| self.ledger.directory.by_name(name).map_or(Grant::All, |it| scopes_of(it));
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
            Change::Forget { belief } => only(self.belief(belief)?.map(|(belief, _)| belief.scope)),
            Change::ForgetCase { case } => only(self.scope_of_case(case)?),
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
}

/// Every role but an agent's moves weights, trust or approvals that the whole hive shares.
fn scopes_of(actor: &Actor) -> Grant {
    if actor.is_privileged() { Grant::All } else { actor.scopes.clone() }
}

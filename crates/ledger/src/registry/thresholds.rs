//! f and `approvals`: how they follow the membership, and which values a hive could not run on.

use std::collections::BTreeSet;

use credence_protocol::{Actor, Invalid, Membership, Network, Policy, Role, Threshold};

use super::Writer;
use super::directory::Directory;

/// How many distinct owners a hive has in each part.
#[derive(Clone, Copy)]
pub(crate) struct Census {
    nodes: usize,
    validators: usize,
    admins: usize,
}

impl Census {
    /// As it will be once the `changed` actors are put.
    pub fn of(membership: &Membership, directory: &Directory, changed: &[Actor]) -> Self {
        let owners = |role| directory.holders(role, changed).map(|it| &it.owner).collect::<BTreeSet<_>>().len();
        Self { nodes: membership.members.len(), validators: owners(Role::Validator), admins: owners(Role::Admin) }
    }

    /// Moves each threshold that is not fixed to what the nodes call for. It rises only as far as there are validators
    /// or admins to meet it, and never falls for want of them: losing one must not give the others more power.
    pub fn adjust(self, policy: &mut Policy) {
        if !policy.fixed.contains(&Threshold::Faults) {
            let within_reach = self.validators.saturating_sub(1) as u32 / 2;
            policy.faults = (Membership::tolerated_of(self.nodes) as u32).min(policy.faults.max(within_reach));
        }
        if !policy.fixed.contains(&Threshold::Approvals) {
            policy.approvals = (policy.faults + 1).min(policy.approvals.max(self.admins as u32));
        }
    }

    pub fn can_seat(self, policy: &Policy) -> bool {
        self.validators >= policy.least_validators()
    }

    pub fn check_validators(self, policy: &Policy) -> Result<(), Invalid> {
        Invalid::unless(self.can_seat(policy), || {
            format!(
                "with `faults` at {}, a round needs validators of {} different owners, and the hive would have {}: \
                 add validators, or lower `faults`",
                policy.faults,
                policy.least_validators(),
                self.validators
            )
        })
    }

    pub fn check_admins(self, policy: &Policy) -> Result<(), Invalid> {
        Invalid::unless(self.admins >= policy.approvals as usize, || {
            format!(
                "changes need admins of {} different owners, and the hive would have {}: add an admin, or lower \
                 `approvals`",
                policy.approvals, self.admins
            )
        })
    }
}

/// Whoever gives a threshold a new value has set it.
pub(crate) fn fix_changed(old: &Policy, new: &mut Policy) {
    if new.faults != old.faults {
        new.fixed.insert(Threshold::Faults);
    }
    if new.approvals != old.approvals {
        new.fixed.insert(Threshold::Approvals);
    }
}

impl Writer<'_> {
    /// Version 1 of the rules did not record who set a threshold. One that is a default, for the founding nodes or for
    /// today's, starts to follow the membership, unless that would lower it.
    pub(super) fn upgrade_thresholds(&mut self, network: &Network) {
        let [founded, today] =
            [&network.genesis().membership, &self.state.membership].map(|it| Policy::for_nodes(it.members.len()));
        let is_default = |value: u32, founded: u32, today: u32| value == today || (value == founded && value < today);
        let mut policy = self.state.policy.clone();
        if !is_default(policy.faults, founded.faults, today.faults) {
            policy.fixed.insert(Threshold::Faults);
        }
        if !is_default(policy.approvals, founded.approvals, today.approvals) || policy.approvals > policy.faults + 1 {
            policy.fixed.insert(Threshold::Approvals);
        }
        Census::of(&self.state.membership, &self.state.directory, &[]).adjust(&mut policy);
        self.adopt_policy(policy);
    }
}

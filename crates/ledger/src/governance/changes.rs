//! What each of the admins' changes does. A change is first planned, which checks it and alters nothing.

use std::collections::BTreeSet;

use credence_protocol::{Actor, Change, Digest, Invalid, Member, Membership, Name, Policy, Refusal, RefusalCode};

use super::{Enactment, Writer};
use crate::fault::Fault;
use crate::federation::SPONSOR_PREFIX;
use crate::registry::Census;
use crate::{oversight, registry};

#[derive(Default)]
pub(super) struct Plan {
    pub needs_threshold: bool,
    actors: Vec<Actor>,
    membership: Option<Membership>,
    policy: Option<Policy>,
    /// What it does besides.
    rest: Vec<Enactment>,
}

impl Plan {
    /// Adds something that no one admin may do.
    fn add(&mut self, enactment: Enactment) {
        self.needs_threshold = true;
        self.rest.push(enactment);
    }
}

impl Writer<'_> {
    pub(super) fn plan(&self, change: &Change) -> Result<Plan, Fault> {
        let mut plan = Plan::default();
        match change.clone() {
            Change::AddActor(actor) => plan.actors.push(self.unregistered(actor)?),
            Change::UpdateActor(actor) => plan.actors.push(self.registered(&actor.name).map(|_| actor)?),
            Change::RevokeActor { name } => plan.actors.push(Actor { revoked: true, ..self.registered(&name)? }),
            Change::SetToken { name, token } => plan.actors.push(Actor { token, ..self.registered(&name)? }),
            Change::AddNode { member, validator } => {
                plan.actors.extend(validator.map(|actor| self.unregistered(actor)).transpose()?);
                plan.membership.insert(self.next_epoch()).members.push(member);
            }
            Change::RetireNode { name } => {
                let membership = plan.membership.insert(self.next_epoch());
                member(membership, &name)?;
                membership.members.retain(|member| member.name != name);
                let hosted = self.registry.directory().hosted_by(&name);
                plan.actors.extend(hosted.map(|actor| Actor { revoked: true, ..Actor::clone(actor) }));
            }
            Change::RotateNode { name, key, address, validator_key } => {
                let member = member(plan.membership.insert(self.next_epoch()), &name)?;
                (member.key, member.address) = (key, address.unwrap_or(member.address.clone()));
                if validator_key.is_some()
                    && let Some(hosted) = self.registry.directory().hosted_by(&name).next()
                {
                    plan.actors.push(Actor { key: validator_key, ..Actor::clone(hosted) });
                }
            }
            Change::SetPolicy(policy) => registry::fix_changed(self.registry.policy(), plan.policy.insert(policy)),
            Change::SetRules { version } => {
                let membership = plan.membership.insert(self.next_epoch());
                Invalid::unless(version > membership.rules, || {
                    format!("the hive runs version {} of the rules, and can only move to a later one", membership.rules)
                })?;
                membership.rules = version;
            }
            Change::Rule { name, ruling } => {
                plan.needs_threshold = self.others.standing.check_ruling(self.registry, &name, &ruling)?;
                plan.rest.push(Enactment::Ruling(name, ruling));
            }
            Change::CorrectOutcome { belief, truth } => {
                self.beliefs().check_correction(&belief, truth)?;
                plan.add(Enactment::CorrectOutcome(belief));
            }
            Change::Federation { peer, change } => {
                let step = self.federation.plan_peer_change(&self.store, self.head, self.others, &peer, change)?;
                plan.add(Enactment::Peer(step.into()));
            }
            Change::SetPanel(panel) => plan
                .add(Enactment::Panel(oversight::plan_panel(&self.store, self.registry.membership(), panel)?.into())),
            Change::RemovePanel { kind } => {
                plan.add(Enactment::Panel(oversight::plan_panel_removal(&self.store, &kind)?.into()))
            }
            Change::ForgetCase { case } => {
                plan.add(Enactment::Panel(oversight::plan_forgetting_case(&self.store, &case)?.into()))
            }
            Change::Snapshot => plan.rest.push(Enactment::Snapshot),
            Change::Forget { belief } => self.plan_forgetting(&[belief], &mut plan)?,
            Change::ForgetMany { beliefs } => self.plan_forgetting(&beliefs, &mut plan)?,
        }
        self.check(&plan)?;
        let was_privileged =
            |actor: &Actor| self.registry.directory().by_name(&actor.name).is_some_and(|old| old.is_privileged());
        plan.needs_threshold |= plan.actors.iter().any(|actor| actor.is_privileged() || was_privileged(actor))
            || plan.membership.is_some()
            || plan.policy.is_some();
        if plan.needs_threshold {
            self.plan_thresholds(&mut plan)?;
        }
        Ok(plan)
    }

    fn plan_forgetting(&self, ids: &[Digest], plan: &mut Plan) -> Result<(), Fault> {
        Invalid::unless((1..=Change::MOST_FORGOTTEN).contains(&ids.len()), || {
            format!("one change forgets 1 to {} beliefs, not {}", Change::MOST_FORGOTTEN, ids.len())
        })?;
        for &id in ids.iter().collect::<BTreeSet<_>>() {
            let belief = self.beliefs().belief(&id)?;
            let belief =
                belief.ok_or_else(|| Refusal::new(RefusalCode::NotFound, format!("no belief has the id {id}")))?;
            plan.add(Enactment::AbandonRound(id));
            plan.add(Enactment::Forget(id, self.beliefs().latest_seats(&belief)));
        }
        Ok(())
    }

    pub(super) fn enact(&mut self, Plan { actors, membership, policy, rest, .. }: Plan) {
        let actors = actors.into_iter().map(|actor| Enactment::Actor(actor.into()));
        let settings = policy
            .map(|policy| Enactment::Policy(policy.into()))
            .into_iter()
            .chain(membership.map(Enactment::NextMembers));
        for enactment in actors.chain(settings).chain(rest) {
            self.state.events.tell(enactment);
        }
    }

    fn check(&self, plan: &Plan) -> Result<(), Invalid> {
        let directory = self.registry.directory();
        if let Some(membership) = &plan.membership {
            membership.check()?;
            if let Some(node) = membership.members.iter().find(|node| directory.holds_key(&node.key)) {
                return Err(Invalid::new(format!("the key of {} is an actor's: give the node its own", node.name)));
            }
        }
        let membership =
            plan.membership.as_ref().or(self.registry.next_membership()).unwrap_or(self.registry.membership());
        plan.actors.iter().try_for_each(|actor| directory.check(actor, membership))?;
        Invalid::unless(directory.has_hive_admin(&plan.actors) || !directory.has_hive_admin(&[]), || {
            "the hive would have no admin who holds every scope: first add an admin with --all-scopes".into()
        })?;
        plan.policy.as_ref().map_or(Ok(()), Policy::check)
    }

    /// Has f and `approvals` follow the plan, and refuses one that leaves them out of reach.
    fn plan_thresholds(&self, plan: &mut Plan) -> Result<(), Invalid> {
        let (old, directory) = (self.registry.policy(), self.registry.directory());
        let members = self.registry.next_membership().unwrap_or(self.registry.membership());
        let before = Census::of(members, directory, &[]);
        let after = Census::of(plan.membership.as_ref().unwrap_or(members), directory, &plan.actors);
        let mut policy = plan.policy.take().unwrap_or_else(|| old.clone());
        after.adjust(&mut policy);
        after.check_admins(&policy)?;
        // A validator can always be revoked, since its key may be stolen. And a hive that is short of them stays
        // free to make the changes that mend it.
        if policy.faults > old.faults || (plan.membership.is_some() && policy.faults > 0 && before.can_seat(old)) {
            after.check_validators(&policy)?;
        }
        plan.policy = (policy != *old).then_some(policy);
        Ok(())
    }

    /// Changes within one block add up to one new epoch.
    fn next_epoch(&self) -> Membership {
        let current = self.registry.membership();
        self.registry
            .next_membership()
            .cloned()
            .unwrap_or_else(|| Membership { epoch: current.epoch + 1, ..current.clone() })
    }

    fn registered(&self, name: &Name) -> Result<Actor, Refusal> {
        let actor = self.registry.directory().by_name(name).map(|actor| Actor::clone(actor));
        actor.ok_or_else(|| Refusal::new(RefusalCode::NotFound, format!("no actor is named {name}")))
    }

    fn unregistered(&self, actor: Actor) -> Result<Actor, Refusal> {
        Refusal::unless(self.registry.directory().by_name(&actor.name).is_none(), RefusalCode::Conflict, || {
            format!("an actor named {} is already registered: choose another name", actor.name)
        })?;
        // It would share that peer's standing and sponsorships.
        Invalid::unless(!actor.name.as_str().starts_with(SPONSOR_PREFIX), || {
            format!("names that start with {SPONSOR_PREFIX} are kept for peer hives: choose another")
        })?;
        Ok(actor)
    }
}

fn member<'a>(membership: &'a mut Membership, name: &Name) -> Result<&'a mut Member, Refusal> {
    let found = membership.members.iter_mut().find(|member| member.name == *name);
    found.ok_or_else(|| Refusal::new(RefusalCode::NotFound, format!("no node is named {name}")))
}

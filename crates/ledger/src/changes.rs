//! What each of the admins' changes does. A change is first planned, which checks it and alters nothing.

use std::collections::BTreeSet;

use credence_protocol::kv::StoreError;
use credence_protocol::{
    Actor, Change, Digest, EventKind, Invalid, Member, Membership, Name, Policy, Refusal, RefusalCode,
};

use crate::belief::{Belief, Row};
use crate::execution::{Execution, Fault};
use crate::federation::SPONSOR_PREFIX;
use crate::keys::Table;
use crate::standing::Decision;
use crate::thresholds::{self, Census};

#[derive(Default)]
pub(crate) struct Plan {
    pub needs_threshold: bool,
    actors: Vec<Actor>,
    membership: Option<Membership>,
    policy: Option<Policy>,
    forget: Option<Digest>,
    decision: Option<Decision>,
    peer: Option<crate::federation::Step>,
    oversight: Option<crate::oversight::PanelStep>,
    snapshot: bool,
}

impl Execution<'_> {
    pub(crate) fn plan(&self, change: &Change) -> Result<Plan, Fault> {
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
                let hosted = self.ledger.directory.hosted_by(&name);
                plan.actors.extend(hosted.map(|actor| Actor { revoked: true, ..Actor::clone(actor) }));
            }
            Change::RotateNode { name, key, address, validator_key } => {
                let member = member(plan.membership.insert(self.next_epoch()), &name)?;
                (member.key, member.address) = (key, address.unwrap_or(member.address.clone()));
                let hosted = self.ledger.directory.hosted_by(&name).next().filter(|_| validator_key.is_some());
                plan.actors.extend(hosted.map(|actor| Actor { key: validator_key, ..Actor::clone(actor) }));
            }
            Change::SetPolicy(policy) => thresholds::fix_changed(&self.ledger.policy, plan.policy.insert(policy)),
            Change::SetRules { version } => {
                let membership = plan.membership.insert(self.next_epoch());
                Invalid::unless(version > membership.rules, || {
                    format!("the hive runs version {} of the rules, and can only move to a later one", membership.rules)
                })?;
                membership.rules = version;
            }
            Change::Rule { name, ruling } => plan.decision = Some(self.plan_ruling(name, ruling)?),
            Change::CorrectOutcome { belief, truth } => plan.decision = Some(self.plan_correction(&belief, truth)?),
            Change::Federation { peer, change } => plan.peer = Some(self.plan_peer_change(&peer, change)?),
            Change::SetPanel(panel) => plan.oversight = Some(self.plan_panel(panel)?),
            Change::RemovePanel { kind } => plan.oversight = Some(self.plan_panel_removal(&kind)?),
            Change::ForgetCase { case } => plan.oversight = Some(self.plan_forgetting_case(&case)?),
            Change::Snapshot => plan.snapshot = true,
            Change::Forget { belief } => {
                Refusal::unless(self.belief(&belief)?.is_some(), RefusalCode::NotFound, || {
                    format!("no belief has the id {belief}")
                })?;
                plan.forget = Some(belief);
            }
        }
        self.check(&plan)?;
        let was_privileged =
            |actor: &Actor| self.ledger.directory.by_name(&actor.name).is_some_and(|old| old.is_privileged());
        plan.needs_threshold = plan.actors.iter().any(|actor| actor.is_privileged() || was_privileged(actor))
            || plan.membership.is_some()
            || plan.policy.is_some()
            || plan.peer.is_some()
            || plan.oversight.is_some()
            || plan.decision.as_ref().is_some_and(Decision::needs_threshold)
            || plan.forget.is_some();
        if plan.needs_threshold {
            self.plan_thresholds(&mut plan)?;
        }
        Ok(plan)
    }

    fn check(&self, plan: &Plan) -> Result<(), Invalid> {
        let directory = &self.ledger.directory;
        if let Some(membership) = &plan.membership {
            membership.check()?;
            if let Some(node) = membership.members.iter().find(|node| directory.holds_key(&node.key)) {
                return Err(Invalid::new(format!("the key of {} is an actor's: give the node its own", node.name)));
            }
        }
        let membership = plan.membership.as_ref().or(self.next.as_ref()).unwrap_or(&self.ledger.membership);
        plan.actors.iter().try_for_each(|actor| directory.check(actor, membership))?;
        Invalid::unless(directory.has_hive_admin(&plan.actors) || !directory.has_hive_admin(&[]), || {
            "the hive would have no admin who holds every scope: first add an admin with --all-scopes".into()
        })?;
        plan.policy.as_ref().map_or(Ok(()), Policy::check)
    }

    /// Has f and `approvals` follow the plan, and refuses one that leaves them out of reach.
    fn plan_thresholds(&self, plan: &mut Plan) -> Result<(), Invalid> {
        let (old, directory) = (&self.ledger.policy, &self.ledger.directory);
        let members = self.next.as_ref().unwrap_or(&self.ledger.membership);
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

    pub(crate) fn adopt_policy(&mut self, policy: Policy) -> Result<(), StoreError> {
        let old = &self.ledger.policy;
        let has_new_claims = !policy.single_valued.is_subset(&old.single_valued);
        if (policy.faults, policy.approvals) != (old.faults, old.approvals) {
            self.drop_policy_proposals()?;
        }
        if has_new_claims {
            self.survey_claims();
        }
        self.ledger.policy = policy;
        self.ledger.save_settings(&mut self.store.writes);
        Ok(())
    }

    pub(crate) fn enact(&mut self, plan: Plan) -> Result<(), StoreError> {
        for actor in plan.actors {
            self.store.writes.store(Table::Actors.at(&actor.name), &actor);
            self.ledger.directory.put(actor.clone());
            self.enrol(&actor);
            self.effects.actors.push(actor);
        }
        if let Some(policy) = plan.policy {
            self.adopt_policy(policy)?;
        }
        if let Some(step) = plan.peer {
            self.enact_peer_change(step);
        }
        self.next = plan.membership.or(self.next.take());
        self.effects.snapshot |= plan.snapshot;
        plan.oversight.map_or(Ok(()), |step| self.enact_panel_step(step))?;
        plan.decision.map_or(Ok(()), |decision| self.enact_decision(decision))?;
        plan.forget.map_or(Ok(()), |id| self.forget(&id))
    }

    /// The text also sits in ordered envelopes. A snapshot lets every node prune those.
    fn forget(&mut self, id: &Digest) -> Result<(), StoreError> {
        let seats = self.belief(id)?.map(|row| latest_seats(&row)).unwrap_or_default();
        self.abandon_round(id)?;
        let Some((mut belief, _)) = self.belief(id)? else { return Ok(()) };
        self.set_disputed(&mut belief, false)?;
        self.store.writes.delete(Table::Statements.nth(belief.number));
        for sponsor in belief.sponsors.iter().filter(|sponsor| sponsor.attachments.is_some()) {
            self.store.writes.delete(belief.attachments_key(&sponsor.agent));
        }
        belief.sponsors.iter_mut().for_each(|sponsor| sponsor.attachments = None);
        belief.erase_ballots();
        belief.awaited = seats.into_iter().map(|validator| (validator, None)).collect();
        self.set_forgotten(&mut belief, true)?;
        self.forget_cases_about(&belief)?;
        self.record_about(&mut belief, EventKind::Forgotten);
        self.put_belief(belief, None);
        self.erase();
        Ok(())
    }

    /// A ballot that was on its way when its belief was forgotten has put words into a block. Each seat can have that
    /// erased only once, since it makes every node rewrite its files.
    pub(crate) fn erase_late_ballot(&mut self, mut belief: Belief, validator: &Name) {
        if let Some(position) = belief.awaited.iter().position(|(seat, _)| seat == validator) {
            belief.awaited.remove(position);
            self.put_belief(belief, None);
            self.erase();
        }
    }

    pub(crate) fn erase(&mut self) {
        self.ledger.head.erased = self.ledger.head.height;
        (self.effects.snapshot, self.effects.erased) = (true, true);
    }

    /// Changes within one block add up to one new epoch.
    fn next_epoch(&self) -> Membership {
        let current = &self.ledger.membership;
        self.next.clone().unwrap_or_else(|| Membership { epoch: current.epoch + 1, ..current.clone() })
    }

    fn registered(&self, name: &Name) -> Result<Actor, Refusal> {
        let actor = self.ledger.directory.by_name(name).map(|actor| Actor::clone(actor));
        actor.ok_or_else(|| Refusal::new(RefusalCode::NotFound, format!("no actor is named {name}")))
    }

    fn unregistered(&self, actor: Actor) -> Result<Actor, Refusal> {
        Refusal::unless(self.ledger.directory.by_name(&actor.name).is_none(), RefusalCode::Conflict, || {
            format!("an actor named {} is already registered: choose another name", actor.name)
        })?;
        // It would share that peer's standing and sponsorships.
        Invalid::unless(!actor.name.as_str().starts_with(SPONSOR_PREFIX), || {
            format!("names that start with {SPONSOR_PREFIX} are kept for peer hives: choose another")
        })?;
        Ok(actor)
    }
}

/// Whoever may still send a ballot about a belief, or send one again.
fn latest_seats((belief, round): &Row) -> BTreeSet<Name> {
    let seated = round.iter().flat_map(|round| round.all_seats()).map(|seat| &seat.validator);
    let counted = belief.last_round().into_iter().flat_map(|it| it.ballots.iter().chain(&it.first_ballots));
    let voted = counted.chain(&belief.late_ballots).map(|ballot| &ballot.validator);
    seated.chain(voted).chain(belief.awaited.iter().map(|(validator, _)| validator)).cloned().collect()
}

fn member<'a>(membership: &'a mut Membership, name: &Name) -> Result<&'a mut Member, Refusal> {
    let found = membership.members.iter_mut().find(|member| member.name == *name);
    found.ok_or_else(|| Refusal::new(RefusalCode::NotFound, format!("no node is named {name}")))
}

//! The registered actors, by name, key and token.

use std::collections::BTreeMap;
use std::sync::Arc;

use credence_protocol::{Actor, Digest, Invalid, Membership, Name, PublicKey, Role, limits};
use credence_store::{StoreError, View};

#[derive(Clone, Debug, Default)]
pub struct Directory {
    actors: BTreeMap<Name, Arc<Actor>>,
    keys: BTreeMap<PublicKey, Arc<Actor>>,
    tokens: BTreeMap<Digest, Arc<Actor>>,
    validators: BTreeMap<Name, Arc<Actor>>,
    admins: BTreeMap<Name, Arc<Actor>>,
}

impl Directory {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        let mut directory = Self::default();
        super::stored_actors(view)?.into_iter().for_each(|actor| directory.put(actor));
        Ok(directory)
    }

    /// Adds an actor, or replaces the one with its name.
    pub fn put(&mut self, actor: Actor) {
        let actor = Arc::new(actor);
        if let Some(old) = self.actors.insert(actor.name.clone(), actor.clone()) {
            old.key.and_then(|key| self.keys.remove(&key));
            old.token.as_ref().and_then(|token| self.tokens.remove(&token.hash));
        }
        self.keys.extend(actor.key.map(|key| (key, actor.clone())));
        self.tokens.extend(actor.token.as_ref().map(|token| (token.hash, actor.clone())));
        for (holders, role) in [(&mut self.validators, Role::Validator), (&mut self.admins, Role::Admin)] {
            holders.remove(&actor.name);
            holders.extend(actor.is(role).then(|| (actor.name.clone(), actor.clone())));
        }
    }

    /// Finds revoked actors too.
    pub fn by_name(&self, name: &Name) -> Option<&Arc<Actor>> {
        self.actors.get(name)
    }

    pub fn by_key(&self, key: &PublicKey) -> Option<&Arc<Actor>> {
        self.keys.get(key).filter(|actor| !actor.revoked)
    }

    pub fn by_token(&self, hash: &Digest) -> Option<&Arc<Actor>> {
        self.tokens.get(hash).filter(|actor| !actor.revoked)
    }

    /// Everyone ever registered, by name.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Actor>> {
        self.actors.values()
    }

    /// The validators that are not revoked, by name.
    pub fn validators(&self) -> impl Iterator<Item = &Arc<Actor>> + Clone {
        self.validators.values()
    }

    pub(crate) fn hosted_by<'a>(&'a self, node: &'a Name) -> impl Iterator<Item = &'a Arc<Actor>> {
        self.validators().filter(move |actor| actor.validator.as_ref().is_some_and(|it| it.host.as_ref() == Some(node)))
    }

    pub(crate) fn holds_key(&self, key: &PublicKey) -> bool {
        self.keys.contains_key(key)
    }

    /// Checks that `actor` can be [`Self::put`].
    pub(crate) fn check(&self, actor: &Actor, membership: &Membership) -> Result<(), Invalid> {
        actor.check()?;
        let name = &actor.name;
        let key_holder = actor.key.and_then(|key| self.keys.get(&key));
        let token_holder = actor.token.as_ref().and_then(|token| self.tokens.get(&token.hash));
        if let Some(other) = key_holder.into_iter().chain(token_holder).find(|other| other.name != *name) {
            return Err(Invalid::new(format!("{} already has that key or token: make {name} its own", other.name)));
        }
        Invalid::unless(actor.key.is_none_or(|key| membership.by_key(&key).is_none()), || {
            format!("the key of {name} is a node's: make it its own")
        })?;
        Invalid::unless(self.actors.len() < limits::ACTORS || self.actors.contains_key(name), || {
            format!("the hive has reached its limit of {} actors", limits::ACTORS)
        })?;
        if !actor.is(Role::Validator) {
            return Ok(());
        }
        Invalid::unless(self.validators.len() < limits::VALIDATORS || self.validators.contains_key(name), || {
            format!("the hive has reached its limit of {} validators: revoke one first", limits::VALIDATORS)
        })?;
        let Some(host) = actor.validator.as_ref().and_then(|profile| profile.host.as_ref()) else { return Ok(()) };
        // A node can sign as the validator that it hosts, so they fail together.
        Invalid::unless(membership.by_name(host).is_some_and(|node| node.owner == actor.owner), || {
            format!("the host of {name} must be a node with the same owner, and {host} is not")
        })
    }

    /// The admins or the validators, as they will be once `changed` are put.
    pub(crate) fn holders<'a>(&'a self, role: Role, changed: &'a [Actor]) -> impl Iterator<Item = &'a Actor> {
        let known = self.admins.values().chain(self.validators.values()).map(Arc::as_ref);
        let kept = known.filter(|old| changed.iter().all(|new| new.name != old.name));
        kept.chain(changed).filter(move |actor| actor.is(role))
    }

    /// Whether an admin holds every scope, once `changed` are put.
    pub(crate) fn has_hive_admin(&self, changed: &[Actor]) -> bool {
        self.holders(Role::Admin, changed).any(Actor::administers_hive)
    }
}

//! Who belongs to the hive and what each may do: actors, members, the policy, and limits on what a signer sends.

mod accusations;
mod directory;
mod replay_guard;
mod signer;
mod thresholds;

use credence_protocol::api::Equivocation;
use credence_protocol::{Actor, Genesis, Invalid, Membership, Meter, Name, Network, Policy, RULES, Timestamp};
use credence_standing::Few;
use credence_store::{self as kv, StoreError, View};

pub use self::directory::Directory;
pub(crate) use self::replay_guard::has_seen;
pub(crate) use self::signer::Signer;
pub(crate) use self::thresholds::{Census, fix_changed};
use crate::fault::Fault;
use crate::head::Head;
use crate::log::Log;
use crate::subject::{Block, Events};
use crate::tables::{self, Cache, Keys, Layout, Rows, Store, tables};

tables! {
    Policy = 2,
    Membership = 3,
    /// By name.
    Actors = 4,
    /// By node key.
    Equivocations = 7,
    /// By expiry and digest: envelopes that took effect.
    Seen = 8,
    /// By agent: beliefs sent in the current minute.
    Usage = 9,
}

pub(crate) struct Registry {
    policy: Policy,
    membership: Membership,
    /// The next epoch's members, once a change in this block has named them.
    next: Option<Membership>,
    directory: Directory,
    usage: Cache<Table, Meter>,
    /// Envelopes that expired before this are no longer remembered.
    swept: Timestamp,
    pub events: Events<RegistryEvent>,
}

pub(crate) enum RegistryEvent {
    ActorChanged(Box<Actor>),
    /// `faults` or `approvals` has a new value.
    ThresholdsMoved,
    /// More predicates are single-valued.
    PredicatesDeclared,
    /// The node that hosts this validator signed two conflicting messages.
    HostEquivocated(Name),
}

/// One command that an actor's rate had room for.
pub(crate) struct RateUse(Name);

pub(crate) struct Writer<'a> {
    state: &'a mut Registry,
    store: Store<'a, Table>,
    log: &'a mut Log,
    head: &'a Head,
}

impl Registry {
    pub fn load(view: &dyn View, head: &Head) -> Result<Self, StoreError> {
        Ok(Self {
            policy: stored_policy(view)?,
            membership: stored_membership(view)?,
            next: None,
            directory: Directory::load(view)?,
            usage: Cache::default(),
            swept: head.swept,
            events: Events::default(),
        })
    }

    pub fn writer<'a>(&'a mut self, Block { rows, log, head }: Block<'a>) -> Writer<'a> {
        Writer { state: self, store: Store::new(rows), log, head }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn membership(&self) -> &Membership {
        &self.membership
    }

    /// The next epoch's members, if this block ends one.
    pub fn next_membership(&self) -> Option<&Membership> {
        self.next.as_ref()
    }

    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    pub fn swept(&self) -> Timestamp {
        self.swept
    }

    /// How many distinct owners these actors have.
    pub fn owners_of<'n>(&self, names: impl Iterator<Item = &'n Name>) -> usize {
        count_owners(names.filter_map(|name| self.directory.by_name(name)).map(AsRef::as_ref), usize::MAX)
    }

    /// Whether these actors have more owners than can be faulty.
    pub fn outnumber_faults<'n>(&self, names: impl Iterator<Item = &'n Name>) -> bool {
        self.owners_of(names) > self.policy.faults as usize
    }

    /// Refuses an actor that has used up its rate. `None` if it has no limit, so that there is nothing to count.
    pub fn check_rate(&self, view: &dyn View, actor: &Actor, now: Timestamp) -> Result<Option<RateUse>, Fault> {
        if actor.rate_per_minute.is_none() {
            return Ok(None);
        }
        let mut meter = self.usage.get(view, &Table::Usage.at(&actor.name))?.unwrap_or_default().into_owned();
        actor.count_against_rate(&mut meter, 1, now)?;
        Ok(Some(RateUse(actor.name.clone())))
    }
}

impl Writer<'_> {
    pub fn count_use(&mut self, RateUse(actor): RateUse) -> Result<(), StoreError> {
        let meter = self.state.usage.change(&self.store, Table::Usage.at(actor))?;
        meter.get_or_insert_default().count(1, self.head.time);
        Ok(())
    }

    pub fn put_actor(&mut self, actor: Actor) {
        self.store.put(Table::Actors.at(&actor.name), &actor);
        self.state.directory.put(actor.clone());
        self.state.events.tell(RegistryEvent::ActorChanged(actor.into()));
    }

    pub fn adopt_policy(&mut self, policy: Policy) {
        let Registry { policy: old, events, .. } = &mut *self.state;
        if (policy.faults, policy.approvals) != (old.faults, old.approvals) {
            events.tell(RegistryEvent::ThresholdsMoved);
        }
        if !policy.single_valued.is_subset(&old.single_valued) {
            events.tell(RegistryEvent::PredicatesDeclared);
        }
        self.store.put(Table::Policy.key(), &policy);
        *old = policy;
    }

    /// Has this block end its epoch.
    pub fn name_next_members(&mut self, membership: Membership) {
        self.state.next = Some(membership);
    }

    /// Moves the hive on from version 1 of the rules.
    pub fn upgrade(&mut self, network: &Network) {
        let current = &self.state.membership;
        // Admins may have ended the old epoch already, with `policy rules`.
        if current.rules < RULES {
            self.state.next = Some(Membership { epoch: current.epoch + 1, rules: RULES, ..current.clone() });
        }
        self.upgrade_thresholds(network);
    }

    /// Ends a block. Returns the members of the epoch that begins after it, if one does.
    pub fn save(&mut self) -> Result<Option<Membership>, StoreError> {
        self.forget_expired_envelopes()?;
        self.state.usage.save(&mut self.store);
        let next = self.state.next.take();
        if let Some(next) = &next {
            self.store.put(Table::Membership.key(), next);
            self.state.membership = next.clone();
        }
        Ok(next)
    }

    fn now(&self) -> Timestamp {
        self.head.time
    }
}

/// Checks that a hive could run on this genesis, and writes its first rows.
pub(crate) fn found(Genesis { membership, policy, actors, .. }: &Genesis, rows: Rows<'_>) -> Result<(), Invalid> {
    let (mut store, mut directory) = (Store::new(rows), Directory::default());
    for actor in actors {
        Invalid::unless(directory.by_name(&actor.name).is_none(), || format!("two actors are named {}", actor.name))?;
        directory.check(actor, membership)?;
        store.put(Table::Actors.at(&actor.name), actor);
        directory.put(actor.clone());
    }
    store.put(Table::Policy.key(), policy);
    store.put(Table::Membership.key(), membership);
    Census::of(membership, &directory, &[]).check_admins(policy)
}

/// How many distinct owners `actors` have, up to `most`.
pub(crate) fn count_owners<'a>(actors: impl Iterator<Item = &'a Actor>, most: usize) -> usize {
    let mut owners = Few::<&Name>::new();
    for actor in actors {
        if owners.len() == most {
            break;
        }
        if let Err(place) = owners.binary_search(&&actor.owner) {
            owners.insert(place, &actor.owner);
        }
    }
    owners.len()
}

pub(crate) fn stored_policy(view: &dyn View) -> Result<Policy, StoreError> {
    tables::required(view, &Table::Policy.key())
}

pub(crate) fn stored_membership(view: &dyn View) -> Result<Membership, StoreError> {
    tables::required(view, &Table::Membership.key())
}

pub(crate) fn stored_actor(view: &dyn View, name: &Name) -> Result<Option<Actor>, StoreError> {
    kv::load(view, &Table::Actors.at(name))
}

pub(crate) fn stored_actors(view: &dyn View) -> Result<Vec<Actor>, StoreError> {
    Table::Actors.values(view)
}

pub(crate) fn equivocations(view: &dyn View) -> Result<Vec<Equivocation>, StoreError> {
    Table::Equivocations.values(view)
}

pub(crate) fn layouts() -> Vec<Layout> {
    vec![
        Layout::of::<Policy>(Table::Policy),
        Layout::of::<Actor>(Table::Actors),
        Layout::of::<Equivocation>(Table::Equivocations),
        Layout::of::<Meter>(Table::Usage),
    ]
}

#[cfg(test)]
pub(crate) fn overwrite_policy(policy: &Policy, writes: &mut credence_store::Writes) {
    writes.store(Table::Policy.key(), policy);
}

#[cfg(test)]
pub(crate) fn envelopes_remembered(view: &dyn View) -> Result<usize, StoreError> {
    Ok(Table::Seen.rows::<()>(view)?.len())
}

//! What outcomes have taught the hive about its actors, and how that weighs ballots and steers the draw.
//!
//! The arithmetic is in `credence_standing`. Accounts are kept in memory and written once at the end of a block that
//! changed them. A unanimous round changes none.

mod grading;
mod history;
mod inquiries;
pub(crate) mod read;
mod reports;
mod rulings;
mod seasons;
mod trust;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use credence_protocol::standing::ReputationPoint;
use credence_protocol::{Actor, Ballot, Fraction, Name, Stakes, Timestamp, Weight};
use credence_standing::{Cast, Clock, Few, Merit, Rapport, Standing, weigh};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

pub(crate) use self::grading::{Grades, Proof};
pub(crate) use self::inquiries::{Inquiry, open_inquiry};
use self::seasons::Seasons;
pub(crate) use self::seasons::found;
use self::trust::Record;
use crate::head::Head;
use crate::log::Log;
use crate::registry::{Directory, RateUse, Registry};
use crate::subject::{Block, Events};
use crate::tables::{self, Cache, Keys, Layout, Store, tables};

tables! {
    /// By actor: what outcomes and admins have settled about it.
    Accounts = 32,
    Clock = 33,
    Seasons = 34,
    /// By belief number: what its outcome taught. With a suffix: oracles' reports that are no outcome yet.
    Inquiries = 35,
    /// By truster, actor and domain.
    Trust = 36,
    /// By digest: reports that took effect.
    Reports = 37,
    /// By actor: its reputation over time.
    Reputations = 38,
}

/// Past this many, an agent forgets the actor that it dealt with longest ago.
const ACQUAINTANCES: usize = 256;

pub(crate) struct Standings {
    accounts: BTreeMap<Name, Account>,
    clock: Clock,
    seasons: Seasons,
    /// Owners with a barred validator. An owner fails as one, so none of its validators is seated.
    barred: BTreeSet<Name>,
    trust: Cache<Table, Record>,
    histories: Cache<Table, Vec<ReputationPoint>>,
    unsaved: Unsaved,
    pub events: Events<StandingEvent>,
}

pub(crate) enum StandingEvent {
    RateUsed(RateUse),
}

pub(crate) struct Writer<'a> {
    state: &'a mut Standings,
    store: Store<'a, Table>,
    log: &'a mut Log,
    head: &'a Head,
    registry: &'a Registry,
}

/// One actor's standing. Most actors never need one stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Account {
    standing: Standing,
    merit: Merit,
    rapport: BTreeMap<Name, Rapport>,
    starting_trust: Fraction,
    /// The trust that each capacity needs.
    capacities: BTreeMap<Name, Fraction>,
    /// How many records hold the hive's trust in it, and its own trust in others.
    trusted_in: u32,
    trusts: u32,
}

#[derive(Default)]
struct Unsaved {
    accounts: BTreeSet<Name>,
    /// The actors whose history needs a point for this block.
    graded: BTreeSet<Name>,
    clock: bool,
    seasons: bool,
}

impl Standings {
    pub fn load(view: &dyn View, directory: &Directory) -> Result<Self, StoreError> {
        let mut standings = Self::without_accounts(view)?;
        standings.accounts = Table::Accounts.values(view)?.into_iter().collect();
        standings.list_barred(directory);
        Ok(standings)
    }

    /// The trust that `agent` needs to act in `capacity`; `None` unless it was granted that.
    pub fn gate(&self, agent: &Name, capacity: &Name) -> Option<Fraction> {
        self.account(agent).capacities.get(capacity).copied()
    }

    /// Sets `weight` and `good_standing` on one round's ballots. An abstention weighs nothing.
    pub fn weigh(&self, domain: &Name, stakes: Stakes, ballots: &mut [Ballot]) {
        let casts = ballots.iter().filter_map(|ballot| {
            let standing = &self.account(&ballot.validator).standing;
            Some(Cast { standing, confirms: ballot.vote.side()?, confidence: ballot.confidence })
        });
        let mut weighed = weigh(&casts.collect::<Few<_>>(), domain, stakes, self.clock).into_iter();
        for ballot in ballots {
            let weighed = ballot.vote.side().and_then(|_| weighed.next());
            (ballot.weight, ballot.good_standing) =
                weighed.map_or((Weight::ZERO, true), |it| (it.weight, it.good_standing));
        }
    }

    pub fn writer<'a>(&'a mut self, Block { rows, log, head }: Block<'a>, registry: &'a Registry) -> Writer<'a> {
        Writer { state: self, store: Store::new(rows), log, head, registry }
    }

    pub fn reputation(&self, actor: &Name) -> Fraction {
        self.account(actor).standing.reputation().score()
    }

    /// The same for a reader, who has only the store.
    pub fn stored_reputation(view: &dyn View, actor: &Name) -> Result<Fraction, StoreError> {
        Ok(read::stored_account(view, actor)?.unwrap_or_default().standing.reputation().score())
    }

    pub fn has_share(&self, validator: &Name) -> bool {
        self.seasons.units(validator) > 0
    }

    /// A validator's chance of a seat, against others that have a share of the pool, or others that have none.
    pub fn chance(&self, validator: &Name, domain: &Name, sponsor: &Name, now: Timestamp) -> u64 {
        let rapport = self.account(sponsor).rapport.get(validator).map_or(Fraction::HALF, |rapport| rapport.at(now));
        let fit = self.account(validator).standing.fit(domain, rapport);
        u64::from(fit.millionths().max(1)) * u64::from(self.seasons.units(validator).max(1))
    }

    pub fn barred_owners(&self) -> u32 {
        self.barred.len() as u32
    }

    pub fn is_barred(&self, validator: &Actor) -> bool {
        self.barred.contains(&validator.owner)
    }

    fn without_accounts(view: &dyn View) -> Result<Self, StoreError> {
        Ok(Self {
            accounts: BTreeMap::new(),
            clock: kv::load(view, &Table::Clock.key())?.unwrap_or_default(),
            seasons: tables::required(view, &Table::Seasons.key())?,
            barred: BTreeSet::new(),
            trust: Cache::default(),
            histories: Cache::default(),
            unsaved: Unsaved::default(),
            events: Events::default(),
        })
    }

    fn list_barred(&mut self, directory: &Directory) {
        let barred = directory.validators().filter(|actor| self.account(&actor.name).merit.is_barred());
        self.barred = barred.map(|actor| actor.owner.clone()).collect();
    }

    fn account(&self, name: &Name) -> &Account {
        account_in(&self.accounts, name)
    }

    fn account_mut(&mut self, name: &Name) -> &mut Account {
        self.unsaved.accounts.insert(name.clone());
        self.accounts.entry(name.clone()).or_default()
    }
}

impl Writer<'_> {
    /// Notes who sided with whom in a finished round: each validator, and whether its independent ballot confirmed.
    pub fn note_votes(&mut self, votes: &[(Name, bool)]) {
        if !self.state.clock.count_contest(votes.iter().map(|(_, confirms)| *confirms)) {
            return;
        }
        self.state.unsaved.clock = true;
        let clock = self.state.clock;
        for (validator, confirms) in votes {
            self.state.account_mut(validator).standing.note_vote(clock, *confirms);
        }
    }

    /// Ends a block.
    pub fn save(&mut self) -> Result<(), StoreError> {
        let Unsaved { accounts, graded, clock, seasons } = std::mem::take(&mut self.state.unsaved);
        for name in accounts {
            self.store.put(Table::Accounts.at(&name), &(&name, self.state.account(&name)));
        }
        for name in graded {
            self.note_reputation(&name)?;
        }
        if clock {
            self.store.put(Table::Clock.key(), &self.state.clock);
        }
        if seasons {
            self.store.put(Table::Seasons.key(), &self.state.seasons);
        }
        self.state.trust.save(&mut self.store);
        self.state.histories.save(&mut self.store);
        Ok(())
    }

    fn now(&self) -> Timestamp {
        self.head.time
    }
}

impl Account {
    fn rapport_with(&mut self, other: &Name) -> &mut Rapport {
        if self.rapport.len() >= ACQUAINTANCES && !self.rapport.contains_key(other) {
            let stalest = self.rapport.iter().min_by_key(|(_, it)| it.updated()).map(|(name, _)| name.clone());
            stalest.and_then(|name| self.rapport.remove(&name));
        }
        self.rapport.entry(other.clone()).or_default()
    }
}

fn account_in<'a>(accounts: &'a BTreeMap<Name, Account>, name: &Name) -> &'a Account {
    static NEWCOMER: LazyLock<Account> = LazyLock::new(Account::default);
    accounts.get(name).unwrap_or(&NEWCOMER)
}

pub(crate) fn layouts() -> Vec<Layout> {
    vec![
        Layout::of::<(Name, Account)>(Table::Accounts),
        Layout::of::<Clock>(Table::Clock),
        Layout::of::<Seasons>(Table::Seasons),
        Layout::of::<Inquiry>(Table::Inquiries),
        Layout::of::<Record>(Table::Trust),
        Layout::of::<Vec<ReputationPoint>>(Table::Reputations),
    ]
}

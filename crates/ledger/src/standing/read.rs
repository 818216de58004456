//! Actors' standing as readers see it: as of `now`, with decay and ended seasons applied as the next block would.

use credence_protocol::standing::{
    ActorEvidence, ActorList, ActorReport, ActorSummary, Capacity, Gate, Likeness, MeritReport, RapportReport,
    TrustReport, WeightReport,
};
use credence_protocol::{Actor, Fraction, Grant, Name, Role, Timestamp};
use credence_store::{self as kv, StoreError, View};

use super::reports::is_scored;
use super::trust::{Record, Truster};
use super::{Account, Standings, Table, history};
use crate::head::Head;
use crate::registry;
use crate::tables::Keys;

/// A bloc shows in the first few, and a large hive has a thousand validators.
const MOST_ALIKE: usize = 8;

pub(crate) fn actors(view: &dyn View, reader: &Actor, domain: &Name, now: Timestamp) -> Result<ActorList, StoreError> {
    let mut actors = registry::stored_actors(view)?;
    actors.retain(|actor| is_visible(actor, reader));
    let present = Present::load(view, &actors, now)?;
    Ok(ActorList { actors: actors.iter().map(|actor| present.summary(actor, domain)).collect::<Result<_, _>>()? })
}

pub(crate) fn actor(
    view: &dyn View,
    name: &Name,
    reader: &Actor,
    domain: &Name,
    now: Timestamp,
) -> Result<Option<ActorReport>, StoreError> {
    let Some(actor) = registry::stored_actor(view, name)?.filter(|actor| is_visible(actor, reader)) else {
        return Ok(None);
    };
    let present = Present::load(view, std::slice::from_ref(&actor), now)?;
    let evidence = sees_all(reader, &actor).then(|| present.evidence(name)).transpose()?;
    Ok(Some(ActorReport { summary: present.summary(&actor, domain)?, evidence }))
}

pub(crate) fn gate(
    view: &dyn View,
    name: &Name,
    reader: &Actor,
    (capacity, domain): (&Name, &Name),
    now: Timestamp,
) -> Result<Option<Gate>, StoreError> {
    let Some(actor) = registry::stored_actor(view, name)?.filter(|actor| sees_all(reader, actor)) else {
        return Ok(None);
    };
    let mut standings = Standings::without_accounts(view)?;
    standings.accounts.extend(stored_account(view, name)?.map(|account| (name.clone(), account)));
    let (trust, _) = standings.hive_trust(view, name, &domain.lower_case(), now)?;
    let needs = if actor.is(Role::Agent) { standings.gate(name, &capacity.lower_case()) } else { None };
    Ok(Some(Gate { open: needs.is_some_and(|needs| trust >= needs), needs, trust }))
}

fn is_visible(actor: &Actor, reader: &Actor) -> bool {
    actor.roles.contains(&Role::Validator) || sees_all(reader, actor)
}

fn sees_all(reader: &Actor, actor: &Actor) -> bool {
    let holds_its_scopes = match &actor.scopes {
        Grant::All => reader.scopes == Grant::All,
        Grant::Only(scopes) => scopes.iter().all(|scope| reader.scopes.covers(scope)),
    };
    reader.name == actor.name || holds_its_scopes
}

pub(super) fn stored_account(view: &dyn View, name: &Name) -> Result<Option<Account>, StoreError> {
    Ok(kv::load::<(Name, Account)>(view, &Table::Accounts.at(name))?.map(|(_, account)| account))
}

/// The standings of the validators and of some other actors.
struct Present<'a> {
    view: &'a dyn View,
    standings: Standings,
    now: Timestamp,
    season_ends: Option<Timestamp>,
}

impl<'a> Present<'a> {
    fn load(view: &'a dyn View, actors: &[Actor], now: Timestamp) -> Result<Self, StoreError> {
        let now = now.max(Head::load(view)?.time);
        let (mut standings, policy) = (Standings::without_accounts(view)?, registry::stored_policy(view)?);
        for name in standings.seasons.validators().chain(actors.iter().map(|actor| &actor.name)) {
            standings.accounts.extend(stored_account(view, name)?.map(|account| (name.clone(), account)));
        }
        let season_ends = standings.seasons.ends(&policy).and_then(|_| {
            standings.close_seasons(&policy, now);
            standings.seasons.ends(&policy)
        });
        Ok(Self { view, standings, now, season_ends })
    }

    fn summary(&self, actor: &Actor, domain: &Name) -> Result<ActorSummary, StoreError> {
        let Account { standing, merit, starting_trust, trusted_in, .. } = self.standings.account(&actor.name);
        let records = if *trusted_in > 0 { Truster::Hive.records(self.view, Some(&actor.name))? } else { Vec::new() };
        let total: u32 = records.iter().map(|record| record.trust.score(self.now).millionths()).sum();
        let trust = total.checked_div(records.len() as u32).map_or(*starting_trust, Fraction::from_millionths);
        let is_validator = actor.roles.contains(&Role::Validator);
        Ok(ActorSummary {
            name: actor.name.clone(),
            owner: actor.owner.clone(),
            roles: actor.roles.iter().copied().collect(),
            revoked: actor.revoked,
            reputation: standing.reputation().report(),
            weight: is_validator.then(|| standing.record(&domain.lower_case()).earned()),
            trust: is_scored(actor).then_some(trust),
            merit: is_validator.then(|| MeritReport {
                score: merit.score(),
                bond: merit.bond,
                barred: merit.is_barred(),
                units: self.standings.seasons.units(&actor.name),
                season: merit.season(),
                season_ends: self.season_ends,
                last_scored: merit.last_scored(),
            }),
        })
    }

    fn evidence(&self, name: &Name) -> Result<ActorEvidence, StoreError> {
        let account = self.standings.account(name);
        let weights = account.standing.records().map(|(domain, record)| WeightReport {
            domain: domain.clone(),
            weight: record.earned(),
            accuracy: record.accuracy(),
            form: record.form(),
            expertise: record.expertise(),
            checked: record.checked(),
            right: record.right(),
            recent: record.recent().collect(),
        });
        let capacities =
            account.capacities.iter().map(|(name, needs)| Capacity { capacity: name.clone(), needs: *needs });
        let rapport = account.rapport.iter().map(|(with, rapport)| RapportReport {
            with: with.clone(),
            rapport: rapport.at(self.now),
            good: rapport.good,
            bad: rapport.bad,
        });
        Ok(ActorEvidence {
            reputation: history::of(self.view, name)?,
            weights: weights.collect(),
            likeness: self.most_alike(name),
            starting_trust: account.starting_trust,
            trust: self.explained(Truster::Hive.records(self.view, Some(name))?),
            capacities: capacities.collect(),
            trusts: self.explained(Truster::Agent(name).records(self.view, None)?),
            rapport: rapport.collect(),
        })
    }

    fn most_alike(&self, name: &Name) -> Vec<Likeness> {
        let standing = |name| &self.standings.account(name).standing;
        let others = self.standings.seasons.validators().filter(|other| *other != name).map(|other| Likeness {
            validator: other.clone(),
            likeness: standing(name).likeness(standing(other), self.standings.clock),
        });
        let mut alike: Vec<_> = others.filter(|other| other.likeness > Fraction::ZERO).collect();
        alike.sort_by_key(|other| std::cmp::Reverse(other.likeness));
        alike.truncate(MOST_ALIKE);
        alike
    }

    fn explained(&self, records: Vec<Record>) -> Vec<TrustReport> {
        let explain = |Record { actor, domain, trust }| TrustReport {
            actor,
            domain,
            score: trust.score(self.now),
            confidence: trust.confidence(),
            trend: trust.trend(self.now),
            evidence: trust.evidence(),
            events: trust.events().cloned().collect(),
        };
        records.into_iter().map(explain).collect()
    }
}

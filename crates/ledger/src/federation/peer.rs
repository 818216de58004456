//! What this hive holds about another: its treaties, its trust, and how far each has got with the other's dispatches.

use std::collections::{BTreeMap, BTreeSet};

use credence_egip::Treaty;
use credence_egip::payload::Holds;
use credence_protocol::federation::{Operation, TreatyId, TreatyState};
use credence_protocol::{
    Actor, Certified, Digest, Fraction, Grant, Meter, Name, Network, PublicKey, Refusal, RefusalCode, Role, Timestamp,
};
use credence_standing::{Reputation, Trust};
use credence_store::{StoreError, View};
use serde::{Deserialize, Serialize};

use super::Table;
use crate::tables::{self, Keys};

/// Starts the name under which a peer sponsors beliefs.
pub(crate) const SPONSOR_PREFIX: &str = "hive:";
/// Dispatches a minute that a peer may send besides what its treaties allow: treaty steps, withdrawals and the like.
const SPARE_INFLOW: u32 = 120;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Peer {
    pub number: usize,
    pub name: Name,
    pub hive: Digest,
    /// For its nodes that are not at their usual address.
    pub addresses: BTreeMap<Name, Name>,
    /// The latest of its epochs that is pinned.
    pub epoch: u64,
    /// The latest of its checkpoints. Each one that was held is proven to extend the one before.
    pub held: Option<Certified>,
    /// When it last gave a proof that was asked for.
    pub audited: Timestamp,
    pub forked: bool,
    pub removed: bool,
    /// Dispatches to it, and how many of them have its receipt.
    pub sent: u64,
    pub acknowledged: u64,
    pub(super) received: u64,
    /// The index of the latest `Received` event.
    pub(super) receipt: Option<u64>,
    pub(super) awaited: u32,
    pub(super) unlisted: bool,
    /// The domains in which the admins take its word.
    #[serde(default)]
    pub(super) relied_on: Option<Grant>,
    pub(super) trust: Trust,
    pub(super) reputation: Reputation,
    pub(super) pacts: Vec<Pact>,
    /// How far through the `Shareable` table it has been served.
    pub(super) offered: u64,
    pub(super) statements: u32,
    pub(super) inflow: Meter,
    /// By node, so that a faulty one cannot use up the others' turn.
    pub(super) queries: BTreeMap<PublicKey, Meter>,
    /// Its nodes that have signed an invalid proof.
    pub(super) unsound: BTreeSet<PublicKey>,
    pub(super) last_refusal: Option<Refusal>,
}

/// A treaty, and the use made of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pact {
    pub treaty: Treaty,
    pub sent: BTreeMap<Operation, Meter>,
    /// By the peer's own certified times, so that a backlog after an outage is no breach.
    pub received: BTreeMap<Operation, Meter>,
}

impl Peer {
    pub(super) fn new(number: usize, name: Name, hive: Digest, now: Timestamp) -> Self {
        Self {
            number,
            name,
            hive,
            addresses: BTreeMap::new(),
            epoch: 0,
            held: None,
            audited: now,
            forked: false,
            removed: false,
            sent: 0,
            acknowledged: 0,
            received: 0,
            receipt: None,
            awaited: 0,
            unlisted: false,
            relied_on: None,
            trust: Trust::in_hive(now),
            reputation: Reputation::default(),
            pacts: Vec::new(),
            offered: 0,
            statements: 0,
            inflow: Meter::default(),
            queries: BTreeMap::new(),
            unsound: BTreeSet::new(),
            last_refusal: None,
        }
    }

    pub fn all(view: &dyn View) -> Result<Vec<Self>, StoreError> {
        Table::Peers.values(view)
    }

    pub fn load(view: &dyn View, number: usize) -> Result<Self, StoreError> {
        tables::required(view, &Table::Peers.nth(number as u64))
    }

    /// Checks every change of membership again, so keep the result until [`Self::epoch`] changes.
    pub fn network(&self, view: &dyn View) -> Result<Network, StoreError> {
        let json: String = tables::required(view, &Table::Pins.nth(self.number as u64))?;
        Network::parse(json.as_bytes())
            .map_err(|error| StoreError::Damaged(format!("a pinned network is damaged: {error}")))
    }

    pub fn holds(&self) -> Holds {
        Holds { epoch: self.epoch, log_size: self.held.as_ref().map_or(0, |held| held.checkpoint.log_size) }
    }

    pub fn trust(&self, now: Timestamp) -> Fraction {
        self.trust.score(now)
    }

    pub fn check_linked(&self) -> Result<(), Refusal> {
        let name = &self.name;
        Refusal::unless(!self.forked, RefusalCode::Forbidden, || {
            format!("{name} has forked, and its treaties are suspended: see `credence federation show {name}`")
        })?;
        Refusal::unless(!self.removed, RefusalCode::Forbidden, || {
            format!("{name} was removed: an admin can add it again")
        })
    }

    pub(super) fn queued(&self) -> u64 {
        self.sent - self.acknowledged
    }

    /// The unregistered agent as which it sponsors beliefs here.
    pub(super) fn as_sponsor(&self) -> Actor {
        let name = Name::new(&format!("{SPONSOR_PREFIX}{}", self.name)).expect("a peer's name is short and plain");
        Actor::new(name, Role::Agent)
    }

    pub(super) fn pact(&self, id: &TreatyId) -> Result<usize, Refusal> {
        let found = self.pacts.iter().position(|pact| pact.treaty.id == *id);
        found.ok_or_else(|| Refusal::new(RefusalCode::NotFound, format!("the hives have no treaty {id}")))
    }

    /// The treaty under which `operation` may be sent now.
    pub(super) fn permit(&self, operation: Operation, domain: &Name, now: Timestamp) -> Result<usize, Refusal> {
        self.check_linked()?;
        let (mut nearest, trust) = (None, self.trust(now));
        for (position, pact) in self.pacts.iter().enumerate() {
            let checks = [
                pact.covers(operation, domain),
                pact.is_open(operation, trust, now),
                pact.has_room(&pact.sent, operation, now),
            ];
            match checks.into_iter().enumerate().find_map(|(passed, check)| Some((passed, check.err()?))) {
                None => return Ok(position),
                Some(failed) => nearest = nearest.filter(|(passed, _)| *passed > failed.0).or(Some(failed)),
            }
        }
        Err(nearest.map(|(_, refusal)| refusal).unwrap_or_else(|| {
            let detail = format!("there is no treaty with {}: see `credence federation treaty propose`", self.name);
            Refusal::new(RefusalCode::Forbidden, detail)
        }))
    }

    /// Counts a use of the treaty that [`Self::permit`] chose, and names it for the dispatch.
    pub(super) fn spend(&mut self, pact: usize, operation: Operation, now: Timestamp) -> (TreatyId, u32) {
        let pact = &mut self.pacts[pact];
        pact.sent.entry(operation).or_default().count(1, now);
        (pact.treaty.id, pact.treaty.revision().unwrap_or(0))
    }

    /// Whether another of its dispatches may be taken this minute. Each request of either hive's has an answer.
    pub(super) fn has_inflow(&self, now: Timestamp) -> bool {
        let terms = self.pacts.iter().filter_map(|pact| pact.treaty.terms());
        let allowed = terms.map(|terms| 2 * terms.rate_per_minute * terms.operations.len() as u32);
        self.inflow.used(now) < allowed.fold(SPARE_INFLOW, u32::saturating_add)
    }
}

impl Pact {
    pub fn new(treaty: Treaty) -> Self {
        Self { treaty, sent: BTreeMap::new(), received: BTreeMap::new() }
    }

    pub fn covers(&self, operation: Operation, domain: &Name) -> Result<(), Refusal> {
        let (id, terms) = (self.treaty.id, self.treaty.terms());
        Refusal::unless(terms.is_some(), RefusalCode::Forbidden, || {
            format!("the treaty {id:.8} has not been accepted")
        })?;
        Refusal::unless(
            terms.is_some_and(|terms| terms.operations.contains_key(&operation)),
            RefusalCode::Forbidden,
            || format!("the treaty {id:.8} does not allow {operation}: the admins can modify it"),
        )?;
        Refusal::unless(terms.is_some_and(|terms| terms.domains.covers(domain)), RefusalCode::Forbidden, || {
            format!("the domain {domain} is outside the treaty {id:.8}: the admins can modify it")
        })
    }

    pub fn is_open(&self, operation: Operation, trust: Fraction, now: Timestamp) -> Result<(), Refusal> {
        let (id, state) = (self.treaty.id, self.treaty.state(now));
        Refusal::unless(state == TreatyState::Active, RefusalCode::Forbidden, || {
            format!("the treaty {id:.8} is {state}")
        })?;
        let needed = self.treaty.terms().and_then(|terms| terms.operations.get(&operation));
        Refusal::unless(needed.is_some_and(|needed| trust >= *needed), RefusalCode::Forbidden, || {
            let needed = needed.unwrap_or(&Fraction::ONE);
            format!("the treaty {id:.8} requires trust of {needed} for {operation}, and the hive has too little")
        })
    }

    pub fn has_room(
        &self,
        of: &BTreeMap<Operation, Meter>,
        operation: Operation,
        at: Timestamp,
    ) -> Result<(), Refusal> {
        let (id, rate) = (self.treaty.id, self.treaty.terms().map_or(0, |terms| terms.rate_per_minute));
        Refusal::unless(of.get(&operation).map_or(0, |meter| meter.used(at)) < rate, RefusalCode::RateLimited, || {
            format!("the treaty {id:.8} allows {operation} at a rate of {rate} a minute: wait for the next")
        })
    }
}

//! Dealings with other hives.
//!
//! ```text
//!  this hive                                                       a peer
//!  command ─▶ Dispatched event ─▶ outbox ══ any node's envelope ══▶ admission ─▶ inbox ─▶ Received event
//!                                   ▲                                                          │
//!                               admission ◀═══════════ any node's receipt ═════════════════════╝
//! ```
//!
//! Both queues are ledger state, so they are durable and any node can carry them. Nodes only carry: each side's ledger
//! checks the other's proofs itself. Only beliefs of the `shared` scope ever cross.

mod admission;
mod changes;
mod dossier;
mod inbox;
pub(crate) mod layouts;
mod outbox;
mod peer;
mod petitions;
mod post;
mod read;
mod reliance;
mod requests;
mod sharing;
mod stances;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use credence_protocol::api::Receipt;
use credence_protocol::federation::{Dispatch, Federate, FederationEvent};
use credence_protocol::kv::{self, StoreError, View};
use credence_protocol::{Digest, EventKind, Name, Network, Refusal, RefusalCode, Role};

pub use self::admission::{Admitted, admit};
pub(crate) use self::changes::Step;
pub use self::peer::Peer;
pub(crate) use self::peer::SPONSOR_PREFIX;
pub(crate) use self::petitions::petition_of;
pub use self::post::Post;
use crate::belief::Belief;
use crate::dispatch::Signer;
use crate::execution::{Execution, Fault};
use crate::keys::Table;

/// The peers, by number, kept in memory and written at the end of a block that changed them.
#[derive(Default)]
pub(crate) struct Federation {
    peers: Vec<Peer>,
    pins: Vec<Network>,
    /// The length of the `Shareable` table.
    shareable: u64,
    unsaved: BTreeSet<usize>,
    /// Beliefs that concern a peer and that this block has changed.
    stirred: BTreeSet<Digest>,
}

impl Federation {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        let peers = Peer::all(view)?;
        let pins = peers.iter().map(|peer| peer.network(view)).collect::<Result<_, _>>()?;
        Ok(Self { peers, pins, shareable: shareable(view)?, ..Self::default() })
    }

    /// Called with each event of a belief's, before the belief is saved.
    pub fn notice(&mut self, belief: &mut Belief) {
        if !self.peers.is_empty() {
            belief.federated = belief.federated || belief.backers().any(|sponsor| sponsor.shareable);
            self.stirred.extend(belief.federated.then_some(belief.id));
        }
    }

    fn named(&self, name: &Name) -> Result<&Peer, Refusal> {
        self.peers.iter().find(|peer| peer.name == *name).ok_or_else(|| {
            let detail = format!("no peer is named {name}: an admin adds one with `credence federation add`");
            Refusal::new(RefusalCode::NotFound, detail)
        })
    }
}

fn shareable(view: &dyn View) -> Result<u64, StoreError> {
    Ok(kv::load(view, &Table::Shareable.key())?.unwrap_or(0))
}

impl Execution<'_> {
    pub(crate) fn federate(&mut self, signer: &Signer, command: Federate) -> Result<Receipt, Fault> {
        match command {
            Federate::Validate { peer, submission } => self.ask_peer(signer.holding(Role::Agent)?, &peer, *submission),
            Federate::RequestAuthority { peer, request } => self.petition(signer.holding(Role::Agent)?, &peer, request),
            Federate::Inbound(envelope) => signer.node().map_err(Fault::from).and_then(|_| self.receive(&envelope)),
        }
    }

    /// Ends a block, once its rounds have moved on.
    pub(crate) fn tend_peers(&mut self) -> Result<(), StoreError> {
        for id in std::mem::take(&mut self.ledger.federation.stirred) {
            self.reconcile(&id)?;
        }
        self.ledger.federation.stirred.clear();
        self.ledger.rounds.save(&mut self.store.writes);
        for number in 0..self.ledger.federation.peers.len() {
            self.share_backlog(number)?;
            // A peer lets in only the nodes that it knows of, so it must hear of new ones while old ones remain.
            if self.next.is_some() && !self.peer(number).forked {
                self.dispatch(number, Dispatch::Blank, None);
            }
        }
        for number in std::mem::take(&mut self.ledger.federation.unsaved) {
            self.store.writes.store(Table::Peers.nth(number as u64), &self.ledger.federation.peers[number]);
            self.effects.federated = true;
        }
        Ok(())
    }

    fn peer(&self, number: usize) -> &Peer {
        &self.ledger.federation.peers[number]
    }

    fn peer_mut(&mut self, number: usize) -> &mut Peer {
        self.ledger.federation.unsaved.insert(number);
        &mut self.ledger.federation.peers[number]
    }

    fn pin(&mut self, number: usize, network: Network) {
        self.store.writes.store(Table::Pins.nth(number as u64), &network.to_json());
        let peer = self.peer_mut(number);
        peer.epoch = network.latest().epoch;
        peer.queries.retain(|key, _| network.latest().by_key(key).is_some());
        peer.unsound.retain(|key| network.latest().by_key(key).is_some());
        let pins = &mut self.ledger.federation.pins;
        match pins.get_mut(number) {
            Some(pin) => *pin = network,
            None => pins.push(network),
        }
    }

    fn log_dealing(&mut self, event: FederationEvent) -> u64 {
        self.record(EventKind::Federation(event))
    }
}

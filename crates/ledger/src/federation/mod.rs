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
use std::sync::Arc;

use credence_egip::ForkEvidence;
use credence_protocol::api::Receipt;
use credence_protocol::federation::{Disagreement, Dispatch, FederationEvent, Petition, Reference, TrustStatement};
use credence_protocol::{Actor, Digest, EventKind, Name, Network, Refusal, RefusalCode, Stakes, Timestamp};
use credence_store::{self as kv, StoreError, View};

pub use self::admission::{Admitted, admit};
pub(crate) use self::changes::Step;
use self::dossier::Dossier;
pub(crate) use self::dossier::{RECONCILIATION, disagreement_about};
use self::outbox::Queued;
pub use self::peer::Peer;
pub(crate) use self::peer::SPONSOR_PREFIX;
pub(crate) use self::petitions::petition_of;
pub use self::post::Post;
use crate::beliefs::{Belief, Decision, Lookup, Request, Sources};
use crate::fault::Fault;
use crate::head::Head;
use crate::log::Log;
use crate::registry::{RateUse, Registry};
use crate::subject::{Block, Events};
use crate::tables::{Keys, Layout, Store, tables};

tables! {
    /// By peer number: what is held about it, its pinned network, and the evidence of its fork.
    Peers = 0x80,
    Pins = 0x81,
    Forks = 0x82,
    /// By peer number and sequence: dispatches that lack a receipt.
    Outbox = 0x83,
    /// By belief number: what peers have to do with it.
    Dossiers = 0x84,
    /// By belief number, highest first.
    Disagreements = 0x85,
    /// Beliefs in the order in which they became fit to share. The bare key holds how many.
    Shareable = 0x86,
    /// By peer number, actor and domain.
    TrustStatements = 0x87,
    /// By peer number, direction and request: requests for authority. By digest: the keys of this hive's.
    Petitions = 0x88,
    Petitioned = 0x89,
}

/// The peers, by number, kept in memory and written at the end of a block that changed them.
#[derive(Default)]
pub(crate) struct Federation {
    peers: Vec<Peer>,
    pins: Vec<Network>,
    /// The length of the `Shareable` table.
    shareable: u64,
    unsaved: BTreeSet<usize>,
    /// Beliefs that concern a peer and that this block has changed.
    changed: BTreeSet<Digest>,
    pub events: Events<PeerEvent>,
}

pub(crate) enum PeerEvent {
    /// An agent that asks a peer, or a peer, sponsors a belief.
    Sponsored(Box<(Request, Decision)>),
    /// A peer no longer stands behind a belief that it sponsored.
    Retracted {
        belief: Digest,
        sponsor: Name,
    },
    /// A peer has found false a belief that it shared.
    Refuted(Digest),
    /// The belief concerns a peer.
    Federated(Digest),
    /// For the belief's history. Where the dealing is a witness, [`Writer::witness`] must be given its index.
    Dealt {
        belief: Digest,
        dealing: FederationEvent,
    },
    Withheld {
        belief: Digest,
        is_withheld: bool,
    },
    Relied {
        belief: Digest,
        is_relied_on: bool,
    },
    /// The hive has begun or ceased to rely on a peer.
    RelianceChanged,
    /// A peer asks for authority, and the review queue has room.
    Petitioned {
        peer: Name,
        petition: Box<Petition>,
    },
    /// A peer's envelope has taken effect, and must not again.
    EnvelopeTaken {
        key: Digest,
        expires: Timestamp,
    },
    /// A wait for a peer's opinion has ended.
    WaitEnded,
    /// Something has changed that nodes carry to a peer.
    PeerChanged,
    RateUsed(RateUse),
}

/// What a sponsorship will do.
struct Sponsored {
    /// As it is before.
    belief: Arc<Belief>,
    receipt: Receipt,
    is_rejected: bool,
    /// The belief's, afterwards.
    stakes: Stakes,
}

pub(crate) struct Writer<'a> {
    state: &'a mut Federation,
    store: Store<'a, Table>,
    log: &'a mut Log,
    head: &'a Head,
    others: Sources<'a>,
    registry: &'a Registry,
}

impl Federation {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        let peers = Peer::all(view)?;
        let pins = peers.iter().map(|peer| peer.network(view)).collect::<Result<_, _>>()?;
        Ok(Self { peers, pins, shareable: shareable(view)?, ..Self::default() })
    }

    pub fn writer<'a>(&'a mut self, Block { rows, log, head }: Block<'a>, others: Sources<'a>) -> Writer<'a> {
        Writer { state: self, store: Store::new(rows), log, head, others, registry: others.registry }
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

impl Writer<'_> {
    /// Something has happened to a belief that peers may know, or may be told of.
    pub fn notice(&mut self, belief: Digest) {
        if !self.state.peers.is_empty() && self.state.changed.insert(belief) {
            self.tell(PeerEvent::Federated(belief));
        }
    }

    /// The beliefs that must go through [`RECONCILIATION`] as this block ends.
    pub fn changed_beliefs(&self) -> Vec<Digest> {
        self.state.changed.iter().copied().collect()
    }

    /// Ends a block, once its beliefs are reconciled.
    pub fn save(&mut self) -> Result<(), StoreError> {
        self.state.changed.clear();
        for number in 0..self.state.peers.len() {
            self.share_backlog(number)?;
            // A peer lets in only the nodes that it knows of, so it must hear of new ones while old ones remain.
            if self.registry.next_membership().is_some() && !self.peer(number).forked {
                self.dispatch(number, Dispatch::Blank, None);
            }
        }
        for number in std::mem::take(&mut self.state.unsaved) {
            self.store.put(Table::Peers.nth(number as u64), &self.state.peers[number]);
            self.tell(PeerEvent::PeerChanged);
        }
        Ok(())
    }

    /// Has `agent` sponsor a belief, unless that is refused. It takes effect once the other subjects have heard.
    fn sponsor(&mut self, agent: &Actor, request: Request) -> Result<Sponsored, Fault> {
        agent.check_scope(&request.statement.scope)?;
        self.count_against_rate(agent)?;
        let decision = self.beliefs().decide(&agent.name, &request)?;
        let (receipt, is_rejected, stakes) = (decision.receipt(), decision.is_rejected(), decision.stakes());
        let belief = decision.belief.clone();
        self.tell(PeerEvent::Sponsored((request, decision).into()));
        Ok(Sponsored { belief, receipt, is_rejected, stakes })
    }

    fn count_against_rate(&mut self, actor: &Actor) -> Result<(), Fault> {
        if let Some(used) = self.registry.check_rate(&self.store, actor, self.now())? {
            self.tell(PeerEvent::RateUsed(used));
        }
        Ok(())
    }

    fn beliefs(&self) -> Lookup<'_> {
        self.others.lookup(&self.store, self.now(), self.log.size())
    }

    fn tell(&mut self, event: PeerEvent) {
        self.state.events.tell(event);
    }

    fn now(&self) -> Timestamp {
        self.head.time
    }

    fn peer(&self, number: usize) -> &Peer {
        &self.state.peers[number]
    }

    fn peer_mut(&mut self, number: usize) -> &mut Peer {
        self.state.unsaved.insert(number);
        &mut self.state.peers[number]
    }

    fn pin(&mut self, number: usize, network: Network) {
        self.store.put(Table::Pins.nth(number as u64), &network.to_json());
        let peer = self.peer_mut(number);
        peer.epoch = network.latest().epoch;
        peer.queries.retain(|key, _| network.latest().by_key(key).is_some());
        peer.unsound.retain(|key| network.latest().by_key(key).is_some());
        let pins = &mut self.state.pins;
        match pins.get_mut(number) {
            Some(pin) => *pin = network,
            None => pins.push(network),
        }
    }

    fn log_dealing(&mut self, event: FederationEvent) -> u64 {
        self.log.record(EventKind::Federation(event))
    }
}

pub(crate) fn layouts() -> Vec<Layout> {
    vec![
        Layout::of::<Peer>(Table::Peers),
        Layout::of::<ForkEvidence>(Table::Forks),
        Layout::of::<Queued>(Table::Outbox),
        Layout::of::<Dossier>(Table::Dossiers),
        Layout::of::<Disagreement>(Table::Disagreements),
        Layout::of::<TrustStatement>(Table::TrustStatements),
        Layout::of::<(Petition, Option<Reference>)>(Table::Petitions),
    ]
}

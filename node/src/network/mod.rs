//! The links between nodes. Only members can connect.
//!
//! Envelopes are published on gossipsub, and consensus messages go on a direct stream to each peer. Both may lose
//! messages: the replica sends again what matters.

mod behaviour;
mod direct;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use credence_pbft::{Gossip, Message, To};
use credence_protocol::{Membership, PublicKey, codec};
use futures::StreamExt;
use libp2p::gossipsub::{self, MessageAcceptance};
use libp2p::swarm::SwarmEvent;
use libp2p::swarm::dial_opts::DialOpts;
use libp2p::{Multiaddr, PeerId, Swarm};
use libp2p_stream::IncomingStreams;
use parking_lot::RwLock;
use tokio::sync::mpsc;

use self::behaviour::{Behaviour, BehaviourEvent};
use self::direct::{Link, Outgoing};
use crate::core::{FromPeer, Handle, PeerEvent, Transmit};
use crate::{Home, transport};

/// A lost peer is dialled again within a few of the replica's ticks.
const TEND_EVERY: Duration = Duration::from_millis(250);
/// A node that comes back is found within this, however long it was away.
const REDIAL_AT_MOST_AFTER: Duration = Duration::from_secs(1);
/// Peers send heartbeats, so a link this quiet is dead. TCP would take minutes to find out.
const SILENCE: Duration = Duration::from_secs(5);
/// A node that has left stays connected this long, so that it learns that it has.
const FAREWELL: Duration = Duration::from_secs(1);

pub(crate) struct Network {
    swarm: Swarm<Behaviour>,
    incoming: IncomingStreams,
    to_publish: mpsc::Receiver<Vec<u8>>,
    outgoing: Arc<RwLock<HashMap<PublicKey, Outgoing>>>,
    peers: HashMap<PeerId, Peer>,
    /// The newest members known. A joiner's pinned file is ahead of its store.
    membership: Membership,
    core: Handle,
}

struct Peer {
    key: PublicKey,
    address: Multiaddr,
    link: Option<Link>,
    next_dial: Instant,
    failures: u32,
    /// Set once it is no longer a member.
    leaves: Option<Instant>,
}

/// Replaces each outgoing consensus message, so that a test network can make a node misbehave.
pub type Rewrite = Box<dyn FnMut(To, Message) -> Vec<(To, Message)> + Send>;

/// The core's side of the network. Nothing here blocks: what does not fit is dropped.
pub(crate) struct Links {
    outgoing: Arc<RwLock<HashMap<PublicKey, Outgoing>>>,
    to_publish: mpsc::Sender<Vec<u8>>,
    rewrite: Option<Rewrite>,
}

impl Links {
    fn send_as_it_is(&self, to: To, message: &Message) {
        let (outgoing, frame) = (self.outgoing.read(), Bytes::from(codec::encode(message)));
        match to {
            To::All => outgoing.values().for_each(|link| link.send(frame.clone())),
            To::One(peer) => outgoing.get(&peer).into_iter().for_each(|link| link.send(frame.clone())),
        }
    }
}

impl Transmit for Links {
    fn send(&mut self, to: To, message: Message) {
        let Some(rewrite) = &mut self.rewrite else { return self.send_as_it_is(to, &message) };
        for (to, message) in rewrite(to, message) {
            self.send_as_it_is(to, &message);
        }
    }

    fn publish(&mut self, gossip: &Gossip) {
        let _ = self.to_publish.try_send(codec::encode(&(rand::random::<behaviour::GossipId>(), gossip)));
    }
}

impl Network {
    pub fn bind(home: &Home, pinned: Membership, core: &Handle, rewrite: Option<Rewrite>) -> Result<(Self, Links)> {
        let listen = home.config().listen;
        let mut swarm = behaviour::swarm(home.node_key())?;
        transport::listen(&mut swarm, listen).with_context(|| {
            format!("cannot listen for peers on {listen}: stop what is using it, or change `listen` in node.toml")
        })?;
        let incoming = swarm.behaviour().streams.new_control().accept(direct::PROTOCOL)?;
        let (publish, to_publish) = mpsc::channel(64);
        let links = Links { outgoing: Arc::default(), to_publish: publish, rewrite };
        let (outgoing, peers, core) = (links.outgoing.clone(), HashMap::new(), core.clone());
        let mut network = Self { swarm, incoming, to_publish, outgoing, peers, membership: pinned.clone(), core };
        network.adopt(pinned);
        Ok((network, links))
    }

    /// For protocols of their own, on the same connections.
    pub fn streams(&self) -> libp2p_stream::Control {
        self.swarm.behaviour().streams.new_control()
    }

    pub async fn run(mut self) -> Result<()> {
        let mut tend = tokio::time::interval(TEND_EVERY);
        tend.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                event = self.swarm.select_next_some() => self.handle(event)?,
                Some(data) = self.to_publish.recv() => {
                    if let Err(error) = self.swarm.behaviour_mut().gossip.publish(behaviour::topic(), data) {
                        tracing::debug!(%error, "gossip was not published");
                    }
                }
                Some((id, stream)) = self.incoming.next() => {
                    if let Some(link) = self.link(&id) {
                        link.read(stream);
                    }
                }
                _ = tend.tick() => self.tend(),
            }
        }
    }

    fn handle(&mut self, event: SwarmEvent<BehaviourEvent>) -> Result<()> {
        match event {
            SwarmEvent::Behaviour(BehaviourEvent::Gossip(gossipsub::Event::Message {
                propagation_source,
                message_id,
                message,
            })) => {
                // Every node publishes to every other, so relaying would only multiply the traffic.
                let gossip = &mut self.swarm.behaviour_mut().gossip;
                gossip.report_message_validation_result(&message_id, &propagation_source, MessageAcceptance::Ignore);
                if let Some(link) = self.link(&propagation_source) {
                    link.take_gossip(&message.data);
                }
            }
            SwarmEvent::ConnectionEstablished { peer_id, .. } => drop(self.link(&peer_id)),
            SwarmEvent::ConnectionClosed { peer_id, num_established: 0, .. } => {
                if let Some(peer) = self.peers.get_mut(&peer_id).filter(|peer| peer.link.is_some()) {
                    tracing::info!(peer = %peer.address, "disconnected");
                    peer.link = None;
                    self.outgoing.write().remove(&peer.key);
                    let _ = self.core.peers.try_send(FromPeer { peer: peer.key, event: PeerEvent::Disconnected });
                }
            }
            SwarmEvent::OutgoingConnectionError { peer_id: Some(id), error, .. } => {
                if let Some(peer) =
                    self.peers.get(&id).filter(|peer| peer.failures.is_power_of_two() && peer.failures >= 8)
                {
                    tracing::warn!(peer = %peer.address, %error, "cannot connect");
                }
            }
            SwarmEvent::ListenerClosed { reason, .. } => bail!("its listener closed: {reason:?}"),
            _ => {}
        }
        Ok(())
    }

    /// The link to a connected peer, made if need be.
    fn link(&mut self, id: &PeerId) -> Option<&mut Link> {
        if !self.swarm.is_connected(id) {
            return None;
        }
        let peer = self.peers.get_mut(id)?;
        Some(peer.link.get_or_insert_with(|| {
            tracing::info!(peer = %peer.address, "connected");
            let control = self.swarm.behaviour().streams.new_control();
            let (link, outgoing) = Link::open(*id, peer.key, control, self.core.peers.clone());
            self.outgoing.write().insert(peer.key, outgoing);
            link
        }))
    }

    /// Follows the membership, dials peers that are missing, and drops links that are dead.
    fn tend(&mut self) {
        let known = self.core.shared.pulse.borrow().network.clone();
        if known.latest().epoch > self.membership.epoch {
            self.adopt(known.latest().clone());
        }
        let proven = self.core.shared.snapshots.members.lock().take();
        if let Some(proven) = proven.filter(|proven| proven.epoch > self.membership.epoch) {
            self.adopt(proven);
        }
        let now = Instant::now();
        for (id, peer) in self.peers.extract_if(|_, peer| peer.leaves.is_some_and(|at| at <= now)) {
            self.swarm.behaviour_mut().members.disallow_peer(id);
            self.outgoing.write().remove(&peer.key);
        }
        for (id, peer) in &mut self.peers {
            match &peer.link {
                Some(link) if link.silent_for() > SILENCE => drop(self.swarm.disconnect_peer_id(*id)),
                Some(link) => peer.failures *= u32::from(!link.has_heard()),
                None if now >= peer.next_dial => {
                    peer.failures = peer.failures.saturating_add(1);
                    peer.next_dial = now + (TEND_EVERY / 2).saturating_mul(peer.failures).min(REDIAL_AT_MOST_AFTER);
                    // From the listening port, two nodes that dial each other at once would make one confused connection.
                    let dial = DialOpts::peer_id(*id).addresses(vec![peer.address.clone()]).allocate_new_port();
                    let _ = self.swarm.dial(dial.build());
                }
                None => {}
            }
        }
    }

    fn adopt(&mut self, membership: Membership) {
        let now = Instant::now();
        self.peers.values_mut().for_each(|peer| peer.leaves = peer.leaves.or(Some(now + FAREWELL)));
        for member in membership.members.iter().filter(|member| member.key != self.core.shared.key) {
            let Some((id, (host, port))) = transport::peer_id(&member.key).zip(member.host_and_port()) else {
                continue;
            };
            let (key, address) = (member.key, transport::address(host, port));
            let link = self.peers.remove(&id).and_then(|peer| peer.link);
            self.peers.insert(id, Peer { key, address, link, next_dial: now, failures: 0, leaves: None });
            self.swarm.behaviour_mut().members.allow_peer(id);
        }
        self.membership = membership;
    }
}

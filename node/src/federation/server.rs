//! The listener and its limits. Only the current nodes of pinned hives can connect.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use credence_ledger::federation::Peer;
use credence_protocol::federation::usual_address;
use futures::StreamExt;
use libp2p::core::transport::ListenerId;
use libp2p::swarm::SwarmEvent;
use libp2p::{PeerId, Stream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::answers::{self, RateLimit};
use super::gateway::Gateway;
use super::wire::{self, Call, Connections, PROTOCOL};
use super::{probe, sender};
use crate::Home;
use crate::core::Handle;
use crate::transport::{self, peer_id};

/// Connections that may begin in a second. Past that, they are closed before any cryptography.
/// It lets the nodes of several peers connect at once, and keeps strangers' handshakes to a small share of a core.
const HANDSHAKES: u32 = 32;
/// Streams that one node may open in a second, and hold at once. One that opens more is cut off until the next.
/// An honest node holds one for deliveries, one for a probe and now and then one for a query.
const STREAMS_A_SECOND: u32 = 16;
const STREAMS: usize = 4;

struct Server {
    connections: Connections,
    gateway: Arc<Gateway>,
    listen: Option<SocketAddr>,
    listener: Option<ListenerId>,
    failed_binds: u64,
    handshakes: u32,
    callers: HashMap<PeerId, Caller>,
    /// Each peer's epoch and whether it is linked, as of the last change to `callers`.
    known: Vec<(u64, bool)>,
    peer_tasks: JoinSet<Result<()>>,
}

struct Caller {
    peer: usize,
    rate_limit: Arc<RateLimit>,
    opened: u32,
    calls: VecDeque<AbortOnDropHandle<()>>,
}

pub(super) async fn run(home: Home, core: Handle) -> Result<()> {
    let (connections, dialler) = Connections::new(home.node_key())?;
    let mut incoming = connections.swarm.behaviour().streams.new_control().accept(PROTOCOL)?;
    let mut changed = core.shared.federation.changed.subscribe();
    let gateway = Arc::new(Gateway::new(home.node_key().clone(), core, dialler));
    gateway.core.shared.federation.set_gateway(Arc::<Gateway>::downgrade(&gateway));
    let (config, own) = (home.config(), home.config().listen);
    let mut server = Server {
        connections,
        gateway,
        listen: config.federation_listen.or(usual_address((own.ip(), own.port())).map(SocketAddr::from)),
        listener: None,
        failed_binds: 0,
        handshakes: 0,
        callers: HashMap::new(),
        known: Vec::new(),
        peer_tasks: JoinSet::new(),
    };
    let mut seconds = tokio::time::interval(Duration::from_secs(1));
    seconds.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    server.follow_peers()?;
    loop {
        tokio::select! {
            event = server.connections.next() => match event {
                SwarmEvent::IncomingConnection { .. } => server.allow_handshakes(server.handshakes.saturating_sub(1)),
                SwarmEvent::ListenerClosed { listener_id, .. } => drop(server.listener.take_if(|id| *id == listener_id)),
                _ => {}
            },
            Some((node, stream)) = incoming.next() => server.answer(node, stream),
            Ok(()) = changed.changed() => server.follow_peers()?,
            _ = seconds.tick() => server.renew_limits(),
            Some(ended) = server.peer_tasks.join_next() => ended??,
        }
    }
}

impl Server {
    fn follow_peers(&mut self) -> Result<()> {
        let peers = Peer::all(&self.gateway.core.shared.state.moment())?;
        let known: Vec<_> = peers.iter().map(|peer| (peer.epoch, peer.check_linked().is_ok())).collect();
        if known == self.known {
            return Ok(());
        }
        for number in self.known.len()..peers.len() {
            self.peer_tasks.spawn(sender::run(self.gateway.clone(), number));
            self.peer_tasks.spawn(probe::run(self.gateway.clone(), number));
        }
        let mut before = std::mem::take(&mut self.callers);
        for peer in peers.iter().filter(|peer| peer.check_linked().is_ok()) {
            for node in self.gateway.peer(peer.number)?.1.latest().members.iter().filter_map(|it| peer_id(&it.key)) {
                let fresh =
                    || Caller { peer: peer.number, rate_limit: Arc::default(), opened: 0, calls: VecDeque::new() };
                self.callers.entry(node).or_insert_with(|| before.remove(&node).unwrap_or_else(fresh));
            }
        }
        for node in before.into_keys() {
            self.connections.swarm.behaviour_mut().known.disallow_peer(node);
        }
        self.known = known;
        self.renew_limits();
        Ok(())
    }

    /// Renews the limits, and listens exactly while there is someone to listen for.
    fn renew_limits(&mut self) {
        self.allow_handshakes(HANDSHAKES);
        for (node, caller) in &mut self.callers {
            caller.opened = 0;
            self.connections.swarm.behaviour_mut().known.allow_peer(*node);
        }
        if self.callers.is_empty() {
            self.listener.take().map(|id| self.connections.swarm.remove_listener(id));
        } else if self.listener.is_none()
            && let Err(error) = self.bind()
        {
            // The node's own hive must not suffer for it, and the other nodes can take the calls.
            self.failed_binds += 1;
            if self.failed_binds.is_power_of_two() {
                tracing::error!("cannot listen for other hives: set federation_listen in node.toml: {error:#}");
            }
        }
    }

    fn bind(&mut self) -> Result<()> {
        let listen = self.listen.context("there is no port 50 above that of `listen`")?;
        self.listener = Some(transport::listen(&mut self.connections.swarm, listen).context(listen)?);
        tracing::info!(%listen, "listening for other hives");
        Ok(())
    }

    fn allow_handshakes(&mut self, left: u32) {
        self.handshakes = left;
        *self.connections.swarm.behaviour_mut().limits.limits_mut() =
            wire::limits(if left == 0 { 0 } else { HANDSHAKES });
    }

    fn answer(&mut self, node: PeerId, stream: Stream) {
        let Some(caller) = self.callers.get_mut(&node) else { return };
        caller.opened += 1;
        if caller.opened > STREAMS_A_SECOND {
            self.connections.swarm.behaviour_mut().known.disallow_peer(node);
            return;
        }
        caller.calls.retain(|call| !call.is_finished());
        // The oldest goes, since it may be one whose other end died unseen.
        caller.calls.truncate(STREAMS - 1);
        let (gateway, peer, rate_limit) = (self.gateway.clone(), caller.peer, caller.rate_limit.clone());
        caller.calls.push_front(AbortOnDropHandle::new(tokio::spawn(async move {
            let ended = answers::serve(&gateway, peer, Call::new(stream), &rate_limit).await;
            tracing::debug!(?ended, "a call from another hive ended");
        })));
    }
}

//! Envelopes on a libp2p stream: one length-prefixed JSON envelope each way, in turn.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use credence_egip::Envelope;
use credence_protocol::{PublicKey, SecretKey};
use futures::{SinkExt, StreamExt};
use libp2p::allow_block_list::{self, AllowedPeers};
use libp2p::connection_limits::{self, ConnectionLimits};
use libp2p::swarm::dial_opts::DialOpts;
use libp2p::swarm::{DialError, NetworkBehaviour, SwarmEvent};
use libp2p::{Multiaddr, PeerId, Stream, StreamProtocol, Swarm};
use libp2p_stream::Control;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::codec::{Framed, LengthDelimitedCodec};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt};

use crate::transport::{self, CONNECTING, address, peer_id};

pub(super) const PROTOCOL: StreamProtocol = StreamProtocol::new("/credence/egip/1");

/// Longer than the other node waits for its hive to wanted an envelope.
const ANSWERING: Duration = Duration::from_secs(6);

#[derive(NetworkBehaviour)]
pub(super) struct Behaviour {
    pub known: allow_block_list::Behaviour<AllowedPeers>,
    pub limits: connection_limits::Behaviour,
    pub streams: libp2p_stream::Behaviour,
}

/// The swarm, and the calls that wait for it to connect.
pub(super) struct Connections {
    pub swarm: Swarm<Behaviour>,
    dials: mpsc::Receiver<Dial>,
    waiting: Vec<Dial>,
}

struct Dial {
    node: PeerId,
    address: Multiaddr,
    connected: oneshot::Sender<Result<(), String>>,
}

/// Calls the nodes of other hives, as one node of this one.
#[derive(Clone)]
pub struct Dialler {
    control: Control,
    dials: mpsc::Sender<Dial>,
}

/// An open stream to or from one node.
pub struct Call(Framed<Compat<Stream>, LengthDelimitedCodec>);

pub(super) fn limits(handshakes: u32) -> ConnectionLimits {
    ConnectionLimits::default().with_max_pending_incoming(Some(handshakes)).with_max_established_per_peer(Some(4))
}

impl Connections {
    pub fn new(key: &SecretKey) -> Result<(Self, Dialler)> {
        let behaviour = Behaviour {
            known: allow_block_list::Behaviour::default(),
            limits: connection_limits::Behaviour::new(limits(0)),
            streams: libp2p_stream::Behaviour::new(),
        };
        let (control, (to_dials, dials)) = (behaviour.streams.new_control(), mpsc::channel(64));
        let swarm = transport::swarm(key, behaviour, Duration::from_secs(10))?;
        Ok((Self { swarm, dials, waiting: Vec::new() }, Dialler { control, dials: to_dials }))
    }

    /// Drives the swarm and its dials until something else happens.
    pub async fn next(&mut self) -> SwarmEvent<BehaviourEvent> {
        let event = loop {
            tokio::select! {
                event = self.swarm.select_next_some() => break event,
                Some(wanted) = self.dials.recv() => self.dial(wanted),
            }
        };
        match &event {
            SwarmEvent::ConnectionEstablished { peer_id, .. } => self.settle(peer_id, Ok(())),
            SwarmEvent::OutgoingConnectionError { peer_id: Some(id), error, .. } => {
                tracing::debug!(%error, "a call to another hive failed");
                let cause = match error {
                    DialError::Transport(_) => "it is down, out of reach, or has not added this hive".into(),
                    DialError::WrongPeerId { .. } => "another node answers there".into(),
                    other => other.to_string(),
                };
                self.settle(id, Err(cause));
            }
            _ => {}
        }
        event
    }

    fn dial(&mut self, wanted: Dial) {
        let node = wanted.node;
        let dial = DialOpts::peer_id(node).addresses(vec![wanted.address.clone()]).allocate_new_port().build();
        self.waiting.retain(|wanted| !wanted.connected.is_closed());
        self.waiting.push(wanted);
        if self.swarm.is_connected(&node) {
            return self.settle(&node, Ok(()));
        }
        self.swarm.behaviour_mut().known.allow_peer(node);
        // It fails only if a dial is under way, whose end settles this one too.
        let _ = self.swarm.dial(dial);
    }

    fn settle(&mut self, node: &PeerId, result: Result<(), String>) {
        for wanted in self.waiting.extract_if(.., |wanted| wanted.node == *node) {
            let _ = wanted.connected.send(result.clone());
        }
    }
}

impl Dialler {
    /// One that listens for nothing, for tools that speak to a hive as a peer's node would. It needs a tokio runtime.
    pub fn new(key: &SecretKey) -> Result<Self> {
        let (mut connections, dialler) = Connections::new(key)?;
        tokio::spawn(async move {
            while !connections.dials.is_closed() {
                connections.next().await;
            }
        });
        Ok(dialler)
    }

    pub async fn call(&self, key: &PublicKey, (host, port): (&str, u16)) -> Result<Call> {
        let (node, (connected, result)) = (peer_id(key).context("its key is unusable")?, oneshot::channel());
        let open = async {
            self.dials.send(Dial { node, address: address(host, port), connected }).await.ok().context("stopping")?;
            result.await?.map_err(anyhow::Error::msg)?;
            let refused = "it hung up: check that its admins have added this hive";
            self.control.clone().open_stream(node, PROTOCOL).await.context(refused)
        };
        let stream = timeout(CONNECTING, open).await.context("it did not answer").flatten();
        Ok(Call::new(stream.with_context(|| format!("cannot connect to {host}:{port}"))?))
    }
}

impl Call {
    pub(super) fn new(stream: Stream) -> Self {
        Self(LengthDelimitedCodec::builder().max_frame_length(Envelope::BYTES).new_framed(stream.compat()))
    }

    /// Returns the signed reply.
    pub async fn ask(&mut self, envelope: &Envelope) -> Result<Envelope> {
        self.send(envelope).await?;
        let reply = timeout(ANSWERING, self.receive()).await.context("it did not answer in time")??;
        ensure!(reply.in_reply_to == Some(envelope.id), "it answered another envelope");
        reply.check_signature()?;
        Ok(reply)
    }

    pub async fn send(&mut self, envelope: &Envelope) -> Result<()> {
        Ok(timeout(ANSWERING, self.0.send(Bytes::from(envelope.to_json()))).await.context("it does not read")??)
    }

    pub(super) async fn receive(&mut self) -> Result<Envelope> {
        Ok(Envelope::parse(&self.0.next().await.context("it hung up")??)?)
    }
}

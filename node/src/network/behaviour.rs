//! The libp2p protocols that nodes speak to each other.

use std::time::Duration;

use anyhow::Result;
use credence_protocol::{RULES, SecretKey, limits};
use libp2p::Swarm;
use libp2p::allow_block_list::{self, AllowedPeers};
use libp2p::connection_limits::{self, ConnectionLimits};
use libp2p::gossipsub::{self, IdentTopic, MessageAuthenticity, MessageId, ValidationMode};
use libp2p::swarm::NetworkBehaviour;

/// Starts each message of gossip. It is random, so that a message sent again is not taken for a duplicate, and no
/// peer can use up another's ids in advance.
pub(super) type GossipId = [u8; 16];

/// A parcel that was nearly full, and then took the largest envelope.
const GOSSIP_BYTES: usize = 2 * limits::ENVELOPE_BYTES;

#[derive(NetworkBehaviour)]
pub(super) struct Behaviour {
    pub members: allow_block_list::Behaviour<AllowedPeers>,
    limits: connection_limits::Behaviour,
    pub gossip: gossipsub::Behaviour,
    pub streams: libp2p_stream::Behaviour,
}

pub(super) fn swarm(key: &SecretKey) -> Result<Swarm<Behaviour>> {
    // Two nodes may dial each other at once, and a third connection can replace one that died unseen.
    let limits =
        ConnectionLimits::default().with_max_pending_incoming(Some(128)).with_max_established_per_peer(Some(3));
    let behaviour = Behaviour {
        members: allow_block_list::Behaviour::default(),
        limits: connection_limits::Behaviour::new(limits),
        gossip: gossip()?,
        streams: libp2p_stream::Behaviour::new(),
    };
    crate::transport::swarm(key, behaviour, Duration::from_secs(3600))
}

/// Envelopes carry their own signatures and Noise names the sender, so gossipsub signs nothing. It has no mesh and
/// keeps no history: a message goes straight from its origin to every peer.
fn gossip() -> Result<gossipsub::Behaviour> {
    let config = gossipsub::ConfigBuilder::default()
        .validation_mode(ValidationMode::Anonymous)
        .validate_messages()
        .message_id_fn(|message| MessageId::new(message.data.get(..size_of::<GossipId>()).unwrap_or_default()))
        .max_transmit_size(GOSSIP_BYTES)
        .flood_publish(true)
        .mesh_outbound_min(0)
        .mesh_n_low(0)
        .mesh_n(0)
        .mesh_n_high(0)
        .gossip_lazy(0)
        .gossip_factor(0.0)
        .history_gossip(0)
        .history_length(1)
        .heartbeat_initial_delay(Duration::ZERO)
        .heartbeat_interval(Duration::from_millis(250))
        .duplicate_cache_time(Duration::from_secs(1))
        .idontwant_message_size_threshold(usize::MAX)
        .connection_handler_queue_len(64)
        .build()?;
    let mut gossip = gossipsub::Behaviour::new(MessageAuthenticity::Anonymous, config).map_err(anyhow::Error::msg)?;
    gossip.subscribe(&topic())?;
    Ok(gossip)
}

pub(super) fn topic() -> IdentTopic {
    IdentTopic::new(format!("credence/envelopes/{RULES}"))
}

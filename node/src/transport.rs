//! What the links to other nodes and to other hives share: libp2p over TCP, with Noise under the node's own key.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::Result;
use credence_protocol::{PublicKey, SecretKey};
use hickory_resolver::config::{ResolverConfig, ResolverOpts};
use libp2p::core::transport::ListenerId;
use libp2p::identity::{self, Keypair};
use libp2p::multiaddr::Protocol;
use libp2p::swarm::NetworkBehaviour;
use libp2p::{Multiaddr, PeerId, Swarm, SwarmBuilder, noise, tcp, yamux};

pub(crate) const CONNECTING: Duration = Duration::from_secs(3);

/// A connection with no stream is closed after `idle`.
pub(crate) fn swarm<B: NetworkBehaviour>(key: &SecretKey, behaviour: B, idle: Duration) -> Result<Swarm<B>> {
    let multiplexer = || {
        let mut config = yamux::Config::default();
        config.set_max_num_streams(16);
        config
    };
    // A host may have no nameserver. Addresses and the hosts file still work, and no public server is asked instead.
    let (nameservers, options) = hickory_resolver::system_conf::read_system_conf().unwrap_or_else(|error| {
        tracing::info!(%error, "there is no nameserver, so only the hosts file can resolve a peer's name");
        (ResolverConfig::from_parts(None, Vec::new(), Vec::new()), ResolverOpts::default())
    });
    Ok(SwarmBuilder::with_existing_identity(Keypair::ed25519_from_bytes(key.seed())?)
        .with_tokio()
        .with_tcp(tcp::Config::default(), noise::Config::new, multiplexer)?
        .with_dns_config(nameservers, options)
        .with_behaviour(|_| behaviour)?
        .with_swarm_config(|config| config.with_idle_connection_timeout(idle))
        .with_connection_timeout(CONNECTING)
        .build())
}

pub(crate) fn listen(swarm: &mut Swarm<impl NetworkBehaviour>, at: SocketAddr) -> Result<ListenerId> {
    // libp2p sets SO_REUSEPORT, so it would quietly share the port with another node.
    std::net::TcpListener::bind(at)?;
    Ok(swarm.listen_on(address(&at.ip().to_string(), at.port()))?)
}

pub(crate) fn peer_id(key: &PublicKey) -> Option<PeerId> {
    identity::ed25519::PublicKey::try_from_bytes(&key.0).ok().map(|key| identity::PublicKey::from(key).to_peer_id())
}

pub(crate) fn address(host: &str, port: u16) -> Multiaddr {
    let host = host.parse::<IpAddr>().map_or_else(|_| Protocol::Dns(host.into()), Protocol::from);
    Multiaddr::from(host).with(Protocol::Tcp(port))
}

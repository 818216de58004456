//! The Rust client of a hive.
//!
//! It trusts the pinned `network.json` and no single node: each verdict is checked against its certificate, and a node
//! that is down, stalled or caught lying is passed over for the next.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use credence_client::{DEFAULT_WAIT, Folder};
//! use credence_protocol::Submission;
//!
//! let client = Folder::open(".credence")?.client(None)?;
//! let outcome = client.validate(&Submission::text("The billing queue is Kafka"), DEFAULT_WAIT).await?;
//! println!("{}", outcome.status());
//! # Ok(()) }
//! ```

mod admin;
mod beliefs;
mod commands;
mod desk;
mod error;
mod events;
mod failover;
mod federation;
mod folder;
mod inbox;
mod last_node;
mod life;
mod listing;
mod node;
mod oversight;
mod reads;
mod sources;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, SystemTime};

use credence_protocol::{Digest, Network, SecretKey, Timestamp, Verifier};
use parking_lot::Mutex;
pub use url::Url;

pub use beliefs::Outcome;
pub use commands::Approval;
pub use desk::Desk;
pub use error::Error;
pub use folder::{Folder, read_network};
use last_node::LastNode;
use node::Node;
pub use sources::RemoteBeliefs;

/// A wait that outlasts every phase of a round under the default policy.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(150);

/// How long a read or a command keeps trying a hive that answers but cannot serve it.
const PATIENCE: Duration = Duration::from_secs(30);

/// Acts as one actor of one hive. Clones share their connections and what they have learned of the nodes.
#[derive(Clone)]
pub struct Client(Arc<Shared>, Arc<Credential>);

struct Shared {
    hive: Digest,
    nodes: Vec<Node>,
    /// The node to ask first.
    preferred: AtomicUsize,
    last_node: Option<LastNode>,
    verifier: Mutex<Verifier>,
}

#[derive(Clone)]
pub enum Credential {
    /// Has a node act for an agent.
    Token(String),
    /// Signs commands and reads, so that no node can act for this actor.
    Key(Box<SecretKey>),
}

impl From<SecretKey> for Credential {
    fn from(key: SecretKey) -> Self {
        Self::Key(Box::new(key))
    }
}

/// Where a hive is, and what to trust of it.
#[derive(Clone, Debug)]
pub struct Target {
    pub network: Network,
    /// The nodes' API addresses, in the order to try them.
    pub nodes: Vec<Url>,
    /// PEM certificates to trust for TLS in place of the system's.
    pub ca: Option<Vec<u8>>,
}

impl Client {
    pub fn new(target: &Target, credential: Credential) -> Result<Self, Error> {
        Self::remembering(target, credential, None)
    }

    /// Starts with the node that `last_node` names, and keeps that up to date.
    pub(crate) fn remembering(
        target: &Target,
        credential: Credential,
        last_node: Option<LastNode>,
    ) -> Result<Self, Error> {
        if target.nodes.is_empty() {
            return Err(Error::Setup("no node is listed: give the API address of at least one".into()));
        }
        let nodes = node::distinct(&target.nodes).into_iter().map(|url| Node::new(url, target.ca.as_deref()));
        let nodes: Vec<_> = nodes.collect::<Result<_, _>>()?;
        let remembered = last_node.as_ref().and_then(LastNode::read);
        let preferred = nodes.iter().position(|node| Some(&node.url) == remembered.as_ref()).unwrap_or(0).into();
        let verifier = Mutex::new(Verifier::new(target.network.clone()));
        Ok(Self(
            Arc::new(Shared { hive: target.network.hive(), nodes, preferred, last_node, verifier }),
            Arc::new(credential),
        ))
    }

    /// A client for another actor, which shares this one's connections and what it has learned of the nodes.
    pub fn with_credential(&self, credential: Credential) -> Self {
        Self(self.0.clone(), Arc::new(credential))
    }

    pub fn hive_id(&self) -> Digest {
        self.0.hive
    }

    /// The pinned network, with the changes of membership that certificates have proven since.
    pub fn network(&self) -> Network {
        self.0.verifier.lock().network().clone()
    }

    pub fn credential(&self) -> &Credential {
        &self.1
    }

    fn key(&self) -> Result<&SecretKey, Error> {
        match self.credential() {
            Credential::Key(key) => Ok(key),
            Credential::Token(_) => Err(Error::NeedsKey),
        }
    }
}

/// This machine's clock.
pub fn now() -> Timestamp {
    SystemTime::now().into()
}

//! The client itself. The other modules give it its methods, a subject each.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use credence_protocol::{Digest, Network, SecretKey, Verifier};
use parking_lot::Mutex;
use url::Url;

use crate::batcher::Batcher;
use crate::credential::Credential;
use crate::error::Error;
use crate::last_node::LastNode;
use crate::node::{self, Node};

/// Acts as one actor of one hive. Clones share their connections and what they have learned of the nodes.
#[derive(Clone)]
pub struct Client {
    pub(crate) shared: Arc<Shared>,
    credential: Arc<Credential>,
    /// Each credential has its own, since an envelope has one signer.
    pub(crate) batcher: Arc<Batcher>,
}

pub(crate) struct Shared {
    pub hive: Digest,
    pub nodes: Vec<Node>,
    /// The node to ask first.
    pub preferred: AtomicUsize,
    pub last_node: Option<LastNode>,
    pub verifier: Mutex<Verifier>,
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
        let shared = Arc::new(Shared { hive: target.network.hive(), nodes, preferred, last_node, verifier });
        Ok(Self { shared, credential: Arc::new(credential), batcher: Arc::default() })
    }

    /// A client for another actor, which shares this one's connections and what it has learned of the nodes.
    pub fn with_credential(&self, credential: Credential) -> Self {
        Self { shared: self.shared.clone(), credential: Arc::new(credential), batcher: Arc::default() }
    }

    pub fn hive_id(&self) -> Digest {
        self.shared.hive
    }

    /// The pinned network, with the changes of membership that certificates have proven since.
    pub fn network(&self) -> Network {
        self.shared.verifier.lock().network().clone()
    }

    pub fn credential(&self) -> &Credential {
        &self.credential
    }

    pub(crate) fn key(&self) -> Result<&SecretKey, Error> {
        match self.credential() {
            Credential::Key(key) => Ok(key),
            Credential::Token(_) => Err(Error::NeedsKey),
        }
    }
}

//! What the rest of the node can see of the core, and ask of it.

use std::sync::Arc;

use credence_engine::{Disk, Engine};
use credence_ledger::{Directory, Head, Ledger, Reader, certified, stored_rules};
use credence_pbft::{Gossip, Message, Now, Status};
use credence_protocol::{Command, Digest, Name, Network, PublicKey, RULES};
use credence_store::StoreError;
use parking_lot::RwLock;
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio::task::JoinHandle;

use super::requests::Request;
use crate::store::snapshots::Snapshots;
use crate::store::{Store, Stores};

const UPGRADING: &str =
    "this node is upgraded, and waits until a quorum of the nodes is too: use another node meanwhile";

#[derive(Clone)]
pub(crate) struct Handle {
    pub shared: Arc<Shared>,
    pub peers: mpsc::Sender<FromPeer>,
    pub requests: mpsc::Sender<Request>,
    /// The hosted validator's commands.
    pub ballots: mpsc::Sender<Vec<Command>>,
}

/// Certified state, for any thread to read.
pub(crate) struct Shared {
    pub hive: Digest,
    pub key: PublicKey,
    pub state: Arc<Store>,
    pub snapshots: Arc<Snapshots>,
    pub index: credence_recall::Index,
    /// A reader that finds the database damaged says so here, and the node stops.
    pub damage: watch::Sender<Option<String>>,
    pub directory: RwLock<Directory>,
    /// Sent after every write to `state`.
    pub log_size: watch::Sender<u64>,
    pub pulse: watch::Sender<Pulse>,
    pub federation: crate::federation_handle::FederationHandle,
}

/// How the node is doing: renewed with every commit, and ten times a second.
#[derive(Clone)]
pub(crate) struct Pulse {
    pub consensus: Status,
    pub head: Head,
    pub network: Arc<Network>,
    pub open_rounds: usize,
    /// The store still holds the rows of earlier rules, of which only the head can be read.
    pub is_upgrading: bool,
    /// False between installing a snapshot that has no certificate and storing the next block.
    is_proven: bool,
}

pub(crate) struct FromPeer {
    pub peer: PublicKey,
    pub event: PeerEvent,
}

/// A message holds its share of its sender's room in the queue until the core has taken it.
pub(crate) enum PeerEvent {
    Direct(Box<Message>, OwnedSemaphorePermit),
    Gossip(Gossip, OwnedSemaphorePermit),
    Connected,
    Disconnected,
}

impl Shared {
    /// A read off the core has failed. If that shows damage, the node stops.
    pub fn report(&self, error: &StoreError) {
        tracing::error!(%error, "a read failed");
        if crate::store::is_damage(error) {
            self.damage.send_replace(Some(error.to_string()));
        }
    }
}

impl Handle {
    /// Starts `task` once the store holds rows that this build can read.
    pub fn spawn_once_upgraded<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let shared = self.shared.clone();
        tokio::spawn(async move {
            let _ = shared.pulse.subscribe().wait_for(|pulse| !pulse.is_upgrading).await;
            task.await
        })
    }
}

impl Pulse {
    pub(super) fn of(engine: &Engine, stores: &Stores, before: Option<&Self>, now: Now) -> Result<Self, StoreError> {
        let unchanged =
            before.map(|before| &before.network).filter(|it| it.latest().epoch == engine.network().latest().epoch);
        Ok(Self {
            consensus: engine.replica().status(now),
            head: Reader::new(stores.state()).head()?,
            network: unchanged.cloned().unwrap_or_else(|| Arc::new(engine.network().clone())),
            open_rounds: engine.ledger().map_or(0, Ledger::open_rounds),
            is_upgrading: before.is_none_or(|before| before.is_upgrading)
                && stored_rules(stores.state()).map_err(|error| StoreError::Failed(error.to_string()))? != Some(RULES),
            is_proven: before.is_some_and(|before| before.is_proven)
                || certified::latest(stores.state())?.is_none_or(|latest| !latest.signatures.is_empty()),
        })
    }

    /// The latest name of the node with this key.
    pub fn name_of(&self, key: &PublicKey) -> Option<Name> {
        self.network.member_ever(key).map(|member| member.name.clone())
    }

    /// Why the node with this key must answer no client: its state is not the hive's present one, or not provable.
    pub fn hindrance(&self, key: &PublicKey) -> Option<&'static str> {
        if self.is_upgrading {
            Some(UPGRADING)
        } else if !self.is_proven {
            Some("this node is catching up: try again, or use another node")
        } else if self.network.latest().by_key(key).is_some() {
            None
        } else if self.network.member_ever(key).is_some() {
            Some("this node has been retired: use another node")
        } else {
            Some("this node is joining the hive: try again, or use another node")
        }
    }

    pub(super) fn log_changes_since(&self, before: &Self) {
        let Status { epoch, view, member, working, catching_up, certified: height, .. } = self.consensus;
        if (epoch, view) != (before.consensus.epoch, before.consensus.view) {
            let primary = self.name_of(&self.consensus.primary).map(|name| name.to_string());
            tracing::info!(epoch, view, primary, member, height, "new view");
        }
        if before.is_upgrading && !self.is_upgrading {
            tracing::info!(height, rules = RULES, "upgraded");
        }
        match (before.consensus.working, working) {
            (false, true) => tracing::info!(height, "ready"),
            (true, false) => {
                tracing::warn!(height, peers = self.consensus.peers.len(), catching_up, member, "not ready")
            }
            _ => {}
        }
    }
}

//! What the core and the API can see of the link to other hives. It imports nothing of the node, since the link uses
//! the core in turn.

use std::sync::{Arc, Weak};

use anyhow::Result;
use credence_egip::payload::Query;
use credence_ledger::Effects;
use credence_protocol::federation::{Found, LinkReport, ProofReport};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct FederationHandle {
    /// Sent when a block changes a peer. It counts the blocks that ended a wait for a peer's opinion.
    pub changed: watch::Sender<u64>,
    gateway: Mutex<Option<Weak<dyn PeerHives>>>,
}

/// What can be asked of the running link. Peers go by their numbers.
pub(crate) trait PeerHives: Send + Sync {
    /// How this node finds the link to a peer; `None` before its first probe.
    fn report(&self, number: usize) -> Option<LinkReport>;

    /// Asks for a proof of `leaves` events from index `first`, and has the ledger judge it.
    fn prove(self: Arc<Self>, number: usize, first: u64, leaves: u64) -> BoxFuture<'static, Result<ProofReport>>;

    /// Asks which other hives a peer knows.
    fn discover(self: Arc<Self>, number: usize, query: Query) -> BoxFuture<'static, Result<Vec<Found>>>;
}

impl FederationHandle {
    pub fn note(&self, effects: &Effects) {
        if effects.federated {
            self.changed.send_modify(|count| *count += u64::from(effects.opinions));
        }
    }

    /// `None` until the link has started.
    pub fn gateway(&self) -> Option<Arc<dyn PeerHives>> {
        self.gateway.lock().as_ref()?.upgrade()
    }

    pub fn set_gateway(&self, gateway: Weak<dyn PeerHives>) {
        *self.gateway.lock() = Some(gateway);
    }
}

//! The link to other hives: its own libp2p protocol, listener and thread, none of which exist until an admin adds a
//! peer. It keeps nothing that matters, since the queues are in the ledger. So any node can take over from any other.

mod carrier;
mod errands;
mod listener;
mod station;
mod switchboard;
mod wire;

use std::sync::{Arc, Weak};
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use credence_ledger::Effects;
use credence_ledger::federation::Peer;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

pub(crate) use self::station::Station;
pub use self::wire::{Call, Dialler};
use crate::Home;
use crate::core::Handle;

/// Where the core, the API and the link find each other.
#[derive(Default)]
pub(crate) struct Desk {
    /// Sent when a block changes a peer. It counts the blocks that ended a wait for a peer's opinion.
    pub changed: watch::Sender<u64>,
    station: Mutex<Weak<Station>>,
}

impl Desk {
    pub fn note(&self, effects: &Effects) {
        if effects.federated {
            self.changed.send_modify(|count| *count += u64::from(effects.opinions));
        }
    }

    pub fn station(&self) -> Option<Arc<Station>> {
        self.station.lock().upgrade()
    }
}

/// Waits for the first peer, and then runs the link. A thread of its own keeps a peer's traffic from delaying the
/// sockets of consensus and of the API.
pub(crate) async fn run(home: Home, core: Handle) -> Result<()> {
    let mut changed = core.shared.federation.changed.subscribe();
    while Peer::all(&core.shared.state.moment())?.is_empty() {
        changed.changed().await?;
    }
    let (stop, (ended, result)) = (CancellationToken::new(), oneshot::channel());
    let stopped = stop.clone();
    let thread = std::thread::Builder::new().name("federation".into()).spawn(move || {
        let work = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(stopped.run_until_cancelled(switchboard::run(home, core))).unwrap_or(Ok(()))
        };
        let _ = ended.send(work());
    })?;
    let _running = Running { stop, thread: Some(thread) };
    result.await.context("its thread panicked")?
}

/// The thread holds the store open, so it must have ended before the node can reopen it.
struct Running {
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.cancel();
        self.thread.take().map(JoinHandle::join);
    }
}

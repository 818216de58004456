//! The link to other hives: its own libp2p protocol, listener and thread, none of which exist until an admin adds a
//! peer. It keeps nothing that matters, since the queues are in the ledger. So any node can take over from any other.

mod answers;
mod gateway;
mod probe;
mod queries;
mod sender;
mod server;
mod wire;

use std::thread::JoinHandle;

use anyhow::{Context, Result};
use credence_ledger::federation::Peer;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

pub use self::wire::{Call, Dialler};
use crate::Home;
use crate::core::Handle;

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
            runtime.block_on(stopped.run_until_cancelled(server::run(home, core))).unwrap_or(Ok(()))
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

//! A node: the shell that gives the engine a disk, a network, an HTTP API and a validator to host.
//!
//! One task, the core, runs the engine and does all writing to RocksDB. Other tasks serve sockets, reach the core
//! through bounded queues, and read certified state on blocking threads.

mod api;
mod config;
mod core;
mod federation;
mod federation_handle;
mod home;
mod hosted;
mod inspection;
mod network;
mod recall;
pub mod recovery;
mod snapshot;
mod sources;
mod store;
mod tls;
mod transport;
mod unrestricted;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use credence_judges::{Judge, Panel};
use credence_store::StoreError;
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub use crate::config::{ApiConfig, Config};
use crate::core::Core;
pub use crate::federation::{Call, Dialler};
pub use crate::home::Home;
use crate::network::Network;
pub use crate::network::Rewrite;
pub use crate::snapshot::{Draft, Dump};
use crate::store::Stores;
pub use crate::webhook::check_webhooks;
pub use crate::webhook::settings::{NoticeKind, WebhookConfig};

/// How long requests in progress get to finish when the node is asked to stop. A verdict takes far less, and a
/// service manager waits far longer.
const DRAIN: Duration = Duration::from_secs(2);

/// Ways for a test network to make a node misbehave. No setting reaches them.
#[derive(Default)]
pub struct Hooks {
    /// Wraps the hosted validator's judges.
    pub judge: Option<fn(Panel) -> Arc<dyn Judge>>,
    /// Replaces each outgoing consensus message.
    pub outgoing: Option<Rewrite>,
}

/// Why a node stopped serving, other than a failure.
enum Ending {
    Stopped,
    /// It must open its stores again, to install a snapshot.
    SnapshotStaged,
}

/// Runs a node until SIGTERM or SIGINT, or until it cannot safely go on.
pub fn run(home: Home, hooks: Hooks) -> Result<()> {
    raise_file_limit();
    // It outlives each run's own runtime, so that no signal is lost between two.
    let signals = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signals.block_on(async { signal(kind) })?, stop.clone());
        signals.spawn(async move { signal.recv().await.inspect(|()| stop.cancel()) });
    }
    let outgoing = hooks.outgoing.map(|rewrite| Arc::new(Mutex::new(rewrite)));
    loop {
        let outgoing = outgoing.clone().map(|rewrite| Box::new(move |to, message| rewrite.lock()(to, message)) as _);
        let ending = run_once(&home, Hooks { outgoing, ..hooks }, &signals, &stop);
        if let Ending::Stopped = ending.map_err(|error| recovery::advise(error, &home))? {
            return Ok(());
        }
    }
}

fn run_once(home: &Home, hooks: Hooks, signals: &Runtime, stop: &CancellationToken) -> Result<Ending> {
    let (pinned, stores) = (home.network()?, Stores::open(&home.data(), home.node_key())?);
    // Each of two runtimes gets half of the cores.
    let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4));
    let build = || {
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).max_blocking_threads(8).enable_all().build()
    };
    // Tasks run in order of waking, so on one runtime every vote would wait behind thousands of clients.
    let (runtime, for_clients) = (build()?, build()?);
    let serving = serve(home.clone(), pinned, stores.clone(), hooks, stop.clone(), for_clients.handle().clone());
    let result = signals.block_on(runtime.spawn(serving));
    stores.halt();
    for_clients.shutdown_timeout(DRAIN);
    runtime.shutdown_timeout(DRAIN);
    if let Ok(Ok(Ending::SnapshotStaged)) = result {
        stores.close()?;
    }
    result?
}

async fn serve(
    home: Home,
    pinned: credence_protocol::Network,
    stores: Stores,
    hooks: Hooks,
    asked_to_stop: CancellationToken,
    for_clients: tokio::runtime::Handle,
) -> Result<Ending> {
    let index = recall::open(&home, &pinned.hive())?;
    let (mut core, handle, assignments) = Core::open(&home, &pinned, stores.clone(), index)?;
    let known = handle.shared.pulse.borrow().network.clone();
    let key = home.node_key().public();
    ensure!(
        pinned.member_ever(&key).or(known.member_ever(&key)).is_some(),
        "this node's key is not a member of the hive {:.12} in {}: use its own hive's network.json, or have the admins \
         add the node and give it the new one",
        pinned.hive(),
        home.network_path().display()
    );

    let server = for_clients.spawn(api::Server::bind(home.clone())).await??;
    let (network, links) = Network::bind(&home, pinned.latest().clone(), &handle, hooks.outgoing)?;
    let host = hosted::host(&handle.shared);
    let panel = Panel::hosted(&home.config().judges, home.folder(), &host)
        .await
        .context("a judge in node.toml cannot start")?;
    let judge = match hooks.judge {
        Some(wrap) => wrap(panel.clone()),
        None => Arc::new(panel.clone()),
    };
    core.set_quick_judge(hosted::quick(judge.clone()));

    for webhook in webhook::open_all(&home, &handle.shared)? {
        let _on_clients_runtime = for_clients.enter();
        handle.spawn_once_upgraded(webhook.run());
    }

    let (stop_core, draining) = (CancellationToken::new(), CancellationToken::new());
    let mut core = tokio::spawn(core.run(links, for_clients.clone(), stop_core.clone()));
    let mut api = for_clients.spawn(server.run(handle.clone(), panel, draining.clone()));
    let (mut streams, shared) = (network.streams(), handle.shared.clone());
    tokio::spawn(snapshot::serve::run(streams.accept(snapshot::serve::PROTOCOL)?, shared.clone()));
    let mut damage = shared.damage.subscribe();
    let mut fetch = tokio::spawn(snapshot::fetch::run(home.clone(), pinned.clone(), streams, shared));
    let mut upkeep = tokio::spawn(snapshot::upkeep::run(home.clone(), stores, handle.clone()));
    let mut network = tokio::spawn(network.run());
    let mut federation = handle.spawn_once_upgraded(federation::run(home.clone(), handle.clone()));
    handle.spawn_once_upgraded(recall::keep_up(handle.shared.clone()));
    handle.spawn_once_upgraded(sources::watch(home.clone(), judge.clone(), handle.clone()));
    let mut hosted = handle.spawn_once_upgraded(hosted::run(home.clone(), judge, handle.clone(), assignments));
    tracing::info!(hive = %pinned.hive(), api = %home.config().api.listen, peers = %home.config().listen, "started");

    let mut ending = Ending::Stopped;
    let result = tokio::select! {
        biased;
        result = &mut core => return result.context("the node's core panicked")?.map(|()| ending),
        () = asked_to_stop.cancelled() => Ok(()),
        _ = damage.changed() => Err(StoreError::Damaged(damage.borrow().clone().unwrap_or_default()).into()),
        result = &mut fetch => result.map(|()| ending = Ending::SnapshotStaged).context("fetching a snapshot failed"),
        result = &mut upkeep => result.map_err(Into::into).flatten().context("a snapshot cannot be made"),
        result = &mut hosted => result.map_err(Into::into).flatten().context("the hosted validator stopped"),
        result = &mut network => result.map_err(Into::into).flatten().context("the peer network stopped"),
        result = &mut federation => result.map_err(Into::into).flatten().context("the link to other hives stopped"),
        result = &mut api => result.context("the API stopped"),
    };
    tracing::info!("stopping");
    draining.cancel();
    if !api.is_finished() {
        let _ = tokio::time::timeout(DRAIN, api).await;
    }
    stop_core.cancel();
    core.await.context("the node's core panicked")?.and(result).map(|()| ending)
}

/// The usual soft limit of 1,024 open files is below the API's limit on connections.
fn raise_file_limit() {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    let raised = getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(soft, hard)| setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(65_536)), hard));
    if let Err(error) = raised {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

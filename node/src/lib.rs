//! A node: the shell that gives the engine a disk, a network, an HTTP API and a validator to host.
//!
//! One thread, the core, runs the engine and does all writing to RocksDB. Sockets are served by async tasks, which
//! reach the core through bounded queues and read certified state on blocking threads.

mod api;
mod config;
mod core;
mod home;
mod hosted;
mod inspection;
mod network;
mod store;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use credence_judges::{Judge, Panel};
use credence_pbft::{Message, To};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub use crate::config::{ApiConfig, Config};
use crate::core::Core;
pub use crate::home::Home;
use crate::network::Network;
use crate::store::Stores;

/// How long requests in progress get to finish when the node is asked to stop.
const DRAIN: Duration = Duration::from_secs(2);

/// Ways for a test network to make a node misbehave. No setting reaches them.
#[derive(Default)]
pub struct Hooks {
    /// Wraps the hosted validator's judges.
    pub judge: Option<fn(Panel) -> Arc<dyn Judge>>,
    /// Replaces each outgoing consensus message.
    pub outgoing: Option<Rewrite>,
}

pub type Rewrite = Box<dyn FnMut(To, Message) -> Vec<(To, Message)> + Send>;

/// Runs a node until SIGTERM or SIGINT, or until it cannot safely go on.
pub fn run(home: Home, hooks: Hooks) -> Result<()> {
    raise_file_limit();
    // The core has a thread of its own, and RocksDB needs some too.
    let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .max_blocking_threads(8)
        .enable_all()
        .build()?;
    let result = runtime.block_on(runtime.spawn(serve(home, hooks)));
    runtime.shutdown_timeout(DRAIN);
    result?
}

async fn serve(home: Home, hooks: Hooks) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let pinned = home.network()?;
    let stores = Stores::open(&home.data())?;
    let (core, handle, assignments) = Core::open(&home, &pinned, stores, hooks.outgoing)?;
    let known = handle.shared.pulse.borrow().network.clone();
    let key = home.node_key().public();
    let epochs =
        || [&pinned, &*known].into_iter().flat_map(|it| (0..=it.latest().epoch).filter_map(|n| it.membership(n)));
    ensure!(
        epochs().any(|membership| membership.by_key(&key).is_some()),
        "this node's key is not a member of the hive {:.12} in {}: use its own hive's network.json, or have the admins \
         add the node and give it the new one",
        pinned.hive(),
        home.network_path().display()
    );

    let server = api::Server::bind(&home).await?;
    let (network, links) = Network::bind(&home, pinned.latest().clone(), &handle)?;
    let panel =
        Panel::start(&home.config().judges, home.folder()).await.context("a judge in node.toml cannot start")?;
    let judge = match hooks.judge {
        Some(wrap) => wrap(panel),
        None => Arc::new(panel),
    };

    let (stop_core, draining) = (CancellationToken::new(), CancellationToken::new());
    let (stopped, mut core_result) = mpsc::channel(1);
    let stop = stop_core.clone();
    std::thread::Builder::new().name("core".into()).spawn(move || stopped.blocking_send(core.run(links, stop)))?;
    let mut api = tokio::spawn(server.run(handle.clone(), draining.clone()));
    let mut network = tokio::spawn(network.run());
    let mut hosted = tokio::spawn(hosted::run(home.clone(), judge, handle, assignments));
    tracing::info!(hive = %pinned.hive(), api = %home.config().api.listen, peers = %home.config().listen, "started");

    let result = tokio::select! {
        biased;
        result = core_result.recv() => return result.context("the node's core panicked")?,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        result = &mut hosted => result.map_err(Into::into).flatten().context("the hosted validator stopped"),
        result = &mut network => result.map_err(Into::into).flatten().context("the peer network stopped"),
        result = &mut api => result.context("the API stopped"),
    };
    tracing::info!("stopping");
    draining.cancel();
    if !api.is_finished() {
        let _ = tokio::time::timeout(DRAIN, api).await;
    }
    stop_core.cancel();
    core_result.recv().await.context("the node's core panicked")?.and(result)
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

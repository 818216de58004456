//! How this node is doing.

use std::time::SystemTime;

use axum::extract::State;
use credence_protocol::api::NodeStatus;
use credence_protocol::{Name, PublicKey, RefusalCode};

use super::app::AppState;
use super::caller::Caller;
use super::problem::{Problem, Reply};
use super::reply::{Json, Media, Text, ok};

pub(super) async fn status(State(app): AppState, _caller: Caller) -> Reply<Json<NodeStatus>> {
    let shared = &app.core.shared;
    let pulse = shared.pulse.borrow().clone();
    let (consensus, head) = (&pulse.consensus, &pulse.head);
    // A joiner does not know every name until it has caught up.
    let name = |key: &PublicKey| pulse.name_of(key).map_or_else(|| Name::new(&format!("{key:.12}")), Ok);
    let members = consensus.peers.iter().filter_map(|peer| Some((pulse.network.latest().by_key(&peer.key)?, peer)));
    let peer_heights: std::collections::BTreeMap<_, _> =
        members.map(|(it, peer)| (it.name.clone(), peer.certified)).collect();
    Ok(ok(&NodeStatus {
        node: name(&shared.key)?,
        version: env!("CARGO_PKG_VERSION").into(),
        hive: shared.hive,
        epoch: consensus.epoch,
        height: head.height,
        log_size: head.log.size(),
        log_root: head.log.root(),
        view: consensus.view,
        primary: name(&consensus.primary)?,
        peers: peer_heights.len(),
        peer_heights,
        catching_up: consensus.catching_up,
        ready: consensus.working,
        verdicts: head.verdicts,
        open_rounds: pulse.open_rounds as u64,
        snapshot: shared.snapshots.height(),
        erasing: !shared.snapshots.has_erased(head.erased),
        time: SystemTime::now().into(),
        memory_bytes: memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem as u64),
    }))
}

pub(super) async fn live() -> Media<Text> {
    Media::new("ok\n")
}

pub(super) async fn ready(State(app): AppState) -> Reply<Media<Text>> {
    let pulse = app.core.shared.pulse.borrow();
    let consensus = &pulse.consensus;
    let cause = match () {
        () if pulse.is_upgrading => "it waits until a quorum of the nodes is upgraded too",
        () if consensus.working => return Ok(Media::new("ok\n")),
        () if consensus.catching_up => "it is catching up",
        () if !consensus.member => "it is not a member of the hive",
        () if consensus.changing_view => "the nodes are choosing a new primary",
        () => "it cannot reach enough of its peers, or they are not ordering its requests",
    };
    Err(Problem::new(RefusalCode::Unavailable, format!("this node is not ready: {cause}")))
}

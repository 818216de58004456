//! This node's snapshot, for backups.

use axum::body::Body;
use axum::extract::State;
use credence_protocol::snapshot::Snapshot;
use credence_protocol::{Digest, RefusalCode};
use futures::StreamExt;
use tokio::sync::Semaphore;

use super::app::{App, AppState};
use super::caller::Caller;
use super::input::Segment;
use super::problem::{Problem, Reply};
use super::reply::{Binary, Json, Media, ok};
use crate::snapshot::{Dump, serve};

/// Each reads the whole snapshot, and more would take the disk from consensus.
static DOWNLOADS: Semaphore = Semaphore::const_new(4);

pub(super) async fn offer(State(app): AppState, caller: Caller) -> Reply<Json<Snapshot>> {
    Ok(ok(&latest(&app, &caller).await?.snapshot))
}

pub(super) async fn dump(
    State(app): AppState,
    caller: Caller,
    Segment(wanted): Segment<Digest>,
) -> Reply<Media<Binary>> {
    let chunks = serve::chunks(latest(&app, &caller).await?, &wanted);
    let chunks = chunks.map_err(|error| Problem::new(RefusalCode::NotFound, error.to_string()))?;
    let turn = DOWNLOADS.try_acquire();
    let turn = turn.map_err(|_| Problem::new(RefusalCode::Busy, "this node is sending other backups: try again"))?;
    // While the caller is held, its connection is not taken for idle.
    let chunks = chunks.inspect(move |_| _ = (&turn, &caller));
    Ok(Media::new(Body::from_stream(chunks)))
}

async fn latest(app: &App, caller: &Caller) -> Reply<Dump> {
    caller.require_hive_admin()?;
    let none = |_| Problem::new(RefusalCode::NotFound, "this node has no snapshot: order one with `credence snapshot`");
    serve::latest(&app.core.shared).await.map_err(none)
}

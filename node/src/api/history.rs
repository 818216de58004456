//! A belief's events, and the proof of its status.

use axum::extract::State;
use credence_protocol::api::History;
use credence_protocol::{Certificate, IdPrefix, RefusalCode};
use schemars::JsonSchema;
use serde::Deserialize;

use super::app::AppState;
use super::caller::Caller;
use super::ids;
use super::input::{Params, Segment};
use super::problem::{Problem, Reply};
use super::reply::{Json, ok};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct HistoryQuery {
    /// Gives the events before the one with this index.
    before: Option<u64>,
}

pub(super) async fn events(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<IdPrefix>,
    Params(query): Params<HistoryQuery>,
) -> Reply<Json<History>> {
    let id = ids::belief(&app, &caller, id).await?;
    let history = app.read(move |reader| reader.history(&id, &caller.actor, query.before)).await?;
    Ok(ok(&history.ok_or_else(|| app.no_such_belief(&id))?))
}

pub(super) async fn certificate(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<IdPrefix>,
) -> Reply<Json<Box<Certificate>>> {
    let id = ids::belief(&app, &caller, id).await?;
    let certificate = app.belief(id, caller.actor.clone(), true).await?.certificate;
    let pending = || Problem::new(RefusalCode::Conflict, "this belief has no verdict yet: wait for it, and ask again");
    Ok(ok(&certificate.ok_or_else(pending)?))
}

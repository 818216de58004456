//! `GET /v1/activity`: how fast the hive is working. It costs a verdict nothing, since the count is sampled and the
//! times are read back from the log.

use axum::extract::State;
use credence_protocol::activity::Activity;

use super::app::AppState;
use super::caller::Caller;
use super::problem::Reply;
use super::reply::{Json, ok};

pub(super) async fn activity(State(app): AppState, caller: Caller) -> Reply<Json<Activity>> {
    let rounds = app.read(move |reader| reader.latest_rounds(&caller.actor)).await?;
    Ok(ok(&Activity { samples: app.observations.samples(), rounds }))
}

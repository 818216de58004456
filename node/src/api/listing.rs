//! Listing beliefs.

use axum::extract::State;
use credence_protocol::api::{BeliefPage, ListQuery};

use super::app::AppState;
use super::caller::Caller;
use super::input::Params;
use super::problem::Reply;
use super::reply::{Json, ok};

pub(super) async fn beliefs(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<ListQuery>,
) -> Reply<Json<BeliefPage>> {
    query.scope.iter().try_for_each(|scope| caller.actor.check_scope(scope))?;
    Ok(ok(&app.read(move |reader| reader.list(&query, &caller.actor)).await?))
}

//! Listing beliefs.

use axum::extract::State;
use credence_protocol::api::{BeliefPage, ListQuery};

use super::caller::Caller;
use super::input::Params;
use super::reply::{Json, ok};
use super::{AppState, Reply};

pub(super) async fn beliefs(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<ListQuery>,
) -> Reply<Json<BeliefPage>> {
    query.scope.iter().try_for_each(|scope| caller.actor.check_scope(scope))?;
    Ok(ok(&app.read(move |reader| reader.list(&query, &caller.actor)).await?))
}

//! What the admins have settled, and what they have yet to.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use credence_protocol::{Name, RefusalCode, Role};
use serde_json::json;

use super::caller::Caller;
use super::input::Segment;
use super::problem::ok;
use super::{AppState, Problem, Reply};

pub(super) async fn hive(State(app): AppState, _caller: Caller) -> Reply {
    Ok(ok(&app.read(|reader| reader.hive()).await?))
}

pub(super) async fn network(State(app): AppState, _caller: Caller) -> Reply {
    let network = app.core.shared.pulse.borrow().network.clone();
    Ok(([(CONTENT_TYPE, "application/json")], network.to_json()).into_response())
}

pub(super) async fn proposals(State(app): AppState, caller: Caller) -> Reply {
    caller.require(Role::Admin)?;
    Ok(ok(&json!({ "proposals": app.read(|reader| reader.proposals()).await? })))
}

pub(super) async fn registry(State(app): AppState, caller: Caller) -> Reply {
    caller.require(Role::Admin)?;
    let actors: Vec<_> = app.core.shared.directory.read().all().cloned().collect();
    Ok(ok(&json!({ "actors": actors })))
}

/// A record names scopes, so it is for admins and for the actor itself.
pub(super) async fn registered(State(app): AppState, caller: Caller, Segment(name): Segment<Name>) -> Reply {
    if caller.actor.name != name {
        caller.require(Role::Admin)?;
    }
    let actor = app.core.shared.directory.read().by_name(&name).cloned();
    Ok(ok(&actor.ok_or_else(|| Problem::new(RefusalCode::NotFound, format!("no actor is named {name}")))?))
}

//! What the admins have settled, and what they have yet to.

use std::sync::Arc;

use axum::extract::State;
use credence_protocol::api::{Hive, Proposals, Registry};
use credence_protocol::{Actor, Name, Network, RefusalCode, Role};

use super::app::AppState;
use super::caller::Caller;
use super::input::Segment;
use super::problem::{Problem, Reply};
use super::reply::{Json, ok};

pub(super) async fn hive(State(app): AppState, _caller: Caller) -> Reply<Json<Hive>> {
    Ok(ok(&app.read(|reader| reader.hive()).await?))
}

pub(super) async fn network(State(app): AppState, _caller: Caller) -> Reply<Json<Network>> {
    let network = app.core.shared.pulse.borrow().network.clone();
    Ok(Json::new(network.to_json()))
}

pub(super) async fn proposals(State(app): AppState, caller: Caller) -> Reply<Json<Proposals>> {
    caller.require(Role::Admin)?;
    Ok(ok(&Proposals { proposals: app.read(|reader| reader.proposals()).await? }))
}

pub(super) async fn registry(State(app): AppState, caller: Caller) -> Reply<Json<Registry>> {
    caller.require(Role::Admin)?;
    let directory = app.core.shared.directory.read();
    let actors = directory.all().filter(|it| is_open_to(&caller, it)).map(|actor| Actor::clone(actor)).collect();
    Ok(ok(&Registry { actors }))
}

/// The caller's own record, with the roles that its credential carries.
pub(super) async fn me(caller: Caller) -> Reply<Json<Arc<Actor>>> {
    Ok(ok(&caller.actor))
}

/// A record names scopes, so it is for admins who hold them, and for the actor itself.
pub(super) async fn registered(
    State(app): AppState,
    caller: Caller,
    Segment(name): Segment<Name>,
) -> Reply<Json<Arc<Actor>>> {
    if caller.actor.name != name {
        caller.require(Role::Admin)?;
    }
    let actor = app.core.shared.directory.read().by_name(&name).filter(|it| is_open_to(&caller, it)).cloned();
    Ok(ok(&actor
        .ok_or_else(|| Problem::new(RefusalCode::NotFound, format!("no actor is named {name} in your scopes")))?))
}

fn is_open_to(caller: &Caller, actor: &Actor) -> bool {
    caller.actor.name == actor.name || caller.actor.scopes.includes(&actor.scopes)
}

//! Actors' standing.

use std::time::SystemTime;

use axum::extract::State;
use credence_protocol::standing::{ActorList, ActorReport, Gate};
use credence_protocol::{Name, RefusalCode};
use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::Caller;
use super::input::{Params, Segment, Segments};
use super::reply::{Json, ok};
use super::{AppState, Problem, Reply};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct InDomain {
    #[serde(default = "general")]
    domain: Name,
}

fn general() -> Name {
    Name::GENERAL
}

pub(super) async fn list(
    State(app): AppState,
    caller: Caller,
    Params(InDomain { domain }): Params<InDomain>,
) -> Reply<Json<ActorList>> {
    Ok(ok(&app.read(move |reader| reader.actors(&caller.actor, &domain, SystemTime::now().into())).await?))
}

pub(super) async fn show(
    State(app): AppState,
    caller: Caller,
    Segment(name): Segment<Name>,
    Params(InDomain { domain }): Params<InDomain>,
) -> Reply<Json<ActorReport>> {
    let unseen = unseen(&name);
    let report = app.read(move |reader| reader.actor(&name, &caller.actor, &domain, SystemTime::now().into())).await?;
    Ok(ok(&report.ok_or(unseen)?))
}

pub(super) async fn gate(
    State(app): AppState,
    caller: Caller,
    Segments(name, capacity): Segments<Name, Name>,
    Params(InDomain { domain }): Params<InDomain>,
) -> Reply<Json<Gate>> {
    let (unseen, now) = (unseen(&name), SystemTime::now().into());
    let gate = app.read(move |reader| reader.gate(&name, &caller.actor, (&capacity, &domain), now)).await?;
    Ok(ok(&gate.ok_or(unseen)?))
}

fn unseen(name: &Name) -> Problem {
    Problem::new(RefusalCode::NotFound, format!("no actor that you may see is named {name}: see `credence actor list`"))
}

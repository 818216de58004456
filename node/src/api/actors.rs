//! Actors' standing.

use std::collections::BTreeMap;
use std::time::SystemTime;

use axum::extract::State;
use credence_protocol::api::RecentVotes;
use credence_protocol::standing::{ActorReport, ActorSummary, Gate};
use credence_protocol::{Name, RefusalCode, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::app::AppState;
use super::caller::Caller;
use super::input::{Params, Segment, Segments};
use super::problem::{Problem, Reply};
use super::recent::Recent;
use super::reply::{Json, ok};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct InDomain {
    #[serde(default = "general")]
    domain: Name,
}

fn general() -> Name {
    Name::GENERAL
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ActorFilter {
    /// The domain whose weights are given.
    #[serde(default = "general")]
    domain: Name,
    role: Option<Role>,
    /// Part of a name, in any letter case.
    #[serde(default)]
    q: String,
    /// How many actors to skip.
    #[serde(default)]
    offset: usize,
    /// All of them, if absent.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ActorList {
    /// By name.
    actors: Vec<ActorSummary>,
    /// How many match, on all pages.
    total: usize,
    /// For each validator on this page that has lately voted.
    recent_votes: BTreeMap<Name, RecentVotes>,
}

pub(super) async fn list(
    State(app): AppState,
    caller: Caller,
    Params(ActorFilter { domain, role, q, offset, limit }): Params<ActorFilter>,
) -> Reply<Json<ActorList>> {
    let now = SystemTime::now().into();
    let read = app.read(move |reader| Ok((reader.actors(&caller.actor, &domain, now)?, Recent::read(reader, now)?)));
    let ((listed, recent), sought) = (read.await?, q.trim().to_lowercase());
    let (mut actors, mut recent_votes) = (listed.actors, recent.votes);
    actors.retain(|actor| {
        role.is_none_or(|role| actor.roles.contains(&role)) && actor.name.as_str().to_lowercase().contains(&sought)
    });
    let total = actors.len();
    let actors: Vec<_> = actors.into_iter().skip(offset).take(limit.unwrap_or(total)).collect();
    recent_votes.retain(|name, _| actors.iter().any(|actor| actor.name == *name));
    Ok(ok(&ActorList { actors, total, recent_votes }))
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

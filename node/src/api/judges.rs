//! `GET /v1/judges`: what the hive can check.

use axum::extract::State;
use credence_protocol::judges::{BrokenJudge, Judges, ValidatorReport};
use credence_protocol::{Grant, Name};
use schemars::JsonSchema;
use serde::Deserialize;

use super::app::{App, AppState};
use super::caller::Caller;
use super::input::Params;
use super::problem::Reply;
use super::reply::{Json, ok};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct InScope {
    /// One of the caller's. Without it `shared`, or the caller's first scope if it lacks that one.
    scope: Option<Name>,
}

pub(super) async fn list(
    State(app): AppState,
    caller: Caller,
    Params(InScope { scope }): Params<InScope>,
) -> Reply<Json<Judges>> {
    let scope = scope.unwrap_or_else(|| match &caller.actor.scopes {
        Grant::Only(own) if !own.contains(&Name::SHARED) => own.first().cloned().unwrap_or(Name::SHARED),
        _ => Name::SHARED,
    });
    caller.actor.check_scope(&scope)?;
    let shared = &app.core.shared;
    let (mut validators, mut hosts_one) = (Vec::new(), false);
    let hosted_key = app.home.validator_key().public();
    for actor in shared.directory.read().validators().filter(|actor| actor.scopes.covers(&scope)) {
        let Some(profile) = &actor.validator else { continue };
        hosts_one |= actor.key == Some(hosted_key);
        validators.push(ValidatorReport {
            name: actor.name.clone(),
            kind: profile.kind,
            domains: profile.domains.clone(),
        });
    }
    let judges = if hosts_one { app.panel.report(&scope) } else { Vec::new() };
    let node = shared.pulse.borrow().name_of(&shared.key);
    Ok(ok(&Judges { scope, node, judges, validators, broken: broken(&app, &caller) }))
}

/// A cause may name a source, so only a caller that holds every scope is told it.
pub(super) fn broken(app: &App, caller: &Caller) -> Vec<BrokenJudge> {
    let mut broken = app.panel.broken();
    if caller.actor.scopes != Grant::All {
        broken.iter_mut().for_each(|judge| judge.cause = None);
    }
    broken
}

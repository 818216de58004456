//! Cases, panels and their figures. `docs/oversight.md` describes these routes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use credence_protocol::oversight::{
    ActionRequest, Approval, Audit, Card, CaseState, Choice, Oversee, PanelList, Subject, Telemetry, case_id,
};
use credence_protocol::{Command, Digest, IdPrefix, Name, RefusalCode, Role, limits};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::{Instant, sleep, timeout_at};

use super::app::{App, AppState};
use super::caller::Caller;
use super::case_index::{CaseFilter, CasePage};
use super::commands::order_for;
use super::ids;
use super::input::{JsonBody, Params, Segment, Wait, WaitQuery, json_body};
use super::problem::{Problem, Reply};
use super::reply::{Json, accepted, ok};

/// In a busy hive the log grows all the time, and a wait for a person need not look that often.
const LOOK_EVERY: Duration = Duration::from_millis(100);

#[derive(Serialize, JsonSchema)]
pub(super) struct Delegates {
    /// By name. Empty if the caller cannot delegate the case.
    delegates: Vec<Delegate>,
}

#[derive(Serialize, JsonSchema)]
struct Delegate {
    name: Name,
    roles: BTreeSet<Role>,
}

pub(super) async fn request(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<WaitQuery>,
    body: JsonBody<ActionRequest>,
) -> Reply<Json<Card, Card>> {
    let request: ActionRequest = json_body(body, limits::REQUEST_BYTES).await?;
    let (id, command) = (case_id(&caller.actor.name, &request.key), Oversee::Act(request));
    command.check()?;
    let command = caller.on_behalf(Command::Oversee(command.into()))?;
    let held = app.allowances.charge(caller.actor.name.clone(), credence_engine::json_bytes(&command));
    let wait = query.wait.unwrap_or(Wait::USUAL).0;
    let deadline = Instant::now() + wait;
    // `wait` is for the decision: even with none, the answer is a card.
    if order_for(&app, (&caller.actor, held), command, wait.max(Wait::USUAL.0)).await?.is_none() {
        return Err(Problem::new(RefusalCode::Unavailable, "the hive has not ordered this request yet: send it again"));
    }
    let card = card(&app, id, &caller, deadline).await?;
    Ok(if card.case.state.is_pending() { accepted(&card) } else { ok(&card) })
}

pub(super) async fn list(
    State(app): AppState,
    caller: Caller,
    Params(filter): Params<CaseFilter>,
) -> Reply<Json<CasePage>> {
    Ok(ok(&page(&app, &caller, filter).await?))
}

pub(super) async fn page(app: &Arc<App>, caller: &Caller, filter: CaseFilter) -> Reply<CasePage> {
    filter.check()?;
    filter.scope.iter().try_for_each(|scope| caller.actor.check_scope(scope))?;
    let (for_reading, actor) = (app.clone(), caller.actor.clone());
    app.read(move |reader| for_reading.cases.lock().page(reader, &filter, &actor)).await
}

/// A list to choose from. The ledger checks the delegate again when the decision comes.
pub(super) async fn delegates(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<IdPrefix>,
) -> Reply<Json<Delegates>> {
    let id = ids::case(&app, &caller, id).await?;
    let card = card(&app, id, &caller, Instant::now()).await?;
    if !card.choices.contains(&Choice::Delegate) {
        return Ok(ok(&Delegates { delegates: Vec::new() }));
    }
    let mut parties: Vec<_> = card.case.agent.iter().collect();
    if !matches!(card.case.subject, Subject::Action | Subject::Petition) {
        let beliefs = card.beliefs.iter().filter_map(|support| support.belief.as_ref());
        parties.extend(beliefs.flat_map(|belief| &belief.sponsors).map(|sponsor| &sponsor.agent));
    }
    let directory = app.core.shared.directory.read();
    let partial: BTreeSet<_> =
        parties.into_iter().filter_map(|name| directory.by_name(name)).map(|it| &it.owner).collect();
    let mut delegates = Vec::new();
    for actor in directory.all() {
        let has_role = actor.is(Role::Reviewer) || (actor.is(Role::Junior) && caller.actor.is(Role::Admin));
        let is_free = actor.name != caller.actor.name && !partial.contains(&actor.owner);
        if has_role && is_free && actor.scopes.covers(&card.case.scope) {
            delegates.push(Delegate { name: actor.name.clone(), roles: actor.roles.clone() });
        }
    }
    delegates.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(ok(&Delegates { delegates }))
}

pub(super) async fn show(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<IdPrefix>,
    Params(query): Params<WaitQuery>,
) -> Reply<Json<Card>> {
    let id = ids::case(&app, &caller, id).await?;
    Ok(ok(&card(&app, id, &caller, Instant::now() + query.wait.unwrap_or(Wait::NONE).0).await?))
}

pub(super) async fn certificate(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<IdPrefix>,
) -> Reply<Json<Approval>> {
    let id = ids::case(&app, &caller, id).await?;
    let actor = caller.actor.clone();
    match app.read(move |reader| Ok((reader.case_state(&id, &actor)?, reader.approval(&id, &actor)?))).await? {
        (_, Some(approval)) => Ok(ok(&approval)),
        (Some(_), None) => Err(Problem::new(
            RefusalCode::Conflict,
            "only an action that may go ahead, or that was carried out as approved, has a certificate",
        )),
        (None, None) => Err(no_such_case(&app, &id)),
    }
}

pub(super) async fn panels(State(app): AppState, _caller: Caller) -> Reply<Json<PanelList>> {
    Ok(ok(&app.read(|reader| reader.panels()).await?))
}

pub(super) async fn telemetry(State(app): AppState, caller: Caller) -> Reply<Json<Telemetry>> {
    caller.require_hive_admin()?;
    Ok(ok(&app.read(|reader| reader.telemetry()).await?))
}

pub(super) async fn audit(State(app): AppState, caller: Caller) -> Reply<Json<Audit>> {
    if !caller.actor.oversees() {
        caller.require(Role::Reviewer)?;
    }
    Ok(ok(&app.read(|reader| reader.audit()).await?))
}

/// The card, once the case is decided or `deadline` has passed.
async fn card(app: &App, id: Digest, caller: &Caller, deadline: Instant) -> Reply<Card> {
    let mut log_size = app.core.shared.log_size.subscribe();
    while Instant::now() < deadline {
        let actor = caller.actor.clone();
        if !app.read(move |reader| reader.case_state(&id, &actor)).await?.is_some_and(CaseState::is_pending) {
            break;
        }
        let news = timeout_at(deadline, async { tokio::join!(log_size.changed(), sleep(LOOK_EVERY)).0 });
        if matches!(app.draining.run_until_cancelled(news).await, None | Some(Ok(Err(_)))) {
            return Err(Problem::stopping());
        }
    }
    if !caller.is_current(app) {
        return Err(Problem::new(RefusalCode::Unauthenticated, "your rights changed during the wait: ask again"));
    }
    let actor = caller.actor.clone();
    app.read(move |reader| reader.card(&id, &actor)).await?.ok_or_else(|| no_such_case(app, &id))
}

fn no_such_case(app: &App, id: &Digest) -> Problem {
    app.not_found(format!("no case that you may see has the id {id}"))
}

//! Cases, panels and their figures. `docs/oversight.md` describes these routes.

use std::time::Duration;

use axum::extract::State;
use credence_protocol::oversight::{
    ActionRequest, Approval, Audit, Card, CasePage, CaseQuery, CaseState, Oversee, PanelList, Telemetry, case_id,
};
use credence_protocol::{Command, Digest, RefusalCode, Role, limits};
use tokio::time::{Instant, sleep, timeout_at};

use super::caller::Caller;
use super::input::{JsonBody, Params, Segment, Wait, WaitQuery, json_body};
use super::reply::{Json, accepted, ok};
use super::routes::Routes;
use super::{App, AppState, Problem, Reply};

/// In a busy hive the log grows all the time, and a wait for a person need not look that often.
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub(super) fn routes() -> Routes {
    Routes::default()
        .post("/v1/cases", request, "Ask for authority to act, and wait for the decision (token)")
        .get("/v1/cases", list, "List the review queue, or every case")
        .get("/v1/cases/{id}", show, "Read a case's card")
        .get("/v1/cases/{id}/certificate", certificate, "Get the proof that a case's action is approved")
        .get("/v1/panels", panels, "List who must decide each kind of action")
        .get("/v1/telemetry", telemetry, "Read how each reviewer decides (admin)")
        .get("/v1/audit", audit, "Grade how well oversight is measured (reviewer, junior, planter or admin)")
}

async fn request(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<WaitQuery>,
    body: JsonBody<ActionRequest>,
) -> Reply<Json<Card, Card>> {
    let request: ActionRequest = json_body(body, limits::REQUEST_BYTES).await?;
    let (id, command) = (case_id(&caller.actor.name, &request.key), Oversee::Act(request));
    command.check()?;
    let command = caller.on_behalf(Command::Oversee(command.into()))?;
    let held = app.allowances.charge(caller.actor.name.clone(), command.get().len());
    let wait = query.wait.unwrap_or(Wait::USUAL).0;
    let deadline = Instant::now() + wait;
    // `wait` is for the decision: even with none, the answer is a card.
    if app.order_for((&caller.actor, held), command, wait.max(Wait::USUAL.0)).await?.is_none() {
        return Err(Problem::new(RefusalCode::Unavailable, "the hive has not ordered this request yet: send it again"));
    }
    let card = app.card(id, &caller, deadline).await?;
    Ok(if card.case.state.is_pending() { accepted(&card) } else { ok(&card) })
}

async fn list(State(app): AppState, caller: Caller, Params(query): Params<CaseQuery>) -> Reply<Json<CasePage>> {
    Ok(ok(&app.read(move |reader| reader.cases(&query, &caller.actor)).await?))
}

async fn show(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<Digest>,
    Params(query): Params<WaitQuery>,
) -> Reply<Json<Card>> {
    Ok(ok(&app.card(id, &caller, Instant::now() + query.wait.unwrap_or(Wait::NONE).0).await?))
}

async fn certificate(State(app): AppState, caller: Caller, Segment(id): Segment<Digest>) -> Reply<Json<Approval>> {
    let actor = caller.actor.clone();
    match app.read(move |reader| Ok((reader.case_state(&id, &actor)?, reader.approval(&id, &actor)?))).await? {
        (_, Some(approval)) => Ok(ok(&approval)),
        (Some(_), None) => Err(Problem::new(
            RefusalCode::Conflict,
            "only an action that may go ahead, or that was carried out as approved, has a certificate",
        )),
        (None, None) => Err(app.no_such_case(&id)),
    }
}

async fn panels(State(app): AppState, _caller: Caller) -> Reply<Json<PanelList>> {
    Ok(ok(&app.read(|reader| reader.panels()).await?))
}

async fn telemetry(State(app): AppState, caller: Caller) -> Reply<Json<Telemetry>> {
    caller.require_hive_admin()?;
    Ok(ok(&app.read(|reader| reader.telemetry()).await?))
}

async fn audit(State(app): AppState, caller: Caller) -> Reply<Json<Audit>> {
    if !caller.actor.oversees() {
        caller.require(Role::Reviewer)?;
    }
    Ok(ok(&app.read(|reader| reader.audit()).await?))
}

impl App {
    /// The card, once the case is decided or `deadline` has passed.
    async fn card(&self, id: Digest, caller: &Caller, deadline: Instant) -> Reply<Card> {
        let mut log_size = self.core.shared.log_size.subscribe();
        while Instant::now() < deadline {
            let actor = caller.actor.clone();
            if !self.read(move |reader| reader.case_state(&id, &actor)).await?.is_some_and(CaseState::is_pending) {
                break;
            }
            let news = timeout_at(deadline, async { tokio::join!(log_size.changed(), sleep(LOOK_EVERY)).0 });
            if matches!(self.draining.run_until_cancelled(news).await, None | Some(Ok(Err(_)))) {
                return Err(Problem::stopping());
            }
        }
        if !caller.is_current(self) {
            return Err(Problem::new(RefusalCode::Unauthenticated, "your rights changed during the wait: ask again"));
        }
        let actor = caller.actor.clone();
        self.read(move |reader| reader.card(&id, &actor)).await?.ok_or_else(|| self.no_such_case(&id))
    }

    fn no_such_case(&self, id: &Digest) -> Problem {
        self.not_found(format!("no case that you may see has the id {id}"))
    }
}

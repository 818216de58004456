//! Sending beliefs, and reading them.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use axum::extract::State;
use credence_protocol::api::{Belief, Pending};
use credence_protocol::{Command, IdPrefix, Status, Submission, limits};
use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::Caller;
use super::input::{JsonBody, Params, Segment, Wait, json_body};
use super::reply::{Json, accepted, ok};
use super::{App, AppState, Problem, Reply, ids};
use crate::core::{BeliefWaiter, Request};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BeliefQuery {
    wait: Option<Wait>,
    /// Whether the belief carries its certificate.
    #[serde(default)]
    certificate: bool,
}

enum Waited {
    Answered(Option<Box<Belief>>),
    RanOut { ordered: bool },
}

pub(super) async fn submit(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<BeliefQuery>,
    body: JsonBody<Box<Submission>>,
) -> Reply<Json<Belief, Pending>> {
    let submission = json_body(body, limits::REQUEST_BYTES).await?;
    let statement = submission.statement()?;
    caller.actor.check_scope(&statement.scope)?;
    app.allowances.count_against_rate(&caller.actor, 1, SystemTime::now().into())?;
    let (id, stakes) = (statement.id(), submission.stakes_in(&statement.domain()));
    let command = caller.on_behalf(Command::Submit(submission))?;
    let wait = query.wait.unwrap_or(Wait::USUAL);
    match app.wait(caller, query.certificate, wait, |waiter| Request::Submit { command, waiter }).await? {
        Waited::Answered(belief) => {
            let belief = belief.ok_or_else(|| app.no_such_belief(&id))?;
            belief.check_stakes(stakes)?;
            Ok(ok(&*belief))
        }
        Waited::RanOut { ordered } => Ok(accepted(&Pending { id, status: Status::Pending, ordered })),
    }
}

pub(super) async fn show(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<IdPrefix>,
    Params(query): Params<BeliefQuery>,
) -> Reply<Json<Belief>> {
    let id = ids::belief(&app, &caller, id).await?;
    let reader = caller.actor.clone();
    if let Some(wait) = query.wait.filter(|wait| !wait.0.is_zero())
        && let Waited::Answered(Some(belief)) =
            app.wait(caller, query.certificate, wait, |waiter| Request::Await { id, waiter }).await?
    {
        return Ok(ok(&*belief));
    }
    // The wait may have run out because the node lost its peers.
    app.check_current().await?;
    Ok(ok(&app.belief(id, reader, query.certificate).await?))
}

impl App {
    async fn wait(
        &self,
        caller: Caller,
        certify: bool,
        wait: Wait,
        request: impl FnOnce(BeliefWaiter) -> Request,
    ) -> Reply<Waited> {
        let (waiter, answer) = BeliefWaiter::new(caller.actor, certify, Arc::new(caller.allowance));
        let ordered = waiter.ordered.clone();
        self.ask(request(waiter)).await?;
        match tokio::time::timeout(wait.0, answer).await {
            Ok(answer) => Ok(Waited::Answered(answer.map_err(|_| Problem::stopping())??)),
            Err(_) => Ok(Waited::RanOut { ordered: ordered.load(Ordering::Relaxed) }),
        }
    }
}

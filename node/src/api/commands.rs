//! A token holder's commands, other than beliefs.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::State;
use credence_protocol::api::{Receipt, Unordered};
use credence_protocol::{Actor, Command, limits};
use tokio::sync::oneshot;

use super::allowance::Allowance;
use super::app::{App, AppState};
use super::caller::Caller;
use super::input::{JsonBody, Params, Wait, WaitQuery, json_body};
use super::problem::{Problem, Reply};
use super::reply::{Json, accepted, ok};
use crate::core::{ReceiptWaiter, Request};

pub(super) async fn send(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<WaitQuery>,
    body: JsonBody<Command>,
) -> Reply<Json<Receipt, Unordered>> {
    let command = caller.on_behalf(json_body(body, limits::REQUEST_BYTES).await?)?;
    let receipt =
        order_for(&app, (&caller.actor, caller.allowance), command, query.wait.unwrap_or(Wait::USUAL).0).await?;
    Ok(receipt.map_or_else(|| accepted(&Unordered { ordered: false }), |receipt| ok(&receipt)))
}

/// Has the hive order a token holder's command. `None` if that takes longer than `wait`.
pub(super) async fn order_for(
    app: &App,
    (agent, allowance): (&Actor, Allowance),
    command: Command,
    wait: Duration,
) -> Reply<Option<Receipt>> {
    app.allowances.count_against_rate(agent, 1, SystemTime::now().into())?;
    let (reply, receipt) = oneshot::channel();
    let waiter = ReceiptWaiter { agent: agent.name.clone(), reply, _allowance: Some(Arc::new(allowance)) };
    app.ask(Request::Command { command, waiter }).await?;
    let Ok(receipt) = tokio::time::timeout(wait, receipt).await else { return Ok(None) };
    match receipt.map_err(|_| Problem::stopping())? {
        Receipt::Refused(refusal) => Err(refusal.into()),
        receipt => Ok(Some(receipt)),
    }
}

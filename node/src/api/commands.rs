//! A token holder's commands, other than beliefs.

use std::time::SystemTime;

use axum::extract::State;
use credence_protocol::api::{Receipt, Unordered};
use credence_protocol::{Command, limits};
use tokio::sync::oneshot;

use super::caller::Caller;
use super::input::{JsonBody, Params, Wait, WaitQuery, json_body};
use super::reply::{Json, accepted, ok};
use super::{AppState, Problem, Reply};
use crate::core::{ReceiptWaiter, Request};

pub(super) async fn send(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<WaitQuery>,
    body: JsonBody<Command>,
) -> Reply<Json<Receipt, Unordered>> {
    let command = caller.on_behalf(json_body(body, limits::REQUEST_BYTES).await?)?;
    app.allowances.count_against_rate(&caller.actor, 1, SystemTime::now().into())?;
    let (reply, receipt) = oneshot::channel();
    let waiter = ReceiptWaiter { agent: caller.actor.name.clone(), reply, _allowance: Some(caller.allowance) };
    app.ask(Request::Command { command, waiter }).await?;
    match tokio::time::timeout(query.wait.unwrap_or(Wait::USUAL).0, receipt).await {
        Ok(receipt) => match receipt.map_err(|_| Problem::stopping())? {
            Receipt::Refused(refusal) => Err(refusal.into()),
            receipt => Ok(ok(&receipt)),
        },
        Err(_) => Ok(accepted(&Unordered { ordered: false })),
    }
}

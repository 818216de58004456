//! A token holder's commands, other than beliefs.

use std::time::{Duration, SystemTime};

use axum::extract::State;
use credence_protocol::api::{Receipt, Unordered};
use credence_protocol::{Actor, Command, limits};
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use super::caller::Caller;
use super::input::{JsonBody, Params, Wait, WaitQuery, json_body};
use super::reply::{Json, accepted, ok};
use super::{Allowance, App, AppState, Problem, Reply};
use crate::core::{ReceiptWaiter, Request};

pub(super) async fn send(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<WaitQuery>,
    body: JsonBody<Command>,
) -> Reply<Json<Receipt, Unordered>> {
    let command = caller.on_behalf(json_body(body, limits::REQUEST_BYTES).await?)?;
    let receipt =
        app.order_for((&caller.actor, caller.allowance), command, query.wait.unwrap_or(Wait::USUAL).0).await?;
    Ok(receipt.map_or_else(|| accepted(&Unordered { ordered: false }), |receipt| ok(&receipt)))
}

impl App {
    /// Has the hive order a token holder's command. `None` if that takes longer than `wait`.
    pub(super) async fn order_for(
        &self,
        (agent, allowance): (&Actor, Allowance),
        command: Box<RawValue>,
        wait: Duration,
    ) -> Reply<Option<Receipt>> {
        self.allowances.count_against_rate(agent, 1, SystemTime::now().into())?;
        let (reply, receipt) = oneshot::channel();
        let waiter = ReceiptWaiter { agent: agent.name.clone(), reply, _allowance: Some(allowance) };
        self.ask(Request::Command { command, waiter }).await?;
        let Ok(receipt) = tokio::time::timeout(wait, receipt).await else { return Ok(None) };
        match receipt.map_err(|_| Problem::stopping())? {
            Receipt::Refused(refusal) => Err(refusal.into()),
            receipt => Ok(Some(receipt)),
        }
    }
}

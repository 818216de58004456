//! A remote validator's inbox.

use axum::extract::State;
use credence_protocol::Role;
use credence_protocol::api::Inbox;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::app::AppState;
use super::caller::Caller;
use super::input::{Params, Wait, WaitQuery};
use super::problem::{Problem, Reply};
use super::reply::{Json, ok};
use crate::core::Request;

/// Answers as soon as the validator owes something, or the wait runs out.
pub(super) async fn assignments(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<WaitQuery>,
) -> Reply<Json<Inbox>> {
    caller.require(Role::Validator)?;
    let (validator, until) = (caller.actor.name.clone(), Instant::now() + query.wait.unwrap_or(Wait::NONE).0);
    let mut commits = app.core.shared.log_size.subscribe();
    let mut assignments = Vec::new();
    while caller.is_current(&app) {
        let (reply, answer) = oneshot::channel();
        app.ask(Request::Inbox { validator: validator.clone(), reply }).await?;
        assignments = answer.await.map_err(|_| Problem::stopping())?;
        let next_block = app.draining.run_until_cancelled(timeout_at(until, commits.changed()));
        if !assignments.is_empty() || Instant::now() >= until || !matches!(next_block.await, Some(Ok(Ok(())))) {
            break;
        }
    }
    Ok(ok(&Inbox { validator, assignments }))
}

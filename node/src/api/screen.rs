//! The poisoning screen, outside the ledger.

use std::time::SystemTime;

use axum::extract::State;
use credence_protocol::{Screening, Submission, limits};

use super::app::AppState;
use super::caller::Caller;
use super::input::{JsonBody, json_body};
use super::problem::Reply;
use super::reply::{Json, ok};

/// It changes nothing, so a signed read will do although that does not cover the body.
pub(super) async fn assess(State(app): AppState, caller: Caller, body: JsonBody<Submission>) -> Reply<Json<Screening>> {
    let submission = json_body(body, limits::REQUEST_BYTES).await?;
    let statement = submission.statement()?;
    caller.actor.check_scope(&statement.scope)?;
    credence_screen::refuse_credentials(&submission)?;
    let now = SystemTime::now().into();
    Ok(ok(&app.read(move |reader| reader.screen(&statement, &submission, &caller.actor, now)).await?))
}

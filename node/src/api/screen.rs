//! The poisoning screen, outside the ledger.

use std::time::SystemTime;

use axum::extract::State;
use credence_protocol::federation::Federate;
use credence_protocol::{Command, Invalid, Screening, Submission, limits};

use super::caller::Caller;
use super::input::{JsonBody, json_body};
use super::reply::{Json, ok};
use super::{AppState, Reply};

/// It changes nothing, so a signed read will do although that does not cover the body.
pub(super) async fn assess(State(app): AppState, caller: Caller, body: JsonBody<Submission>) -> Reply<Json<Screening>> {
    let submission = json_body(body, limits::REQUEST_BYTES).await?;
    let statement = submission.statement()?;
    caller.actor.check_scope(&statement.scope)?;
    credence_screen::refuse_credentials(&submission)?;
    let now = SystemTime::now().into();
    Ok(ok(&app.read(move |reader| reader.screen(&statement, &submission, &caller.actor, now)).await?))
}

pub(super) fn refuse_credentials(command: &Command) -> Result<(), Invalid> {
    match command {
        Command::Submit(submission) => credence_screen::refuse_credentials(submission),
        Command::Oversee(command) => {
            credence_screen::refuse_credentials_in("case", command.texts().into_iter().map(|(_, text, _)| text))
        }
        Command::Federate(command) => match &**command {
            Federate::Validate { submission, .. } => credence_screen::refuse_credentials(submission),
            Federate::RequestAuthority { request, .. } => {
                credence_screen::refuse_credentials_in("request", [request.justification.as_str()].into_iter())
            }
            Federate::Inbound(_) => Ok(()),
        },
        Command::OnBehalf { command, .. } => refuse_credentials(command),
        _ => Ok(()),
    }
}

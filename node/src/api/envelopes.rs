//! Commands that actors sign with their own keys.

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::{Extension, State};
use credence_pbft::Lane;
use credence_protocol::{
    Actor, Command, Digest, Dsse, Envelope, EnvelopeError, Refusal, RefusalCode, Submission, api, limits,
};
use tokio::sync::{Semaphore, oneshot};

use super::connections::Connection;
use super::input::{JsonBody, Params, Wait, WaitQuery, metered_json_body};
use super::reply::{Json, accepted, ok};
use super::{AppState, Problem, Reply, in_turn};
use crate::core::{Delivery, Request};

/// The payload in base64, and room for the rest.
const BODY_BYTES: usize = limits::ENVELOPE_BYTES / 3 * 4 + 4096;
/// A body is read before its signer is known, so all strangers share this many bytes. They are counted as they arrive,
/// so that announcing a body takes no room. A small body is bounded by the limit on connections, and always fits.
static UNPROVEN_BYTES: Semaphore = Semaphore::const_new(32 << 20);
const SMALL_BODY_BYTES: usize = 8 << 10;

pub(super) async fn deliver(
    State(app): AppState,
    Extension(connection): Extension<Arc<Connection>>,
    Params(query): Params<WaitQuery>,
    body: JsonBody<Dsse>,
) -> Reply<Json<api::Delivery, api::Delivery>> {
    app.check_serving()?;
    let busy = |_| Problem::new(RefusalCode::Busy, "this node is reading many large envelopes: try again shortly");
    let (mut room, mut read) = (UNPROVEN_BYTES.try_acquire_many(0).map_err(busy)?, 0);
    let admit = |bytes| {
        read += bytes;
        let more = usize::saturating_sub(read, SMALL_BODY_BYTES + room.num_permits());
        UNPROVEN_BYTES.try_acquire_many(more as u32).map(|more| room.merge(more)).map_err(busy)
    };
    let envelope = Envelope::try_from(metered_json_body(body, BODY_BYTES, admit).await?)?;
    let signer = app.core.shared.directory.read().by_key(&envelope.signer()).cloned().ok_or_else(|| {
        Problem::new(RefusalCode::Unauthenticated, "the signing key is not registered, or is revoked: ask an admin")
    })?;
    let (hive, actor, checked) = (app.core.shared.hive, signer.clone(), envelope.clone());
    let (lane, commands) = in_turn(&app.checkers, move || check(&checked, &actor, &hive)).await??;
    let (name, allowance) = (signer.name.clone(), app.allowances.take(&signer.name, envelope.size(), &connection)?);
    if !signer.is_privileged() {
        app.allowances.count_against_rate(&signer, commands.max(1), SystemTime::now().into())?;
    }
    drop(room);

    let (digest, (reply, receipts)) = (envelope.digest(), oneshot::channel());
    app.ask(Request::Deliver(Delivery { signer: name, envelope, lane, reply, _allowance: allowance })).await?;
    match tokio::time::timeout(query.wait.unwrap_or(Wait::USUAL).0, receipts).await {
        Ok(receipts) => {
            let receipts = receipts.map_err(|_| Problem::stopping())??;
            Ok(ok(&api::Delivery { envelope: digest, ordered: true, receipts }))
        }
        Err(_) => Ok(accepted(&api::Delivery { envelope: digest, ordered: false, receipts: Vec::new() })),
    }
}

/// Refuses what the ledger surely would, chooses the lane, and counts the commands.
fn check(envelope: &Envelope, signer: &Actor, hive: &Digest) -> Result<(Lane, usize), Refusal> {
    envelope.check_signature().map_err(|error| match error {
        EnvelopeError::TooLarge(_) => Refusal::new(RefusalCode::TooLarge, error.to_string()),
        EnvelopeError::BadSignature => Refusal::new(RefusalCode::Unauthenticated, error.to_string()),
    })?;
    let contents = envelope.contents(hive)?;
    contents.check_expiry(SystemTime::now().into())?;
    let (mut is_urgent, count) = (signer.is_privileged(), contents.commands.len());
    for json in contents.commands {
        match Command::parse(json) {
            Ok(command) => {
                super::caller::refuse_credentials(&command)?;
                is_urgent &= command.is_urgent();
            }
            // The ledger refuses it, but only after every node has seen it.
            Err(_) => {
                credence_screen::refuse_credentials(&Submission::text(json.get()))?;
                is_urgent = false;
            }
        }
    }
    Ok((if is_urgent { Lane::Urgent } else { Lane::Bulk }, count))
}

//! Commands that actors sign with their own keys.

use std::time::SystemTime;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use credence_pbft::Lane;
use credence_protocol::{Actor, Command, Digest, Dsse, Envelope, EnvelopeError, Refusal, RefusalCode, api, limits};
use tokio::sync::{Semaphore, oneshot};

use super::input::{Params, Wait, WaitQuery, json_body};
use super::problem::{json, ok};
use super::{AppState, Problem, Reply};
use crate::core::{Delivery, Request};

/// The payload in base64, and room for the rest.
const BODY_BYTES: usize = limits::ENVELOPE_BYTES / 3 * 4 + 4096;
/// A body is read before its signer is known, so all strangers share this many bytes. Small bodies are bounded by the
/// limit on connections, and never wait behind large ones.
static UNPROVEN_BYTES: Semaphore = Semaphore::const_new(64 << 20);
const SMALL_BODY_BYTES: u64 = 16 << 10;

pub(super) async fn deliver(State(app): AppState, Params(query): Params<WaitQuery>, body: Body) -> Reply {
    let length = hyper::body::Body::size_hint(&body).upper().unwrap_or(u64::MAX).min(BODY_BYTES as u64);
    let room = UNPROVEN_BYTES.try_acquire_many(if length <= SMALL_BODY_BYTES { 0 } else { length as u32 });
    let room = room
        .map_err(|_| Problem::new(RefusalCode::Busy, "this node is reading many large envelopes: try again shortly"))?;
    let envelope = Envelope::try_from(json_body::<Dsse>(body, BODY_BYTES).await?)?;
    let signer = app.core.shared.directory.read().by_key(&envelope.signer()).cloned().ok_or_else(|| {
        Problem::new(RefusalCode::Unauthenticated, "the signing key is not registered, or is revoked: ask an admin")
    })?;
    let (hive, name, checked) = (app.core.shared.hive, signer.name.clone(), envelope.clone());
    let lane = tokio::task::spawn_blocking(move || check(&checked, &signer, &hive))
        .await
        .map_err(|_| Problem::stopping())??;
    let allowance = app.allowances.take(&name, envelope.size())?;
    drop(room);

    let (digest, (reply, receipts)) = (envelope.digest(), oneshot::channel());
    app.ask(Request::Deliver(Delivery { signer: name, envelope, lane, reply, _allowance: allowance })).await?;
    match tokio::time::timeout(query.wait.unwrap_or(Wait::USUAL).0, receipts).await {
        Ok(receipts) => {
            let receipts = receipts.map_err(|_| Problem::stopping())??;
            Ok(ok(&api::Delivery { envelope: digest, ordered: true, receipts }))
        }
        Err(_) => {
            Ok(json(StatusCode::ACCEPTED, &api::Delivery { envelope: digest, ordered: false, receipts: Vec::new() }))
        }
    }
}

/// Refuses what the ledger surely would, and chooses the lane.
fn check(envelope: &Envelope, signer: &Actor, hive: &Digest) -> Result<Lane, Refusal> {
    envelope.check_signature().map_err(|error| match error {
        EnvelopeError::TooLarge(_) => Refusal::new(RefusalCode::TooLarge, error.to_string()),
        EnvelopeError::BadSignature => Refusal::new(RefusalCode::Unauthenticated, error.to_string()),
    })?;
    let contents = envelope.contents(hive)?;
    contents.check_expiry(SystemTime::now().into())?;
    let is_urgent = |json| Command::parse(json).is_ok_and(|command| command.is_urgent());
    Ok(if signer.is_privileged() && contents.commands.into_iter().all(is_urgent) { Lane::Urgent } else { Lane::Bulk })
}

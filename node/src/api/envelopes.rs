//! Commands that actors sign with their own keys.

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::{Extension, State};
use credence_pbft::Lane;
use credence_protocol::{
    Actor, Command, Digest, Dsse, Envelope, EnvelopeError, Refusal, RefusalCode, Submission, api, limits,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use super::connections::Connection;
use super::input::{JsonBody, Params, Wait, metered_json_body};
use super::reply::{Json, accepted};
use super::{AppState, Problem, Reply, in_turn};
use crate::core::{BeliefAnswer, BeliefWaiter, EnvelopeWaiter, Held, Request};

/// The payload in base64, and room for the rest.
const BODY_BYTES: usize = limits::ENVELOPE_BYTES / 3 * 4 + 4096;
/// A body is read before its signer is known, so all strangers share this many bytes. They are counted as they arrive,
/// so that announcing a body takes no room. A small body is bounded by the limit on connections, and always fits.
static UNPROVEN_BYTES: Semaphore = Semaphore::const_new(32 << 20);
const SMALL_BODY_BYTES: usize = 8 << 10;

/// Verdicts come with the receipts for this many commands, and until they take this many bytes. The client asks for
/// the rest one by one. A batch of ordinary beliefs stays far below the bytes.
const VERDICTS_AT_MOST: usize = 256;
const VERDICT_BYTES_AT_MOST: usize = 16 << 20;
/// About what the node holds for each verdict that is awaited.
const WAITER_BYTES: usize = 512;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DeliveryQuery {
    wait: Option<Wait>,
    /// Once the envelope is ordered, wait this many seconds more for the verdicts on its beliefs, and return them too.
    verdicts: Option<Wait>,
}

/// An [`api::Delivery`] whose beliefs are JSON already, since their size had to be known.
#[derive(Serialize)]
struct Ordered {
    #[serde(flatten)]
    delivery: api::Delivery,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    beliefs: Vec<Option<Box<RawValue>>>,
}

pub(super) async fn deliver(
    State(app): AppState,
    Extension(connection): Extension<Arc<Connection>>,
    Params(query): Params<DeliveryQuery>,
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
    let awaited = if query.verdicts.is_some() { commands.min(VERDICTS_AT_MOST) } else { 0 };
    let bytes = envelope.size() + awaited * WAITER_BYTES;
    let allowance: Held = Arc::new(app.allowances.take(&signer.name, bytes, &connection)?);
    if !signer.is_privileged() {
        app.allowances.count_against_rate(&signer, commands.max(1), SystemTime::now().into())?;
    }
    drop(room);

    let (digest, (reply, receipts)) = (envelope.digest(), oneshot::channel());
    let (verdicts, answers): (_, Vec<_>) =
        (0..awaited).map(|_| BeliefWaiter::new(signer.clone(), true, allowance.clone())).unzip();
    let waiter = EnvelopeWaiter { reply, verdicts, _allowance: allowance };
    app.ask(Request::Deliver { signer: signer.name.clone(), envelope, lane, waiter }).await?;
    let delivery = |ordered, receipts| api::Delivery { envelope: digest, ordered, receipts, beliefs: Vec::new() };
    let Ok(receipts) = timeout(query.wait.unwrap_or(Wait::USUAL).0, receipts).await else {
        return Ok(accepted(&delivery(false, Vec::new())));
    };
    let receipts = receipts.map_err(|_| Problem::stopping())??;
    let mut beliefs = Vec::new();
    if let Some(wait) = query.verdicts {
        beliefs = verdicts_until(answers, Instant::now() + wait.0).await;
        beliefs.resize(receipts.len(), None);
    }
    let body = Ordered { delivery: delivery(true, receipts), beliefs };
    Ok(Json::new(serde_json::to_vec(&body).expect("a body has only string keys")))
}

async fn verdicts_until(
    answers: Vec<oneshot::Receiver<BeliefAnswer>>,
    deadline: Instant,
) -> Vec<Option<Box<RawValue>>> {
    let (mut beliefs, mut bytes) = (Vec::new(), 0);
    for answer in answers {
        let Ok(Ok(Ok(Some(belief)))) = timeout_at(deadline, answer).await else {
            beliefs.push(None);
            continue;
        };
        let json = serde_json::value::to_raw_value(&belief).expect("a belief has only string keys");
        bytes += json.get().len();
        if bytes > VERDICT_BYTES_AT_MOST {
            break;
        }
        beliefs.push(Some(json));
    }
    beliefs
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

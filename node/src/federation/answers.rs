//! Answering one of a peer's nodes.

use std::time::Duration;

use anyhow::Result;
use credence_egip::Envelope;
use credence_egip::payload::{Discover, Payload};
use credence_ledger::federation::Post;
use credence_protocol::{Invalid, Refusal, RefusalCode};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::gateway::{Gateway, now};
use super::wire::Call;

/// What an envelope that delivers nothing costs its sender, and how much of that it may run up without waiting.
/// An honest node sends a hello for each call and few other queries, so two a second leave it room.
const IDLE_COST: Duration = Duration::from_millis(500);
const CREDIT: Duration = Duration::from_secs(4);

/// Bounds the work that one node can cause without its hive's certificate. What it sends meanwhile stays unread, so
/// TCP pushes back on it.
pub(super) struct RateLimit(Mutex<Instant>);

impl Default for RateLimit {
    fn default() -> Self {
        Self(Mutex::new(Instant::now()))
    }
}

impl RateLimit {
    /// Charged before reading, so that hanging up does not dodge it.
    async fn charge(&self) {
        loop {
            let wait = self.0.lock().saturating_duration_since(Instant::now() + CREDIT);
            if wait.is_zero() {
                let mut paid_until = self.0.lock();
                *paid_until = Instant::now().max(*paid_until) + IDLE_COST;
                return;
            }
            tokio::time::sleep(wait).await;
        }
    }

    fn refund(&self) {
        *self.0.lock() -= IDLE_COST;
    }
}

pub(super) async fn serve(gateway: &Gateway, number: usize, mut call: Call, rate_limit: &RateLimit) -> Result<()> {
    // The latest of this hive's epochs that the caller knows, from its hello.
    let mut epoch = u64::MAX;
    loop {
        rate_limit.charge().await;
        let envelope = call.receive().await?;
        let taken = match envelope.in_reply_to {
            Some(_) => Err(Invalid::new("a reply is never answered as if it were a query").into()),
            None => gateway.take(number, &envelope).await?,
        };
        if taken.as_ref().is_ok_and(|admitted| !admitted.is_query()) {
            rate_limit.refund();
        }
        let (peer, reply) = reply(gateway, number, &envelope, taken.err(), &mut epoch)?;
        call.send(&gateway.sign(&peer, Some(envelope.id), &reply)).await?;
    }
}

fn reply(
    gateway: &Gateway,
    number: usize,
    envelope: &Envelope,
    refusal: Option<Refusal>,
    epoch: &mut u64,
) -> Result<(credence_protocol::Digest, Payload)> {
    let view = gateway.core.shared.state.moment();
    let peer = credence_ledger::federation::Peer::load(&view, number)?;
    let mut post = Post::new(&view, &peer);
    let query = if refusal.is_none() { envelope.open().ok() } else { None };
    let payload = match (query.as_ref().and_then(Payload::as_proof_request), query) {
        (Some(request), _) => Payload::proof(&post.proof(request)?),
        (_, Some(Payload::Hello(hello))) => {
            *epoch = hello.holds.map_or(*epoch, |holds| holds.epoch);
            gateway.hello(&peer)
        }
        (_, Some(Payload::Discover(Discover { query, .. }))) => {
            Payload::Discover(Discover { results: post.discover(&query, now())?, query })
        }
        _ => {
            // A sender that missed a receipt sends the dispatches again, and needs it now.
            let is_owed =
                refusal.as_ref().is_none_or(|it| matches!(it.code, RefusalCode::Replayed | RefusalCode::Busy));
            let proof = is_owed.then(|| post.receipt(*epoch)).transpose()?;
            Payload::receipt(&gateway.key, envelope.id, refusal.as_ref(), peer.holds(), proof.as_ref())
        }
    };
    Ok((peer.hive, payload))
}

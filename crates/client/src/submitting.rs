//! Getting a belief ordered: through a node for a token, and in a shared envelope for a key.

use std::sync::Arc;
use std::time::Duration;

use credence_protocol::RefusalCode;
use credence_protocol::api::{Belief, Pending, Receipt};
use parking_lot::Mutex;
use reqwest::{Method, StatusCode};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use crate::batcher::{Batch, Delivered, Waiting};
use crate::client::Client;
use crate::commands::{ORDERING, as_json, not_ordered};
use crate::credential::Credential;
use crate::error::Error;
use crate::node::{Fault, read, send};
use crate::request::Request;
use crate::time::{RETRY_FOR, whole_seconds_until};

/// How long a node waits for an ordered envelope's verdicts. Cheap judges need far less, and a slow one should not hold
/// up the other beliefs for longer: its own is then followed alone.
const VERDICT_WAIT: Duration = Duration::from_millis(500);
/// How far past its deadline a belief waits for its envelope. However short the wait, two nodes get their try.
const LAST_TRY: Duration = Duration::from_secs(6);

/// How far sending a belief has got.
pub(crate) enum Sent {
    /// Checked, and an answer to the request.
    Decided(Box<Belief>),
    /// This node's certified state holds the request, so it will not answer with an earlier round's verdict. What it
    /// has `offered` is not checked yet.
    Ordered { node: usize, offered: Option<Box<Belief>> },
}

impl Client {
    pub(crate) async fn submit(&self, request: Request<'_>, deadline: Instant) -> Result<Sent, Error> {
        if let Credential::Token(_) = self.credential() {
            return self.submit_through_node(request, deadline).await;
        }
        match self.submit_signed(request, deadline).await? {
            Delivered { receipt: Receipt::Refused(refusal), .. } => Err(refusal.into()),
            Delivered { node, offered, .. } => Ok(Sent::Ordered { node, offered }),
        }
    }

    async fn submit_through_node(&self, request: Request<'_>, deadline: Instant) -> Result<Sent, Error> {
        let due = whole_seconds_until(deadline).min(ORDERING);
        let target = &format!("/v1/beliefs?wait={}&certificate=true", due.as_secs());
        let attempt = |node: usize| async move {
            let post = self.shared.nodes[node].authorised(Method::POST, target, &self.shared.hive, self.credential());
            let response = send(post.json(request.submission)).await?;
            let ordered = Sent::Ordered { node, offered: None };
            if response.status() == StatusCode::ACCEPTED {
                return if read::<Pending>(response).await?.ordered { Ok(ordered) } else { Err(not_ordered()) };
            }
            let belief = self.checked(&request.id, read(response).await?)?;
            Ok(if request.is_answered_by(&belief)? { Sent::Decided(Box::new(belief)) } else { ordered })
        };
        Ok(self.on_any_node(due, deadline, attempt).await?.1)
    }

    async fn submit_signed(&self, request: Request<'_>, deadline: Instant) -> Result<Delivered, Error> {
        let (reply, delivered) = oneshot::channel();
        if let Some(batch) = self.batcher.add(Waiting { command: as_json(&request.command())?, deadline, reply }) {
            // A task of its own, so that the other beliefs still leave if this call is dropped.
            tokio::spawn(self.clone().send_batch(batch));
        }
        match timeout_at(deadline.max(Instant::now()) + LAST_TRY, delivered).await {
            Ok(Ok(delivered)) => delivered,
            Ok(Err(_send_alone)) => {
                let (node, mut receipts) = self.deliver(&[as_json(&request.command())?], deadline).await?;
                Ok(Delivered { node, receipt: receipts.swap_remove(0), offered: None })
            }
            Err(_) => Err(Error::TimedOut("the belief's envelope is still on its way".into())),
        }
    }

    async fn send_batch(self, batch: Arc<Mutex<Batch>>) {
        let _turn = self.batcher.turns.acquire().await;
        // Tasks that are ready to run may be about to send a belief too.
        tokio::task::yield_now().await;
        let beliefs = batch.lock().close();
        let Some(earliest) = beliefs.iter().map(|belief| belief.deadline).min() else { return };
        let (commands, replies): (Vec<_>, Vec<_>) = beliefs.into_iter().map(|it| (it.command, it.reply)).unzip();

        let wait = earliest.saturating_duration_since(Instant::now()).min(VERDICT_WAIT);
        let target = format!("/v1/envelopes?wait={}&verdicts={:.3}", ORDERING.as_secs(), wait.as_secs_f64());
        let Ok(key) = self.key() else { return };
        // Waiting would not help an envelope that holds more than the agent may send in a minute.
        let attempt = |node| {
            let posted = self.post_envelope(node, key, &target, &commands);
            async move { posted.await.map_err(Fault::rate_limit_as_refusal) }
        };
        match self.on_any_node(ORDERING, earliest.min(Instant::now() + RETRY_FOR), attempt).await {
            Ok((node, delivery)) => {
                let mut offers = delivery.beliefs.into_iter();
                for (reply, receipt) in replies.into_iter().zip(delivery.receipts) {
                    let offered = offers.next().flatten().map(Box::new);
                    let _ = reply.send(Ok(Delivered { node, receipt, offered }));
                }
            }
            // It may be refused for the sake of one belief, so each is left to go alone.
            Err(Error::Refused(refusal))
                if !matches!(refusal.code, RefusalCode::Busy | RefusalCode::Unauthenticated) => {}
            Err(error) => {
                for reply in replies {
                    let _ = reply.send(Err(error.clone()));
                }
            }
        }
    }
}

//! Sending beliefs, waiting for their verdicts, and checking them.

use std::time::Duration;

use credence_protocol::api::{Belief, Pending};
use credence_protocol::{Digest, RefusalCode, Status, Submission};
use futures::{StreamExt, stream};
use serde::Serialize;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::client::Client;
use crate::error::{Error, is_overload};
use crate::failover::{OVERDUE, RETRY_PAUSE};
use crate::node::Fault;
use crate::request::Request;
use crate::submitting::Sent;
use crate::time::{POLL, RETRY_FOR, whole_seconds_until};

/// How long one node is believed that a round is still open, before another is asked. Asking another sends the
/// belief again, so this is long enough for most judges.
const SAME_NODE_FOR: Duration = Duration::from_secs(10);
/// The pause after the ledger refused for load. Its receipts carry no `Retry-After`.
const OVERLOAD_PAUSE: Duration = Duration::from_secs(1);
/// Beliefs of one call that are under way at once. Each may take a connection, and a process is often allowed 1,024
/// files.
pub(crate) const IN_FLIGHT: usize = 512;

/// What became of a belief within the wait.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Outcome {
    /// The belief with its certificate, checked against the pinned network.
    Decided(Box<Belief>),
    /// The wait ran out. Sending the belief again is safe.
    Pending(Pending),
}

impl Outcome {
    pub fn status(&self) -> Status {
        match self {
            Self::Decided(belief) => belief.status,
            Self::Pending(_) => Status::Pending,
        }
    }
}

impl Client {
    /// Sends a belief and waits up to `wait` for its verdict. With a key, calls that are made at the same time, on this
    /// client or its clones, share a signature and a request.
    pub async fn validate(&self, submission: &Submission, wait: Duration) -> Result<Outcome, Error> {
        self.see_through(Request::new(submission)?, Instant::now() + wait).await
    }

    /// Validates many beliefs, and gives their results in the same order.
    pub async fn validate_all(&self, submissions: &[Submission], wait: Duration) -> Vec<Result<Outcome, Error>> {
        let deadline = Instant::now() + wait;
        let validate = async |submission| self.see_through(Request::new(submission)?, deadline).await;
        let each: Vec<_> = submissions.iter().map(validate).collect();
        stream::iter(each).buffered(IN_FLIGHT).collect().await
    }

    /// Reads a belief, with its checked certificate if it has a verdict. An open round is first given `wait` to end.
    pub async fn belief(&self, id: &Digest, wait: Duration) -> Result<Belief, Error> {
        let deadline = Instant::now() + wait;
        loop {
            let due = whole_seconds_until(deadline).min(POLL);
            let attempt = |node| self.read_belief(node, id, due);
            let (node, belief) = self.on_any_node(due, deadline + RETRY_FOR, attempt).await?;
            if belief.open_round.is_none() || Instant::now() >= deadline {
                return Ok(belief);
            }
            self.pass_over(node);
        }
    }

    async fn see_through(&self, request: Request<'_>, deadline: Instant) -> Result<Outcome, Error> {
        let pending = |ordered| Ok(Outcome::Pending(Pending { id: request.id, status: Status::Pending, ordered }));
        let mut ordered = false;
        loop {
            match self.submit(request, deadline).await {
                Ok(Sent::Decided(belief)) => return Ok(Outcome::Decided(belief)),
                Ok(Sent::Ordered { node, offered }) => match self.follow(node, offered, request, deadline).await {
                    Ok(belief) => return Ok(Outcome::Decided(Box::new(belief))),
                    Err(Fault::Refused(refusal)) if refusal.code == RefusalCode::Inconclusive => {
                        return Err(refusal.into());
                    }
                    Err(fault) => {
                        ordered = true;
                        self.report(node, &fault);
                        self.pass_over(node);
                        sleep(RETRY_PAUSE).await;
                    }
                },
                // An envelope gives up at the earliest deadline of its beliefs, which may not be this one's.
                Err(Error::TimedOut(_)) if self.key().is_ok() => {
                    sleep_until(deadline.min(Instant::now() + OVERLOAD_PAUSE)).await
                }
                Err(Error::TimedOut(_)) => return pending(ordered),
                Err(error) if error.code().is_some_and(is_overload) && Instant::now() + OVERLOAD_PAUSE < deadline => {
                    sleep(OVERLOAD_PAUSE).await;
                }
                Err(error) if ordered && error.is_passing() => return pending(ordered),
                Err(error) => return Err(error),
            }
            if Instant::now() >= deadline {
                return pending(ordered);
            }
        }
    }

    /// The checked verdict from a node that holds the request: the one that it has `offered`, or else when it has one.
    async fn follow(
        &self,
        node: usize,
        offered: Option<Box<Belief>>,
        request: Request<'_>,
        deadline: Instant,
    ) -> Result<Belief, Fault> {
        if let Some(offered) = offered {
            let belief = self.checked(&request.id, *offered)?;
            if request.is_answered_by(&belief)? {
                return Ok(belief);
            }
        }
        let until = deadline.min(Instant::now() + SAME_NODE_FOR);
        loop {
            let due = whole_seconds_until(until).min(POLL);
            let answer = timeout(due + OVERDUE, self.read_belief(node, &request.id, due)).await;
            let belief = answer.map_err(|_| Fault::stalled("it did not answer"))??;
            if request.is_answered_by(&belief)? {
                return Ok(belief);
            }
            if Instant::now() >= until {
                return Err(Fault::stalled("its round is still open"));
            }
        }
    }

    async fn read_belief(&self, node: usize, id: &Digest, wait: Duration) -> Result<Belief, Fault> {
        let target = format!("/v1/beliefs/{id}?wait={}&certificate=true", wait.as_secs());
        self.checked(id, self.get_from(node, &target).await?)
    }
}

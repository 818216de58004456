//! Sending beliefs, waiting for their verdicts, and checking them.

use std::time::Duration;

use credence_protocol::api::{Belief, Pending, Receipt};
use credence_protocol::{Command, Digest, Invalid, RefusalCode, Stakes, Status, Submission, limits};
use futures::{StreamExt, stream};
use reqwest::{Method, StatusCode};
use serde::Serialize;
use tokio::time::{Instant, sleep, timeout};

use crate::commands::{ORDERING, batches, not_ordered};
use crate::error::is_overload;
use crate::failover::OVERDUE;
use crate::node::{Fault, read, send};
use crate::{Client, Credential, Error, PATIENCE};

/// How long one read asks a node to wait for a verdict. Short, so that a node that stalls is soon noticed.
pub(crate) const POLL: Duration = Duration::from_secs(2);
/// How long one node is believed that a round is still open, before another is asked.
const LOYALTY: Duration = Duration::from_secs(10);
/// The pause after the ledger refused for load. Its receipts carry no `Retry-After`.
const OVERLOAD_PAUSE: Duration = Duration::from_secs(1);
/// Beliefs of one call that are waited for at once, each on its own connection.
pub(crate) const IN_FLIGHT: usize = 256;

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

/// A submission that has passed the checks that need no hive.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    submission: &'a Submission,
    pub id: Digest,
    stakes: Stakes,
}

/// How far sending a belief has got.
enum Sent {
    Decided(Box<Belief>),
    /// This node's certified state holds the request, so it will not answer with an earlier round's verdict.
    Ordered(usize),
}

impl Client {
    /// Sends a belief and waits up to `wait` for its verdict.
    pub async fn validate(&self, submission: &Submission, wait: Duration) -> Result<Outcome, Error> {
        self.see_through(Request::new(submission)?, None, Instant::now() + wait).await
    }

    /// Validates many beliefs, and gives their results in the same order. With a key, one signature covers them all.
    pub async fn validate_all(&self, submissions: &[Submission], wait: Duration) -> Vec<Result<Outcome, Error>> {
        let deadline = Instant::now() + wait;
        let requests: Vec<_> = submissions.iter().map(Request::new).collect();
        let mut holders = self.send_together(requests.iter().flatten(), deadline).await.into_iter();
        let each: Vec<_> = requests
            .into_iter()
            .map(|request| {
                let holder = if request.is_ok() { holders.next().flatten() } else { None };
                async move { self.see_through(request?, holder.map(Sent::Ordered), deadline).await }
            })
            .collect();
        stream::iter(each).buffered(IN_FLIGHT).collect().await
    }

    /// Reads a belief, with its checked certificate if it has a verdict. An open round is first given `wait` to end.
    pub async fn belief(&self, id: &Digest, wait: Duration) -> Result<Belief, Error> {
        let deadline = Instant::now() + wait;
        loop {
            let due = whole_seconds_until(deadline).min(POLL);
            let attempt = |node| self.read_belief(node, id, due);
            let (node, belief) = self.on_any_node(due, deadline + PATIENCE, attempt).await?;
            if belief.open_round.is_none() || Instant::now() >= deadline {
                return Ok(belief);
            }
            self.pass_over(node);
        }
    }

    /// Returns, for each request, the node that holds it. One that none holds is then sent alone, which finds out why.
    async fn send_together<'a>(
        &self,
        requests: impl Iterator<Item = &'a Request<'a>>,
        deadline: Instant,
    ) -> Vec<Option<usize>> {
        let mut holders = Vec::new();
        if self.key().is_err() {
            return holders;
        }
        for batch in batches(&requests.map(Request::command).collect::<Vec<_>>()).into_iter().flatten() {
            let Ok((node, receipts)) = self.deliver(&batch, deadline).await else { break };
            holders.extend(receipts.iter().map(|receipt| matches!(receipt, Receipt::Submitted { .. }).then_some(node)));
        }
        holders
    }

    async fn see_through(
        &self,
        request: Request<'_>,
        mut sent: Option<Sent>,
        deadline: Instant,
    ) -> Result<Outcome, Error> {
        let pending = |ordered| Ok(Outcome::Pending(Pending { id: request.id, status: Status::Pending, ordered }));
        let mut ordered = false;
        loop {
            let progress = match sent.take() {
                Some(sent) => Ok(sent),
                None => self.submit(request, deadline).await,
            };
            match progress {
                Ok(Sent::Decided(belief)) => return Ok(Outcome::Decided(belief)),
                Ok(Sent::Ordered(node)) => match self.follow(node, request, deadline).await {
                    Ok(belief) => return Ok(Outcome::Decided(Box::new(belief))),
                    Err(Fault::Refused(refusal)) if refusal.code == RefusalCode::Inconclusive => {
                        return Err(refusal.into());
                    }
                    Err(fault) => {
                        ordered = true;
                        self.report(node, &fault);
                        self.pass_over(node);
                        sleep(Duration::from_millis(100)).await;
                    }
                },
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

    async fn submit(&self, request: Request<'_>, deadline: Instant) -> Result<Sent, Error> {
        if let Credential::Key(_) = self.credential() {
            let (node, mut receipts) = self.deliver(&batches(&[request.command()])?.concat(), deadline).await?;
            return match receipts.pop() {
                Some(Receipt::Refused(refusal)) => Err(refusal.into()),
                _ => Ok(Sent::Ordered(node)),
            };
        }
        let due = whole_seconds_until(deadline).min(ORDERING);
        let target = &format!("/v1/beliefs?wait={}&certificate=true", due.as_secs());
        let attempt = |node: usize| async move {
            let post = self.0.nodes[node].authorised(Method::POST, target, &self.0.hive, self.credential());
            let response = send(post.json(request.submission)).await?;
            if response.status() == StatusCode::ACCEPTED {
                return read::<Pending>(response).await?.ordered.then_some(Sent::Ordered(node)).ok_or_else(not_ordered);
            }
            let belief = self.checked(&request.id, read(response).await?)?;
            Ok(if request.is_answered_by(&belief)? { Sent::Decided(Box::new(belief)) } else { Sent::Ordered(node) })
        };
        Ok(self.on_any_node(due, deadline, attempt).await?.1)
    }

    async fn follow(&self, node: usize, request: Request<'_>, deadline: Instant) -> Result<Belief, Fault> {
        let until = deadline.min(Instant::now() + LOYALTY);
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

    pub(crate) fn checked(&self, id: &Digest, belief: Belief) -> Result<Belief, Fault> {
        match &belief.certificate {
            Some(certificate) => {
                self.0.verifier.lock().verify_answer(id, &belief, certificate).map_err(Fault::unsound)?;
            }
            None if belief.status != Status::Pending || belief.verdict.is_some() || belief.confidence.is_some() => {
                return Err(Fault::unsound("it gives a verdict without a certificate"));
            }
            None if belief.id != *id || belief.statement().is_some_and(|statement| statement.id() != *id) => {
                return Err(Fault::unsound("it is about another belief"));
            }
            None => {}
        }
        self.check_opinions(id, &belief)?;
        Ok(belief)
    }
}

/// Rounded up, since nodes take whole seconds and a wait of none would spin.
pub(crate) fn whole_seconds_until(deadline: Instant) -> Duration {
    Duration::from_secs(deadline.saturating_duration_since(Instant::now()).as_secs_f64().ceil() as u64)
}

impl<'a> Request<'a> {
    pub(crate) fn new(submission: &'a Submission) -> Result<Self, Invalid> {
        let statement = submission.statement()?;
        let bytes = serde_json::to_vec(submission).expect("a submission has only string keys").len();
        Invalid::unless(bytes <= limits::REQUEST_BYTES, || {
            format!("the request is {bytes} bytes, over the limit of {}: shorten it", limits::REQUEST_BYTES)
        })?;
        Ok(Self { submission, id: statement.id(), stakes: submission.stakes_in(&statement.domain()) })
    }

    fn command(&self) -> Command {
        Command::Submit(Box::new(self.submission.clone()))
    }

    /// An old certificate stays sound, so a node could pass off a cheap round's verdict as the answer to a dearer one.
    pub(crate) fn is_answered_by(&self, belief: &Belief) -> Result<bool, Fault> {
        if belief.open_round.is_some() || belief.status == Status::Pending {
            return Ok(false);
        }
        belief.check_stakes(self.stakes).map_err(Fault::Refused)?;
        match belief.verdict.as_ref().filter(|_| belief.outcome.is_none()) {
            Some(verdict) if verdict.stakes < self.stakes => {
                Err(Fault::unsound("its verdict is from a round at lower stakes than were asked for"))
            }
            _ => Ok(true),
        }
    }
}

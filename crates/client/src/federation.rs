//! Asking for another hive's opinion.

use std::time::Duration;

use credence_protocol::api::{Belief, Pending};
use credence_protocol::federation::{Federate, Opinion, PeerDetail, PeerList};
use credence_protocol::{Command, Name, Refusal, RefusalCode, Status, Submission};
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use crate::beliefs::{IN_FLIGHT, Outcome};
use crate::client::Client;
use crate::error::{Error, is_overload};
use crate::node::Fault;
use crate::request::Request;
use crate::time::{POLL, RETRY_FOR, whole_seconds_until};

/// A treaty's rate is counted by the minute, so trying more often than this would only add refusals.
const RATE_PAUSE: Duration = Duration::from_secs(5);

impl Client {
    /// Has this hive and `peer` both judge a belief, which must be shareable, and waits up to `wait` for both. The
    /// peer's refusal is an error.
    pub async fn cross_validate(&self, submission: &Submission, peer: &Name, wait: Duration) -> Result<Outcome, Error> {
        let (request, deadline) = (Request::new(submission)?, Instant::now() + wait);
        let command = Federate::Validate { peer: peer.clone(), submission: submission.clone().into() };
        // A treaty's rate holds for the rest of the minute, on every node.
        self.send_one_mapping_faults(Command::Federate(command.into()), Fault::rate_limit_as_refusal).await?;
        loop {
            let due = whole_seconds_until(deadline).min(POLL);
            let attempt = |node| self.read_opinion(node, request, peer, due);
            match self.on_any_node(due, deadline + RETRY_FOR, attempt).await? {
                (_, Some(belief)) => {
                    let Some(mut refusal) = opinion(&belief, peer).and_then(|it| it.refusal.clone()) else {
                        return Ok(Outcome::Decided(belief.into()));
                    };
                    refusal.detail = format!("{peer} gave no verdict: {}", refusal.detail);
                    return Err(refusal.into());
                }
                _ if Instant::now() >= deadline => {
                    return Ok(Outcome::Pending(Pending { id: request.id, status: Status::Pending, ordered: true }));
                }
                (node, None) => self.pass_over(node),
            }
            sleep(Duration::from_millis(10)).await;
        }
    }

    /// The same for many beliefs, with their results in the same order. Past the treaty's rate, they wait.
    pub async fn cross_validate_all(
        &self,
        all: &[Submission],
        peer: &Name,
        wait: Duration,
    ) -> Vec<Result<Outcome, Error>> {
        let deadline = Instant::now() + wait;
        let patiently = async |submission| loop {
            match self.cross_validate(submission, peer, deadline.saturating_duration_since(Instant::now())).await {
                Err(error) if error.code().is_some_and(is_overload) && Instant::now() + RATE_PAUSE < deadline => {
                    sleep(RATE_PAUSE).await;
                }
                result => return result,
            }
        };
        let each: Vec<_> = all.iter().map(patiently).collect();
        stream::iter(each).buffered(IN_FLIGHT).collect().await
    }

    pub async fn peers(&self) -> Result<PeerList, Error> {
        self.get("/v1/federation/peers").await
    }

    /// Only an admin or a reviewer may ask.
    pub async fn peer(&self, name: &Name) -> Result<PeerDetail, Error> {
        self.get_named("/v1/federation/peers", name).await
    }

    /// `None` while either hive is still judging.
    async fn read_opinion(
        &self,
        node: usize,
        request: Request<'_>,
        peer: &Name,
        wait: Duration,
    ) -> Result<Option<Belief>, Fault> {
        // The ledger has accepted the peer's name, so it needs no escaping.
        let target =
            format!("/v1/beliefs/{}/opinions?peer={peer}&wait={}&certificate=true", request.id, wait.as_secs());
        let belief: Belief = self.get_from(node, &target).await?;
        let opinion = opinion(&belief, peer);
        match opinion {
            // Only a certified rejection may stand for an answer, or one node could hide the peer's.
            None if belief.status == Status::Rejected => {}
            None if belief.sponsors.iter().any(|sponsor| sponsor.rejected) => {
                let detail = format!("the screen rejects this request, so it was not sent to {peer}");
                return Err(Fault::Refused(Refusal::new(RefusalCode::Forbidden, detail)));
            }
            Some(opinion) if !opinion.awaited && belief.open_round.is_none() => {}
            _ => return Ok(None),
        }
        if opinion.is_some_and(|opinion| opinion.status == Status::Pending && opinion.refusal.is_none()) {
            return Err(Fault::unsound("it gives neither the peer's verdict nor its refusal"));
        }
        let belief = self.checked(&request.id, belief)?;
        Ok(request.is_answered_by(&belief)?.then_some(belief))
    }
}

fn opinion<'a>(belief: &'a Belief, peer: &Name) -> Option<&'a Opinion> {
    belief.federation.as_ref()?.opinions.iter().find(|opinion| opinion.peer == *peer)
}

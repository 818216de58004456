//! Asking for another hive's opinion.

use std::time::Duration;

use credence_protocol::api::{Belief, Pending};
use credence_protocol::federation::{Disagreement, Federate, FederationEvent, Opinion, PeerDetail, PeerList, Reliance};
use credence_protocol::{Certificate, Command, Digest, Happening, Name, Refusal, RefusalCode, Status, Submission};
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use crate::beliefs::{IN_FLIGHT, POLL, Request, whole_seconds_until};
use crate::error::is_overload;
use crate::node::Fault;
use crate::{Client, Error, Outcome, PATIENCE};

const RATE_PAUSE: Duration = Duration::from_secs(5);

impl Client {
    /// Has this hive and `peer` both judge a belief, which must be shareable, and waits up to `wait` for both. The
    /// peer's refusal is an error.
    pub async fn cross_validate(&self, submission: &Submission, peer: &Name, wait: Duration) -> Result<Outcome, Error> {
        let (request, deadline) = (Request::new(submission)?, Instant::now() + wait);
        let command = Federate::Validate { peer: peer.clone(), submission: submission.clone().into() };
        // A treaty's rate holds for the rest of the minute, on every node.
        let judge = |fault| match fault {
            Fault::Overloaded { refusal, .. } if refusal.code == RefusalCode::RateLimited => Fault::Refused(refusal),
            other => other,
        };
        self.send_one_judging(Command::Federate(command.into()), judge).await?;
        loop {
            let due = whole_seconds_until(deadline).min(POLL);
            let attempt = |node| self.read_opinion(node, request, peer, due);
            match self.on_any_node(due, deadline + PATIENCE, attempt).await? {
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

    /// This hive's quorum checked each peer's certificate, and the witness proves that it did.
    pub(crate) fn check_opinions(&self, id: &Digest, belief: &Belief) -> Result<(), Fault> {
        let opinions = belief.federation.iter().flat_map(|abroad| &abroad.opinions);
        for Opinion { peer, hive, status, certificate, witness, .. } in
            opinions.filter(|it| it.status != Status::Pending)
        {
            let proofs = certificate.as_deref().map(Certificate::digest).zip(witness.as_ref());
            let (certificate, witness) = proofs.ok_or_else(|| Fault::unsound("it gives a peer's verdict unproven"))?;
            let event = self.0.verifier.lock().verify_event(witness).map_err(Fault::unsound)?;
            let judged = FederationEvent::PeerJudged { peer: peer.clone(), hive: *hive, status: *status, certificate };
            if event.belief != Some(*id) || event.what != Happening::Federation(judged) {
                return Err(Fault::unsound("it gives another verdict than the peer's"));
            }
            // An older certificate stays sound, so a node could hide a disagreement behind it.
            let is_older = belief.certificate.as_ref().is_some_and(|own| own.index < witness.index);
            if is_older && belief.outcome.is_none() && Disagreement::is_between(belief.status, *status) {
                return Err(Fault::unsound("it gives the status from before a peer disagreed"));
            }
        }
        self.check_reliance(id, belief)
    }

    /// Otherwise one node could pass off any unchecked belief as a peer's.
    fn check_reliance(&self, id: &Digest, belief: &Belief) -> Result<(), Fault> {
        let reliance = belief.federation.as_ref().and_then(|abroad| abroad.reliance.as_ref());
        let Some(Reliance { peer, hive, witness }) = reliance else { return Ok(()) };
        let witness = witness.as_ref().ok_or_else(|| Fault::unsound("it relies on a peer without proof"))?;
        let event = self.0.verifier.lock().verify_event(witness).map_err(Fault::unsound)?;
        let relied = Happening::Federation(FederationEvent::ReliedOn { peer: peer.clone(), hive: *hive });
        if event.belief != Some(*id) || event.what != relied || belief.status != Status::Inconclusive {
            return Err(Fault::unsound("the hive does not rely on that peer for this belief"));
        }
        Ok(())
    }
}

fn opinion<'a>(belief: &'a Belief, peer: &Name) -> Option<&'a Opinion> {
    belief.federation.as_ref()?.opinions.iter().find(|opinion| opinion.peer == *peer)
}

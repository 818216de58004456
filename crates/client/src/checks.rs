//! Checking a node's word on a belief against the certificates that come with it.

use credence_protocol::api::Belief;
use credence_protocol::federation::{Disagreement, FederationEvent, Opinion, Reliance};
use credence_protocol::{Certificate, Digest, EventKind, Status};

use crate::client::Client;
use crate::node::Fault;

impl Client {
    pub(crate) fn checked(&self, id: &Digest, belief: Belief) -> Result<Belief, Fault> {
        match &belief.certificate {
            Some(certificate) => {
                self.shared.verifier.lock().verify_answer(id, &belief, certificate).map_err(Fault::unsound)?;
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

    /// This hive's quorum checked each peer's certificate, and the witness proves that it did.
    fn check_opinions(&self, id: &Digest, belief: &Belief) -> Result<(), Fault> {
        let opinions = belief.federation.iter().flat_map(|abroad| &abroad.opinions);
        for Opinion { peer, hive, status, certificate, witness, .. } in
            opinions.filter(|it| it.status != Status::Pending)
        {
            let proofs = certificate.as_deref().map(Certificate::digest).zip(witness.as_ref());
            let (certificate, witness) = proofs.ok_or_else(|| Fault::unsound("it gives a peer's verdict unproven"))?;
            let event = self.shared.verifier.lock().verify_event(witness).map_err(Fault::unsound)?;
            let judged = FederationEvent::PeerJudged { peer: peer.clone(), hive: *hive, status: *status, certificate };
            if event.belief != Some(*id) || event.what != EventKind::Federation(judged) {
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

    /// Otherwise one node could pass off any undecided belief as a peer's.
    fn check_reliance(&self, id: &Digest, belief: &Belief) -> Result<(), Fault> {
        let reliance = belief.federation.as_ref().and_then(|abroad| abroad.reliance.as_ref());
        let Some(Reliance { peer, hive, witness }) = reliance else { return Ok(()) };
        let witness = witness.as_ref().ok_or_else(|| Fault::unsound("it relies on a peer without proof"))?;
        let event = self.shared.verifier.lock().verify_event(witness).map_err(Fault::unsound)?;
        let relied = EventKind::Federation(FederationEvent::ReliedOn { peer: peer.clone(), hive: *hive });
        if event.belief != Some(*id) || event.what != relied || belief.status != Status::Inconclusive {
            return Err(Fault::unsound("the hive does not rely on that peer for this belief"));
        }
        Ok(())
    }
}

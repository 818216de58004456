//! Questions for a peer, put to one of its nodes after another until one answers soundly.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use credence_egip::payload::{Discover, Payload, ProofRequest, Query};
use credence_egip::{Flaw, Leaf};
use credence_ledger::federation::Peer;
use credence_protocol::federation::{Found, LinkReport, PEERS, ProofReport, ProvenLeaf};
use credence_protocol::{Member, Network};
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio_util::task::AbortOnDropHandle;

use super::gateway::{Gateway, granted, in_turn_order, now};
use crate::federation_handle::PeerHives;

/// The questions run on the link's own thread, whoever asks.
impl PeerHives for Gateway {
    fn report(&self, number: usize) -> Option<LinkReport> {
        self.link_report(number)
    }

    fn prove(self: Arc<Self>, number: usize, first: u64, leaves: u64) -> BoxFuture<'static, Result<ProofReport>> {
        let task = self.runtime.clone().spawn(async move { self.audit(number, first, leaves).await });
        AbortOnDropHandle::new(task).map(|joined| joined?).boxed()
    }

    fn discover(self: Arc<Self>, number: usize, query: Query) -> BoxFuture<'static, Result<Vec<Found>>> {
        let task = self.runtime.clone().spawn(async move { self.ask_for_hives(number, query).await });
        AbortOnDropHandle::new(task).map(|joined| joined?).boxed()
    }
}

impl Gateway {
    pub(super) async fn audit(&self, number: usize, first: u64, leaves: u64) -> Result<ProofReport> {
        let mut causes = Vec::new();
        for node in in_turn_order(self.peer(number)?.1.latest(), 0) {
            let (peer, network) = self.peer(number)?;
            peer.check_linked()?;
            match self.audit_node((&peer, &network), node, ProofRequest { holds: peer.holds(), first, leaves }).await {
                Ok(report) => return Ok(report),
                Err(error) => causes.push(format!("{}: {error:#}", node.name)),
            }
        }
        bail!(causes.join("; "))
    }

    async fn audit_node(&self, pinned: (&Peer, &Network), node: &Member, request: ProofRequest) -> Result<ProofReport> {
        let (peer, network) = pinned;
        let reply = self.ask(&mut self.call(peer, node).await?, (peer, node), &Payload::proof_request(request)).await?;
        let proof = granted(&reply)?.certificate().context("it gave no proof")?;
        // The ledger refuses a sound proof that a delivery has overtaken. It still answers the question.
        let taken = self.take(peer.number, &reply).await?;
        let (proof, after) = (proof?, self.peer(peer.number)?.0);
        let (checkpoint, forked) = (&proof.certified.checkpoint, after.forked);
        match proof.examine(network, peer.held.as_ref()) {
            Ok(examined) => {
                ensure!(examined.extends, "it did not show that its log extends the one that this hive holds");
                let asked = request.first..request.first.saturating_add(request.leaves).min(checkpoint.log_size);
                ensure!(proof.leaves.iter().map(|leaf| leaf.index).eq(asked), "it proved other events");
            }
            Err(Flaw::Fork(_)) => taken.map(drop)?,
            Err(Flaw::Unsound(flaw)) => bail!(flaw),
            Err(Flaw::Gap) => bail!("it left out a change of its membership"),
        }
        let shown =
            |leaf: &Leaf| ProvenLeaf { index: leaf.index, hash: leaf.hash(), event: leaf.json().map(Into::into) };
        Ok(ProofReport {
            peer: peer.name.clone(),
            height: checkpoint.height,
            log_size: checkpoint.log_size,
            log_root: checkpoint.log_root,
            signers: proof.certified.signatures.len(),
            extends: if forked { 0 } else { request.holds.log_size },
            leaves: if forked { Vec::new() } else { proof.leaves.iter().map(shown).collect() },
            forked,
            trust: after.trust(now()),
        })
    }

    async fn ask_for_hives(&self, number: usize, query: Query) -> Result<Vec<Found>> {
        let ((peer, network), mut last) = (self.peer(number)?, anyhow!("it has no nodes"));
        let question = Payload::Discover(Discover { query, results: Vec::new() });
        for node in in_turn_order(network.latest(), 0) {
            let answer =
                async { granted(&self.ask(&mut self.call(&peer, node).await?, (&peer, node), &question).await?) };
            match answer.await {
                Ok(Payload::Discover(found)) => return Ok(found.results.into_iter().take(PEERS).collect()),
                Ok(_) => last = anyhow!("{}: it answered another question", node.name),
                Err(error) => last = error.context(node.name.clone()),
            }
        }
        Err(last)
    }
}

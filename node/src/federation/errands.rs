//! Questions for a peer, put to one of its nodes after another until one answers soundly.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use credence_egip::payload::{Discover, Payload, ProofRequest, Query};
use credence_egip::{Flaw, Leaf};
use credence_ledger::federation::Peer;
use credence_protocol::federation::{Found, PEERS, ProofReport, ProvenLeaf};
use credence_protocol::{Member, Network};
use tokio_util::task::AbortOnDropHandle;

use super::carrier::line;
use super::station::{Station, granted, now};

impl Station {
    /// Asks for a proof of `leaves` events from index `first`, and has the ledger judge it.
    pub async fn prove(self: Arc<Self>, number: usize, first: u64, leaves: u64) -> Result<ProofReport> {
        let runtime = self.runtime.clone();
        AbortOnDropHandle::new(runtime.spawn(async move { self.audit(number, first, leaves).await })).await?
    }

    pub async fn discover(self: Arc<Self>, number: usize, query: Query) -> Result<Vec<Found>> {
        let runtime = self.runtime.clone();
        AbortOnDropHandle::new(runtime.spawn(async move { self.inquire(number, query).await })).await?
    }

    pub(super) async fn audit(&self, number: usize, first: u64, leaves: u64) -> Result<ProofReport> {
        let mut causes = Vec::new();
        for node in line(self.peer(number)?.1.latest(), 0) {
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
            leaves: proof.leaves.iter().filter(|_| !forked).map(shown).collect(),
            forked,
            trust: after.trust(now()),
        })
    }

    async fn inquire(&self, number: usize, query: Query) -> Result<Vec<Found>> {
        let ((peer, network), mut last) = (self.peer(number)?, anyhow!("it has no nodes"));
        let question = Payload::Discover(Discover { query, results: Vec::new() });
        for node in line(network.latest(), 0) {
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

//! The proofs that a node sends to a peer, made from certified state.

use credence_egip::payload::{Holds, ProofRequest, Query};
use credence_egip::{Leaf, Proof, Shown};
use credence_protocol::federation::{FederationEvent, Found, TreatyState, uri};
use credence_protocol::{FORMAT, Timestamp, codec};
use credence_store::{self as kv, StoreError, View};

use super::outbox;
use super::outbox::Queued;
use super::peer::Peer;
use crate::certified;
use crate::log::Prover;

/// A proof stops growing here, so that in base64 it fits an envelope with what describes it.
const PROOF_BYTES: usize = 72 << 10;
/// About as many as fit in those bytes, so that no more are read than can be sent.
const DISPATCHES_A_PROOF: usize = 64;

pub struct Post<'a> {
    view: &'a dyn View,
    peer: &'a Peer,
    prover: Prover,
}

impl<'a> Post<'a> {
    pub fn new(view: &'a dyn View, peer: &'a Peer) -> Self {
        Self { view, peer, prover: Prover::default() }
    }

    /// The queued dispatches after number `after`, as many as fit.
    pub fn dispatches(&mut self, holds: Holds, after: u64) -> Result<Proof, StoreError> {
        let mut proof = self.summary(holds)?;
        let (number, size) = (self.peer.number, proof.certified.checkpoint.log_size);
        let from = outbox::key(number, after.max(self.peer.acknowledged) + 1);
        let queue = kv::load_range::<Queued>(self.view, &from, &outbox::key(number, u64::MAX), DISPATCHES_A_PROOF)?;
        let mut bytes = codec::encode(&proof).len();
        for (_, Queued { index, cites, enclosure, .. }) in queue.into_iter().take_while(|(_, it)| it.index < size) {
            let leaves = cites.into_iter().chain([index]).map(|index| self.leaf(index, size));
            let leaves = leaves.collect::<Result<Vec<_>, _>>()?;
            bytes += codec::encode(&(&leaves, &enclosure)).len();
            // One always goes, unless the changes of membership leave it no room: those are then news enough.
            if bytes > PROOF_BYTES && !(proof.leaves.is_empty() && proof.changes.is_empty()) {
                break;
            }
            proof.leaves.extend(leaves);
            proof.enclosures.extend(enclosure);
        }
        Ok(proof)
    }

    /// The latest receipt for the peer's dispatches. `epoch` is the latest of this hive's that the peer knows.
    pub fn receipt(&mut self, epoch: u64) -> Result<Proof, StoreError> {
        let mut proof = self.summary(Holds { epoch, log_size: 0 })?;
        let size = proof.certified.checkpoint.log_size;
        let index = self.peer.receipt.filter(|index| *index < size);
        proof.leaves.extend(index.map(|index| self.leaf(index, size)).transpose()?);
        Ok(proof)
    }

    /// Events that were not addressed to the peer are shown only as hashes.
    pub fn proof(&mut self, ProofRequest { holds, first, leaves }: ProofRequest) -> Result<Proof, StoreError> {
        let mut proof = self.summary(holds)?;
        let (size, mut bytes) = (proof.certified.checkpoint.log_size, codec::encode(&proof).len());
        for index in first..first.saturating_add(leaves.min(Proof::SEGMENT)).min(size) {
            let leaf = self.leaf(index, size)?;
            let is_theirs = leaf.federation_event().is_some_and(|(_, event)| match event {
                FederationEvent::Dispatched { to: hive, .. }
                | FederationEvent::Received { from: hive, .. }
                | FederationEvent::Declined { from: hive, .. } => hive == self.peer.hive,
                _ => false,
            });
            let leaf = if is_theirs { leaf } else { leaf.hidden() };
            bytes += codec::encode(&leaf).len();
            proof.leaves.extend((bytes <= PROOF_BYTES).then_some(leaf));
        }
        Ok(proof)
    }

    /// The other hives with which this one has an active treaty. Only a peer that has one too is told.
    pub fn discover(&self, query: &Query, now: Timestamp) -> Result<Vec<Found>, StoreError> {
        let operations = |peer: &Peer| {
            let active = peer.pacts.iter().filter(|pact| pact.treaty.state(now) == TreatyState::Active);
            let all = active.filter_map(|pact| pact.treaty.terms()).flat_map(|terms| terms.operations.keys());
            all.map(ToString::to_string).collect::<std::collections::BTreeSet<_>>()
        };
        let is_entitled = !operations(self.peer).is_empty();
        let found = Peer::all(self.view)?.into_iter().filter_map(|other| {
            let (capabilities, trust_score) = (operations(&other), other.trust(now));
            let is_listed = other.hive != self.peer.hive && !other.unlisted && !other.removed;
            let matches = query.capabilities.iter().all(|wanted| capabilities.contains(wanted))
                && query.min_trust.is_none_or(|least| trust_score >= least);
            (is_entitled && is_listed && matches && !capabilities.is_empty()).then(|| Found {
                system_uri: uri(&other.hive),
                capabilities: capabilities.into_iter().collect(),
                trust_score,
            })
        });
        Ok(found.collect())
    }

    /// Whether beliefs wait to be shared that only need a block.
    pub fn wants_block(&self, now: Timestamp) -> Result<bool, StoreError> {
        Ok(self.peer.takes_shares(super::shareable(self.view)?, now))
    }

    fn summary(&mut self, holds: Holds) -> Result<Proof, StoreError> {
        let mut certified = certified::required(self.view)?;
        let lacked = holds.epoch..certified.checkpoint.epoch;
        let mut changes = if lacked.is_empty() { Vec::new() } else { certified::epoch_ends(self.view)? };
        changes.retain(|end| lacked.contains(&end.checkpoint.epoch));
        if changes.len() > Proof::CHANGES {
            certified = changes.swap_remove(Proof::CHANGES);
            changes.truncate(Proof::CHANGES);
        }
        let size = certified.checkpoint.log_size;
        let last_held = holds.log_size.checked_sub(1).filter(|index| *index < size);
        let link = last_held.map(|index| self.leaf(index, size)).transpose()?.map(Leaf::hidden);
        Ok(Proof { format: FORMAT, certified, changes, link, leaves: Vec::new(), enclosures: Vec::new() })
    }

    fn leaf(&mut self, index: u64, size: u64) -> Result<Leaf, StoreError> {
        let (json, path) = self.prover.prove(self.view, index, size)?;
        Ok(Leaf { index, shown: Shown::Event(json), path })
    }
}

//! Taking a peer's word for what no validator here can check.
//!
//! Such a belief stays `inconclusive`: this hive certifies only that it relies on the peer, and never that the belief is
//! true. So it supports no action without a person, and is not passed on to other hives.

use credence_protocol::federation::FederationEvent;
use credence_protocol::{Doubt, Grant, Name, Status, Vote};
use serde::{Deserialize, Serialize};

use super::dossier::Dossier;
use super::peer::Peer;
use super::{PeerEvent, Writer};
use crate::beliefs::Belief;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Relied {
    pub peer: usize,
    /// The index of the `ReliedOn` event, which [`Writer::witness`] fills in.
    pub witness: u64,
}

impl Peer {
    /// The domains in which its word is taken now. Without a link, its withdrawals could not arrive.
    pub(super) fn reliance(&self) -> Option<&Grant> {
        if self.forked || self.removed { None } else { self.relied_on.as_ref() }
    }

    pub(super) fn is_relied_on_in(&self, domain: &Name) -> bool {
        self.reliance().is_some_and(|domains| domains.covers(domain))
    }
}

impl Writer<'_> {
    /// Starts or ends the reliance on a peer for one belief.
    pub(super) fn review_reliance(&mut self, belief: &Belief, dossier: &mut Dossier) {
        let peer = self.peer_to_rely_on(belief, dossier);
        if peer == dossier.relied.as_ref().map(|relied| relied.peer) {
            return;
        }
        let dealing = match peer.map(|number| self.peer(number)) {
            Some(peer) => FederationEvent::ReliedOn { peer: peer.name.clone(), hive: peer.hive },
            None => FederationEvent::RelianceEnded,
        };
        dossier.relied = peer.map(|peer| Relied { peer, witness: 0 });
        self.tell(PeerEvent::Dealt { belief: belief.id, dealing });
        self.tell(PeerEvent::Relied { belief: belief.id, is_relied_on: peer.is_some() });
    }

    fn peer_to_rely_on(&self, belief: &Belief, dossier: &Dossier) -> Option<usize> {
        let is_contradicted = |(number, status)| status == Status::Contradicted && !self.peer(number).forked;
        if !is_beyond_local_validators(belief) || dossier.stances().any(is_contradicted) {
            return None;
        }
        let shared = dossier.imports.iter().filter(|import| import.status == Status::Confirmed).map(|it| it.peer);
        let answered = dossier.asked.iter().filter(|asked| {
            asked.answer.as_ref().is_some_and(|answer| answer.status == Status::Confirmed && answer.is_kept_current)
        });
        let confirming = shared.chain(answered.map(|asked| asked.peer));
        confirming.filter(|number| self.peer(*number).is_relied_on_in(&belief.domain)).min()
    }
}

/// Whether the validators were heard and could not tell. A peer's word never outweighs one that says no.
fn is_beyond_local_validators(belief: &Belief) -> bool {
    let Some(verdict) = &belief.verdict else { return false };
    let mut ballots = verdict.ballots.iter().chain(&belief.late_ballots);
    belief.status == Status::Inconclusive
        && verdict.reason == Some(Doubt::Unknown)
        && !belief.forgotten
        && ballots.all(|ballot| ballot.vote != Vote::Contradict)
}

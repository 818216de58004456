//! Hives in memory, with the test as the nodes that carry their envelopes.

mod forks;
mod refusals;
mod reliance;
mod sharing;
mod validation;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use credence_egip::payload::{Payload, ProofRequest};
use credence_egip::{Envelope, Id, Proof};
use credence_protocol::api::{Belief, Receipt};
use credence_protocol::federation::{
    Dispatch, Enclosure, Federate, FederationEvent, Invitation, Operation, PeerChange, PeerDetail, Terms, TreatyAction,
    TreatyId,
};
use credence_protocol::{Change, Command, Digest, EventKind, Fraction, Grant, Name, Refusal, Role, Submission};

use super::Table;
use super::outbox::{self, Queued};
use super::{Peer, Post};
use crate::log::Log;
use crate::tables::Keys;
use crate::tests::hive::{Hive, actor, key, name, vote};
use crate::{Ledger, Reader};

const TREATY: TreatyId = TreatyId([7; 16]);
const MINUTE: Duration = Duration::from_secs(60);

/// Each reopens its ledger before every block, so nothing can rest on memory alone.
fn hives<const N: usize>() -> [Hive; N] {
    std::array::from_fn(|n| Hive::founded(4, n as u64)).map(|mut hive| {
        (hive.restarts, hive.certifies) = (true, true);
        hive
    })
}

fn terms(operations: &[Operation]) -> Terms {
    let operations = operations.iter().map(|operation| (*operation, Fraction::ZERO)).collect();
    Terms { domains: Grant::Only([Name::GENERAL].into()), operations, rate_per_minute: 100, expires: None }
}

fn shareable(text: &str) -> Submission {
    Submission { shareable: true, ..Submission::text(text) }
}

fn result(receipt: Receipt) -> Result<Receipt, Refusal> {
    if let Receipt::Refused(refusal) = receipt { Err(refusal) } else { Ok(receipt) }
}

/// Pins each in the other, and signs `TREATY`, whose revision is then 1.
fn ally(proposer: &mut Hive, other: &mut Hive, terms: Terms) {
    proposer.pin(other, Fraction::percent(30));
    other.pin(proposer, Fraction::percent(30));
    proposer.negotiate(other, TreatyAction::Propose(terms)).unwrap();
    settle(proposer, other);
    other.negotiate(proposer, TreatyAction::Accept { revision: 1 }).unwrap();
    settle(proposer, other);
}

/// Carries dispatches and receipts both ways until none is left.
fn settle(one: &mut Hive, other: &mut Hive) {
    for _ in 0..100 {
        if one.held(other).queued() + other.held(one).queued() == 0 {
            return;
        }
        carry(one, other);
        carry(other, one);
    }
    panic!("the queues do not empty");
}

fn carry(from: &mut Hive, to: &mut Hive) {
    if from.held(to).queued() > 0 {
        to.deliver(&from.parcel(to)).unwrap();
        from.deliver(&to.receipt(from)).unwrap();
    }
}

impl Hive {
    /// What every other hive calls it.
    fn called(&self) -> Name {
        name(&format!("{:.8}", self.network.hive()))
    }

    fn held(&self, other: &Self) -> Peer {
        Reader::new(&self.store).peer(&other.called()).unwrap().unwrap()
    }

    fn view_of(&self, other: &Self) -> PeerDetail {
        Reader::new(&self.store).peer_detail(&self.held(other), self.now).unwrap()
    }

    fn decide_about(&mut self, other: &Self, change: PeerChange) -> Result<Receipt, Refusal> {
        let (key, change) =
            (name(&self.ledger.head().height.to_string()), Change::Federation { peer: other.called(), change });
        result(self.agree(Role::Admin, Command::Approve { key, change: change.into() }))
    }

    fn pin(&mut self, other: &Self, trust: Fraction) {
        let invitation = Invitation::new(&other.network, BTreeMap::new());
        self.decide_about(other, PeerChange::Add { invitation, trust, unlisted: false }).unwrap();
    }

    fn negotiate(&mut self, other: &Self, action: TreatyAction) -> Result<Receipt, Refusal> {
        self.decide_about(other, PeerChange::Treaty { treaty: TREATY, action, reason: None })
    }

    fn ask(&mut self, other: &Self, submission: Submission) -> Result<Digest, Refusal> {
        let id = submission.statement().unwrap().id();
        let command = Federate::Validate { peer: other.called(), submission: submission.into() };
        result(self.send("agent", Command::Federate(command.into()))).map(|_| id)
    }

    fn all_say(&mut self, id: Digest, truth: bool) -> Belief {
        self.conclude(id, |_, _| vote(truth))
    }

    fn find(&self, id: Digest) -> Option<Belief> {
        Reader::new(&self.store).belief(&id, &actor("admin0", Role::Admin), true).unwrap()
    }

    fn signed(&self, node: &str, to: &Self, is_reply: bool, payload: &Payload) -> Envelope {
        static SIGNED: AtomicU64 = AtomicU64::new(0);
        let id = Id(u128::from(SIGNED.fetch_add(1, Ordering::Relaxed)).to_be_bytes());
        let route = (&self.network.hive(), &to.network.hive());
        Envelope::sign(&key(node), id, route, to.now, is_reply.then_some(id), payload)
    }

    fn queued_for(&self, to: &Self) -> Proof {
        Post::new(&self.store, &self.held(to)).dispatches(to.held(self).holds(), 0).unwrap()
    }

    fn parcel(&self, to: &Self) -> Envelope {
        self.signed("node1", to, false, &Payload::dispatches(&self.queued_for(to)))
    }

    fn receipt(&self, to: &Self) -> Envelope {
        let peer = self.held(to);
        let proof = Post::new(&self.store, &peer).receipt(to.held(self).epoch).unwrap();
        self.signed("node2", to, true, &Payload::receipt(&key("node2"), Id([0; 16]), None, peer.holds(), Some(&proof)))
    }

    fn proof_for(&self, to: &Self, first: u64, leaves: u64) -> Proof {
        let request = ProofRequest { holds: to.held(self).holds(), first, leaves };
        Post::new(&self.store, &self.held(to)).proof(request).unwrap()
    }

    fn audit(&mut self, other: &Self) -> Result<Receipt, Refusal> {
        self.deliver(&other.signed("node1", self, true, &Payload::proof(&other.proof_for(self, 0, 0))))
    }

    fn deliver(&mut self, envelope: &Envelope) -> Result<Receipt, Refusal> {
        result(self.send("node2", Command::Federate(Federate::Inbound(envelope.to_json()).into())))
    }

    /// Certifies a dispatch that its ledger would never make, as a hive whose whole quorum is corrupt can.
    fn misbehave(&mut self, to: &Self, dispatch: Dispatch, enclosure: Option<Enclosure>) {
        let (mut peer, mut head) = (self.held(to), self.ledger.head().clone());
        peer.sent += 1;
        let (sequence, cites, digest) = (peer.sent, dispatch.cites(), enclosure.as_ref().map(Enclosure::digest));
        let what =
            FederationEvent::Dispatched { to: peer.hive, sequence, dispatch: dispatch.into(), enclosure: digest };
        let mut log = Log::begin(head.log, self.now);
        let index = log.record(EventKind::Federation(what));
        let (frontier, _, mut writes) = log.finish();
        head.log = frontier;
        writes.store(outbox::key(peer.number, sequence), &Queued { sequence, index, cites, enclosure });
        writes.store(Table::Peers.nth(peer.number as u64), &peer);
        head.save(&mut writes);
        self.store.apply(&writes);
        self.ledger = Ledger::open(&self.store, self.network.hive()).unwrap().unwrap();
        self.block(Vec::new());
    }
}

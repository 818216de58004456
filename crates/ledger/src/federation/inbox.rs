//! What an admitted envelope changes.

use credence_egip::{Envelope, ForkEvidence, Party};
use credence_protocol::federation::{
    Dispatch, Enclosure, FederationEvent, Operation, TREATIES, TreatyId, TrustStatement, WORDS_BYTES,
};
use credence_protocol::standing::TrustCause;
use credence_protocol::{Certified, Invalid, Name, Network, PublicKey, Refusal, RefusalCode, Timestamp};
use credence_store::View;

use super::admission::{Admitted, Incoming, Matter};
use super::peer::Peer;
use super::{PeerEvent, Table, Writer, admission};
use crate::fault::Fault;
use crate::tables::Keys;

/// Trust statements kept from one peer. It bounds what a peer can make this hive store.
pub(super) const STATEMENTS: u32 = 1024;

/// An admitted envelope whose dispatches are being taken.
pub(crate) struct Delivery {
    peer: usize,
    dispatches: std::vec::IntoIter<Incoming>,
    has_taken_any: bool,
    /// The checkpoint that proves the dispatches; `None` for an envelope of another kind.
    certified: Option<Certified>,
    network: Option<Network>,
    taken: PeerEvent,
}

impl Writer<'_> {
    /// Admits a peer's envelope. Follow it with [`Self::take_next`] until that is false, and then [`Self::finish`].
    pub fn receive(&mut self, json: &str) -> Result<Delivery, Fault> {
        let (envelope, now) = (Envelope::parse(json.as_bytes())?, self.now());
        let (sender, federation) = (envelope.sender()?, &*self.state);
        let number = federation.peers.iter().position(|peer| peer.hive == sender).ok_or_else(|| {
            Refusal::new(RefusalCode::Unauthenticated, "the envelope comes from a hive that is not pinned")
        })?;
        let pinned = (&federation.peers[number], &federation.pins[number]);
        let Admitted { matter, network } = admission::admit(&self.store, pinned, &self.head.hive, &envelope, now)??;
        let taken = PeerEvent::EnvelopeTaken { key: admission::replay_key(&envelope), expires: envelope.expires() };
        let mut delivery = Delivery {
            peer: number,
            dispatches: Default::default(),
            has_taken_any: false,
            certified: None,
            network,
            taken,
        };
        match matter {
            Matter::Query => self.peer_mut(number).queries.entry(envelope.signer).or_default().count(1, now),
            Matter::Dispatches(certified, dispatches) => {
                (delivery.certified, delivery.dispatches) = (Some(certified), dispatches.into_iter());
            }
            Matter::Receipt { through } => self.acknowledge(number, through),
            Matter::Proof(certified) => {
                let peer = self.peer_mut(number);
                (peer.held, peer.audited) = (Some(certified), now);
                peer.trust.observe(TrustCause::ValidProof, None, now);
            }
            Matter::InvalidProof => self.note_invalid_proof(number, envelope.signer),
            Matter::Fork(evidence) => self.convict(number, &evidence),
        }
        Ok(delivery)
    }

    /// Takes the next dispatch, and returns whether it did. It stops where the hive has no room, and leaves the rest to
    /// be sent again.
    pub fn take_next(&mut self, delivery: &mut Delivery, can_review: bool) -> Result<bool, Fault> {
        let (number, now) = (delivery.peer, self.now());
        let (Some(incoming), true) = (delivery.dispatches.next(), self.peer(number).has_inflow(now)) else {
            return Ok(false);
        };
        match self.take_dispatch(number, &incoming, can_review) {
            Ok(()) => {}
            Err(Fault::Refused(refusal)) if refusal.code != RefusalCode::Busy => {
                self.decline(number, &incoming, refusal)
            }
            Err(Fault::Refused(_)) if delivery.has_taken_any => return Ok(false),
            Err(fault) => return Err(fault),
        }
        let peer = self.peer_mut(number);
        peer.received += 1;
        peer.inflow.count(1, now);
        delivery.has_taken_any = true;
        Ok(true)
    }

    pub fn finish(&mut self, Delivery { peer: number, certified, network, taken, .. }: Delivery) {
        if certified.is_some() {
            let Peer { hive: from, received: through, .. } = *self.peer(number);
            let receipt = Some(self.log_dealing(FederationEvent::Received { from, through }));
            let peer = self.peer_mut(number);
            (peer.receipt, peer.held) = (receipt, certified);
        }
        if let Some(network) = network {
            self.pin(number, network);
        }
        self.tell(taken);
    }

    fn take_dispatch(&mut self, number: usize, incoming: &Incoming, can_review: bool) -> Result<(), Fault> {
        match &incoming.dispatch {
            Dispatch::Treaty { treaty, revision, action, reason } => {
                let (mut peer, now) = (self.peer(number).clone(), self.now());
                let copy = peer.treaty_for((treaty, action), Party::Them, 2 * TREATIES, now)?;
                let before = copy.revision();
                copy.apply(Party::Them, *revision, action).map_err(|refusal| match refusal.code {
                    RefusalCode::Forbidden => self.violation(number, refusal),
                    _ => refusal,
                })?;
                copy.reason.clone_from(reason);
                if copy.revision() != before {
                    peer.offered = 0;
                }
                *self.peer_mut(number) = peer;
                Ok(())
            }
            Dispatch::Trust { under, actor, domain, score, confidence } => {
                let pact = self.honour(number, *under, Operation::ShareTrust, domain, incoming.time)?;
                let (actor, domain, as_of) = (actor.clone(), domain.clone(), incoming.time);
                self.keep_statement(
                    number,
                    &TrustStatement { actor, domain, score: *score, confidence: *confidence, as_of },
                )?;
                self.count_use(number, pact, Operation::ShareTrust, incoming.time);
                Ok(())
            }
            Dispatch::Validate { .. } => self.judge_for_peer(number, incoming),
            Dispatch::Verdict { request, belief, .. } => self.take_opinion(number, request, belief, incoming),
            Dispatch::Share { .. } => self.import(number, incoming),
            Dispatch::Withdraw { belief, status } => self.withdraw_import(number, belief, *status),
            Dispatch::Petition { .. } => self.take_petition(number, incoming, can_review),
            Dispatch::Decision { request, approved } => Ok(self.take_decision(number, request, *approved)?),
            Dispatch::Refusal { request, belief, code } => {
                let refusal = Refusal::new(*code, incoming.words()?);
                match belief {
                    Some(belief) => self.take_refusal(number, request, belief, refusal)?,
                    None => {
                        self.take_decision(number, request, false)?;
                        self.peer_mut(number).last_refusal = Some(refusal);
                    }
                }
                Ok(())
            }
            Dispatch::Stance { belief, .. } => self.take_stance(number, belief, incoming),
            Dispatch::Blank => Ok(()),
        }
    }

    /// Only a request gets an answer, or two hives could refuse each other's refusals for ever.
    fn decline(&mut self, number: usize, incoming: &Incoming, Refusal { code, mut detail }: Refusal) {
        let (request, from) = (incoming.reference, self.peer(number).hive);
        self.log_dealing(FederationEvent::Declined { from, sequence: request.sequence, code });
        let belief = match incoming.dispatch {
            Dispatch::Validate { belief, .. } | Dispatch::Share { belief, .. } => Some(belief),
            Dispatch::Treaty { .. } | Dispatch::Trust { .. } | Dispatch::Petition { .. } => None,
            _ => return,
        };
        detail.truncate(detail.floor_char_boundary(WORDS_BYTES));
        self.dispatch(number, Dispatch::Refusal { request, belief, code }, Some(Enclosure::Words(detail)));
    }

    /// Checks a peer's request against its treaty, and returns the treaty's place. Breaking the very terms that it
    /// cites is a violation. The rest can befall an honest hive, whose request crossed a change or a suspension.
    pub(super) fn honour(
        &mut self,
        number: usize,
        (treaty, revision): (TreatyId, u32),
        operation: Operation,
        domain: &Name,
        sent: Timestamp,
    ) -> Result<usize, Refusal> {
        let (peer, now) = (self.peer(number), self.now());
        let position = peer.pact(&treaty)?;
        let pact = &peer.pacts[position];
        match pact.covers(operation, domain).and_then(|()| pact.has_room(&pact.received, operation, sent)) {
            Ok(()) => pact.is_open(operation, peer.trust(now), now).map(|()| position),
            Err(breach) if pact.treaty.revision() == Some(revision) => Err(self.violation(number, breach)),
            Err(refusal) => Err(refusal),
        }
    }

    pub(super) fn count_use(&mut self, number: usize, pact: usize, operation: Operation, sent: Timestamp) {
        self.peer_mut(number).pacts[pact].received.entry(operation).or_default().count(1, sent);
    }

    /// For what a peer's quorum certified and an honest hive never would.
    pub(super) fn violation(&mut self, number: usize, refusal: impl Into<Refusal>) -> Refusal {
        let now = self.now();
        self.peer_mut(number).trust.observe(TrustCause::TreatyViolated, None, now);
        refusal.into()
    }

    fn keep_statement(&mut self, number: usize, statement: &TrustStatement) -> Result<(), Fault> {
        let key = [statement.actor.as_ref(), &[0], statement.domain.as_ref()].concat();
        let key = Table::TrustStatements.nth_at(number as u64, key);
        if self.store.get(&key)?.is_none() {
            Refusal::unless(self.peer(number).statements < STATEMENTS, RefusalCode::Conflict, || {
                format!("a hive keeps trust statements about {STATEMENTS} of a peer's actors and domains")
            })?;
            self.peer_mut(number).statements += 1;
        }
        self.store.put(key, statement);
        Ok(())
    }

    /// One node's fault is not its hive's. Among f+1, one speaks for the honest ones too.
    fn note_invalid_proof(&mut self, number: usize, signer: PublicKey) {
        let (tolerated, now) = (self.state.pins[number].latest().tolerated(), self.now());
        let peer = self.peer_mut(number);
        peer.unsound.insert(signer);
        if peer.unsound.len() > tolerated {
            peer.unsound.clear();
            peer.trust.observe(TrustCause::InvalidProof, None, now);
        }
    }

    fn convict(&mut self, number: usize, evidence: &ForkEvidence) {
        self.store.put(Table::Forks.nth(number as u64), evidence);
        if self.peer(number).reliance().is_some() {
            self.tell(PeerEvent::RelianceChanged);
        }
        let now = self.now();
        let peer = self.peer_mut(number);
        peer.forked = true;
        peer.trust.observe(TrustCause::Fork, None, now);
        peer.pacts.iter_mut().for_each(|pact| pact.treaty.suspend_for_good());
        let event = FederationEvent::Forked { peer: peer.name.clone(), hive: peer.hive };
        self.log_dealing(event);
        self.tell(PeerEvent::WaitEnded);
    }
}

impl Incoming {
    pub fn words(&self) -> Result<&str, Invalid> {
        match &self.enclosure {
            Some(Enclosure::Words(words)) if words.len() <= WORDS_BYTES => Ok(words),
            _ => Err(Invalid::new(format!("the dispatch needs words of at most {WORDS_BYTES} bytes"))),
        }
    }
}

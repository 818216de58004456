//! What the link's tasks share: this node's key, its view of each peer, and the way into its hive's log.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use credence_egip::payload::{Payload, Receipt};
use credence_egip::{Envelope, Id};
use credence_ledger::federation::{Admitted, Peer, admit};
use credence_protocol::federation::{Federate, LinkReport, uri, usual_address};
use credence_protocol::{
    Command, Digest, Member, Membership, Name, Network, Refusal, RefusalCode, SecretKey, Timestamp, api,
};
use credence_store::StoreError;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use super::wire::{Call, Dialler};
use crate::core::{Handle, ReceiptWaiter, Request};

/// Long enough for a change of primary, and shorter than the peer waits for its answer.
const ORDERING: Duration = Duration::from_secs(4);
/// Commands about one peer that may be on their way to the log. One for each node that sends, twice over.
const ORDERING_AT_ONCE: usize = 8;

pub(super) struct Gateway {
    pub(super) key: SecretKey,
    pub(super) core: Handle,
    pub(super) runtime: tokio::runtime::Handle,
    dialler: Dialler,
    peers: Mutex<HashMap<usize, PeerState>>,
}

struct PeerState {
    network: Option<Arc<Network>>,
    ordering: Arc<Semaphore>,
    probed: Option<LinkReport>,
    /// The node to which the latest delivery failed, and why.
    undelivered: Option<(Name, String)>,
}

impl Default for PeerState {
    fn default() -> Self {
        Self { network: None, ordering: Arc::new(Semaphore::new(ORDERING_AT_ONCE)), probed: None, undelivered: None }
    }
}

pub(super) fn now() -> Timestamp {
    SystemTime::now().into()
}

/// The members in the order in which they send to peer `number`, or answer it. The first primary comes last.
pub(super) fn in_turn_order(membership: &Membership, number: usize) -> impl Iterator<Item = &Member> {
    membership.members.iter().cycle().skip(number + 1).take(membership.members.len())
}

impl Gateway {
    pub(super) fn new(key: SecretKey, core: Handle, dialler: Dialler) -> Self {
        Self { key, core, runtime: tokio::runtime::Handle::current(), dialler, peers: Mutex::default() }
    }

    pub(super) fn link_report(&self, number: usize) -> Option<LinkReport> {
        let peers = self.peers.lock();
        let PeerState { probed, undelivered, .. } = peers.get(&number)?;
        let mut report = probed.clone()?;
        if let (None, Some((node, error))) = (&report.error, undelivered.clone()) {
            (report.node, report.error) = (node, Some(error));
        }
        Some(report)
    }

    pub(super) fn note_probe(&self, number: usize, report: LinkReport) {
        self.peers.lock().entry(number).or_default().probed = Some(report);
    }

    pub(super) fn note_delivery(&self, number: usize, failure: Option<(Name, String)>) {
        self.peers.lock().entry(number).or_default().undelivered = failure;
    }

    /// A peer and its pinned network, as of certified state.
    pub(super) fn peer(&self, number: usize) -> Result<(Peer, Arc<Network>), StoreError> {
        let view = self.core.shared.state.moment();
        let (peer, mut peers) = (Peer::load(&view, number)?, self.peers.lock());
        let kept = &mut peers.entry(number).or_default().network;
        let network = match kept.as_ref().filter(|network| network.latest().epoch == peer.epoch) {
            Some(network) => network.clone(),
            None => kept.insert(Arc::new(peer.network(&view)?)).clone(),
        };
        Ok((peer, network))
    }

    pub(super) fn sign(&self, to: &Digest, in_reply_to: Option<Id>, payload: &Payload) -> Envelope {
        let id = Id::from_random(credence_secrets::random());
        Envelope::sign(&self.key, id, (&self.core.shared.hive, to), now(), in_reply_to, payload)
    }

    pub(super) fn hello(&self, peer: &Peer) -> Payload {
        let shared = &self.core.shared;
        Payload::hello(&shared.hive, shared.key, *shared.log_size.borrow(), peer.holds())
    }

    pub(super) async fn call(&self, peer: &Peer, node: &Member) -> Result<Call> {
        let moved = peer.addresses.get(&node.name).map(|address| Member { address: address.clone(), ..node.clone() });
        let address = match &moved {
            Some(node) => node.host_and_port(),
            None => node.host_and_port().and_then(usual_address),
        };
        self.dialler.call(&node.key, address.context("it has no address for other hives")?).await
    }

    /// Returns the reply, which `node` must have signed.
    pub(super) async fn ask(
        &self,
        call: &mut Call,
        (peer, node): (&Peer, &Member),
        payload: &Payload,
    ) -> Result<Envelope> {
        let reply = call.ask(&self.sign(&peer.hive, None, payload)).await?;
        ensure!(reply.signer == node.key && reply.from == uri(&peer.hive), "its reply is signed as another");
        reply.check_delivery(&self.core.shared.hive, now())?;
        Ok(reply)
    }

    /// What the ledger would say of an envelope.
    pub(super) fn check(&self, number: usize, envelope: &Envelope) -> Result<Result<Admitted, Refusal>, StoreError> {
        let ((peer, network), shared) = (self.peer(number)?, &self.core.shared);
        admit(&shared.state.moment(), (&peer, &network), &shared.hive, envelope, now())
    }

    /// Has the ledger take an envelope, unless it surely would not.
    pub(super) async fn take(
        &self,
        number: usize,
        envelope: &Envelope,
    ) -> Result<Result<Admitted, Refusal>, StoreError> {
        Ok(match self.check(number, envelope)? {
            Ok(admitted) => {
                let command = Command::Federate(Box::new(Federate::Inbound(envelope.to_json())));
                self.order(number, &command).await.map(|()| admitted)
            }
            refused => refused,
        })
    }

    pub(super) async fn order(&self, number: usize, command: &Command) -> Result<(), Refusal> {
        let unavailable =
            || Refusal::new(RefusalCode::Unavailable, "this node cannot get it ordered: use another node");
        if !self.core.shared.pulse.borrow().consensus.working {
            return Err(unavailable());
        }
        let turn = self.peers.lock().entry(number).or_default().ordering.clone().try_acquire_owned();
        let turn = turn.map_err(|_| unavailable())?;
        let command = command.clone();
        let (requests, (reply, receipt)) = (self.core.requests.clone(), oneshot::channel());
        let waiter = ReceiptWaiter { agent: format!("peer:{number}").parse()?, reply, _allowance: None };
        // The turn is held until the command leaves the core's queue, however soon the caller gives up.
        let ordered = tokio::spawn(async move {
            let _turn = turn;
            requests.send(Request::Command { command, waiter }).await.ok()?;
            receipt.await.ok()
        });
        match tokio::time::timeout(ORDERING, ordered).await {
            Ok(Ok(Some(api::Receipt::Refused(refusal)))) => Err(refusal),
            Ok(Ok(Some(_))) => Ok(()),
            _ => Err(unavailable()),
        }
    }
}

/// A reply's payload, unless it is a refusal.
pub(super) fn granted(reply: &Envelope) -> Result<Payload> {
    match reply.open()? {
        Payload::Receipt(Receipt { reason: Some(reason), .. }) => bail!("it refused: {reason:.300}"),
        payload => Ok(payload),
    }
}

//! Another hive, of one node that never fails, and the couriers between it and the hive under test.
//!
//! The two agree on a treaty, and the agent then has the neighbour judge a belief. Couriers start from any honest host,
//! however far behind it is, so dispatches and receipts come late, twice and out of order.

use std::collections::BTreeMap;
use std::time::Duration;

use credence_egip::payload::Payload;
use credence_egip::{Envelope, Id};
use credence_engine::{Action, Engine};
use credence_ledger::Reader;
use credence_ledger::federation::{Peer, Post};
use credence_pbft::Lane;
use credence_protocol::federation::{
    Federate, Invitation, Operation, PeerChange, Terms, TreatyAction, TreatyId, TreatyState,
};
use credence_protocol::{Change, Command, Digest, Fraction, Grant, Name, Network, RULES, Status, Submission};
use credence_store::View;

use crate::cast::{self, Holder};
use crate::clients::{self, Clients};
use crate::{Dice, Host, Scenario, Violation};

const TREATY: TreatyId = TreatyId([7; 16]);
/// Enough for an envelope, the ballot that it calls for, and their certificates.
const STEPS_A_VISIT: usize = 8;

/// A failure of a store or of the neighbour's engine.
type Failure = Box<dyn std::error::Error>;

pub struct Neighbour {
    host: Host,
    /// The hive under test, and this one.
    route: (Digest, Digest),
    submission: Submission,
    is_asked: bool,
    /// The envelopes and approvals made so far.
    made: u64,
}

impl Neighbour {
    /// Each hive pins the other, and the one under test proposes the treaty.
    pub fn new(tested: &Scenario, clients: &mut Clients<'_>, time: Duration, dice: &mut Dice) -> Self {
        let own = Scenario { founders: 1, rules: RULES, faulty: Vec::new(), ..tested.clone() };
        let mut host = Host::new(&own, 0, Some(0), 0);
        let now = host.now(time);
        let engine = Engine::open(host.config.clone(), own.network(), &mut host.disks, now);
        host.engine = Some(engine.expect("an empty disk opens").into());

        let operations = [(Operation::Validate, Fraction::ZERO)].into();
        let terms = Terms { domains: Grant::All, operations, rate_per_minute: 100, expires: None };
        let requests = [pin(own.network()), negotiate(TreatyAction::Propose(terms))].map(|it| clients.as_admin(it));
        clients.begin(requests);
        let text = format!("the shared claim {}", dice.one_of(["holds", "fails"]));
        let submission = Submission { shareable: true, ..Submission::text(text) };
        let route = (tested.network().hive(), own.network().hive());
        let mut neighbour = Self { host, route, submission, is_asked: false, made: 0 };
        neighbour.approve(pin(tested.network()), time);
        neighbour
    }

    /// Carries what is queued both ways through `other`, and takes the next step that has become possible.
    pub fn visit(
        &mut self,
        other: &mut Host,
        clients: &mut Clients<'_>,
        time: Duration,
        dice: &mut Dice,
    ) -> Result<(), Failure> {
        self.work(time)?;
        if !other.is_honest() || other.serving(time).is_none() || !is_upgraded(other)? {
            return Ok(());
        }
        let (ours, theirs) = self.route;
        if let Some(parcel) = self.parcel(other, true, time)? {
            deliver(&parcel, &mut self.host, time);
            self.work(time)?;
            self.made += 1;
            if let Some(receipt) = receipt(&self.host, other, (theirs, ours), self.made, time)? {
                deliver(&receipt, other, time);
            }
        }
        if let Some(parcel) = self.parcel(other, false, time)? {
            deliver(&parcel, other, time);
            self.made += 1;
            if let Some(receipt) = receipt(other, &self.host, (ours, theirs), self.made, time)? {
                deliver(&receipt, &mut self.host, time);
            }
        }
        if treaty_state(&self.host, time)? == Some(TreatyState::Proposed) {
            self.approve(negotiate(TreatyAction::Accept { revision: 1 }), time);
        }
        if !self.is_asked && treaty_state(other, time)? == Some(TreatyState::Active) {
            self.is_asked = true;
            let ask = Federate::Validate { peer: peer_name(), submission: self.submission.clone().into() };
            let request = clients.as_agent(Command::Federate(ask.into()), dice);
            clients.begin([request]);
        }
        Ok(())
    }

    /// Whether `state` holds the neighbour's opinion. It is an error to hold a wrong one, or two.
    pub fn has_answered(&self, state: &dyn View) -> Result<bool, Violation> {
        let statement = self.submission.statement().expect("it is a plain text");
        let belief = Reader::new(state).belief(&statement.id(), &cast::admin(), false).ok().flatten();
        let opinions = belief.and_then(|belief| belief.federation).map(|abroad| abroad.opinions).unwrap_or_default();
        let given: Vec<_> = opinions.iter().filter(|opinion| opinion.status != Status::Pending).collect();
        match given[..] {
            [] => Ok(false),
            [opinion] if opinion.status == clients::right_status(&statement.content) => Ok(true),
            _ => Err(Violation::Neighbour(format!("its opinions are kept as {opinions:?}"))),
        }
    }

    fn work(&mut self, time: Duration) -> Result<(), Failure> {
        for _ in 0..STEPS_A_VISIT {
            let (now, mut assigned) = (self.host.now(time), Vec::new());
            let Some(engine) = &mut self.host.engine else { break };
            self.host.outbox.flush(engine, now);
            engine.step(&mut self.host.disks, now, |action| {
                if let Action::Assign(assignments) = action {
                    assigned.extend(assignments);
                }
            })?;
            if !assigned.is_empty() {
                self.host.judge(&assigned, &[], time);
            }
        }
        Ok(())
    }

    fn approve(&mut self, change: Change, time: Duration) {
        self.made += 1;
        let approval = Command::Approve { key: cast::name("change", self.made as usize), change: change.into() };
        let now = self.host.now(time);
        if let Some(engine) = self.host.serving(time) {
            let _ = engine.order_as(cast::key(Holder::Admin), &[approval], Lane::Bulk, now);
        }
    }

    /// The dispatches that wait to come from `other`, or to go to it.
    fn parcel(&mut self, other: &Host, is_inbound: bool, time: Duration) -> Result<Option<Envelope>, Failure> {
        let (ours, theirs) = self.route;
        let (from, to, route) =
            if is_inbound { (other, &self.host, (&ours, &theirs)) } else { (&self.host, other, (&theirs, &ours)) };
        let Some((sender, receiver)) = peer_of(from)?.zip(peer_of(to)?) else {
            return Ok(None);
        };
        let proof = Post::new(&from.disks.state.visible, &sender).dispatches(receiver.holds(), 0)?;
        if proof.leaves.is_empty() {
            return Ok(None);
        }
        self.made += 1;
        let payload = Payload::dispatches(&proof);
        Ok(Some(Envelope::sign(&from.config.key, id(self.made), route, cast::dawn() + time, None, &payload)))
    }
}

fn receipt(
    from: &Host,
    to: &Host,
    route: (Digest, Digest),
    number: u64,
    time: Duration,
) -> Result<Option<Envelope>, Failure> {
    let Some((sender, receiver)) = peer_of(from)?.zip(peer_of(to)?) else { return Ok(None) };
    let proof = Post::new(&from.disks.state.visible, &sender).receipt(receiver.epoch)?;
    let (key, id) = (&from.config.key, id(number));
    let payload = Payload::receipt(key, id, None, sender.holds(), Some(&proof));
    Ok(Some(Envelope::sign(key, id, (&route.0, &route.1), cast::dawn() + time, Some(id), &payload)))
}

/// What finds no room is carried again.
fn deliver(envelope: &Envelope, to: &mut Host, time: Duration) {
    let (now, command) = (to.now(time), Command::Federate(Federate::Inbound(envelope.to_json()).into()));
    if to.serving(time).is_some_and(|engine| engine.order(&[command], Lane::Bulk, now).is_ok()) {
        to.step_soon(time);
    }
}

fn id(number: u64) -> Id {
    Id(u128::from(number).to_be_bytes())
}

/// What each hive calls the other.
fn peer_name() -> Name {
    cast::name("hive", 0)
}

fn is_upgraded(host: &Host) -> Result<bool, Failure> {
    Ok(credence_ledger::stored_rules(&host.disks.state.visible)? == Some(RULES))
}

fn peer_of(host: &Host) -> Result<Option<Peer>, Failure> {
    Ok(Reader::new(&host.disks.state.visible).peer(&peer_name())?)
}

fn treaty_state(host: &Host, time: Duration) -> Result<Option<TreatyState>, Failure> {
    let peers = Reader::new(&host.disks.state.visible).peers(cast::dawn() + time)?.peers;
    Ok(peers.iter().flat_map(|peer| &peer.treaties).map(|treaty| treaty.state).next())
}

fn pin(network: &Network) -> Change {
    let invitation = Invitation::new(network, BTreeMap::new());
    Change::Federation {
        peer: peer_name(),
        change: PeerChange::Add { invitation, trust: Fraction::HALF, unlisted: false },
    }
}

fn negotiate(action: TreatyAction) -> Change {
    Change::Federation { peer: peer_name(), change: PeerChange::Treaty { treaty: TREATY, action, reason: None } }
}

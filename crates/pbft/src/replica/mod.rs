//! The replica's state and its entry points. Each module below holds one part of the protocol.

mod catch_up;
mod certifying;
mod execution;
mod fetching;
mod intake;
mod ordering;
mod recovery;
mod status;
mod timers;
mod view_change;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::time::Duration;

use credence_protocol::evidence::Evidence;
use credence_protocol::{Certified, Digest, Endorsement, Membership, PublicKey};
use credence_store::View;

use self::catch_up::CatchUp;
pub use self::execution::BallotsOwed;
use self::execution::Execution;
pub use self::intake::{Arrival, NotAdmitted};
pub use self::status::{PeerStatus, Status};
use self::timers::Timers;
use crate::batcher::Batcher;
use crate::journal::{Epoch, Journal, Stage};
use crate::limits::{HORIZON, WINDOW};
use crate::message::ViewChange;
use crate::notary::Notary;
use crate::peers::{Peer, Peers};
use crate::pool::{Kind, Pool};
use crate::slot::Slot;
use crate::tally::Tally;
use crate::{Batch, Halt, Message, Now, Output, Timing, To};

/// One node's part in consensus. The crate's documentation says how to drive it.
pub struct Replica {
    me: PublicKey,
    timing: Timing,
    notary: Notary,
    now: Now,

    epoch: Epoch,
    stage: Stage,
    /// The view's primary proposes only above this height. What lies below, the view inherited.
    inherited: u64,
    /// The latest certificate whose blocks the journal holds. Voting starts above it; execution may lag behind it.
    anchor: Option<Certified>,
    slots: BTreeMap<u64, Slot>,
    pool: Pool,
    batcher: Batcher,
    /// See [`Replica::take_arrivals`].
    arrivals: Vec<Arrival>,
    execution: Execution,
    /// The tick since which it has been set: see [`Replica::set_upgrading`].
    upgrading_since: Option<u64>,

    /// Against the current view, each with the tick at which it last came.
    accusations: Tally<u64>,
    /// Each member's latest, for a view that this node would lead.
    view_changes: BTreeMap<PublicKey, ViewChange>,
    convicted: BTreeSet<PublicKey>,

    peers: Peers,
    catch_up: CatchUp,
    timers: Timers,

    journal: Journal,
    pruned: u64,
    /// Pruned blocks are really gone up to here.
    swept: u64,
    output: Output,
    halt: Option<Halt>,
}

/// Whether the signature checks spent on a message bought something that its sender cannot cause again and again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Checks {
    Earned,
    Charged,
}

impl Replica {
    /// Takes a direct message from the peer that the transport has authenticated as `from`.
    pub fn receive(&mut self, from: PublicKey, message: Message, now: Now) {
        self.metered(from, now, |replica| {
            match message {
                Message::Heartbeat(heartbeat) => replica.on_heartbeat(from, heartbeat),
                Message::CatchUp { after } => replica.peer(from).wants_history = Some(after),
                Message::History(entries) => return replica.on_history(from, entries),
                message if replica.works_with(&from) => return replica.on_member_message(from, message),
                _ => {}
            }
            Checks::Charged
        });
    }

    fn on_member_message(&mut self, signer: PublicKey, message: Message) -> Checks {
        let by = |signature| Endorsement { signer, signature };
        match message {
            Message::Offer(offer) => return self.admit(signer, Kind::Lane(offer.lane), offer.envelopes),
            Message::Forward(envelopes) => return self.admit(signer, Kind::Forwarded, envelopes),
            Message::Fetched { block, envelopes } => return self.on_fetched(block, &envelopes),
            Message::Fetch(fetch) => self.on_fetch(signer, fetch),
            Message::Propose { epoch, view, block, signature } => self.on_propose(epoch, view, block, by(signature)),
            Message::Prepare { vote, signature, proposed } => self.on_prepare(vote, by(signature), proposed),
            Message::Commit(vote) => self.on_commit(signer, vote),
            Message::Checkpoint { checkpoint, signature, certified } => {
                self.peer(signer).certified = certified;
                self.on_checkpoint(*checkpoint, by(signature));
            }
            Message::Certificate(certified) => self.on_certificate(&certified),
            Message::Accuse { accusation, signature } => self.on_accuse(accusation, by(signature)),
            Message::Depose(deposition) => self.on_depose(deposition),
            Message::ViewChange(change) => self.on_view_change(signer, *change),
            Message::NewView(new_view) => self.on_new_view(new_view),
            Message::Heartbeat(_) | Message::CatchUp { .. } | Message::History(_) => {}
        }
        Checks::Charged
    }

    /// Handles a peer's input, unless that peer has lately wasted more signature checks than it may.
    fn metered(&mut self, from: PublicKey, now: Now, handle: impl FnOnce(&mut Self) -> Checks) {
        self.now = now;
        if from == self.me {
            return;
        }
        let peer = self.peer(from);
        (peer.heard, peer.disconnected) = (Some(now.monotonic), false);
        if peer.may_cause_checks() {
            let before = self.notary.checks;
            if handle(self) == Checks::Charged {
                let spent = self.notary.checks - before;
                self.peer(from).checks.add(spent);
            }
        }
    }

    /// Does all that has become possible, and hands over what came of it.
    pub fn poll(&mut self, journal: &dyn View, now: Now) -> Result<Batch, Halt> {
        self.now = now;
        if let Err(halt) = self.work(journal) {
            self.halt.get_or_insert(halt);
        }
        if let Some(halt) = &self.halt {
            return Err(halt.clone());
        }
        if let Some(latest) = self.output.certified.last() {
            self.execution.delivered = latest.checkpoint.height;
        }
        if self.can_execute() || self.swept < self.pruned {
            self.wake_by(now.monotonic);
        }
        self.arrivals.clear();
        let Journal { writes, sync } = take(&mut self.journal);
        Ok(Batch { writes, sync, output: take(&mut self.output) })
    }

    fn work(&mut self, disk: &dyn View) -> Result<(), Halt> {
        let sign_at = self.sign_if_due();
        self.advance(disk)?;
        self.run_timers();
        self.wake_by(sign_at.unwrap_or(Duration::MAX));
        self.batcher.expire(self.now.monotonic);
        self.propose();
        self.fetch_missing();
        self.pursue_history();
        self.serve_peers(disk)?;
        if self.swept < self.pruned {
            self.swept = self.journal.sweep(disk, self.swept, self.pruned)?;
        }
        Ok(())
    }

    /// Takes every slot in the window as far as the messages so far allow.
    fn advance(&mut self, disk: &dyn View) -> Result<(), Halt> {
        loop {
            let highest = self.window().last().map_or(0, |(height, _)| *height);
            for height in self.certified() + 1..=highest {
                self.complete(disk, height)?;
                self.vote(height);
            }
            if !self.anchor_on_slots() {
                return Ok(());
            }
        }
    }

    /// Deletes the blocks up to `height`, or up to the latest certificate handed over if that is lower. The ledger's
    /// state at that height must be durable first. It takes a few batches: see [`Status::pruned`].
    pub fn prune(&mut self, height: u64) {
        let height = height.min(self.execution.delivered);
        if height > self.pruned {
            self.pruned = height;
            self.journal.set_pruned(height);
        }
    }

    /// The members after the latest certificate. While it replays its journal, the ledger may be in an earlier epoch.
    pub fn membership(&self) -> &Membership {
        &self.epoch.membership
    }

    fn is_member(&self) -> bool {
        self.membership().position(&self.me).is_some()
    }

    fn works_with(&self, peer: &PublicKey) -> bool {
        self.is_member() && self.membership().position(peer).is_some()
    }

    fn primary_of(&self, view: u64) -> PublicKey {
        let members = &self.membership().members;
        members[(view % members.len() as u64) as usize].key
    }

    pub fn primary(&self) -> PublicKey {
        self.primary_of(self.stage.view())
    }

    fn certified(&self) -> u64 {
        self.anchor.as_ref().map_or(0, |anchor| anchor.checkpoint.height)
    }

    fn certified_chain(&self) -> Digest {
        self.anchor.as_ref().map_or(Digest::ZERO, |anchor| anchor.checkpoint.chain)
    }

    fn window(&self) -> impl Iterator<Item = (&u64, &Slot)> {
        self.slots.range(..=self.certified() + WINDOW)
    }

    /// Whether messages about this height are worth keeping.
    fn follows(&self, hive: Digest, epoch: u64, height: u64) -> bool {
        (hive, epoch) == (self.notary.hive, self.membership().epoch)
            && (self.certified() + 1..=self.certified() + HORIZON).contains(&height)
    }

    fn peer(&mut self, key: PublicKey) -> &mut Peer {
        self.peers.entry(key, &self.epoch.membership)
    }

    fn send(&mut self, to: To, message: Message) {
        if to != To::One(self.me) {
            self.output.sends.push((to, message));
        }
    }

    /// A lone member has nobody to tell.
    fn tell_members(&mut self, message: Message) {
        if self.membership().members.len() > 1 {
            self.send(To::All, message);
        }
    }

    fn wake_by(&mut self, time: Duration) {
        self.output.wake = self.output.wake.min(time);
    }

    fn convict(&mut self, evidence: Evidence) {
        if self.convicted.insert(evidence.signer()) {
            self.output.evidence.push(evidence);
        }
    }
}

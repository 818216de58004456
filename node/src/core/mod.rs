//! The task that runs the engine.
//!
//! It blocks on the disk, yet shares its runtime with the links to other nodes. They have nothing to do until it has
//! finished a step, and handing each message to another thread would cost more than the message does.

mod handle;
mod outbox;
mod waiters;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use credence_engine::{Action, Committed, Disk, Engine};
use credence_ledger::{Directory, Reader};
use credence_pbft::{Now, Timing};
use credence_protocol::kv::Overlay;
use credence_protocol::{Assignment, Command, Network};
use parking_lot::RwLock;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

pub(crate) use self::handle::{
    BeliefWaiter, Delivery, FromPeer, Handle, PeerEvent, Pulse, ReceiptWaiter, Request, Shared,
};
use self::outbox::{Asker, Outbox};
use self::waiters::Waiters;
use crate::network::Links;
use crate::store::Stores;
use crate::{Home, Rewrite};

/// How much of each queue is taken before the engine steps, so that none starves the others.
const TAKE_AT_ONCE: usize = 512;
const PULSE_EVERY: Duration = Duration::from_millis(100);
const INBOX_AT_MOST: usize = 256;

pub(crate) struct Core {
    engine: Engine,
    stores: Stores,
    outbox: Outbox,
    waiters: Waiters,
    shared: Arc<Shared>,
    peers: mpsc::Receiver<FromPeer>,
    requests: mpsc::Receiver<Request>,
    ballots: mpsc::Receiver<Vec<Command>>,
    assignments: mpsc::Sender<Vec<Assignment>>,
    rewrite: Option<Rewrite>,
    started: Instant,
    pulsed: Duration,
}

impl Core {
    /// Opens the engine. The receiver gets the hosted validator's assignments.
    pub fn open(
        home: &Home,
        network: &Network,
        mut stores: Stores,
        rewrite: Option<Rewrite>,
    ) -> Result<(Self, Handle, mpsc::Receiver<Vec<Assignment>>)> {
        let (started, key, hive) = (Instant::now(), home.node_key().clone(), network.hive());
        let consensus = credence_pbft::Config { hive, key: Arc::new(key.clone()), timing: Timing::default() };
        let config = credence_engine::Config { consensus, key, validator: Some(home.validator_key().public()) };
        let mut engine = Engine::open(config, network, &mut stores, now(started))?;
        // Replay the journal first, so that the API never shows less than it did before a crash.
        while matches!(engine.replica().status(now(started)), status if status.executed < status.certified) {
            engine.step(&mut stores, now(started), drop)?;
        }

        let pulse = Pulse::of(&engine, &stores, None, now(started))?;
        stores.snapshots.forgotten.send_replace(pulse.head.erased);
        // The block that upgrades the state hands over every actor.
        let directory = if pulse.is_upgrading { Directory::default() } else { Directory::load(stores.state())? };
        let shared = Arc::new(Shared {
            hive,
            key: home.node_key().public(),
            state: stores.state.clone(),
            snapshots: stores.snapshots.clone(),
            damage: watch::Sender::new(None),
            index: crate::recall::open(home, &hive)?,
            directory: RwLock::new(directory),
            log_size: watch::Sender::new(pulse.head.log.size()),
            pulse: watch::Sender::new(pulse),
            federation: Default::default(),
        });
        let (to_peers, peers) = mpsc::channel(1024);
        let (to_requests, requests) = mpsc::channel(1024);
        let (to_ballots, ballots) = mpsc::channel(16);
        let (assignments, to_validator) = mpsc::channel(64);
        let handle = Handle { shared: shared.clone(), peers: to_peers, requests: to_requests, ballots: to_ballots };
        let (outbox, waiters, pulsed) = (Outbox::new(home.validator_key().clone()), Waiters::default(), Duration::ZERO);
        let core = Self {
            engine,
            stores,
            outbox,
            waiters,
            shared,
            peers,
            requests,
            ballots,
            assignments,
            rewrite,
            started,
            pulsed,
        };
        Ok((core, handle, to_validator))
    }

    pub async fn run(mut self, links: Links, stop: CancellationToken) -> Result<()> {
        while !stop.is_cancelled() {
            let wake = self.step(&links)?;
            // What the step sent leaves before the next one blocks, and what has arrived is read for it.
            tokio::task::yield_now().await;
            if self.started.elapsed() < wake {
                self.wait(self.started + wake.min(self.pulsed + PULSE_EVERY)).await?;
            }
        }
        Ok(self.stores.state.flush()?)
    }

    async fn wait(&mut self, until: Instant) -> Result<()> {
        tokio::select! {
            biased;
            Some(event) = self.peers.recv() => self.hear(event),
            Some(ballots) = self.ballots.recv(), if self.outbox.takes_ballots() => self.outbox.add_ballots(ballots),
            Some(request) = self.requests.recv() => self.serve(request)?,
            () = tokio::time::sleep_until(until.into()) => {}
        }
        Ok(())
    }

    /// Takes what has arrived and steps the engine. Returns when to step again.
    fn step(&mut self, links: &Links) -> Result<Duration> {
        for _ in 0..TAKE_AT_ONCE {
            let Ok(event) = self.peers.try_recv() else { break };
            self.hear(event);
        }
        while self.outbox.takes_ballots()
            && let Ok(ballots) = self.ballots.try_recv()
        {
            self.outbox.add_ballots(ballots);
        }
        for _ in 0..TAKE_AT_ONCE {
            let Ok(request) = self.requests.try_recv() else { break };
            self.serve(request)?;
        }
        let now = now(self.started);
        self.outbox.flush(&mut self.engine, now);
        let step = self.engine.step(&mut self.stores, now, |action| match action {
            Action::Send(to, message) => match &mut self.rewrite {
                Some(rewrite) => rewrite(to, message).iter().for_each(|(to, message)| links.send(*to, message)),
                None => links.send(to, &message),
            },
            Action::Publish(gossip) => links.publish(&gossip),
            // What a busy validator misses is offered again.
            Action::Assign(assignments) => drop(self.assignments.try_send(assignments)),
        })?;
        let has_committed = step.committed.is_some();
        step.committed.map(|committed| self.announce(committed, now)).transpose()?;
        if !step.snapshot_from.is_empty() {
            self.shared.snapshots.want();
        }
        if self.shared.pulse.borrow().hindrance(&self.shared.key).is_some() {
            // Their clients hear at once that they must use another node.
            self.outbox.abandon();
            self.waiters = Waiters::default();
        }
        if now.monotonic >= self.pulsed + PULSE_EVERY {
            self.pulse(now)?;
            self.waiters.drop_abandoned();
        }
        Ok(if has_committed && self.outbox.has_queued() { now.monotonic } else { step.wake.min(self.outbox.wake()) })
    }

    fn hear(&mut self, FromPeer { peer, event }: FromPeer) {
        let (replica, now) = (self.engine.replica_mut(), now(self.started));
        match event {
            PeerEvent::Direct(message, _room) => replica.receive(peer, *message, now),
            PeerEvent::Gossip(gossip, _room) => replica.gossiped(peer, gossip, now),
            PeerEvent::Connected => replica.connected(peer),
            PeerEvent::Disconnected => replica.disconnected(peer),
        }
    }

    fn serve(&mut self, request: Request) -> Result<()> {
        match request {
            Request::Submit { command, waiter } => self.outbox.add_command(command, Asker::Belief(waiter)),
            Request::Command { command, waiter } => self.outbox.add_command(command, Asker::Receipt(waiter)),
            Request::Deliver(delivery) => self.outbox.add_envelope(delivery),
            Request::Await { id, waiter } => {
                self.waiters.add(id, waiter);
                self.waiters.answer(&id, &mut Reader::new(self.stores.state()))?;
            }
            Request::Inbox { validator, reply } => {
                let _ = reply.send(self.engine.inbox(&self.stores, &validator, INBOX_AT_MOST)?);
            }
        }
        Ok(())
    }

    /// Tells everyone who waits what the store now holds. Shared state goes first, so that whoever gets an answer
    /// finds the node already showing it.
    fn announce(&mut self, Committed { certified, mut blocks, writes }: Committed, now: Now) -> Result<()> {
        for actor in blocks.iter_mut().flat_map(|(_, effects)| effects.actors.drain(..)) {
            self.shared.directory.write().put(actor);
        }
        self.pulse(now)?;
        self.shared.log_size.send_replace(certified.checkpoint.log_size);
        let state = Overlay { base: self.stores.state(), writes: &writes };
        let (mut reader, mut answered) = (Reader::new(&state), 0);
        for (_, effects) in blocks {
            self.shared.federation.note(&effects);
            let mut settled = effects.decided;
            for (envelope, receipts) in effects.receipts {
                self.outbox.settle(&envelope, receipts, &mut self.waiters, &mut settled);
            }
            for id in &settled {
                answered += self.waiters.answer(id, &mut reader)?;
            }
        }
        self.outbox.expect_more(answered, self.started.elapsed());
        Ok(())
    }

    fn pulse(&mut self, now: Now) -> Result<()> {
        let pulse = Pulse::of(&self.engine, &self.stores, Some(&self.shared.pulse.borrow()), now)?;
        let before = self.shared.pulse.send_replace(pulse.clone());
        pulse.log_changes_since(&before);
        if pulse.head.erased > before.head.erased {
            self.shared.snapshots.forgotten.send_replace(pulse.head.erased);
        }
        self.engine.replica_mut().prune(self.shared.snapshots.prunable());
        self.pulsed = now.monotonic;
        Ok(())
    }
}

fn now(started: Instant) -> Now {
    Now { monotonic: started.elapsed(), wall: SystemTime::now().into() }
}

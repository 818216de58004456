//! The task that runs the engine.
//!
//! It blocks on the disk, yet shares its runtime with the links to other nodes. They have nothing to do until it has
//! finished a step, and handing each message to another thread would cost more than the message does.

mod answers;
mod handle;
mod requests;
mod waiters;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use credence_engine::{Action, Committed, Disk, Engine, Outbox, QuickJudge};
use credence_ledger::{Directory, Reader};
use credence_pbft::{Gossip, Message, Now, Timing, To};
use credence_protocol::{Assignment, Command, Network};
use parking_lot::RwLock;
use tokio::runtime;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use self::answers::Answers;
pub(crate) use self::handle::{FromPeer, Handle, PeerEvent, Pulse, Shared};
pub(crate) use self::requests::{BeliefAnswer, BeliefWaiter, EnvelopeWaiter, Held, ReceiptWaiter, Request};
use self::waiters::{CommandWaiter, Waiters};
use crate::Home;
use crate::store::{KeptMoment, Stores};

/// How much of each queue is taken before the engine steps, so that none starves the others: about one envelope's worth.
const TAKE_AT_ONCE: usize = 512;
/// Two steps' worth. Senders wait while it is full.
const QUEUED: usize = 2 * TAKE_AT_ONCE;
/// Batches between the core and the hosted validator: more than the blocks that one step can execute.
const BATCHES_QUEUED: usize = 64;
/// The replica's tick, so that readiness is never staler than what it rests on.
const PULSE_EVERY: Duration = Duration::from_millis(100);
/// Assignments in one answer to a remote validator, which then stays within a few MiB.
const INBOX_AT_MOST: usize = 256;

/// The way to the other nodes. Nothing here may block.
pub(crate) trait Transmit: Send + 'static {
    fn send(&mut self, to: To, message: Message);

    fn publish(&mut self, gossip: &Gossip);
}

pub(crate) struct Core {
    engine: Engine,
    stores: Stores,
    outbox: Outbox<CommandWaiter, EnvelopeWaiter>,
    waiters: Waiters,
    shared: Arc<Shared>,
    peers: mpsc::Receiver<FromPeer>,
    requests: mpsc::Receiver<Request>,
    ballots: mpsc::Receiver<Vec<Command>>,
    assignments: mpsc::Sender<Vec<Assignment>>,
    /// For waiters that must wait again.
    requeue: mpsc::WeakSender<Request>,
    started: Instant,
    pulsed: Duration,
}

impl Core {
    /// Opens the engine. The receiver gets the hosted validator's assignments.
    pub fn open(
        home: &Home,
        network: &Network,
        mut stores: Stores,
        index: credence_recall::Index,
    ) -> Result<(Self, Handle, mpsc::Receiver<Vec<Assignment>>)> {
        let (started, key, hive) = (Instant::now(), home.node_key().clone(), network.hive());
        let consensus = credence_pbft::Config { hive, key: Arc::new(key.clone()), timing: Timing::default() };
        let config = credence_engine::Config { consensus, key, validator: Some(home.validator_key().clone()) };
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
            index,
            directory: RwLock::new(directory),
            log_size: watch::Sender::new(pulse.head.log.size()),
            pulse: watch::Sender::new(pulse),
            federation: Default::default(),
        });
        let (to_peers, peers) = mpsc::channel(QUEUED);
        let (to_requests, requests) = mpsc::channel(QUEUED);
        let (to_ballots, ballots) = mpsc::channel(BATCHES_QUEUED);
        let (assignments, to_validator) = mpsc::channel(BATCHES_QUEUED);
        let handle = Handle { shared: shared.clone(), peers: to_peers, requests: to_requests, ballots: to_ballots };
        let core = Self {
            engine,
            stores,
            outbox: Outbox::default(),
            waiters: Waiters::default(),
            shared,
            peers,
            requests,
            ballots,
            assignments,
            requeue: handle.requests.downgrade(),
            started,
            pulsed: Duration::ZERO,
        };
        Ok((core, handle, to_validator))
    }

    pub fn set_quick_judge(&mut self, judge: QuickJudge) {
        self.engine.set_quick_judge(judge);
    }

    /// Verdicts are read out for clients on the runtime `for_clients`.
    pub async fn run(
        mut self,
        mut links: impl Transmit,
        for_clients: runtime::Handle,
        stop: CancellationToken,
    ) -> Result<()> {
        while !stop.is_cancelled() {
            let wake = self.step(&mut links, &for_clients)?;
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
    fn step(&mut self, links: &mut impl Transmit, for_clients: &runtime::Handle) -> Result<Duration> {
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
        for refused in self.outbox.flush(&mut self.engine, now) {
            self.waiters.tell(refused);
        }
        let step = self.engine.step(&mut self.stores, now, |action| match action {
            Action::Send(to, message) => links.send(to, message),
            Action::Publish(gossip) => links.publish(&gossip),
            // What a busy validator misses is offered again.
            Action::Assign(assignments) => drop(self.assignments.try_send(assignments)),
        })?;
        if let Some(committed) = step.committed
            && let Some(answers) = self.announce(committed, now)?
        {
            for_clients.spawn(answers.send(self.shared.clone(), self.requeue.clone()));
        }
        if !step.snapshot_from.is_empty() {
            self.shared.snapshots.want();
        }
        if self.shared.pulse.borrow().hindrance(&self.shared.key).is_some() {
            // Their clients hear at once that they must use another node.
            self.outbox = Outbox::default();
            self.waiters = Waiters::default();
        }
        if now.monotonic >= self.pulsed + PULSE_EVERY {
            self.pulse(now)?;
            self.waiters.drop_abandoned();
        }
        Ok(step.wake.min(self.outbox.wake(&self.engine)))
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
            Request::Submit { command, waiter } => {
                self.outbox.add_command(waiter.reader.name.clone(), command, CommandWaiter::Belief(waiter));
            }
            Request::Command { command, waiter } => {
                self.outbox.add_command(waiter.agent.clone(), command, CommandWaiter::Receipt(waiter));
            }
            Request::Deliver { signer, envelope, lane, waiter } => {
                self.outbox.add_envelope(signer, envelope, lane, waiter)
            }
            // It is read here, so that no commit comes between finding its round open and waiting for the end.
            Request::Await { id, waiter } => {
                if let Some(waiter) = waiters::answer(&id, waiter, &mut Reader::new(self.stores.state()))? {
                    self.waiters.add(id, waiter);
                }
            }
            Request::Inbox { validator, reply } => {
                let _ = reply.send(self.engine.inbox(&self.stores, &validator, INBOX_AT_MOST)?);
            }
        }
        Ok(())
    }

    /// Tells everyone who waits what the store now holds. Shared state goes first, so that whoever gets an answer
    /// finds the node already showing it.
    fn announce(&mut self, Committed { certified, mut blocks }: Committed, now: Now) -> Result<Option<Answers>> {
        for actor in blocks.iter_mut().flat_map(|(_, effects)| effects.actors.drain(..)) {
            self.shared.directory.write().put(actor);
        }
        self.pulse(now)?;
        self.shared.log_size.send_replace(certified.checkpoint.log_size);
        let blocks: Vec<_> = blocks.into_iter().map(|(_, effects)| effects).collect();
        for effects in &blocks {
            self.shared.federation.note(effects);
            for (envelope, receipts) in &effects.receipts {
                for settled in self.outbox.settle(envelope, receipts) {
                    self.waiters.tell(settled);
                }
            }
            self.waiters.note_decided(&effects.decided);
        }
        let waiters = self.waiters.take_ready();
        if waiters.is_empty() {
            return Ok(None);
        }
        Ok(Some(Answers { state: KeptMoment::of(self.stores.state.clone()), blocks, waiters }))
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

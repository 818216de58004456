//! One node without I/O: the replica orders envelopes, the ledger executes them, and a watch keeps rounds' deadlines.
//! The real node and the simulator both run exactly this.
//!
//! A block's writes stay in memory until a quorum has signed its checkpoint. So the store only ever holds certified
//! state: whatever a client reads from it is provable, and a node that diverges stops before it stores anything wrong.
//! The store need not be synced, because the journal can replay it.

mod books;
mod early;
mod outbox;
mod sampling;
mod uncertified;
mod watch;

use std::time::Duration;

use credence_ledger::{Effects, Ledger, certified};
use credence_pbft::{BallotsOwed, Gossip, Halt, Lane, Message, NotAdmitted, Now, Replica, To};
use credence_protocol::{
    Assignment, Certified, Checkpoint, Command, Contents, Digest, Envelope, Name, Network, NetworkError, PublicKey,
    Role, SecretKey, limits,
};
use credence_store::{StoreError, View, Writes};

use crate::books::Books;
use crate::early::EarlyBallots;
pub use crate::early::QuickJudge;
pub use crate::outbox::{Outbox, Settled, json_bytes};
use crate::sampling::Sampling;
use crate::uncertified::Uncertified;
use crate::watch::Watch;

/// How long a node's own envelopes last: nearly the limit, so that they outlive an outage, less room for clock skew.
const ENVELOPE_LIFETIME: Duration = limits::ENVELOPE_LIFETIME.saturating_sub(Duration::from_secs(300));
/// Assignments offered again at once to the hosted validator: twice what it accepts, since it is at work on some.
const REOFFER_AT_MOST: usize = 4096;
/// How many of a block's rounds show which nodes will send ballots. A hive of ten has nearly always seated all by then.
const HOSTS_SAMPLED: usize = 16;

pub struct Engine {
    config: Config,
    replica: Replica,
    books: Books,
    network: Network,
    uncertified: Uncertified,
    early: EarlyBallots,
    watch: Watch,
    sampling: Sampling,
    nonce: u64,
}

#[derive(Clone)]
pub struct Config {
    pub consensus: credence_pbft::Config,
    /// The node's key, for its own envelopes.
    pub key: SecretKey,
    /// The key of the validator that it hosts.
    pub validator: Option<SecretKey>,
}

/// A node's two stores. Each applies a batch atomically.
pub trait Disk {
    fn journal(&self) -> &dyn View;

    fn state(&self) -> &dyn View;

    fn write_journal(&mut self, writes: &Writes, sync: bool) -> Result<(), StoreError>;

    /// A crash may lose any number of the latest batches.
    fn write_state(&mut self, writes: &Writes) -> Result<(), StoreError>;

    /// The hive asked for a snapshot. It is the state as it is now, with `snapshot.pending` applied.
    fn freeze(&mut self, snapshot: Frozen<'_>) -> Result<(), StoreError>;
}

pub struct Frozen<'a> {
    pub checkpoint: &'a Checkpoint,
    /// `None` if this node saw only a later checkpoint certified, which vouches for this one too.
    pub certified: Option<&'a Certified>,
    pub pending: &'a Writes,
}

/// What to do at once, in the middle of a step.
#[derive(Debug)]
pub enum Action {
    Send(To, Message),
    Publish(Gossip),
    /// Work for the hosted validator. What is still owed comes again every few seconds.
    Assign(Vec<Assignment>),
}

#[derive(Debug)]
pub struct Step {
    pub committed: Option<Committed>,
    /// See [`credence_pbft::Output::snapshot_from`].
    pub snapshot_from: Vec<PublicKey>,
    /// The monotonic time by which to step again.
    pub wake: Duration,
}

/// Blocks that the store now holds.
#[derive(Debug)]
pub struct Committed {
    pub certified: Certified,
    pub blocks: Vec<(Checkpoint, Effects)>,
}

/// A reason to stop the node.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Consensus(#[from] Halt),
    #[error(transparent)]
    Ledger(#[from] credence_ledger::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Network(#[from] NetworkError),
}

impl Engine {
    /// Resumes from `disk`, which is empty on a new node. Only the genesis of `network` is used.
    pub fn open(config: Config, network: &Network, disk: &mut impl Disk, now: Now) -> Result<Self, Error> {
        let books = Books::open(disk, network)?;
        let mut network = network.at_genesis();
        certified::epoch_ends(disk.state())?.iter().try_for_each(|end| network.follow(end))?;
        let (membership, latest) = (network.latest().clone(), certified::latest(disk.state())?);
        let mut replica = Replica::open(config.consensus.clone(), disk.journal(), membership, latest, now)?;
        replica.set_upgrading(books.current().is_none());
        let nonce = now.wall.millis().unsigned_abs();
        Ok(Self {
            sampling: Sampling::new(&config.key),
            config,
            replica,
            books,
            network,
            uncertified: Uncertified::default(),
            early: EarlyBallots::default(),
            watch: Watch::new(now),
            nonce,
        })
    }

    /// Lets the hosted validator answer new beliefs while they are being ordered.
    pub fn set_quick_judge(&mut self, judge: QuickJudge) {
        self.early.judge = Some(judge);
    }

    /// Does all that the input so far makes possible. After an error the engine must be dropped.
    pub fn step(&mut self, disk: &mut impl Disk, now: Now, mut act: impl FnMut(Action)) -> Result<Step, Error> {
        let called = self.execute(disk, now)?;
        self.early.forget_executed(&self.replica);
        self.cast_early(disk, now)?;
        let mut assignments = self.assignments(disk, &called, now)?;
        assignments.retain(|assignment| !self.early.cover(assignment));
        if !assignments.is_empty() {
            act(Action::Assign(assignments));
        }
        for command in self.due_commands(disk, now)? {
            self.order_if_room(command, now);
        }

        let output =
            self.replica.poll(disk.journal(), now)?.persist(|writes, sync| disk.write_journal(&writes, sync))?;
        output.gossip.into_iter().map(Action::Publish).for_each(&mut act);
        output.sends.into_iter().for_each(|(to, message)| act(Action::Send(to, message)));

        let wake = if output.evidence.is_empty() {
            output.wake.min(self.watch.wake()).min(self.sampling.wake())
        } else {
            now.monotonic
        };
        for evidence in output.evidence {
            self.order_if_room(Command::Accuse(evidence.into()), now);
        }
        for end in output.certified.iter().filter(|certified| certified.checkpoint.next.is_some()) {
            self.network.follow(end)?;
        }
        let committed = self.uncertified.commit(output.certified, disk)?;
        Ok(Step { committed, snapshot_from: output.snapshot_from, wake })
    }

    /// Signs `commands` with the node's key and admits them.
    pub fn order(&mut self, commands: &[Command], lane: Lane, now: Now) -> Result<(), NotAdmitted> {
        let contents = self.contents(commands, now);
        self.replica.submit(Envelope::sign(&self.config.key, &contents), lane, now)
    }

    /// The same with another key.
    pub fn order_as(&mut self, key: &SecretKey, commands: &[Command], lane: Lane, now: Now) -> Result<(), NotAdmitted> {
        let envelope = Envelope::sign_briefly(key, &self.contents(commands, now));
        self.replica.submit(envelope, lane, now)
    }

    /// Signs and admits a batch of clients' requests, and returns its digest.
    fn order_batch(&mut self, commands: &[Command], now: Now) -> Result<Digest, NotAdmitted> {
        let contents = self.contents(commands, now);
        let envelope = match self.books.current() {
            Some(_) => Envelope::sign_briefly(&self.config.key, &contents),
            // Version 1 of the rules reads requests only as JSON.
            None => Envelope::sign(&self.config.key, &contents),
        };
        let digest = envelope.digest();
        self.replica.submit_batch(envelope, now).map(|()| digest)
    }

    /// Sends the hosted validator's commands. Those that find no room are asked for again.
    fn cast(&mut self, commands: &[Command], now: Now) {
        if let Some(envelope) = self.sign_as_validator(commands, now) {
            let _ = self.replica.submit(envelope, Lane::Urgent, now);
        }
    }

    fn sign_as_validator(&mut self, commands: &[Command], now: Now) -> Option<Envelope> {
        let contents = self.contents(commands, now);
        Some(Envelope::sign_briefly(self.config.validator.as_ref()?, &contents))
    }

    fn contents<C>(&mut self, commands: C, now: Now) -> Contents<C> {
        self.nonce += 1;
        Contents { hive: self.network.hive(), expires: now.wall + ENVELOPE_LIFETIME, nonce: self.nonce, commands }
    }

    /// What a validator owes, as of the latest executed block.
    pub fn inbox(&self, disk: &impl Disk, validator: &Name, limit: usize) -> Result<Vec<Assignment>, StoreError> {
        let Some(ledger) = self.ledger() else { return Ok(Vec::new()) };
        ledger.inbox(&self.uncertified.over(disk.state()), validator, limit)
    }

    pub fn replica(&self) -> &Replica {
        &self.replica
    }

    /// For handing it input, and for pruning.
    pub fn replica_mut(&mut self) -> &mut Replica {
        &mut self.replica
    }

    /// As of the latest executed block, which may not be certified yet. `None` while earlier rules are in force.
    pub fn ledger(&self) -> Option<&Ledger> {
        self.books.current()
    }

    /// The genesis, with the changes of membership that the store holds.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// Returns the beliefs whose seats now owe something.
    fn execute(&mut self, disk: &impl Disk, now: Now) -> Result<Vec<Digest>, Error> {
        let mut called = Vec::new();
        while let Some(block) = self.replica.next_block(disk.journal(), now)? {
            let executed = self.books.execute(&self.uncertified.over(disk.state()), &self.network, &block)?;
            self.replica.set_upgrading(self.books.current().is_none());
            let owed = self.ballots_owed(&executed.effects);
            self.replica.executed(executed.checkpoint.clone(), &owed, now);
            called.extend(&executed.effects.called);
            self.uncertified.push(executed);
        }
        Ok(called)
    }

    /// What this node itself must order by now: timeouts, ticks and its draws of lots.
    fn due_commands(&mut self, disk: &impl Disk, now: Now) -> Result<Vec<Command>, StoreError> {
        let Some(ledger) = self.books.current() else { return Ok(Vec::new()) };
        let mut commands = self.watch.look(ledger, &self.replica, &self.config.key.public(), now);
        commands.extend(self.sampling.look((ledger, &self.replica), disk.state(), now)?);
        Ok(commands)
    }

    fn cast_early(&mut self, disk: &impl Disk, now: Now) -> Result<(), StoreError> {
        let mut arrivals = self.replica.take_arrivals();
        arrivals.retain(|arrival| self.replica.is_waiting(&arrival.envelope.digest()));
        if arrivals.is_empty() || self.early.judge.is_none() {
            return Ok(());
        }
        let (Some(validator), Some(ledger)) = (self.hosted_validator(), self.books.current_mut()) else {
            return Ok(());
        };
        let mut previews = Vec::new();
        for arrival in &arrivals {
            let preview = ledger.preview(&self.uncertified.over(disk.state()), &arrival.envelope, &validator)?;
            self.early.note_sealed(arrival.envelope.digest(), &preview);
            previews.push(preview);
        }
        // A node that is behind cannot tell which beliefs are new.
        if !self.replica.working(now) || self.replica.has_backlog() {
            return Ok(());
        }
        for (arrival, preview) in arrivals.iter().zip(previews) {
            let ballots = self.early.answer(arrival, preview.assignments);
            if !ballots.is_empty()
                && let Some(envelope) = self.sign_as_validator(&ballots, now)
                && self.replica.submit_early_ballots(envelope.clone(), arrival.envelope.digest(), now).is_ok()
            {
                self.early.note_cast(envelope.digest(), &ballots);
            }
        }
        Ok(())
    }

    fn ballots_owed(&self, effects: &Effects) -> BallotsOwed {
        let Some(ledger) = self.books.current() else { return BallotsOwed::default() };
        let mut hosts: Vec<_> =
            effects.called.iter().take(HOSTS_SAMPLED).flat_map(|id| ledger.hosts_owing(id)).collect();
        hosts.sort_unstable();
        hosts.dedup();
        BallotsOwed { is_all_it_did: !hosts.is_empty() && effects.only_calls(), hosts }
    }

    /// The name of the validator that this node hosts, while the hive has it.
    fn hosted_validator(&self) -> Option<Name> {
        let actor = self.ledger()?.directory().by_key(&self.config.validator.as_ref()?.public())?;
        actor.is(Role::Validator).then(|| actor.name.clone())
    }

    fn assignments(&mut self, disk: &impl Disk, called: &[Digest], now: Now) -> Result<Vec<Assignment>, StoreError> {
        let Some(ledger) = self.books.current() else { return Ok(Vec::new()) };
        let reoffer = self.watch.should_reoffer(ledger, &self.replica, now);
        // Rounds met while catching up are long over.
        if (called.is_empty() && !reoffer) || self.replica.is_catching_up() {
            return Ok(Vec::new());
        }
        let Some(validator) = self.hosted_validator() else { return Ok(Vec::new()) };
        if reoffer {
            return self.inbox(disk, &validator, REOFFER_AT_MOST);
        }
        let view = self.uncertified.over(disk.state());
        called.iter().filter_map(|id| ledger.assignment(&view, id, &validator).transpose()).collect()
    }

    /// For commands that come again if they are still needed, or that other nodes send too.
    fn order_if_room(&mut self, command: Command, now: Now) {
        let _ = self.order(&[command], Lane::Urgent, now);
    }
}

//! One node without I/O: the replica orders envelopes, the ledger executes them, and a watch keeps rounds' deadlines.
//! The real node and the simulator both run exactly this.
//!
//! A block's writes stay in memory until a quorum has signed its checkpoint. So the store only ever holds certified
//! state: whatever a client reads from it is provable, and a node that diverges stops before it stores anything wrong.
//! The store need not be synced, because the journal can replay it.

mod books;
mod sampling;
mod uncertified;
mod watch;

use std::time::Duration;

use credence_ledger::{Effects, Ledger, certified};
use credence_pbft::{Gossip, Halt, Lane, Message, NotAdmitted, Now, Replica, To};
use credence_protocol::kv::{StoreError, View, Writes};
use credence_protocol::{
    Assignment, Certified, Checkpoint, Command, Contents, Digest, Envelope, Name, Network, NetworkError, PublicKey,
    Role, SecretKey, limits,
};
use serde::Serialize;

use crate::books::Books;
use crate::sampling::Sampling;
use crate::uncertified::Uncertified;
use crate::watch::Watch;

/// How long a node's own envelopes last: nearly the limit, so that they outlive an outage, less room for clock skew.
const ENVELOPE_LIFETIME: Duration = limits::ENVELOPE_LIFETIME.saturating_sub(Duration::from_secs(300));
/// Assignments offered again at once to the hosted validator.
const REOFFER_AT_MOST: usize = 4096;
/// How long the primary holds a block for the ballots that the one before called for, and how many of its rounds show
/// which nodes they will come from.
const BALLOTS_DUE: Duration = Duration::from_millis(2);
const BALLOTS_DUE_A_ROUND: Duration = Duration::from_micros(100);
const HOSTS_SAMPLED: usize = 16;
/// What a block that is proposed at once may take to reach execution.
const BALLOTS_ORDERED: Duration = Duration::from_millis(5);

pub struct Engine {
    config: Config,
    replica: Replica,
    books: Books,
    network: Network,
    uncertified: Uncertified,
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
    pub validator: Option<PublicKey>,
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
#[expect(clippy::large_enum_variant, reason = "it is handed over and never stored")]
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
    /// What they wrote, which is quicker to read here than in the store.
    pub writes: Writes,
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
            watch: Watch::new(now),
            nonce,
        })
    }

    /// Does all that the input so far makes possible. After an error the engine must be dropped.
    pub fn step(&mut self, disk: &mut impl Disk, now: Now, mut act: impl FnMut(Action)) -> Result<Step, Error> {
        let called = self.execute(disk, now)?;
        let assignments = self.assignments(disk, &called, now)?;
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

    /// Signs `commands` with the node's key and admits them. They serialise as a JSON list of [`Command`]s.
    pub fn order(&mut self, commands: impl Serialize, lane: Lane, now: Now) -> Result<Digest, NotAdmitted> {
        let contents = self.contents(commands, now);
        let envelope = Envelope::sign(&self.config.key, &contents);
        let digest = envelope.digest();
        self.replica.submit(envelope, lane, now).map(|()| digest)
    }

    /// The same with another key, such as the hosted validator's.
    pub fn order_as(&mut self, key: &SecretKey, commands: &[Command], lane: Lane, now: Now) -> Result<(), NotAdmitted> {
        let envelope = Envelope::sign_briefly(key, &self.contents(commands, now));
        self.replica.submit(envelope, lane, now)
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
            let mut executed = self.books.execute(&self.uncertified.over(disk.state()), &self.network, &block)?;
            self.replica.set_upgrading(self.books.current().is_none());
            let wait = self.expect_ballots(&executed.effects.called, now);
            // Its senders wait for verdicts, and the next block's certificate will prove this one too.
            let patience = wait.filter(|_| executed.effects.only_calls()).map(|wait| 2 * wait + BALLOTS_ORDERED);
            self.replica.executed(executed.checkpoint.clone(), patience, now);
            called.append(&mut executed.effects.called);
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

    /// A quick judge's ballots come within moments of the block that called for them. A slow one's cost this wait.
    fn expect_ballots(&mut self, called: &[Digest], now: Now) -> Option<Duration> {
        let ledger = self.books.current()?;
        let mut hosts: Vec<_> = called.iter().take(HOSTS_SAMPLED).flat_map(|id| ledger.hosts_owing(id)).collect();
        if hosts.is_empty() {
            return None;
        }
        hosts.sort_unstable();
        hosts.dedup();
        let wait = BALLOTS_DUE + BALLOTS_DUE_A_ROUND * called.len().min(200) as u32;
        self.replica.expect_urgent(hosts, now.monotonic + wait);
        Some(wait)
    }

    fn assignments(&mut self, disk: &impl Disk, called: &[Digest], now: Now) -> Result<Vec<Assignment>, StoreError> {
        let Some(ledger) = self.books.current() else { return Ok(Vec::new()) };
        let reoffer = self.watch.should_reoffer(ledger, &self.replica, now);
        let hosted = self.config.validator.and_then(|key| ledger.directory().by_key(&key));
        let Some(validator) = hosted.filter(|actor| actor.is(Role::Validator)) else { return Ok(Vec::new()) };
        // Rounds met while catching up are long over.
        if (called.is_empty() && !reoffer) || self.replica.status(now).catching_up {
            return Ok(Vec::new());
        }
        if reoffer {
            return self.inbox(disk, &validator.name, REOFFER_AT_MOST);
        }
        let view = self.uncertified.over(disk.state());
        called.iter().filter_map(|id| ledger.assignment(&view, id, &validator.name).transpose()).collect()
    }

    /// For commands that come again if they are still needed, or that other nodes send too.
    fn order_if_room(&mut self, command: Command, now: Now) {
        let _ = self.order([command], Lane::Urgent, now);
    }
}

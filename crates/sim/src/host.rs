//! One machine: an engine, its disks, its clock and the validator that it hosts.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use credence_engine::{Config, Engine, Outbox, QuickJudge};
use credence_pbft::{Now, Signer, Timing};
use credence_protocol::{Answer, Assignment, Command, Digest, PublicKey, Task, Timestamp, Vote};
use credence_store::Memory;

use crate::cast::{self, Holder};
use crate::clients::Ticket;
use crate::disk::Disks;
use crate::network::Payload;
use crate::scenario::{Flaw, Scenario};
use crate::signer::Stamp;
use crate::{Adversary, Attack, clients};

/// The fuzzer runs one on its own.
pub struct Host {
    pub key: PublicKey,
    pub config: Config,
    /// The founder whose validator it hosts.
    pub seat: Option<usize>,
    pub flaw: Option<Flaw>,
    pub adversary: Option<Adversary>,
    /// `None` while it is down.
    pub engine: Option<Box<Engine>>,
    /// Those who wait in it are known by their ticket.
    pub outbox: Outbox<Ticket, Infallible>,
    pub disks: Disks,
    /// When it next steps or, while it is down, starts.
    pub wake: Duration,
    pub paused_until: Duration,
    /// Milliseconds that its clock is ahead, and until when.
    pub skew: (i64, Duration),
    /// Whether its next crash loses power, and how long it then stays down.
    pub doom: (bool, Duration),
    /// Its latest snapshot, with the height.
    pub snapshot: Option<(u64, Memory)>,
    /// The height that its store has reached.
    pub stored: u64,
    /// Clients' envelopes that it has admitted since it started, and so must see ordered.
    pub admitted: Vec<Digest>,
}

impl Host {
    pub fn new(scenario: &Scenario, node: usize, seat: Option<usize>, seed: u64) -> Self {
        let hive = scenario.network().hive();
        let key = cast::key(Holder::Node(node)).clone();
        let signer: Arc<dyn Signer> =
            if scenario.real_signatures { Arc::new(key.clone()) } else { Arc::new(Stamp(key.public())) };
        let flaw = scenario.flaw(node);
        let adversary = match flaw {
            Some(Flaw::Runs(attack)) => Some(Adversary::new(attack, hive, signer.clone(), seed)),
            _ => None,
        };
        let consensus = credence_pbft::Config {
            hive,
            key: signer,
            timing: Timing { patience: scenario.patience, ..Timing::default() },
        };
        let validator = seat.map(|seat| cast::key(Holder::Validator(seat)).clone());
        Self {
            key: key.public(),
            config: Config { consensus, key, validator },
            seat,
            flaw,
            adversary,
            engine: None,
            outbox: Outbox::default(),
            disks: Disks::default(),
            wake: Duration::ZERO,
            paused_until: Duration::ZERO,
            skew: (0, Duration::ZERO),
            doom: (false, Duration::ZERO),
            snapshot: None,
            stored: 0,
            admitted: Vec::new(),
        }
    }

    /// A node that only dies tells no lies.
    pub fn is_honest(&self) -> bool {
        matches!(self.flaw, None | Some(Flaw::Dies))
    }

    pub fn now(&self, time: Duration) -> Now {
        let skew = if time < self.skew.1 { self.skew.0 } else { 0 };
        Now { monotonic: time, wall: Timestamp::from_millis((cast::dawn() + time).millis() + skew) }
    }

    /// Its engine, if it would take a client's request now. A node takes none until it runs the current rules.
    pub fn serving(&mut self, time: Duration) -> Option<&mut Engine> {
        self.engine.as_deref_mut().filter(|engine| time >= self.paused_until && engine.ledger().is_some())
    }

    /// Input waits a moment for a step, as on a real node, so that some of it comes in batches.
    pub fn step_soon(&mut self, time: Duration) {
        self.wake = self.wake.min(time + Duration::from_micros(300)).max(self.paused_until);
    }

    pub fn take(&mut self, from: PublicKey, payload: Payload, time: Duration) {
        let now = self.now(time);
        let Some(engine) = &mut self.engine else { return };
        match (payload, &mut self.adversary) {
            (Payload::Direct(message), None) => engine.replica_mut().receive(from, message, now),
            (Payload::Direct(message), Some(adversary)) => {
                engine.replica_mut().receive(from, adversary.hear(from, message), now);
            }
            (Payload::Gossip(mut gossip), adversary) => {
                adversary.iter().for_each(|adversary| adversary.censor(from, &mut gossip.envelopes));
                engine.replica_mut().gossiped(from, gossip, now);
            }
        }
        self.step_soon(time);
    }

    pub fn quick_judge(&self, scenario: &Scenario) -> Option<QuickJudge> {
        let seat = self.seat.filter(|seat| scenario.quick_judges >> seat & 1 == 1)?;
        let lies = scenario.liars.contains(&seat);
        Some(Arc::new(move |assignment| Some(opinion(&assignment.statement.content, lies))))
    }

    /// The hosted validator answers at once. Those in `liars` vote against the truth, and a staggering node's seals nothing.
    pub fn judge(&mut self, assignments: &[Assignment], liars: &[usize], time: Duration) {
        let hive = self.config.consensus.hive;
        let withholds_seals = self.flaw == Some(Flaw::Runs(Attack::Stagger));
        let Some(seat) = self.seat else { return };
        let answer = |&Assignment { belief, round, task, ref statement, .. }: &Assignment| {
            let answer = opinion(&statement.content, liars.contains(&seat));
            let salt = Digest([seat as u8; 32]);
            match task {
                Task::Cast => Command::Cast { belief, round, answer, salt: None },
                Task::Seal => {
                    let seal = answer.seal(&hive, &belief, round, &cast::name("validator", seat), &salt);
                    Command::Seal { belief, round, seal }
                }
                Task::Open => Command::Cast { belief, round, answer, salt: Some(salt) },
                Task::Reconsider => Command::Recast { belief, round, answer },
            }
        };
        let answered = assignments.iter().filter(|assignment| !(withholds_seals && assignment.task == Task::Seal));
        self.outbox.add_ballots(answered.map(answer).collect());
        self.step_soon(time);
    }
}

fn opinion(belief: &str, lies: bool) -> Answer {
    Answer::new(if clients::is_true(belief) != lies { Vote::Confirm } else { Vote::Contradict }, "")
}

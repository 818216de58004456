//! Scripted scenarios on a small hive with real signatures and a ledger that only lists what it is given.
//! Random schedules are the simulator's job.

mod faults;
mod limits;
mod ordering;
mod recovery;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use credence_protocol::evidence::Evidence;
use credence_protocol::{
    Certified, Checkpoint, Digest, Envelope, Member, Membership, Name, PublicKey, SecretKey, Timestamp, codec,
};
use credence_store::Memory;

use crate::{BallotsOwed, Config, Gossip, Halt, Lane, Message, Now, Replica, Status, Timing, To};

const HIVE: Digest = Digest([7; 32]);

fn key(node: usize) -> SecretKey {
    SecretKey::from_seed([node as u8; 32])
}

fn membership(epoch: u64, nodes: impl IntoIterator<Item = usize>) -> Membership {
    let member = |node| {
        let name = Name::new(&format!("node{node}")).unwrap();
        Member { owner: name.clone(), address: name.clone(), name, key: key(node).public() }
    };
    Membership { epoch, rules: 1, members: nodes.into_iter().map(member).collect() }
}

/// A payload such as `members 1 2 3` ends the epoch.
fn envelope(payload: impl Into<Vec<u8>>) -> Envelope {
    Envelope::sign_payload(&key(99), payload.into())
}

struct Node {
    key: PublicKey,
    /// `None` while it is down.
    replica: Option<Replica>,
    journal: Memory,
    syncs: usize,
    writes: usize,
    membership: Membership,
    /// The payloads of each block executed since it started.
    blocks: Vec<Vec<String>>,
    certified: Vec<Certified>,
    evidence: Vec<Evidence>,
    snapshot_from: Vec<PublicKey>,
    /// Goes into its checkpoints.
    state: Digest,
    clock_ahead: Duration,
    /// What it says of each block that it executes.
    owed: BallotsOwed,
    halt: Option<Halt>,
}

enum Packet {
    Direct(Message),
    Gossip(Gossip),
}

type Loss = Box<dyn Fn(usize, usize, &Packet) -> bool>;

struct Hive {
    founders: usize,
    nodes: Vec<Node>,
    time: Duration,
    wire: VecDeque<(usize, usize, Packet)>,
    lose: Loss,
    /// Every direct message that was sent, lost or not.
    sent: Vec<(usize, usize, Message)>,
}

impl Hive {
    fn new(nodes: usize) -> Self {
        Self::with_spares(nodes, 0)
    }

    fn with_spares(founders: usize, spares: usize) -> Self {
        let node = |node| Node {
            key: key(node).public(),
            replica: None,
            journal: Memory::default(),
            syncs: 0,
            writes: 0,
            membership: membership(0, 0..founders),
            blocks: Vec::new(),
            certified: Vec::new(),
            evidence: Vec::new(),
            snapshot_from: Vec::new(),
            state: Digest::ZERO,
            clock_ahead: Duration::ZERO,
            owed: BallotsOwed::default(),
            halt: None,
        };
        let nodes = (0..founders + spares).map(node).collect();
        let lose = Box::new(|_, _, _: &Packet| false);
        let mut hive = Self { founders, nodes, time: Duration::ZERO, wire: VecDeque::new(), lose, sent: Vec::new() };
        (0..founders + spares).for_each(|node| hive.start(node, None).unwrap());
        hive.settle();
        hive
    }

    fn now(&self, node: usize) -> Now {
        let wall = Timestamp::from_millis(1 << 40) + self.time + self.nodes[node].clock_ahead;
        Now { monotonic: self.time, wall }
    }

    /// Starts a node whose ledger stands at `ledger`.
    fn start(&mut self, index: usize, ledger: Option<Certified>) -> Result<(), Halt> {
        let (now, node) = (self.now(index), &mut self.nodes[index]);
        let next = ledger.as_ref().and_then(|ledger| ledger.checkpoint.next.clone());
        node.membership = next.unwrap_or_else(|| membership(0, 0..self.founders));
        (node.blocks, node.certified) = (Vec::new(), Vec::new());
        let config = Config { hive: HIVE, key: Arc::new(key(index)), timing: Timing::default() };
        node.replica = Some(Replica::open(config, &node.journal, node.membership.clone(), ledger, now)?);
        Ok(())
    }

    fn stop(&mut self, node: usize) {
        self.nodes[node].replica = None;
    }

    fn replica(&mut self, node: usize) -> &mut Replica {
        self.nodes[node].replica.as_mut().unwrap()
    }

    fn status(&self, node: usize) -> Status {
        self.nodes[node].replica.as_ref().unwrap().status(self.now(node))
    }

    fn lose(&mut self, lose: impl Fn(usize, usize, &Packet) -> bool + 'static) {
        self.lose = Box::new(lose);
    }

    fn heal(&mut self) {
        self.lose(|_, _, _| false);
    }

    fn submit(&mut self, node: usize, lane: Lane, payload: impl Into<Vec<u8>>) {
        let now = self.now(node);
        self.replica(node).submit(envelope(payload), lane, now).unwrap();
    }

    /// Submits an envelope and delivers all that follows from it, with no time passing.
    fn order(&mut self, node: usize, payload: impl Into<Vec<u8>>) {
        self.submit(node, Lane::Bulk, payload);
        self.settle();
    }

    /// Orders a block that takes this long, which is what the batcher then expects of others.
    fn time_a_block(&mut self, millis: u64) {
        self.submit(0, Lane::Bulk, "timed");
        self.step(0);
        // The backups time it from its proposal.
        self.deliver(self.wire.len());
        self.time += Duration::from_millis(millis);
        self.settle();
    }

    fn payloads(&self, node: usize) -> Vec<String> {
        self.nodes[node].blocks.concat()
    }

    fn run(&mut self, millis: u64) {
        for _ in 0..millis / 10 {
            self.time += Duration::from_millis(10);
            self.settle();
        }
    }

    /// Returns the milliseconds until `done`.
    fn run_until(&mut self, done: impl Fn(&Self) -> bool) -> u128 {
        let start = self.time;
        while !done(self) {
            assert!(self.time - start < Duration::from_secs(60), "it never happened");
            self.run(10);
        }
        (self.time - start).as_millis()
    }

    fn settle(&mut self) {
        (0..self.nodes.len()).for_each(|node| self.step(node));
        self.deliver(usize::MAX);
    }

    fn deliver(&mut self, packets: usize) {
        for _ in 0..packets {
            let Some((from, to, packet)) = self.wire.pop_front() else { return };
            let (sender, now) = (self.nodes[from].key, self.now(to));
            let Some(replica) = &mut self.nodes[to].replica else { continue };
            match packet {
                Packet::Direct(message) => replica.receive(sender, message, now),
                Packet::Gossip(gossip) => replica.gossiped(sender, gossip, now),
            }
            self.step(to);
        }
    }

    fn step(&mut self, node: usize) {
        if let Err(halt) = self.try_step(node) {
            self.nodes[node].halt = Some(halt);
            self.stop(node);
        }
    }

    fn try_step(&mut self, from: usize) -> Result<(), Halt> {
        loop {
            let (now, node) = (self.now(from), &mut self.nodes[from]);
            let Some(replica) = &mut node.replica else { return Ok(()) };
            while let Some(block) = replica.next_block(&node.journal, now)? {
                let text = |envelope: &Envelope| String::from_utf8_lossy(envelope.payload()).into_owned();
                let payloads: Vec<String> = block.envelopes.iter().map(text).collect();
                let epoch = node.membership.epoch;
                let next = payloads.iter().find_map(|payload| payload.strip_prefix("members "));
                let next = next.map(|list| membership(epoch + 1, list.split(' ').map(|node| node.parse().unwrap())));
                node.membership = next.clone().unwrap_or(node.membership.clone());
                node.blocks.push(payloads);
                let (height, time, chain, state) = (block.height, block.time, block.chain, node.state);
                let (log_size, log_root) = (height, chain);
                let checkpoint =
                    Checkpoint { hive: HIVE, epoch, rules: 1, height, time, log_size, log_root, state, chain, next };
                replica.executed(checkpoint, &node.owed, now);
            }
            let output = replica.poll(&node.journal, now)?.persist(|writes, sync| {
                node.journal.apply(&writes);
                (node.writes, node.syncs) = (node.writes + 1, node.syncs + usize::from(sync));
                Ok::<(), Halt>(())
            })?;
            node.certified.extend(output.certified);
            node.evidence.extend(output.evidence);
            node.snapshot_from.extend(output.snapshot_from);
            for to in (0..self.nodes.len()).filter(|to| *to != from) {
                let sends = output
                    .sends
                    .iter()
                    .filter(|(addressee, _)| [To::All, To::One(self.nodes[to].key)].contains(addressee));
                let direct: Vec<Message> = sends.map(|(_, message)| message.clone()).collect();
                let read = |message| {
                    codec::decode_within::<{ crate::limits::MESSAGE_BYTES }, Message>(&codec::encode(message))
                };
                assert!(direct.iter().all(|message| read(message).is_ok()));
                self.sent.extend(direct.iter().map(|message| (from, to, message.clone())));
                let packets =
                    output.gossip.iter().cloned().map(Packet::Gossip).chain(direct.into_iter().map(Packet::Direct));
                self.wire
                    .extend(packets.filter(|packet| !(self.lose)(from, to, packet)).map(|packet| (from, to, packet)));
            }
            if output.wake > self.time {
                return Ok(());
            }
        }
    }
}

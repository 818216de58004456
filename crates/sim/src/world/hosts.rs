//! What a node's shell does around its engine: starting, stepping, sending, snapshots and crashing.

use std::time::Duration;

use credence_engine::{Action, Engine, Outbox, Step};
use credence_pbft::{Gossip, Message, To};
use credence_protocol::{Command, PublicKey};

use super::World;
use crate::adversary::commands;
use crate::disk::Store;
use crate::host::Host;
use crate::network::{Packet, Payload};
use crate::{Sighting, Violation};

impl World<'_> {
    pub(super) fn add_host(&mut self, node: usize, seat: Option<usize>) {
        let host = Host::new(self.scenario, node, seat, self.dice.bits());
        if host.is_honest() {
            self.auditor.trust(host.key);
        }
        self.hosts.push(host);
    }

    pub(super) fn deliver(&mut self) {
        let Some(packet) = self.wires.arrive() else { return };
        let paused_until = self.hosts[packet.to].paused_until;
        if self.time < paused_until {
            return self.wires.hold(packet, paused_until);
        }
        self.trace.iter_mut().for_each(|trace| trace(self.time, Sighting::Delivery(&packet)));
        self.report.messages += 1;
        let from = self.hosts[packet.from].key;
        self.hosts[packet.to].take(from, packet.payload, self.time);
    }

    pub(super) fn wake(&mut self, index: usize) -> Result<(), Violation> {
        let host = &mut self.hosts[index];
        let (now, mut actions) = (host.now(self.time), Vec::new());
        let Some(engine) = &mut host.engine else { return self.start(index) };
        self.clients.tell(host.outbox.flush(engine, now))?;
        match engine.step(&mut host.disks, now, |action| actions.push(action)) {
            Ok(step) => {
                host.wake = step.wake.min(host.outbox.wake(engine)).max(self.time + Duration::from_micros(50));
                self.act(index, actions)?;
                self.follow_up(index, step)?;
            }
            Err(_) if host.disks.fuse.is_some_and(|fuse| fuse.writes == 0 && fuse.torn) => {}
            Err(error) if host.is_honest() => return Err(Violation::Stopped { host: index, cause: error.to_string() }),
            Err(_) => (host.engine, host.wake) = (None, Duration::MAX),
        }
        if self.hosts[index].disks.is_blown() {
            self.crash(index);
        }
        Ok(())
    }

    fn start(&mut self, index: usize) -> Result<(), Violation> {
        self.note(|| format!("{index} starts"));
        let stopped = |error: credence_engine::Error| Violation::Stopped { host: index, cause: error.to_string() };
        let host = &mut self.hosts[index];
        let now = host.now(self.time);
        let mut engine = Engine::open(host.config.clone(), self.network, &mut host.disks, now).map_err(stopped)?;
        if let Some(judge) = host.quick_judge(self.scenario) {
            engine.set_quick_judge(judge);
        }
        (host.stored, host.engine) = (engine.replica().status(now).executed, Some(engine.into()));
        host.admitted.clear();
        host.outbox = Outbox::default();
        for peer in 0..self.hosts.len() {
            if self.hosts[peer].engine.is_some() && self.hosts[peer].key != self.hosts[index].key {
                for (one, other) in [(peer, index), (index, peer)] {
                    let key = self.hosts[other].key;
                    self.hosts[one].engine.iter_mut().for_each(|engine| engine.replica_mut().connected(key));
                    self.hosts[one].step_soon(self.time);
                }
            }
        }
        Ok(())
    }

    pub(super) fn crash(&mut self, index: usize) {
        let host = &mut self.hosts[index];
        let (key, (power_lost, lasting)) = (host.key, host.doom);
        host.disks.fuse = None;
        if host.engine.take().is_none() {
            return;
        }
        (host.wake, host.disks.frozen) = (self.time + lasting, None);
        if power_lost {
            host.disks.journal.lose_power(&mut self.dice);
            host.disks.state.lose_power(&mut self.dice);
        } else {
            // The operating system closes a killed process's connections.
            let peers = self.hosts.iter_mut().filter_map(|peer| peer.engine.as_mut());
            peers.for_each(|engine| engine.replica_mut().disconnected(key));
        }
        self.report.crashes += 1;
        self.note(|| format!("{index} crashes"));
    }

    fn act(&mut self, from: usize, actions: Vec<Action>) -> Result<(), Violation> {
        let mut sends = Vec::new();
        for action in actions {
            match action {
                Action::Send(to, message) => sends.push((to, message)),
                Action::Assign(assignments) => self.hosts[from].judge(&assignments, &self.scenario.liars, self.time),
                Action::Publish(gossip) => {
                    self.audit_gossip(from, &gossip)?;
                    self.transmit(from, To::All, Payload::Gossip(gossip));
                }
            }
        }
        let key = self.hosts[from].key;
        if self.hosts[from].is_honest() {
            self.auditor.sent(key, sends.iter().map(|(_, message)| message))?;
        } else if self.hosts[from].adversary.is_some() {
            sends = self.corrupt(from, sends);
        }
        sends.into_iter().for_each(|(to, message)| self.transmit(from, to, Payload::Direct(message)));
        Ok(())
    }

    fn corrupt(&mut self, from: usize, sends: Vec<(To, Message)>) -> Vec<(To, Message)> {
        let mut peers: Vec<_> =
            self.hosts.iter().map(|host| host.key).filter(|key| *key != self.hosts[from].key).collect();
        peers.sort_unstable();
        peers.dedup();
        let rewritten = self.hosts[from].adversary.as_mut().map(|adversary| adversary.rewrite(sends, &peers));
        rewritten.into_iter().flatten().map(|(peer, message)| (To::One(peer), message)).collect()
    }

    fn transmit(&mut self, from: usize, to: To, payload: Payload) {
        for (index, host) in self.hosts.iter().enumerate() {
            if host.key != self.hosts[from].key && (to == To::All || to == To::One(host.key)) {
                self.wires.send(Packet { from, to: index, payload: payload.clone() }, self.time, &mut self.dice);
            }
        }
    }

    /// Looks at the commands that an honest node sends in its own name.
    fn audit_gossip(&mut self, from: usize, gossip: &Gossip) -> Result<(), Violation> {
        let (host, hive) = (&self.hosts[from], self.network.hive());
        let own = gossip.envelopes.iter().filter(|envelope| host.is_honest() && envelope.signer() == host.key);
        for command in own.flat_map(|envelope| commands(envelope, &hive)) {
            match command {
                Command::Timeout(_) if self.scenario.punctual => return Err(Violation::UnfairTimeout(from)),
                Command::Accuse(evidence) => {
                    self.auditor.accused(&evidence)?;
                    let in_step = |it: &&Engine| it.network().latest() == it.replica().membership();
                    if self.scenario.real_signatures
                        && let Some(engine) = host.engine.as_deref().filter(in_step)
                    {
                        evidence.check(engine.network()).map_err(|error| Violation::Unproven(error.to_string()))?;
                    }
                    self.report.proofs += 1;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn follow_up(&mut self, index: usize, step: Step) -> Result<(), Violation> {
        if let Some(committed) = step.committed {
            self.note(|| format!("{index} stores height {}", committed.certified.checkpoint.height));
            let host = &mut self.hosts[index];
            host.stored = committed.certified.checkpoint.height;
            if host.is_honest() {
                self.auditor.certified(&committed)?;
                self.clients.hear(index, &host.disks.state.visible, &committed)?;
            }
            for (envelope, receipts) in committed.blocks.iter().flat_map(|(_, effects)| &effects.receipts) {
                let settled = host.outbox.settle(envelope, receipts);
                if host.is_honest() {
                    self.clients.tell(settled)?;
                }
            }
            if let Some((height, engine)) = host.disks.frozen.take().zip(host.engine.as_mut()) {
                host.disks.state.sync();
                host.snapshot = Some((host.stored, host.disks.state.visible.clone()));
                engine.replica_mut().prune(height);
            }
        }
        self.install_snapshot(index, &step.snapshot_from)
    }

    /// A snapshot's manifest is signed, so a faulty host can withhold one but not forge one.
    fn install_snapshot(&mut self, index: usize, sources: &[PublicKey]) -> Result<(), Violation> {
        let serves = |host: &&Host| host.is_honest() && host.engine.is_some() && sources.contains(&host.key);
        let snapshots = self.hosts.iter().filter(serves).filter_map(|host| host.snapshot.as_ref());
        let is_member = self.auditor.membership().position(&self.hosts[index].key).is_some();
        let newer = snapshots.filter(|(height, _)| is_member && *height > self.hosts[index].stored);
        let Some((height, state)) = newer.max_by_key(|(height, _)| *height).cloned() else { return Ok(()) };
        let host = &mut self.hosts[index];
        (host.disks.state, host.snapshot) = (Store::holding(state.clone()), Some((height, state)));
        self.report.snapshots_installed += 1;
        self.start(index)
    }
}

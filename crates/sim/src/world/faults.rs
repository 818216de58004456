//! Carrying out the scenario's plan.

use std::time::Duration;

use credence_protocol::{Change, Stakes};

use super::{ROUND, World};
use crate::disk::Fuse;
use crate::neighbour::Neighbour;
use crate::network::{COMMITS, Cut, PREPARES, VIEW_CHANGES};
use crate::scenario::{Reform, Step, Weather};
use crate::{Flaw, cast};

/// How long each of two twins keeps its share of the peers.
const TWIN_ROUNDS: u32 = 7;

impl World<'_> {
    pub(super) fn apply(&mut self, step: Step) {
        self.note(|| format!("{step:?}"));
        let time = self.time;
        match step {
            Step::Belief => self.clients.believe(&mut self.dice),
            Step::SealedBelief => self.clients.believe_at(Stakes::Critical, &mut self.dice),
            Step::Case => self.clients.act(&mut self.dice),
            Step::Federate => {
                self.neighbour = Some(Neighbour::new(self.scenario, &mut self.clients, time, &mut self.dice));
            }
            Step::Burst { envelopes } => {
                self.clients.burst(envelopes, &mut self.hosts[self.dice.below(self.scenario.founders)], time);
            }
            Step::Admin(reform) => self.reform(reform),
            Step::Cut { from, to, kinds, lasting } => {
                self.wires.cuts.push(Cut { from, to, kinds, view: None, until: time + lasting })
            }
            Step::Spoil { view, unprepared, uncommitted, unheard, lasting } => {
                let cut =
                    |(from, to, kind)| Cut { from, to, kinds: 1u32 << kind, view: Some(view), until: time + lasting };
                let cuts = [(!0, unprepared, PREPARES), (!0, uncommitted, COMMITS), (unheard, !0, VIEW_CHANGES)];
                self.wires.cuts.extend(cuts.map(cut));
            }
            Step::Partition { side, lasting } => self.wires.part(side, !side, time + lasting),
            Step::Crash { hosts, writes, power_lost, lasting } => {
                for index in (0..self.hosts.len()).filter(|index| hosts >> index & 1 == 1) {
                    self.hosts[index].doom = (power_lost, lasting);
                    self.hosts[index].disks.fuse = Some(Fuse { writes, torn: self.dice.percent(30) });
                    if writes == 0 {
                        self.crash(index);
                    }
                }
            }
            Step::Pause { host, lasting } => {
                let host = &mut self.hosts[host];
                (host.paused_until, host.wake) = (time + lasting, host.wake.max(time + lasting));
            }
            Step::SkewClock { host, seconds, lasting } => self.hosts[host].skew = (1000 * seconds, time + lasting),
        }
        self.clients.send(&mut self.hosts, time, &mut self.dice);
    }

    fn reform(&mut self, reform: Reform) {
        // No founder has this number, since twins only add to the count.
        let newcomer = cast::member(self.hosts.len());
        let change = match reform {
            Reform::Snapshot => Change::Snapshot,
            Reform::Retire(node) => Change::RetireNode { name: cast::member(node).name },
            Reform::AddNode => {
                self.add_host(self.hosts.len(), None);
                Change::AddNode { member: newcomer, validator: None }
            }
            Reform::Replace(node) => {
                self.add_host(self.hosts.len(), Some(node));
                Change::RotateNode {
                    name: cast::member(node).name,
                    key: newcomer.key,
                    address: None,
                    validator_key: None,
                }
            }
        };
        self.clients.reform(change);
    }

    /// What is due by the clock rather than by the plan: deaths, the twins' shares, and the calm.
    pub(super) fn change_weather(&mut self, round: Duration) {
        let has_come = |moment: Duration| (round.saturating_sub(ROUND)..round).contains(&moment);
        self.wires.cuts.retain(|cut| cut.until > round);
        for &(node, flaw) in &self.scenario.faulty {
            if flaw == Flaw::Dies && has_come(self.scenario.calm_at / 2) {
                self.crash(node);
                self.hosts[node].wake = Duration::MAX;
            }
            let twin =
                self.hosts.iter().rposition(|host| host.key == self.hosts[node].key).filter(|twin| *twin != node);
            if let Some(twin) = twin
                && round.as_millis().is_multiple_of((ROUND * TWIN_ROUNDS).as_millis())
            {
                let (side, shared) = (self.dice.bits() as u32, (self.dice.bits() & self.dice.bits()) as u32);
                self.wires.part(1 << node, side & !shared, round + ROUND * TWIN_ROUNDS);
                self.wires.part(1 << twin, !side & !shared, round + ROUND * TWIN_ROUNDS);
            }
        }
        if round >= self.scenario.calm_at && !self.is_calm {
            self.note(|| "the faults stop".into());
            self.is_calm = true;
            self.wires.weather =
                Weather { lost_percent: 0, repeated_percent: 0, late_percent: 0, ..self.wires.weather };
            self.hosts.iter_mut().for_each(|host| host.disks.fuse = None);
            self.clients.believe(&mut self.dice);
        }
    }
}

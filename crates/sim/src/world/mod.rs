//! The event loop of one run, and the test of whether it is over.

mod faults;
mod hosts;
#[cfg(test)]
mod latency;
#[cfg(test)]
mod timers;

use std::time::Duration;

use credence_protocol::Network;

use crate::auditor::Auditor;
use crate::clients::Clients;
use crate::dice::Dice;
use crate::host::Host;
use crate::neighbour::Neighbour;
use crate::network::Wires;
use crate::{Flaw, Report, Scenario, Sighting, Trace, Violation};

/// How often clients retry and the goal is looked at.
const ROUND: Duration = Duration::from_millis(100);
/// Couriers sign and check whole proofs, so they go in only some rounds.
const COURIER_PERCENT: usize = 40;
/// How long the hive has, once the faults stop.
const CALM_AT_MOST: Duration = Duration::from_secs(120);

pub struct World<'a> {
    scenario: &'a Scenario,
    network: &'static Network,
    dice: Dice,
    time: Duration,
    is_calm: bool,
    hosts: Vec<Host>,
    wires: Wires,
    clients: Clients<'a>,
    neighbour: Option<Neighbour>,
    auditor: Auditor,
    /// The height that every honest member must reach: the latest acknowledged when the clients had all their answers.
    finish_line: Option<u64>,
    report: Report,
    trace: Option<&'a mut Trace<'a>>,
}

impl<'a> World<'a> {
    pub fn new(scenario: &'a Scenario, trace: Option<&'a mut Trace<'a>>) -> Self {
        let network = scenario.network();
        let mut world = Self {
            scenario,
            network,
            dice: Dice::new(!scenario.seed),
            time: Duration::ZERO,
            is_calm: false,
            hosts: Vec::new(),
            wires: Wires::new(scenario.weather),
            clients: Clients::new(scenario, network),
            neighbour: None,
            auditor: Auditor::new(network.latest().clone()),
            finish_line: None,
            report: Report::default(),
            trace,
        };
        let twins = scenario.faulty.iter().filter(|(_, flaw)| *flaw == Flaw::Twin).map(|(node, _)| *node);
        (0..scenario.founders).chain(twins).for_each(|node| world.add_host(node, Some(node)));
        world
    }

    pub fn run(mut self) -> Result<Report, Violation> {
        let (mut plan, mut round) = (self.scenario.plan.iter().peekable(), Duration::ZERO);
        loop {
            let arrival = self.wires.next_arrival();
            let planned = plan.peek().map_or(Duration::MAX, |(at, _)| *at);
            let (wake, host) = self.hosts.iter().map(|host| host.wake).zip(0..).min().unwrap_or((Duration::MAX, 0));
            self.time = self.time.max(arrival.min(planned).min(wake).min(round));
            if arrival <= self.time {
                self.deliver();
            } else if wake <= self.time {
                self.wake(host)?;
            } else if let Some((_, step)) = plan.next_if(|(at, _)| *at <= self.time) {
                self.apply(*step);
            } else {
                self.change_weather(round);
                round += ROUND;
                self.clients.send(&mut self.hosts, self.time, &mut self.dice);
                self.send_courier()?;
                if self.is_calm && self.is_over()? {
                    return Ok(self.report());
                }
            }
        }
    }

    fn send_courier(&mut self) -> Result<(), Violation> {
        let Some(neighbour) = &mut self.neighbour else { return Ok(()) };
        if !self.dice.percent(COURIER_PERCENT) {
            return Ok(());
        }
        let host = self.dice.below(self.hosts.len());
        let visit = neighbour.visit(&mut self.hosts[host], &mut self.clients, self.time, &mut self.dice);
        visit.map_err(|error| Violation::Neighbour(error.to_string()))
    }

    /// What is unfinished in the state of the honest member that is furthest on.
    fn unfinished(&self, members: &[(usize, &Host)]) -> Result<Option<&'static str>, Violation> {
        let Some((_, host)) = members.iter().max_by_key(|(_, host)| host.stored) else { return Ok(None) };
        let Some(ledger) = host.engine.as_ref().and_then(|engine| engine.ledger()) else {
            return Ok(Some("the hive does not run the current rules"));
        };
        if ledger.open_rounds() > 0 {
            return Ok(Some("a round is open"));
        }
        match &self.neighbour {
            Some(it) if !it.has_answered(&host.disks.state.visible)? => Ok(Some("the other hive's opinion is missing")),
            _ => Ok(None),
        }
    }

    fn is_over(&mut self) -> Result<bool, Violation> {
        let counts = |host: &Host| host.flaw.is_none() && self.auditor.membership().position(&host.key).is_some();
        let members: Vec<_> = self.hosts.iter().enumerate().filter(|(_, host)| counts(host)).collect();
        let status = |host: &Host| host.engine.as_ref().map(|engine| engine.replica().status(host.now(self.time)));
        // A faulty primary can keep a few honest nodes from seeing the hive work, and only a majority can replace it.
        let undisturbed = self.hosts.iter().all(Host::is_honest);
        let missing = self.unfinished(&members)?.or(self.clients.waiting_for(&members)).or_else(|| {
            let line = *self.finish_line.get_or_insert(self.auditor.acknowledged);
            if members.iter().any(|(_, host)| host.engine.is_none() || host.stored < line) {
                return Some("an honest member has not caught up");
            }
            let views =
                members.iter().map(|(_, host)| status(host).filter(|it| it.working).map(|it| (it.epoch, it.view)));
            let views: Vec<_> = views.collect();
            let settled = views.iter().all(|view| view.is_some() && *view == views[0]);
            (undisturbed && !settled).then_some("the members do not all work in one view")
        });
        match missing {
            None => members
                .iter()
                .try_for_each(|(index, host)| self.clients.check_store(*index, &host.disks.state.visible))?,
            Some(what) if self.time > self.scenario.calm_at + CALM_AT_MOST => {
                let hosts =
                    self.hosts.iter().enumerate().map(|(index, host)| format!("\n  host {index}: {:?}", status(host)));
                return Err(Violation::Stuck(format!("{what}{}", hosts.collect::<String>())));
            }
            Some(_) => {}
        }
        Ok(missing.is_none())
    }

    fn report(self) -> Report {
        let Report { verdicts, cases, token_commands, .. } = self.clients.report();
        Report {
            simulated: self.time,
            blocks: self.auditor.acknowledged,
            verdicts,
            cases,
            token_commands,
            opinions: self.neighbour.is_some().into(),
            view_changes: self.auditor.view_changes(),
            epoch_changes: self.auditor.membership().epoch,
            ..self.report
        }
    }

    fn note(&mut self, what: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            trace(self.time, Sighting::Note(what()));
        }
    }
}

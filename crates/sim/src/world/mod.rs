//! The event loop of one run, and the test of whether it is over.

mod faults;
mod hosts;
#[cfg(test)]
mod timers;

use std::time::Duration;

use credence_protocol::Network;

use crate::auditor::Auditor;
use crate::clients::Clients;
use crate::dice::Dice;
use crate::host::Host;
use crate::network::Wires;
use crate::{Flaw, Report, Scenario, Sighting, Trace, Violation, cast};

/// How often clients retry and the goal is looked at.
const ROUND: Duration = Duration::from_millis(100);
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
    auditor: Auditor,
    /// The height that every honest member must reach: the latest acknowledged when the clients had all their answers.
    finish_line: Option<u64>,
    report: Report,
    trace: Option<&'a mut Trace<'a>>,
}

impl<'a> World<'a> {
    pub fn new(scenario: &'a Scenario, trace: Option<&'a mut Trace<'a>>) -> Self {
        let network = cast::network(scenario.founders, scenario.deadline_seconds);
        let mut world = Self {
            scenario,
            network,
            dice: Dice::new(!scenario.seed),
            time: Duration::ZERO,
            is_calm: false,
            hosts: Vec::new(),
            wires: Wires::new(scenario.weather),
            clients: Clients::new(scenario, network),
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
                if self.is_calm && self.is_over()? {
                    return Ok(self.report());
                }
            }
        }
    }

    fn is_over(&mut self) -> Result<bool, Violation> {
        let counts = |host: &Host| host.flaw.is_none() && self.auditor.membership().position(&host.key).is_some();
        let members: Vec<_> = self.hosts.iter().enumerate().filter(|(_, host)| counts(host)).collect();
        let status = |host: &Host| host.engine.as_ref().map(|engine| engine.replica().status(host.now(self.time)));
        // A faulty primary can keep a few honest nodes from seeing the hive work, and only a majority can replace it.
        let undisturbed = self.hosts.iter().all(Host::is_honest);
        let missing = self.clients.waiting_for(&members).or_else(|| {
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
        Report {
            simulated: self.time,
            blocks: self.auditor.acknowledged,
            verdicts: self.clients.verdicts(),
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

//! Oversight's timers, on four real engines that crash just as each one falls due.

use std::time::Duration;

use credence_ledger::Reader;
use credence_pbft::Lane;
use credence_protocol::oversight::{ActionRequest, AuthorityLevel, CaseStep, Oversee, Panel, case_id};
use credence_protocol::standing::Ruling;
use credence_protocol::{Change, Command, Digest, EventKind, Fraction, Name, RULES, Timestamp};

use super::World;
use crate::Scenario;
use crate::cast::{self, Holder};

const SECOND: Duration = Duration::from_secs(1);

impl World<'_> {
    pub(super) fn run_for(&mut self, time: Duration) {
        let end = self.time + time;
        while self.time < end {
            let arrival = self.wires.next_arrival();
            let (wake, host) = self.hosts.iter().map(|host| host.wake).zip(0..).min().unwrap();
            self.time = self.time.max(arrival.min(wake).min(end));
            if arrival <= self.time {
                self.deliver();
            } else if wake <= self.time {
                self.wake(host).unwrap();
            }
        }
    }

    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let deadline = self.time + 120 * SECOND;
        while !is_done(self) {
            assert!(self.time < deadline, "seed {} is stuck", self.scenario.seed);
            self.run_for(SECOND / 10);
        }
    }

    fn order(&mut self, holder: Holder, commands: Vec<Command>) {
        let (time, height) = (self.time, self.hosts[0].stored);
        let host = &mut self.hosts[0];
        let now = host.now(time);
        host.engine.as_mut().unwrap().order_as(cast::key(holder), &commands, Lane::Bulk, now).unwrap();
        host.step_soon(time);
        self.run_until(|world| world.hosts.iter().all(|host| host.stored > height));
    }

    /// An idle hive only exchanges heartbeats, so the days between two timers are skipped on every wall clock at once.
    fn set_clocks(&mut self, wall: Timestamp) {
        for host in &mut self.hosts {
            host.skew = (wall.millis() - (cast::dawn() + self.time).millis(), Duration::MAX);
            host.step_soon(self.time);
        }
    }

    /// What one host's log holds about a case, with the times.
    fn steps(&self, host: usize, case: &Digest) -> Vec<(Timestamp, CaseStep)> {
        let reader = Reader::new(&self.hosts[host].disks.state.visible);
        // A loss of power can take even the genesis from the state.
        let entries = reader.entries(0..reader.head().map_or(0, |head| head.log.size()), &cast::agent()).unwrap();
        let steps = entries.into_iter().filter_map(|entry| match entry.event.what {
            EventKind::Case(event) if event.case == *case => Some((entry.event.time, event.step)),
            _ => None,
        });
        steps.collect()
    }

    fn primary(&self) -> usize {
        let status = self.hosts[0].engine.as_ref().unwrap().replica().status(self.hosts[0].now(self.time));
        self.hosts.iter().position(|host| host.key == status.primary).unwrap()
    }

    fn knock_out(&mut self, host: usize, lasting: Duration) {
        self.hosts[host].doom = (self.dice.percent(70), lasting);
        self.crash(host);
    }

    /// Returns the cases of a trusted agent and of a new one that approve themselves, and one that needs a person.
    fn open_cases(&mut self) -> [Digest; 3] {
        let [agent, known, new, drop] = ["agent", "known", "new", "drop"].map(|it| cast::name(it, 0));
        let trust = |domain: &Name, percent| Change::Rule {
            name: agent.clone(),
            ruling: Ruling::Bootstrap { level: Fraction::percent(percent), domain: Some(domain.clone()) },
        };
        // Each kind of action is named after the domain whose trust its panel counts.
        let panel = |domain: &Name| {
            let (kind, domain, level) = (domain.clone(), Some(domain.clone()), AuthorityLevel::Recommended);
            Change::SetPanel(Panel { kind, domain, level, sample: Fraction::ZERO, ..Panel::default() })
        };
        let changes = [trust(&known, 60), trust(&new, 30), panel(&known), panel(&new)];
        self.order(Holder::Admin, changes.map(|it| Command::Approve { key: agent.clone(), change: it.into() }).into());
        let requests = [known, new, drop].map(|kind| ActionRequest::new(kind.clone(), kind, "x"));
        self.order(Holder::Agent, requests.clone().map(|it| Command::Oversee(Oversee::Act(it).into())).into());
        requests.map(|request| case_id(&agent, &request.key))
    }
}

#[test]
fn each_timer_fires_exactly_once_across_restarts_and_view_changes() {
    for seed in 0..12 {
        let seeded = Scenario::from_seed(seed);
        let scenario =
            Scenario { founders: 4, rules: RULES, faulty: vec![], liars: vec![], real_signatures: false, ..seeded };
        let mut world = World::new(&scenario, None);
        world.run_for(SECOND);
        let [trusted, usual, required] = world.open_cases();
        let opened = world.steps(0, &required)[0].0;
        let timers = [(trusted, 1, 300), (usual, 1, 900), (required, 1, 72 * 3600), (required, 2, 14 * 86_400)];
        for ((case, step, seconds), turn) in timers.into_iter().zip(seed..) {
            let (due, views) = (opened + seconds * SECOND, world.auditor.view_changes());
            world.set_clocks(due - SECOND);
            // The primary dies before the timer, so that a new view must ring it, or while its block is being ordered.
            let is_early = turn % 2 == 0;
            let until_crash = world.dice.millis(if is_early { 900..990 } else { 1000..1100 });
            world.run_for(until_crash);
            world.knock_out(world.primary(), 60 * SECOND);
            let has_rung = |world: &World, host| world.steps(host, &case).len() > step;
            world.run_until(|world| (0..4).filter(|host| has_rung(world, *host)).count() >= 3);
            assert!(!is_early || world.auditor.view_changes() > views, "seed {seed}");
            for host in 0..4 {
                world.knock_out(host, SECOND);
                world.hosts[host].wake = world.time + SECOND;
            }
            world.run_for(5 * SECOND);
            world.run_until(|world| (0..4).all(|host| has_rung(world, host)));
            let rung = world.steps(0, &case)[step].0;
            assert!(rung >= due && rung < due + 60 * SECOND, "seed {seed}: due at {due}, and rang at {rung}");
        }
        for host in 0..4 {
            let later = |case| world.steps(host, case).into_iter().skip(1).map(|(_, step)| step).collect::<Vec<_>>();
            for case in [&trusted, &usual] {
                assert!(matches!(
                    later(case)[..],
                    [CaseStep::Decided { by: None, approves: Some(_), .. }, CaseStep::ApprovalExpired]
                ));
            }
            assert_eq!(later(&required), [CaseStep::EscalatedOnAge, CaseStep::Expired]);
        }
    }
}

//! How many trips across the network a verdict takes, on four real engines with no faults.

use std::time::Duration;

use credence_ledger::Reader;
use credence_protocol::{Command, Digest, RULES, Stakes, Status, Submission};

use super::World;
use crate::scenario::Weather;
use crate::{Scenario, cast};

const TRIP: Duration = Duration::from_millis(50);
const LOOK_EVERY: Duration = Duration::from_millis(5);

fn scenario(quick_judges: u32) -> Scenario {
    Scenario {
        founders: 4,
        rules: RULES,
        faulty: Vec::new(),
        liars: Vec::new(),
        quick_judges,
        real_signatures: false,
        weather: Weather { delay_millis: 1, lost_percent: 0, repeated_percent: 0, late_percent: 0 },
        patience: credence_pbft::Timing::default().patience,
        deadline_seconds: 4,
        ..Scenario::from_seed(0)
    }
}

impl<'a> World<'a> {
    /// The nodes have had time to measure their distance, and a block.
    fn at_a_distance(scenario: &'a Scenario) -> Self {
        let mut world = World::new(scenario, None);
        world.wires.distance = TRIP;
        world.run_for(Duration::from_secs(4));
        for host in 0..4 {
            world.ask(host, &format!("warm {host} holds"), Stakes::Low);
            world.run_for(Duration::from_secs(1));
        }
        world
    }

    fn ask(&mut self, host: usize, text: &str, stakes: Stakes) -> Digest {
        let submission = Submission { stakes: Some(stakes), ..Submission::text(text) };
        let (id, agent) = (submission.statement().unwrap().id(), cast::agent().name);
        let command = Command::OnBehalf { agent: agent.clone(), command: Command::Submit(submission.into()).into() };
        self.hosts[host].outbox.add_command(agent, command, 0);
        self.hosts[host].step_soon(self.time);
        id
    }

    fn is_confirmed(&self, host: usize, id: &Digest) -> bool {
        let belief = Reader::new(&self.hosts[host].disks.state.visible).belief(id, &cast::agent(), false).unwrap();
        belief.is_some_and(|belief| belief.status == Status::Confirmed)
    }

    /// The whole trips and the blocks until `host` can serve the verdict.
    fn time_verdict(&mut self, host: usize, id: &Digest) -> (u128, u64) {
        let (start, height) = (self.time, self.hosts[host].stored);
        while !self.is_confirmed(host, id) {
            assert!(self.time < start + 100 * TRIP);
            self.run_for(LOOK_EVERY);
        }
        ((self.time - start).as_millis() / TRIP.as_millis(), self.hosts[host].stored - height)
    }
}

#[test]
fn a_lone_verdict_takes_six_trips_and_one_block_with_quick_judges() {
    for (quick_judges, expected) in [(!0, [(6, 1), (6, 1)]), (0, [(8, 2), (9, 2)])] {
        let scenario = scenario(quick_judges);
        let mut world = World::at_a_distance(&scenario);
        let found = [0, 2].map(|host| {
            world.run_for(Duration::from_secs(1));
            let id = world.ask(host, &format!("lone {host} holds"), Stakes::Low);
            world.time_verdict(host, &id)
        });
        assert_eq!(found, expected);
    }
}

#[test]
fn requests_that_wait_for_no_answer_do_not_queue_behind_each_other() {
    let scenario = scenario(!0);
    let mut world = World::at_a_distance(&scenario);
    let (height, mut asked) = (world.hosts[0].stored, Vec::new());
    for number in 0..200 {
        asked.push(world.ask(number % 4, &format!("steady {number} holds"), Stakes::Low));
        world.run_for(TRIP / 5);
        if let Some(earlier) = number.checked_sub(5 * 11) {
            assert!(world.is_confirmed(earlier % 4, &asked[earlier]), "{earlier} took over 11 trips");
        }
    }
    assert!(world.hosts[0].stored - height < 50, "batches did not grow");
}

#[test]
fn a_copy_at_low_stakes_brings_out_no_vote_on_a_belief_that_waits_for_a_sealed_round() {
    let scenario = scenario(!0);
    let mut world = World::at_a_distance(&scenario);
    let urgent = |world: &World| {
        let waiting =
            world.hosts.iter().map(|host| host.engine.as_ref().unwrap().replica().status(host.now(world.time)));
        waiting.map(|status| status.pool_urgent).sum::<usize>()
    };
    let id = world.ask(1, "secret holds", Stakes::High);
    world.run_for(TRIP + LOOK_EVERY);
    world.ask(2, "secret holds", Stakes::Low);
    world.run_for(2 * TRIP);
    assert_eq!(urgent(&world), 0);
    world.time_verdict(1, &id);
}

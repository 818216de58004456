use std::collections::BTreeSet;
use std::time::Duration;

use clap::ValueEnum;
use credence_pbft::Timing;

use crate::scenario::{Step, Weather};
use crate::{Attack, Flaw, Report, Scenario, run};

fn pass(scenario: &Scenario) -> Report {
    run(scenario, None).unwrap_or_else(|violation| panic!("seed {} fails: {violation}", scenario.seed))
}

#[test]
fn the_first_seeds_pass_and_cover_every_size_and_flaw() {
    let scenarios: Vec<_> = (0..500).map(Scenario::from_seed).collect();
    let reports: Vec<_> = scenarios.iter().map(pass).collect();

    let sizes: BTreeSet<_> = scenarios.iter().map(|scenario| scenario.founders).collect();
    let flaws: BTreeSet<_> = scenarios.iter().flat_map(|scenario| &scenario.faulty).map(|(_, flaw)| flaw).collect();
    assert_eq!((sizes.len(), flaws.len()), (10, Attack::value_variants().len() + 2));
    assert!(scenarios.iter().any(|scenario| scenario.punctual) && scenarios.iter().any(|it| it.real_signatures));
    assert!(scenarios.iter().any(|scenario| scenario.rules == 1));
    let faults = |it: &Report| [it.view_changes, it.epoch_changes, it.crashes, it.snapshots_installed, it.proofs];
    assert!((0..5).all(|nth| reports.iter().any(|report| faults(report)[nth] > 0)));
    let work = |it: &Report| [it.token_commands, it.cases, it.opinions];
    assert!((0..3).all(|nth| reports.iter().any(|report| work(report)[nth] > 0)));
}

#[test]
fn a_staggering_primary_is_replaced_and_the_round_that_lacks_its_seal_ends() {
    let scenario = Scenario {
        founders: 4,
        faulty: vec![(0, Flaw::Runs(Attack::Stagger))],
        liars: Vec::new(),
        weather: Weather { delay_millis: 5, lost_percent: 0, repeated_percent: 0, late_percent: 0 },
        calm_at: Duration::from_secs(4),
        plan: vec![(Duration::from_secs(3), Step::SealedBelief)],
        patience: Timing::default().patience,
        punctual: false,
        ..Scenario::from_seed(0)
    };
    let report = pass(&scenario);
    assert!(report.view_changes > 0 && report.simulated < Duration::from_secs(30), "{report:?}");
}

#[test]
fn a_seed_replays_exactly() {
    for scenario in (0..10).map(Scenario::from_seed) {
        let [first, second] = [(); 2].map(|()| {
            let mut lines = Vec::new();
            run(&scenario, Some(&mut |time, seen| lines.push((time, seen.to_string())))).unwrap();
            lines
        });
        assert!(first.len() > 10 && first == second, "seed {}", scenario.seed);
    }
}

use std::collections::BTreeSet;

use clap::ValueEnum;

use crate::{Attack, Report, Scenario, run};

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
    let counts = |it: &Report| [it.view_changes, it.epoch_changes, it.crashes, it.snapshots_installed, it.proofs];
    assert!((0..5).all(|nth| reports.iter().any(|report| counts(report)[nth] > 0)));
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

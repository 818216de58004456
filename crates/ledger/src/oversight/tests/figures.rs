use std::time::Duration;

use credence_protocol::oversight::{ActionReport, Choice, Decide, Grade, Share};

use super::{applied, intent, overseen, reasoned};
use crate::Reader;
use crate::tests::hive::{Hive, name};

fn grades(hive: &Hive) -> Vec<Grade> {
    Reader::new(&hive.store).audit().unwrap().conditions.into_iter().map(|condition| condition.grade).collect()
}

#[test]
fn an_unused_hives_audit_grades_nothing_as_measured_and_neither_do_the_machines_decisions() {
    assert_eq!(grades(&Hive::new(4)), [Grade::Absent; 6]);
    let mut hive = overseen();
    for _ in 0..12 {
        let case = hive.act("log");
        hive.report(applied(case)).unwrap();
    }
    let telemetry = Reader::new(&hive.store).telemetry().unwrap();
    assert_eq!((telemetry.reviewers, telemetry.escalation_precision), (vec![], Share { count: 0, of: 0, share: None }));
    assert!(!grades(&hive).contains(&Grade::Measured));
}

#[test]
fn telemetry_counts_what_each_reviewer_did() {
    let mut hive = overseen();
    let cases = [(); 10].map(|()| hive.act("deploy"));
    for (case, number) in cases.into_iter().zip(0..) {
        hive.wait(Duration::from_secs(10));
        hive.decide("reviewer", reasoned(case, if number < 2 { Choice::Reject } else { Choice::Approve })).unwrap();
    }
    hive.decide("second", Decide { supersedes: Some(1), ..reasoned(cases[2], Choice::Reject) }).unwrap();
    hive.report(ActionReport { did: intent("orders"), ..applied(cases[3]) }).unwrap();
    for choice in [Choice::Reject, Choice::Approve] {
        let decoy = hive.plant();
        hive.decide("second", reasoned(decoy, choice)).unwrap();
        assert_eq!(hive.open_decoy(decoy), None);
    }
    let telemetry = Reader::new(&hive.store).telemetry().unwrap();
    let [first, second] = telemetry.reviewers.try_into().unwrap();
    assert_eq!((first.decisions, first.median_millis, first.p90_millis), (10, Some(50_000), Some(90_000)));
    assert_eq!((first.overrides, first.superseded, first.decoys_caught), (Share::new(2, 10), 1, Share::new(0, 0)));
    assert_eq!((second.decisions, second.overrides, second.decoys_caught), (3, Share::new(1, 1), Share::new(1, 2)));
    assert_eq!(telemetry.escalation_precision, Share::new(4, 10));
}

#[test]
fn each_condition_goes_from_partial_to_measured_as_its_data_comes_in() {
    let mut hive = overseen();
    for number in 0..10 {
        if number == 1 {
            assert_eq!(grades(&hive), [Grade::Partial; 6]);
        }
        let timed = |case, choice| Decide { review_seconds: Some(30), ..reasoned(case, choice) };
        let case = hive.act("deploy");
        hive.decide("admin0", Decide { to: Some(name("junior")), ..reasoned(case, Choice::Delegate) }).unwrap();
        hive.decide("junior", timed(case, Choice::Approve)).unwrap();
        hive.report(ActionReport { repair_seconds: Some(100), ..applied(case) }).unwrap();
        let decoy = hive.plant();
        hive.decide("reviewer", timed(decoy, if number < 3 { Choice::Approve } else { Choice::Reject })).unwrap();
        hive.open_decoy(decoy);
    }
    assert_eq!(grades(&hive), [Grade::Measured; 6]);
    let conditions = Reader::new(&hive.store).audit().unwrap().conditions;
    assert_eq!(conditions[0].figures["net_seconds"], Some(10 * 600 - 20 * 30 - 10 * 100));
    let caught = ["earlier", "later"].map(|half| conditions[3].figures[&format!("caught_in_the_{half}_half")]);
    assert_eq!(caught, [Some(2), Some(5)]);
}

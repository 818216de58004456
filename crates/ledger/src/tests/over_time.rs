//! What readers are told of the past: rounds' times, and actors' reputation and trust.

use std::time::Duration;

use credence_protocol::standing::Ruling;
use credence_protocol::{Actor, Change, Fraction, Grant, Role};

use super::hive::{Hive, actor, name, vote};
use crate::Reader;

#[test]
fn a_rounds_time_runs_from_its_opening_and_stays_in_its_scope() {
    let mut hive = Hive::new(4);
    let slow = hive.submit(hive.fresh());
    hive.wait(Duration::from_millis(1200));
    let quick = hive.submit(hive.fresh());
    hive.wait(Duration::from_millis(300));
    for id in [quick, slow] {
        hive.conclude(id, |_, _| vote(true));
    }
    let (reader, agent) = (Reader::new(&hive.store), actor("agent", Role::Agent));
    let times: Vec<_> = reader.latest_rounds(&agent).unwrap().iter().map(|it| (it.belief, it.millis)).collect();
    assert_eq!(times, [(quick, 300), (slow, 1500)]);
    let stranger = Actor { scopes: Grant::Only([name("elsewhere")].into()), ..agent };
    assert_eq!(reader.latest_rounds(&stranger).unwrap(), []);
}

#[test]
fn reputation_over_time_is_bounded_and_keeps_both_ends() {
    let mut hive = Hive::new(4);
    hive.approve(Change::Rule {
        name: name("agent"),
        ruling: Ruling::Bootstrap { level: Fraction::HALF, domain: None },
    });
    let mut lived = Vec::new();
    for number in 0..80 {
        hive.wait(Duration::from_secs(60));
        let id = hive.judge(|_| vote(true)).id;
        hive.resolve(id, number % 5 != 0);
        lived.push((hive.now, hive.standing("agent").summary.reputation.score));
    }
    let evidence = hive.standing("agent").evidence.unwrap();
    let kept: Vec<_> = evidence.reputation.iter().map(|point| (point.time, point.score)).collect();
    assert_eq!((kept.len(), kept.first(), kept.last()), (64, lived.first(), lived.last()));
    assert!(kept.iter().all(|point| lived.contains(point)));
    let trust = &evidence.trust[0];
    assert_eq!(trust.events.last().map(|event| event.score), Some(trust.score));
    assert!(trust.score > Fraction::HALF);
}

//! Earned weight in live rounds.

use std::collections::BTreeSet;

use credence_protocol::{Actor, Change, Role, Stakes, Status, Submission};
use proptest::prelude::*;

use super::hive::{DAY, Hive, actor, name, vote};

const STAKES: [Stakes; 4] = [Stakes::Low, Stakes::Medium, Stakes::High, Stakes::Critical];

fn weight(hive: &Hive, validator: &str) -> u32 {
    hive.standing(validator).summary.weight.unwrap().millionths()
}

fn assert_three_outvote_one(hive: &mut Hive) {
    for (stakes, truth) in STAKES.into_iter().flat_map(|stakes| [(stakes, true), (stakes, false)]) {
        let id = hive.submit(Submission { stakes: Some(stakes), ..hive.fresh() });
        let status = hive.conclude(id, |validator, _| vote(truth != (validator == "v3"))).status;
        assert_eq!(status, if truth { Status::Confirmed } else { Status::Contradicted }, "at {stakes} stakes");
    }
}

#[test]
fn three_outvote_one_before_any_outcome() {
    let mut hive = Hive::new(4);
    (0..20).for_each(|_| assert_three_outvote_one(&mut hive));
}

#[test]
fn three_that_share_their_mistakes_outvote_one() {
    let mut hive = Hive::new(4);
    for number in 1..=40 {
        let id = hive.judge(|validator| vote(validator != "v3" && number % 4 != 0)).id;
        hive.resolve(id, true);
        assert_three_outvote_one(&mut hive);
    }
}

#[test]
fn three_outvote_one_when_only_mistakes_are_reported() {
    let mut hive = Hive::new(4);
    for number in 1..=30 {
        let id = hive.judge(|_| vote(true)).id;
        hive.resolve(id, false);
        if number >= 20 {
            assert_three_outvote_one(&mut hive);
        }
    }
}

#[test]
fn agreeing_with_verdicts_earns_nothing() {
    let mut hive = Hive::new(4);
    for _ in 0..50 {
        hive.judge(|validator| vote(validator != "v3"));
    }
    hive.wait(DAY);
    let [agreed, dissented] =
        ["v0", "v3"].map(|it| hive.standing(it).summary).map(|it| (it.weight, it.reputation, it.merit));
    assert_eq!(agreed, dissented);
}

#[test]
fn sleepers_lose_their_weight_once_they_lie() {
    let (mut hive, sleepers) = (Hive::new(7), ["v5", "v6"]);
    for number in 0..700 {
        let belief = hive.judge(|validator| vote(number < 300 || !sleepers.contains(&validator)));
        assert_eq!(belief.status, Status::Confirmed);
        if number % 10 == 0 {
            hive.resolve(belief.id, true);
        }
    }
    let lightest_honest = (0..5).map(|n| weight(&hive, &format!("v{n}"))).min().unwrap();
    assert!(sleepers.iter().all(|sleeper| 10 * weight(&hive, sleeper) < lightest_honest));
}

#[test]
fn twenty_identities_of_one_owner_get_one_seat() {
    let mut hive = Hive::new(4);
    for n in 0..20 {
        hive.approve(Change::AddActor(Actor {
            owner: name("mallory"),
            ..actor(&format!("sybil{n}"), Role::Validator)
        }));
    }
    let mut seats = BTreeSet::new();
    for stakes in STAKES.repeat(10) {
        let id = hive.submit(Submission { stakes: Some(stakes), ..hive.fresh() });
        let verdict = hive.conclude(id, |validator, _| vote(validator.starts_with('v'))).verdict.unwrap();
        assert_eq!(verdict.status, Status::Confirmed);
        seats.insert(verdict.ballots.iter().filter(|ballot| ballot.validator.as_str().starts_with("sybil")).count());
    }
    assert_eq!(seats.last(), Some(&1));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn neither_restarts_nor_the_order_of_ballots_change_any_result(
        rounds in prop::collection::vec((any::<[u8; 7]>(), 0..4usize, any::<Option<bool>>(), 0..8u8), 1..30),
    ) {
        let [plain, disturbed] = [false, true].map(|disturbed| {
            let mut hive = Hive::new(7);
            hive.restarts = disturbed;
            for &(moods, stakes, outcome, then) in &rounds {
                let judge = |validator: &str, _| {
                    let mood = moods[validator[1..].parse::<usize>().unwrap()];
                    if mood > 10 { vote(mood > 80) } else { None }
                };
                let id = hive.submit(Submission { stakes: Some(STAKES[stakes]), ..hive.fresh() });
                let mut ballots = hive.answers(id, judge);
                if disturbed {
                    ballots.reverse();
                }
                hive.block(ballots);
                hive.conclude(id, judge);
                outcome.inspect(|truth| hive.resolve(id, *truth));
                match (then, outcome) {
                    (0, Some(truth)) => hive.approve(Change::CorrectOutcome { belief: id, truth: !truth }),
                    (1, _) => hive.wait(DAY),
                    _ => {}
                }
            }
            let head = hive.ledger.head();
            (head.log.root(), (0..7).map(|n| hive.standing(&format!("v{n}"))).collect::<Vec<_>>())
        });
        prop_assert_eq!(plain.1.iter().map(|it| it.summary.merit.as_ref().unwrap().units).sum::<u32>(), 1_000_000);
        prop_assert_eq!(plain, disturbed);
    }
}

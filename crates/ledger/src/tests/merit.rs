//! Seasons, violations and the pool, as they steer the draw.

use credence_protocol::evidence::{BlockVote, Evidence};
use credence_protocol::standing::{Points, Ruling};
use credence_protocol::{Actor, Change, Command, Digest, Mode, Role, Stakes, Status, Submission, Task, Weight};

use super::hive::{DAY, Hive, actor, key, name, vote};

fn units(hive: &Hive) -> [u32; 4] {
    ["v0", "v1", "v2", "v3"].map(|validator| hive.merit(validator).units)
}

/// A season in which every validator sat on one checked round, and only `wrong` was.
fn season(hive: &mut Hive, wrong: &str) {
    let id = hive.submit(Submission { mode: Some(Mode::Pbft), ..hive.fresh() });
    hive.conclude(id, |validator, _| vote(validator != wrong));
    hive.resolve(id, true);
    hive.wait(DAY);
}

#[test]
fn a_reader_sees_an_ended_season_before_a_block_closes_it() {
    let mut hive = Hive::new(4);
    let id = hive.judge(|_| vote(true)).id;
    hive.resolve(id, true);
    assert_eq!(units(&hive), [250_000; 4]);
    hive.now = hive.now + 1000 * DAY;
    let idle = (units(&hive), hive.merit("v0"));
    hive.block(Vec::new());
    assert_eq!((units(&hive), hive.merit("v0")), idle);
    assert_eq!(units(&hive).iter().filter(|units| **units == 0).count(), 1);
}

#[test]
fn a_validator_without_a_share_earns_one_from_trial_seats() {
    let mut hive = Hive::new(4);
    season(&mut hive, "v3");
    assert_eq!(units(&hive), [333_334, 333_333, 333_333, 0]);
    let mut trials = 0;
    for stakes in [Stakes::Low, Stakes::Medium].repeat(20) {
        let id = hive.submit(Submission { stakes: Some(stakes), ..hive.fresh() });
        let belief = hive.conclude(id, |_, _| vote(true));
        assert!(belief.verdict.unwrap().ballots.iter().all(|ballot| ballot.validator != name("v3")));
        assert!(belief.late_ballots.iter().all(|ballot| ballot.weight == Weight::ZERO));
        trials += belief.late_ballots.len();
        hive.resolve(id, true);
    }
    assert!((4..=20).contains(&trials), "{trials}");
    assert_eq!(hive.merit("v3").season.right as usize, trials);
    hive.wait(DAY);
    assert!(hive.merit("v3").score >= Points::whole(30) && units(&hive)[3] > 0);
}

#[test]
fn a_trial_seat_has_no_say_and_is_seated_in_earnest_when_a_round_is_short() {
    let mut hive = Hive::new(4);
    season(&mut hive, "v3");
    for stakes in [Stakes::Low, Stakes::Medium].repeat(20) {
        for said in [vote(false), None] {
            let id = hive.submit(Submission { stakes: Some(stakes), ..hive.fresh() });
            let verdict =
                hive.conclude(id, |validator, _| if validator == "v3" { said } else { vote(true) }).verdict.unwrap();
            assert_eq!((verdict.status, verdict.seats, verdict.ballots.len()), (Status::Confirmed, 3, 3));
        }
        hive.now = hive.now + DAY / 100;
        let id = hive.submit(Submission { stakes: Some(stakes), ..hive.fresh() });
        let verdict = hive.conclude(id, |validator, _| vote(validator != "v0")).verdict.unwrap();
        assert_eq!((verdict.seats, verdict.ballots.len()), (4, 4));
    }
    assert_eq!(hive.merit("v3").season, Default::default(), "missing a trial is no violation");
}

#[test]
fn only_silence_that_a_round_needed_is_a_violation() {
    let violations = |submission: Submission, is_silent: fn(&str, Task) -> bool| {
        let mut hive = Hive::new(4);
        let id = hive.submit(Submission { mode: Some(Mode::Pbft), ..submission });
        hive.conclude(id, |validator, task| if !is_silent(validator, task) { vote(true) } else { None });
        let season = hive.merit("v0").season;
        (season.soft_violations, season.hard_violations)
    };
    let at = |stakes| Submission { stakes: Some(stakes), ..Submission::text("a belief") };
    assert_eq!(violations(at(Stakes::Low), |validator, _| validator == "v0"), (0, 0));
    assert_eq!(violations(at(Stakes::Low), |validator, _| validator < "v2"), (1, 0));
    assert_eq!(
        violations(Submission { deadline: Some(1), ..at(Stakes::Low) }, |validator, _| validator < "v2"),
        (0, 0)
    );
    assert_eq!(violations(at(Stakes::High), |validator, task| validator < "v2" && task == Task::Open), (0, 1));
}

#[test]
fn equivocation_bars_an_owner_until_reinstated() {
    let mut hive = Hive::new(4);
    season(&mut hive, "nobody");
    hive.approve(Change::AddActor(Actor { owner: name("node3"), ..actor("accomplice", Role::Validator) }));
    let signed = [1, 2].map(|block| {
        let vote = BlockVote { hive: hive.network.hive(), epoch: 0, view: 0, height: 1, block: Digest([block; 32]) };
        (vote, key("node3").sign(&vote.digest().0))
    });
    hive.send(
        "node0",
        Command::Accuse(Box::new(Evidence::Votes { signer: key("node3").public(), signed: signed.into() })),
    );
    let crashed = hive.merit("v3");
    assert_eq!((crashed.score, crashed.barred, units(&hive)), (Points::whole(7), true, [333_334, 333_333, 333_333, 0]));

    hive.restarts = true;
    let high = |hive: &mut Hive| {
        let id = hive.submit(Submission { stakes: Some(Stakes::High), ..hive.fresh() });
        let verdict = hive.conclude(id, |_, _| vote(true)).verdict.unwrap();
        (verdict.status, verdict.f, verdict.seats)
    };
    assert_eq!(high(&mut hive), (Status::Confirmed, 1, 3));
    hive.approve(Change::Rule { name: name("v3"), ruling: Ruling::Reinstate });
    assert_eq!(high(&mut hive), (Status::Confirmed, 1, 4));
}

#[test]
fn a_small_bond_keeps_a_validator_out_of_the_pool_and_a_leaver_gives_up_its_share() {
    let mut hive = Hive::new(4);
    hive.approve(Change::Rule { name: name("v0"), ruling: Ruling::Bond(250) });
    season(&mut hive, "nobody");
    assert_eq!(units(&hive), [0, 333_334, 333_333, 333_333]);
    hive.approve(Change::RevokeActor { name: name("v1") });
    assert_eq!(units(&hive), [0, 0, 500_000, 500_000]);
}

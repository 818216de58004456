//! Outcomes without a person.

use std::time::Duration;

use credence_protocol::Vote::{Confirm, Contradict, Unable};
use credence_protocol::{Actor, Change, Command, EventKind, Mode, Policy, Stakes, Status, Submission, ValidatorKind};

use super::hive::{DAY, Hive, name, vote};

/// Seven validators, of which those named can probe.
fn probing(probes: &[&str]) -> Hive {
    let mut hive = Hive::new(7);
    for probe in probes {
        let mut actor = Actor::clone(hive.ledger.directory().by_name(&name(probe)).unwrap());
        actor.validator.as_mut().unwrap().kind = ValidatorKind::Reality;
        hive.approve(Change::UpdateActor(actor));
    }
    hive
}

/// Each validator's right and checked ballots.
fn marks(hive: &Hive) -> [(u64, u64); 7] {
    std::array::from_fn(|n| {
        let report = hive.standing(&format!("v{n}")).summary.reputation;
        (report.right, report.checked)
    })
}

#[test]
fn liars_lose_their_weight_within_200_beliefs_with_nobody_resolving() {
    const ALL: &[&str] = &["v0", "v1", "v2", "v3", "v4", "v5", "v6"];
    // Liars that always lie, that lie once in three, and that claim to be `reality` too.
    for (f, probes, lies_every) in [(2, &ALL[..3], 1), (2, &ALL[..3], 3), (1, &ALL[..2], 1), (2, ALL, 1)] {
        let mut hive = probing(probes);
        hive.approve(Change::SetPolicy(Policy { faults: f, ..hive.ledger.policy().clone() }));
        for n in 0..200 {
            let truth = n % 2 == 0;
            let belief = hive.judge(|who| vote(truth != (who >= "v5" && n % lies_every == 0)));
            assert_eq!(belief.status.side(), Some(truth));
        }
        let weights: Vec<_> = ALL.iter().map(|who| hive.standing(who).summary.weight.unwrap().millionths()).collect();
        let (honest, liar) = (weights[..5].iter().min().unwrap(), weights[5..].iter().max().unwrap());
        let times = if lies_every == 1 { 10 } else { 2 };
        assert!(liar * times < *honest, "{probes:?}, {lies_every}: {weights:?}");
    }
}

#[test]
fn f_validators_that_claim_to_be_reality_teach_nothing() {
    let mut hive = probing(&["v5", "v6"]);
    for n in 0..40 {
        hive.judge(|who| vote(who < "v5" || n % 2 == 0));
    }
    assert_eq!(marks(&hive), [(0, 0); 7]);
}

#[test]
fn a_dissenting_probe_or_a_weaker_judge_behind_one_teaches_nothing() {
    let mut hive = probing(&["v0", "v1", "v2", "v3"]);
    hive.judge(|who| vote(who != "v3" && who != "v4" && who != "v5"));
    let id = hive.submit(hive.fresh());
    while hive.belief(id).open_round.is_some() {
        let mut ballots = hive.answers(id, |who, _| vote(who < "v4"));
        for (_, command) in &mut ballots {
            let Command::Cast { answer, .. } = command else { unreachable!() };
            *answer = answer.clone().resting_on(ValidatorKind::Agent);
        }
        hive.block(ballots);
    }
    assert_eq!(marks(&hive), [(0, 0); 7]);
}

#[test]
fn probes_check_a_share_of_unanimous_verdicts_and_do_not_grade_themselves() {
    let mut hive = probing(&["v0", "v1", "v2"]);
    let ids = [(); 200].map(|()| hive.judge(|_| vote(true)).id);
    let is_checked = |id: &&_| hive.history(**id).iter().any(|what| matches!(what, EventKind::Checked { .. }));
    let checked = ids.iter().filter(is_checked).count();
    // A quarter are checked, and some draws seat all three anyway.
    assert!((50..=120).contains(&checked), "{checked}");
    assert_eq!(marks(&hive)[..3], [(0, 0); 3]);
    assert!(marks(&hive)[3..].iter().all(|(right, checked)| right == checked && *right > 20));
}

#[test]
fn a_slow_probe_still_teaches() {
    let mut hive = probing(&["v0", "v1", "v2"]);
    let id = hive.submit(Submission { mode: Some(Mode::Pbft), ..hive.fresh() });
    let late = hive.answers(id, |who, _| (who == "v0").then_some(Confirm));
    hive.conclude(id, |who, _| (who != "v0").then_some(if who == "v6" { Contradict } else { Confirm }));
    assert_eq!(marks(&hive), [(0, 0); 7]);
    hive.block(late);
    assert_eq!(marks(&hive)[5..], [(1, 1), (0, 1)]);
}

#[test]
fn one_truth_teaches_once_and_a_changed_world_costs_nobody() {
    let mut hive = probing(&["v0", "v1", "v2"]);
    let id = hive.submit(Submission { stakes: Some(Stakes::High), ..hive.fresh() });
    hive.conclude(id, |_, _| Some(Confirm));
    for (vote, expected) in [(Confirm, 1), (Contradict, 2)] {
        hive.wait(DAY);
        hive.send("v0", Command::Revalidate { belief: id, challenge: false });
        hive.conclude(id, |_, _| Some(vote));
        assert_eq!(marks(&hive)[3..], [(expected, expected); 4]);
    }
    hive.resolve(id, false);
    assert_eq!(marks(&hive), [(1, 1), (1, 1), (1, 1), (2, 2), (2, 2), (2, 2), (2, 2)]);
    let sponsor = hive.standing("agent").summary.reputation;
    assert_eq!((sponsor.right, sponsor.checked), (1, 1));
}

#[test]
fn probes_hold_a_sponsor_to_a_false_claim_but_not_to_one_that_was_once_confirmed() {
    for was_confirmed in [false, true] {
        let mut hive = probing(&["v0", "v1", "v2"]);
        let submission = Submission { stakes: Some(Stakes::High), ..hive.fresh() };
        if was_confirmed {
            let id = hive.submit(submission.clone());
            hive.conclude(id, |who, _| Some(if who < "v3" { Unable } else { Confirm }));
            hive.wait(DAY);
        }
        let id = hive.submit(Submission { recheck: true, ..submission });
        hive.conclude(id, |_, _| Some(Contradict));
        assert_eq!(hive.standing("agent").summary.reputation.checked, u64::from(!was_confirmed));
    }
}

#[test]
fn probes_overrule_a_verdict_that_outvoted_them() {
    let mut hive = probing(&["v0", "v1"]);
    hive.approve(Change::SetPolicy(Policy { faults: 1, ..hive.ledger.policy().clone() }));
    (hive.verifies, hive.restarts) = (true, true);
    let id = hive.submit(hive.fresh());
    let first = hive.belief(id).open_round.unwrap().seats.into_iter().find(|seat| seat.as_str() > "v1").unwrap();
    let belief = hive.conclude(id, |who, _| if who == first.as_str() { Some(Unable) } else { vote(who > "v1") });
    assert_eq!((belief.status, belief.verdict.unwrap().status), (Status::Contradicted, Status::Confirmed));
    hive.live(Duration::from_secs(600), |_, _| Some(Confirm));
    hive.approve(Change::CorrectOutcome { belief: id, truth: true });
    assert!(marks(&hive).iter().all(|(right, checked)| right == checked));
}

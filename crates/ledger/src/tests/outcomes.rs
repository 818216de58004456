//! Who can report an outcome, and what it changes.

use std::time::Duration;

use credence_protocol::api::Receipt;
use credence_protocol::{
    Actor, Answer, Change, Command, Digest, Fraction, Mode, RefusalCode, Role, Stakes, Status, Submission, Task, Vote,
};

use super::hive::{Hive, actor, name, refusal, vote};

fn report(hive: &mut Hive, oracle: &str, belief: Digest, truth: bool) -> Receipt {
    hive.send(oracle, Command::Resolve { belief, truth })
}

fn checked(hive: &Hive) -> (u64, u64) {
    let reports = (0..4).map(|n| hive.standing(&format!("v{n}")).summary.reputation);
    reports.fold((0, 0), |(right, checked), report| (right + report.right, checked + report.checked))
}

#[test]
fn one_oracle_only_reopens_the_round_and_the_threshold_overrides_it() {
    let mut hive = Hive::new(4);
    let id = hive.judge(|_| vote(true)).id;
    assert_eq!(report(&mut hive, "oracle0", id, false), Receipt::Resolved { missing: 1 });
    assert_eq!((hive.belief(id).status, checked(&hive)), (Status::Confirmed, (0, 0)));
    assert_eq!(hive.conclude(id, |_, _| vote(false)).verdict.unwrap().round, 2);

    for truth in [true, false] {
        report(&mut hive, "oracle0", id, truth);
        assert_eq!(hive.belief(id).open_round, None, "an oracle reopens a round once");
    }
    assert_eq!(report(&mut hive, "oracle1", id, true), Receipt::Resolved { missing: 1 });
    assert_eq!(report(&mut hive, "oracle2", id, false), Receipt::Resolved { missing: 0 });
    let belief = hive.belief(id);
    assert_eq!(
        (belief.status, belief.confidence, belief.open_round),
        (Status::Contradicted, Some(Fraction::ZERO), None)
    );
    assert_eq!(checked(&hive), (0, 3), "only the ballots from before the first report are graded");
}

#[test]
fn an_outcome_counts_once_and_outlasts_forgetting() {
    let mut hive = Hive::new(4);
    let submission = hive.fresh();
    let id = hive.judge(|_| vote(true)).id;
    hive.resolve(id, false);
    hive.resolve(id, false);
    assert_eq!(refusal(report(&mut hive, "oracle2", id, true)), Some(RefusalCode::Conflict));
    hive.approve(Change::Forget { belief: id });
    hive.submit(Submission { stakes: Some(Stakes::Critical), recheck: true, ..submission });
    let belief = hive.conclude(id, |_, _| vote(true));
    assert_eq!((belief.status, belief.open_round, checked(&hive)), (Status::Contradicted, None, (0, 3)));
}

#[test]
fn oracles_must_be_independent_and_come_after_the_verdict() {
    let mut hive = Hive::new(4);
    hive.approve(Change::AddActor(Actor { owner: name("oracle0"), ..actor("twin", Role::Oracle) }));
    for called in ["agent", "v0", "v1", "v2", "v3"] {
        let mut party = Actor::clone(hive.ledger.directory().by_name(&name(called)).unwrap());
        party.roles.insert(Role::Oracle);
        hive.approve(Change::UpdateActor(party));
    }
    let id = hive.submit(hive.fresh());
    assert_eq!(refusal(report(&mut hive, "oracle0", id, true)), Some(RefusalCode::Conflict));
    let seated = hive.conclude(id, |_, _| vote(true)).verdict.unwrap().ballots[0].validator.to_string();
    for party in ["agent", &seated, "admin0"] {
        assert_eq!(refusal(report(&mut hive, party, id, true)), Some(RefusalCode::Forbidden));
    }
    for oracle in ["oracle0", "twin"] {
        assert_eq!(report(&mut hive, oracle, id, true), Receipt::Resolved { missing: 1 });
    }
}

#[test]
fn a_late_ballot_counts_unless_it_follows_the_outcome() {
    for (is_before_outcome, graded) in [(true, 4), (false, 3)] {
        let mut hive = Hive::new(4);
        let belief = hive.submit(hive.fresh());
        let mut ballots = hive.answers(belief, |_, _| vote(true));
        let (slow, _) = ballots.pop().unwrap();
        hive.block(ballots);
        hive.wait(Duration::from_secs(1));
        hive.conclude(belief, |who, _| if who != slow { vote(true) } else { None });
        let late = Command::Cast { belief, round: 1, answer: Answer::new(Vote::Confirm, ""), salt: None };
        if is_before_outcome {
            hive.send(&slow, late.clone());
        }
        report(&mut hive, "oracle0", belief, true);
        hive.send(&slow, late);
        hive.resolve(belief, true);
        assert_eq!(checked(&hive), (graded, graded));
    }
}

#[test]
fn taking_both_sides_is_wrong_whatever_the_truth() {
    let mut hive = Hive::new(4);
    let id = hive.submit(Submission { mode: Some(Mode::Pbft), ..hive.fresh() });
    hive.conclude(id, |validator, task| vote(validator != "v0" || task != Task::Reconsider));
    hive.resolve(id, true);
    assert_eq!(checked(&hive), (3, 4));
    hive.approve(Change::CorrectOutcome { belief: id, truth: false });
    assert_eq!(checked(&hive), (0, 4));
}

#[test]
fn a_correction_leaves_the_standing_that_the_truth_would_have() {
    let [corrected, true_at_once] = [false, true].map(|first_report| {
        let mut hive = Hive::new(4);
        super::trust::bootstrap(&mut hive, 50);
        let id =
            hive.submit(Submission { mode: Some(Mode::Pbft), confidence: Some(Fraction::percent(90)), ..hive.fresh() });
        hive.conclude(id, |validator, _| vote(validator != "v3"));
        hive.resolve(id, first_report);
        if !first_report {
            hive.approve(Change::CorrectOutcome { belief: id, truth: true });
        }
        let belief = hive.belief(id);
        assert_eq!((belief.status, belief.outcome.unwrap().corrected), (Status::Confirmed, !first_report));
        ["v0", "v3", "agent"].map(|called| {
            let mut report = hive.standing(called);
            report.evidence.iter_mut().flat_map(|it| &mut it.trust).for_each(|trust| trust.events.clear());
            report
        })
    });
    assert_eq!(corrected, true_at_once);
}

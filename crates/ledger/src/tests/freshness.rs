//! A verdict is never erased by not knowing, and never silently out of date.

use std::time::Duration;

use credence_protocol::Vote::{Confirm, Contradict, Unable};
use credence_protocol::api::Receipt;
use credence_protocol::{
    Change, Command, Digest, Doubt, EventKind, Fraction, RefusalCode, Stakes, Status, Submission, Task, Trigger, Vote,
};

use super::hive::{DAY, Hive, name, refusal, vote};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
const ALL: &[&str] = &["v0", "v1", "v2", "v3"];

fn decided(vote: Vote) -> (Hive, Digest) {
    let mut hive = Hive::strict();
    let id = hive.put("agent", r#"{"content": "x"}"#, vote).id;
    (hive, id)
}

fn report_change(hive: &mut Hive, validators: &[&str], belief: Digest) {
    hive.block(
        validators.iter().map(|it| (it.to_string(), Command::Revalidate { belief, challenge: false })).collect(),
    );
}

fn rounds(hive: &Hive, id: Digest) -> usize {
    hive.history(id).iter().filter(|what| matches!(what, EventKind::Verdict(_) | EventKind::Attempt(_))).count()
}

fn wrong_marks(hive: &Hive) -> u64 {
    let reports = ALL.iter().chain(&["agent"]).map(|who| hive.standing(who).summary.reputation);
    reports.map(|report| report.checked - report.right).sum()
}

#[test]
fn no_request_and_no_fault_short_of_knowledge_erases_a_verdict() {
    type Judge = fn(&str, bool) -> Option<Vote>;
    let judges: [(Judge, &[&str]); 4] = [
        (|_, _| None, &[]),
        (|_, _| Some(Unable), ALL),
        (
            |who, truth| {
                if who < "v2" {
                    vote(truth)
                } else if who == "v2" {
                    vote(!truth)
                } else {
                    Some(Unable)
                }
            },
            &[],
        ),
        (|who, truth| if who == "v0" { vote(truth) } else { Some(Unable) }, &["v1"]),
    ];
    for (judge, broken) in judges {
        for (truth, deadline) in [(true, None), (true, Some(1)), (false, None), (false, Some(1))] {
            let (mut hive, id) = decided(vote(truth).unwrap());
            let before = hive.belief(id);
            hive.broken = broken;
            hive.submit(Submission { stakes: Some(Stakes::Critical), deadline, ..Submission::text("x") });
            let after = hive.conclude(id, |who, _| judge(who, truth));
            assert_eq!(
                (after.status, after.confidence, &after.verdict),
                (before.status, before.confidence, &before.verdict)
            );
            assert_eq!(after.check_stakes(Stakes::Critical).unwrap_err().code, RefusalCode::Inconclusive);
            assert_eq!(after.check_stakes(Stakes::Low), Ok(()));
        }
    }
}

#[test]
fn a_hurried_round_cannot_take_the_place_of_a_critical_check() {
    for out_of_time in [None, Some(Unable)] {
        let (mut hive, id) = decided(Confirm);
        hive.submit(Submission { stakes: Some(Stakes::Critical), deadline: Some(1), ..Submission::text("x") });
        assert_eq!(hive.conclude(id, |_, _| out_of_time).status, Status::Confirmed);
        hive.live(5 * SECOND, |_, _| Some(Confirm));
        let belief = hive.belief(id);
        assert_eq!(
            (belief.verdict.unwrap().stakes, belief.last_attempt, belief.check_due),
            (Stakes::Critical, None, None)
        );
    }
}

#[test]
fn a_verdict_falls_to_real_dissent_or_when_its_source_no_longer_backs_it() {
    type Judge = fn(&str) -> Option<Vote>;
    let (split, unknown): (Judge, Judge) = (|who| vote(who < "v2"), |_| Some(Unable));
    for (first, judge, status) in [
        (Confirm, split, Status::Stale),
        (Confirm, unknown, Status::Stale),
        (Contradict, split, Status::Inconclusive),
        (Contradict, unknown, Status::Inconclusive),
        (Contradict, |who| Some(if who == "v0" { Contradict } else { Unable }), Status::Contradicted),
    ] {
        let (mut hive, id) = decided(first);
        report_change(&mut hive, &["v0"], id);
        let belief = hive.conclude(id, |who, _| judge(who));
        assert_eq!((belief.status, belief.check_due), (status, None));
    }
}

#[test]
fn asking_again_does_not_wear_a_contradiction_away() {
    let (mut hive, id) = decided(Contradict);
    hive.wait(MINUTE);
    hive.submit(Submission { recheck: true, ..Submission::text("x") });
    let belief = hive.conclude(id, |_, _| Some(Unable));
    assert!(belief.status == Status::Contradicted && belief.last_attempt.is_some());
}

#[test]
fn broken_judges_are_tried_again_ever_more_seldom_and_at_once_when_mended() {
    let (mut hive, id) = decided(Confirm);
    hive.broken = ALL;
    report_change(&mut hive, &["v0"], id);
    hive.live(10 * MINUTE, |_, _| Some(Unable));
    let belief = hive.belief(id);
    assert_eq!((belief.status, belief.check_due), (Status::Confirmed, Some(Trigger::SourceChanged)));
    assert_eq!((belief.last_attempt.unwrap().reason, rounds(&hive, id)), (Some(Doubt::Broken), 8));

    hive.broken = &[];
    hive.send("v1", Command::Mended { beliefs: vec![Digest::ZERO, id] });
    let belief = hive.conclude(id, |_, _| Some(Contradict));
    assert_eq!((belief.status, belief.check_due, belief.last_attempt), (Status::Contradicted, None, None));
    hive.send("v1", Command::Mended { beliefs: vec![id] });
    assert_eq!(hive.ledger.next_due(), None);
}

#[test]
fn a_first_round_is_tried_again_only_if_its_broken_judges_could_have_decided_it() {
    for (broken, reason, status) in
        [(ALL, Doubt::Broken, Status::Confirmed), (&ALL[..1], Doubt::Unknown, Status::Inconclusive)]
    {
        let mut hive = Hive::strict();
        hive.broken = broken;
        let belief = hive.judge(|_| Some(Unable));
        assert_eq!(belief.verdict.unwrap().reason, Some(reason));
        hive.broken = &[];
        hive.live(MINUTE, |_, _| Some(Confirm));
        assert_eq!(hive.belief(belief.id).status, status);
    }
}

#[test]
fn forgetting_erases_the_ballots_of_an_attempt() {
    let (mut hive, belief) = decided(Confirm);
    hive.broken = ALL;
    report_change(&mut hive, &["v0"], belief);
    hive.conclude(belief, |_, _| Some(Unable));
    hive.approve(Change::Forget { belief });
    assert!(hive.belief(belief).last_attempt.unwrap().ballots.iter().all(|ballot| ballot.reasoning.is_empty()));
}

#[test]
fn a_changed_source_waits_for_no_back_off_and_resets_it() {
    let (mut hive, id) = decided(Confirm);
    for _ in 0..8 {
        hive.send("agent", Command::Revalidate { belief: id, challenge: false });
        hive.live(hive.belief(id).recheck_after.unwrap().since(hive.now), |_, _| Some(Confirm));
    }
    assert_eq!(hive.belief(id).recheck_after, Some(hive.now + 256 * MINUTE));
    report_change(&mut hive, &["v0"], id);
    assert_eq!(hive.belief(id).check_due, Some(Trigger::SourceChanged));
    let belief = hive.conclude(id, |_, _| Some(Contradict));
    assert_eq!((belief.status, belief.check_due), (Status::Contradicted, None));
    assert_eq!(belief.recheck_after, Some(hive.now + MINUTE));
}

#[test]
fn a_changed_source_waits_neither_for_other_checks_nor_for_a_long_deadline() {
    let (mut hive, id) = decided(Confirm);
    let others = [(); 3].map(|()| hive.judge(|_| vote(true)).id);
    hive.wait(DAY);
    for belief in others {
        hive.send("agent", Command::Revalidate { belief, challenge: false });
    }
    hive.submit(Submission { recheck: true, deadline: Some(86_400), ..Submission::text("x") });
    report_change(&mut hive, &["v0"], id);
    assert_eq!(hive.ledger.open_rounds(), 4);
    assert_eq!(hive.belief(id).open_round.unwrap().round, 3);
}

#[test]
fn a_change_during_a_round_is_still_due_after_it() {
    let (mut hive, id) = decided(Confirm);
    hive.submit(Submission { stakes: Some(Stakes::Medium), ..Submission::text("x") });
    let from_the_old_source = hive.answers(id, |_, _| Some(Confirm));
    report_change(&mut hive, &["v0"], id);
    hive.block(from_the_old_source);
    assert_eq!(hive.belief(id).check_due, Some(Trigger::SourceChanged));
    assert_eq!(hive.conclude(id, |_, _| Some(Contradict)).status, Status::Contradicted);
}

#[test]
fn one_validator_crying_wolf_slows_only_itself() {
    let (mut hive, id) = decided(Confirm);
    for _ in 0..600 {
        report_change(&mut hive, &["v3"], id);
        hive.live(SECOND, |_, _| Some(Confirm));
    }
    assert!(rounds(&hive, id) <= 11, "{}", rounds(&hive, id));
    report_change(&mut hive, &["v0"], id);
    assert_eq!(hive.conclude(id, |_, _| Some(Contradict)).status, Status::Contradicted);
}

#[test]
fn a_recheck_within_the_back_off_shows_as_due_and_then_runs() {
    let (mut hive, id) = decided(Confirm);
    hive.submit(Submission { recheck: true, ..Submission::text("x") });
    let waiting = hive.belief(id);
    assert_eq!((waiting.check_due, waiting.revalidate_at), (Some(Trigger::Request), waiting.recheck_after));
    hive.live(MINUTE, |_, _| Some(Contradict));
    assert_eq!(hive.belief(id).status, Status::Contradicted);
}

#[test]
fn experience_against_a_status_has_it_judged_again() {
    for (first, held, is_due) in
        [(Confirm, false, true), (Confirm, true, false), (Contradict, true, true), (Unable, false, true)]
    {
        let (mut hive, belief) = decided(first);
        hive.send("agent", Command::Use { belief, key: name("once"), stakes: None, held: Some(held) });
        assert_eq!(hive.belief(belief).check_due, is_due.then_some(Trigger::Experience));
        hive.live(MINUTE, |_, _| Some(first));
        assert_eq!((rounds(&hive, belief), wrong_marks(&hive)), (1 + usize::from(is_due), 0));
    }
}

#[test]
fn an_outcome_gives_way_when_the_world_changes_and_nobody_loses_by_it() {
    let (mut hive, id) = decided(Confirm);
    hive.resolve(id, true);
    report_change(&mut hive, &["v0"], id);
    assert!(hive.conclude(id, |_, _| Some(Confirm)).outcome.is_some());
    hive.wait(SECOND);
    report_change(&mut hive, &["v1"], id);
    let belief = hive.conclude(id, |_, _| Some(Contradict));
    assert_eq!((belief.status, belief.outcome), (Status::Contradicted, None));
    hive.resolve(id, false);
    assert_eq!(wrong_marks(&hive), 0);
}

#[test]
fn oracles_can_report_a_change_that_no_validator_can_see() {
    let (mut hive, id) = decided(Unable);
    hive.resolve(id, true);
    assert_eq!(
        refusal(hive.send("oracle0", Command::Resolve { belief: id, truth: false })),
        Some(RefusalCode::Conflict)
    );
    hive.send("agent", Command::Revalidate { belief: id, challenge: false });
    hive.live(DAY, |_, _| Some(Unable));
    assert_eq!(hive.belief(id).status, Status::Confirmed);
    hive.resolve(id, false);
    assert_eq!((hive.belief(id).status, wrong_marks(&hive)), (Status::Contradicted, 0));
}

#[test]
fn ballots_from_before_a_reported_change_are_not_graded_by_what_came_after() {
    for (reporters, wrong) in [(&ALL[..1], 4), (&ALL[..2], 0)] {
        let (mut hive, id) = decided(Confirm);
        report_change(&mut hive, reporters, id);
        assert_eq!(
            hive.send("oracle0", Command::Resolve { belief: id, truth: false }),
            Receipt::Resolved { missing: 1 }
        );
        hive.resolve(id, false);
        assert_eq!(wrong_marks(&hive), wrong);
    }
}

#[test]
fn validators_cannot_overturn_an_outcome_by_repeating_their_mistake() {
    let (mut hive, id) = decided(Confirm);
    hive.resolve(id, false);
    for vote in [Confirm, Unable, Confirm] {
        report_change(&mut hive, ALL, id);
        assert_eq!(hive.conclude(id, |_, _| Some(vote)).status, Status::Contradicted);
    }
}

#[test]
fn a_challenge_that_searched_for_nothing_earns_nothing_and_ends() {
    const PLACED: &str = r#"{"content": "x", "confidence": 0.7, "context": {"scale": "10"}}"#;
    for vote in [Confirm, Unable] {
        let mut hive = Hive::strict();
        hive.searches = false;
        let id = hive.put("agent", PLACED, Confirm).id;
        hive.live(DAY, |_, _| Some(vote));
        let belief = hive.belief(id);
        assert_eq!((belief.status, belief.confidence), (Status::Confirmed, Some(Fraction::percent(69))));
        assert_eq!(rounds(&hive, id), 2);
    }

    let mut hive = Hive::strict();
    let id = hive.put("agent", PLACED, Confirm).id;
    hive.wait(MINUTE);
    hive.block(hive.answers(id, |_, _| Some(Confirm)));
    hive.searches = false;
    hive.live(DAY, |_, _| Some(Confirm));
    assert!(hive.history(id).contains(&EventKind::Varied { round: 3, reach: None }));
}

#[test]
fn rounds_wait_for_judges_that_are_slow_and_at_work() {
    for stakes in [Stakes::Low, Stakes::High] {
        let mut hive = Hive::new(4);
        let ids = [(); 20].map(|()| hive.submit(Submission { stakes: Some(stakes), ..hive.fresh() }));
        while hive.ledger.open_rounds() > 0 {
            hive.now = hive.now + 20 * SECOND;
            let oldest = |who: &&str| {
                ids.iter().find_map(|id| hive.answers(*id, |it, _| (it == *who).then_some(Contradict)).pop())
            };
            hive.block(ALL.iter().filter_map(oldest).collect());
            // Only judging is slow.
            let openings =
                ids.iter().flat_map(|id| hive.answers(*id, |_, task| (task == Task::Open).then_some(Contradict)));
            hive.block(openings.collect());
            hive.now = hive.now + 10 * SECOND;
            hive.time_out_all();
        }
        assert!(ids.iter().all(|id| hive.belief(*id).status == Status::Contradicted));
        assert!(ALL.iter().all(|who| hive.merit(who).season.soft_violations == 0));
    }
}

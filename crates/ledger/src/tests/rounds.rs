//! Seats, ballots, seals and deadlines.

use std::time::Duration;

use credence_protocol::{
    Actor, Answer, Change, Command, Digest, Doubt, Fraction, Mode, Policy, RefusalCode, Role, Stakes, Status,
    Submission, Task, Vote,
};

use super::hive::{Hive, actor, name, refusal, vote};

const EVERY_STAKES: [Stakes; 4] = [Stakes::Low, Stakes::Medium, Stakes::High, Stakes::Critical];

fn at(hive: &Hive, stakes: Stakes) -> Submission {
    Submission { stakes: Some(stakes), ..hive.fresh() }
}

fn time_out(hive: &mut Hive, nodes: &[&str]) {
    let phases: Vec<_> = hive.ledger.phases().map(|(phase, _)| phase).collect();
    hive.block(nodes.iter().map(|node| (node.to_string(), Command::Timeout(phases.clone()))).collect());
}

#[test]
fn f_liars_neither_make_nor_veto_a_verdict_whatever_they_do() {
    type Lie = fn(Task, bool) -> Option<Vote>;
    let lies: [Lie; 4] = [
        |_, truth| vote(!truth),
        |_, _| None,
        |task, truth| if task != Task::Open { vote(!truth) } else { None },
        |task, truth| vote(truth != (task == Task::Reconsider)),
    ];
    for (nodes, liars) in [(1, &[][..]), (4, &["v3"]), (7, &["v0", "v6"])] {
        for (stakes, lie) in EVERY_STAKES.into_iter().flat_map(|stakes| lies.map(|lie| (stakes, lie))) {
            let mut hive = Hive::new(nodes);
            for truth in [true, false, true, false] {
                hive.restarts = truth;
                let id = hive.submit(at(&hive, stakes));
                let belief =
                    hive.conclude(id, |who, task| if liars.contains(&who) { lie(task, truth) } else { vote(truth) });
                assert_eq!(belief.status, if truth { Status::Confirmed } else { Status::Contradicted }, "{belief:#?}");
            }
        }
    }
}

#[test]
fn a_round_without_a_winner_draws_once_more_and_says_why() {
    type Judge = fn(&str) -> Option<Vote>;
    let judges: [(Judge, Doubt); 4] = [
        (|_| Some(Vote::Unable), Doubt::Unknown),
        (|who| Some(if who == "v0" { Vote::Confirm } else { Vote::ContextMismatch }), Doubt::Unknown),
        (|_| None, Doubt::Silent),
        (|who| if ["v0", "v1"].contains(&who) { vote(who == "v0") } else { Some(Vote::Unable) }, Doubt::Split),
    ];
    for (judge, doubt) in judges {
        let belief = Hive::new(4).judge(judge);
        let verdict = belief.verdict.unwrap();
        assert_eq!((belief.status, verdict.reason, verdict.seats), (Status::Inconclusive, Some(doubt), 4));
        assert_eq!(belief.confidence.is_some(), doubt == Doubt::Split);
    }
}

#[test]
fn a_round_waits_only_a_grace_for_a_ballot_that_cannot_matter_and_keeps_it_if_it_comes() {
    let mut hive = Hive::new(4);
    let id = hive.submit(hive.fresh());
    let mut answers = hive.answers(id, |_, _| vote(true));
    let late = answers.pop().unwrap();
    hive.block(answers);
    hive.wait(Duration::from_millis(250));
    hive.block(hive.answers(id, |who, _| if who != late.0 { vote(true) } else { None }));
    assert_eq!(hive.ledger.next_due(), Some(hive.now + Duration::from_millis(250)));
    hive.wait(Duration::from_millis(249));
    assert_eq!(hive.belief(id).status, Status::Pending);
    hive.wait(Duration::from_millis(1));
    assert_eq!(hive.belief(id).verdict.unwrap().absent, [name(&late.0)]);

    for _ in 0..8 {
        assert!(hive.judge(|_| vote(true)).verdict.unwrap().ballots.iter().all(|it| it.validator != name(&late.0)));
    }
    hive.block(vec![late.clone()]);
    hive.block(vec![late]);
    assert_eq!(hive.belief(id).late_ballots.len(), 1);
}

#[test]
fn a_draw_that_adds_only_a_long_silent_validator_waits_only_a_grace() {
    let mut hive = Hive::new(4);
    let abstain = |who: &str| if who == "v3" { None } else { Some(Vote::Unable) };
    hive.judge(abstain);
    let id = hive.submit(hive.fresh());
    hive.block(hive.answers(id, |who, _| abstain(who)));
    assert_eq!(hive.belief(id).open_round.unwrap().seats.last(), Some(&name("v3")));
    hive.wait(Duration::from_millis(250));
    assert_eq!(hive.belief(id).verdict.unwrap().reason, Some(Doubt::Unknown));
}

#[test]
fn a_sample_whose_missing_ballot_could_outweigh_the_rest_seats_everyone_after_a_grace() {
    let mut hive = Hive::new(4);
    let id = hive.submit(hive.fresh());
    let mut answers = hive.answers(id, |_, _| vote(true));
    answers.pop();
    for (_, command) in &mut answers {
        if let Command::Cast { answer, .. } = command {
            answer.confidence = credence_protocol::Fraction::percent(20);
        }
    }
    hive.block(answers);
    hive.wait(Duration::from_millis(250));
    let belief = hive.belief(id);
    assert_eq!((belief.status, belief.open_round.unwrap().seats.len()), (Status::Pending, 4));
}

#[test]
fn only_more_than_f_nodes_can_time_a_phase_out() {
    let mut hive = Hive::new(4);
    let id = hive.submit(hive.fresh());
    let seats = |hive: &Hive| hive.belief(id).open_round.unwrap().seats.len();
    time_out(&mut hive, &["node0"]);
    time_out(&mut hive, &["node0"]);
    assert_eq!(refusal(hive.send("v1", Command::Timeout(Vec::new()))), Some(RefusalCode::Forbidden));
    assert_eq!(seats(&hive), 3);
    time_out(&mut hive, &["node1"]);
    assert_eq!(seats(&hive), 4);
}

#[test]
fn a_shortened_deadline_makes_no_verdict_and_cannot_wipe_one_out() {
    let mut hive = Hive::new(7);
    let submission = hive.fresh();
    let id = hive.submit(Submission { deadline: Some(1), ..submission.clone() });
    hive.block(hive.answers(id, |_, _| vote(true))[..3].to_vec());
    assert_eq!(hive.conclude(id, |_, _| None).verdict.unwrap().reason, Some(Doubt::Silent));

    hive.wait(Duration::from_secs(60));
    hive.submit(submission.clone());
    assert_eq!(hive.conclude(id, |_, _| vote(false)).status, Status::Contradicted);
    hive.wait(Duration::from_secs(120));
    hive.submit(Submission { deadline: Some(1), recheck: true, ..submission });
    assert!(hive.belief(id).open_round.is_some());
    assert_eq!(hive.conclude(id, |_, _| None).status, Status::Contradicted);
}

#[test]
fn a_sealed_ballot_cannot_be_skipped_changed_or_copied() {
    let mut hive = Hive::new(4);
    let id = hive.submit(at(&hive, Stakes::High));
    let cast = |vote, salt| Command::Cast { belief: id, round: 1, answer: Answer::new(vote, ""), salt };
    let mut seals = hive.answers(id, |_, _| vote(true));
    let (honest, copier) = (seals[0].0.clone(), seals[1].0.clone());
    assert_eq!(refusal(hive.send(&honest, cast(Vote::Confirm, None))), Some(RefusalCode::Conflict));
    seals[1].1 = seals[0].1.clone();
    hive.block(seals);
    for (who, vote) in [(&honest, Vote::Contradict), (&copier, Vote::Confirm)] {
        assert_eq!(refusal(hive.send(who, cast(vote, Some(Digest::ZERO)))), Some(RefusalCode::Invalid));
    }
    assert_eq!(refusal(hive.send(&honest, cast(Vote::Confirm, Some(Digest::ZERO)))), None);
}

#[test]
fn sending_a_belief_again_opens_a_round_only_for_higher_stakes_or_after_the_back_off() {
    let mut hive = Hive::new(4);
    let plain = hive.fresh();
    let mut send = |after_seconds, recheck, stakes| {
        hive.wait(Duration::from_secs(after_seconds));
        let id = hive.submit(Submission { recheck, stakes, ..plain.clone() });
        hive.conclude(id, |_, _| vote(true)).verdict.map(|verdict| (verdict.round, verdict.stakes)).unwrap()
    };
    assert_eq!(send(0, false, None), (1, Stakes::Low));
    assert_eq!(send(60, false, None), (1, Stakes::Low));
    assert_eq!(send(0, true, None), (2, Stakes::Low));
    assert_eq!(send(119, true, None), (2, Stakes::Low));
    assert_eq!(send(0, false, Some(Stakes::Critical)), (3, Stakes::Critical));
    assert_eq!(send(240, true, None), (4, Stakes::Critical));
}

#[test]
fn a_confirmed_belief_shows_a_contradiction_of_its_text_in_an_overlapping_context() {
    let mut hive = Hive::new(4);
    let mut judged = |key: &str, value: &str, truth| {
        let id =
            hive.submit(Submission { context: [(name(key), value.into())].into(), ..Submission::text("it is up") });
        hive.conclude(id, |_, _| vote(truth))
    };
    let contradicted = judged("region", "east", false).id;
    assert_eq!(judged("region", "west", true).disputed_by, []);
    assert_eq!(judged("attempt", "2", true).disputed_by, [contradicted]);
}

#[test]
fn seats_go_to_distinct_owners_other_than_the_sponsor_and_wait_for_room() {
    let mut hive = Hive::new(4);
    let record = |hive: &Hive, who| Actor::clone(hive.ledger.directory().by_name(&name(who)).unwrap());
    let mut both = record(&hive, "v0");
    both.roles.insert(Role::Agent);
    hive.approve(Change::UpdateActor(both));
    hive.approve(Change::AddActor(Actor { owner: name("node0"), ..actor("twin", Role::Validator) }));
    hive.approve(Change::RevokeActor { name: name("twin") });
    let critical = Submission { mode: Some(Mode::Pbft), confidence: Some(Fraction::HALF), ..hive.fresh() };
    assert_eq!(refusal(hive.send("v0", Command::Submit(critical.into()))), Some(RefusalCode::TooFewValidators));

    for who in ["v2", "v3"] {
        let mut narrow = record(&hive, who);
        narrow.validator.as_mut().unwrap().capacity = 1;
        hive.approve(Change::UpdateActor(narrow));
    }
    hive.approve(Change::SetPolicy(Policy { open_rounds_per_agent: 3, ..hive.ledger.policy().clone() }));
    let ids = [(); 3].map(|()| hive.submit(hive.fresh()));
    assert_eq!(refusal(hive.send("agent", Command::Submit(hive.fresh().into()))), Some(RefusalCode::Busy));
    assert_eq!(hive.belief(ids[2]).open_round.unwrap().seats, []);
    assert!(hive.ledger.phases().all(|(phase, _)| phase.belief != ids[2]));
    assert!(ids.into_iter().all(|id| hive.conclude(id, |_, _| vote(true)).status == Status::Confirmed));
}

//! What agents and validators might try, to get a verdict or a standing that they have not earned.

use std::cell::Cell;
use std::time::Duration;

use credence_protocol::Vote::{Confirm, Contradict, Unable};
use credence_protocol::standing::Ruling;
use credence_protocol::{Answer, Change, Command, Digest, Fraction, Role, Stakes, Status, Submission, Task};

use super::hive::{Hive, actor, name, vote};
use crate::Reader;

const DEADLINE: Duration = Duration::from_secs(30);

/// Four nodes, so f is 1, and eight validators.
fn roomy() -> Hive {
    let mut hive = Hive::new(4);
    (4..8).for_each(|n| hive.approve(Change::AddActor(actor(&format!("v{n}"), Role::Validator))));
    hive
}

fn sealed(hive: &mut Hive) -> Digest {
    hive.submit(Submission { stakes: Some(Stakes::High), ..hive.fresh() })
}

fn is_silent(hive: &Hive, validator: &str) -> bool {
    Reader::new(&hive.store).silent_validators(hive.now).unwrap().contains_key(&name(validator))
}

#[test]
fn a_lucky_draw_makes_no_verdict_because_dissent_or_doubt_seats_everyone() {
    for third in [Some(Contradict), Some(Unable), None] {
        let mut hive = roomy();
        let id = hive.submit(hive.fresh());
        let seats = hive.belief(id).open_round.unwrap().seats;
        let belief = hive.conclude(id, |who, _| match seats.iter().position(|seat| seat.as_str() == who) {
            Some(0 | 1) => Some(Confirm),
            Some(_) => third,
            None => Some(Contradict),
        });
        assert_eq!((belief.status, belief.verdict.unwrap().seats), (Status::Contradicted, 8));
    }
    assert_eq!(roomy().judge(|_| vote(true)).verdict.unwrap().seats, 3);
}

#[test]
fn junk_context_buys_no_new_draw() {
    let mut hive = roomy();
    hive.put("agent", r#"{"content": "x"}"#, Contradict);
    for junk in 0..20 {
        let id =
            hive.submit(Submission { context: [(name("junk"), junk.to_string())].into(), ..Submission::text("x") });
        assert_eq!(hive.belief(id).open_round.unwrap().seats.len(), 8);
        assert_ne!(hive.conclude(id, |who, _| vote(who < "v2")).status, Status::Confirmed);
    }
}

#[test]
fn the_last_checkpoint_does_not_fix_the_draw() {
    let hive = Hive::new(7);
    let draws = (0..20).map(|millis| {
        let mut twin = hive.twin();
        twin.now = twin.now + Duration::from_millis(millis);
        let id = twin.submit(Submission::text("x"));
        twin.belief(id).open_round.unwrap().seats
    });
    assert!(draws.collect::<std::collections::BTreeSet<_>>().len() > 10);
}

#[test]
fn a_sponsor_answers_for_its_highest_claim_whatever_it_does_next() {
    let claiming = |percent| Submission { confidence: Some(Fraction::percent(percent)), ..Submission::text("x") };
    let [stays, retracts, lowers, returns] =
        [(false, false), (true, false), (false, true), (true, true)].map(|(retracts, lowers)| {
            let mut hive = Hive::strict();
            super::trust::bootstrap(&mut hive, 50);
            let belief = hive.submit(claiming(95));
            hive.conclude(belief, |_, _| Some(Contradict));
            if retracts {
                hive.send("agent", Command::Retract { belief });
            }
            if lowers {
                hive.submit(claiming(1));
            }
            hive.resolve(belief, false);
            let summary = hive.standing("agent").summary;
            (summary.trust, summary.reputation)
        });
    assert_eq!(stays.0, Some(Fraction::percent(30)));
    assert_eq!([retracts, lowers, returns], [stays; 3]);
}

#[test]
fn nobody_seals_once_a_ballot_is_open() {
    for mut hive in [Hive::new(4), roomy()] {
        // In the second round, v3 has long been silent, and is passed over.
        for _ in 0..2 {
            let (id, is_open) = (sealed(&mut hive), Cell::new(false));
            hive.conclude(id, |who, task| {
                assert!(task != Task::Seal || !is_open.get(), "{who} is asked to seal");
                is_open.set(task == Task::Open);
                (who != "v3").then_some(if who == "v0" { Confirm } else { Unable })
            });
        }
    }
}

#[test]
fn junk_clears_no_silence_and_a_real_answer_does() {
    let mut hive = Hive::new(4);
    let missed = sealed(&mut hive);
    hive.conclude(missed, |who, _| (who != "v3").then_some(Confirm));
    let cast = |belief, round| Command::Cast { belief, round, answer: Answer::new(Confirm, ""), salt: None };
    let seal = |belief| Command::Seal { belief, round: 1, seal: Digest::ZERO };
    for junk in [cast(Digest::ZERO, 1), cast(missed, 1), cast(missed, 9), seal(missed), seal(Digest::ZERO)] {
        hive.send("v3", junk);
        assert!(is_silent(&hive, "v3"));
    }

    let passed_over = sealed(&mut hive);
    hive.conclude(passed_over, |who, _| (who != "v3").then_some(Confirm));
    hive.send("v3", cast(passed_over, 1));
    assert!(is_silent(&hive, "v3") && hive.belief(passed_over).late_ballots.is_empty());
    hive.send("v3", seal(passed_over));
    assert!(!is_silent(&hive, "v3"));
}

#[test]
fn a_liar_that_answers_other_rounds_holds_one_up_for_four_deadlines() {
    let mut hive = Hive::new(4);
    let id = sealed(&mut hive);
    hive.block(hive.answers(id, |who, _| (who != "v3").then_some(Confirm)));
    for _ in 0..4 {
        assert!(hive.answers(id, |who, _| (who != "v3").then_some(Confirm)).is_empty());
        hive.now = hive.now + DEADLINE;
        let other = sealed(&mut hive);
        hive.conclude(other, |_, _| Some(Confirm));
        hive.time_out_all();
    }
    hive.block(hive.answers(id, |_, _| Some(Confirm)));
    assert_eq!(hive.belief(id).status, Status::Confirmed);
}

#[test]
fn barring_a_validator_does_not_lower_f() {
    let mut hive = Hive::new(4);
    hive.approve(Change::Rule { name: name("v3"), ruling: Ruling::Deception });
    let belief = hive.judge(|who| Some(if who == "v0" { Confirm } else { Unable }));
    assert_eq!((belief.status, belief.verdict.unwrap().f), (Status::Inconclusive, 1));
}

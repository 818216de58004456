//! Earned confidence, and challenges.

use std::time::Duration;

use credence_protocol::Vote::{Confirm, ContextMismatch, Contradict};
use credence_protocol::{
    Actor, Change, Command, EventKind, Fraction, Grounds, Reach, Status, Submission, ValidatorKind, ValidatorProfile,
};

use super::hive::{DAY, Hive, name};

const HOUR: Duration = Duration::from_secs(3600);
const PLACED: &str = r#""context": {"environment": "staging", "region": "eu", "service": "billing"}"#;

fn placed(confidence: &str) -> String {
    format!(r#"{{"content": "x", "confidence": {confidence}, {PLACED}}}"#)
}

#[test]
fn using_and_resending_a_belief_for_ninety_days_earns_it_nothing() {
    for claim in [50, 65, 95].map(Fraction::percent) {
        let mut hive = Hive::new(4);
        let claimed = |text| Submission { confidence: Some(claim), ..Submission::text(text) };
        let (used, idle) = (hive.submit(claimed("used")), hive.submit(claimed("idle")));
        for day in 0..=91 {
            hive.live(DAY, |_, _| Some(Confirm));
            assert!(hive.belief(used).confidence <= hive.belief(idle).confidence, "{claim}, day {day}");
            let uses = (0..12).map(|n| Command::Use {
                belief: used,
                key: name(&format!("{day} {n}")),
                stakes: None,
                held: None,
            });
            hive.block(uses.map(|command| ("agent".into(), command)).collect());
            let surer = Fraction::from_millionths(claim.millionths() + day * 10_000);
            hive.submit(Submission { confidence: Some(surer), recheck: true, ..claimed("used") });
        }
        assert!(hive.belief(used).verdict.unwrap().round > 80 && hive.belief(used).uses == 92 * 12);
    }
}

#[test]
fn a_challenge_with_a_newcomer_unlocks_the_higher_bands() {
    let mut hive = Hive::strict();
    let first = hive.put("agent", &placed("0.7"), Confirm);
    assert_eq!((first.confidence, first.missing), (Some(Fraction::percent(69)), vec!["a challenge survived".into()]));
    assert_eq!(first.verdict.unwrap().grounds, Some(Grounds::IndependentAgents));
    hive.live(HOUR, |asked, _| {
        let is_elsewhere = asked.statement.context["environment"] == "production";
        assert!(asked.challenge != is_elsewhere && asked.own_context.is_some() == is_elsewhere);
        Some(if is_elsewhere { ContextMismatch } else { Confirm })
    });
    let challenged = hive.belief(first.id);
    assert_eq!((challenged.status, challenged.confidence), (Status::Confirmed, Some(Fraction::percent(87))));
    assert_eq!((challenged.reach, challenged.missing), (Some(Reach::Contextual), vec![]));

    // Nobody is new any more.
    hive.send("agent", Command::Revalidate { belief: first.id, challenge: true });
    hive.live(HOUR, |_, _| Some(Confirm));
    let again = hive.belief(first.id);
    assert_eq!((again.verdict.unwrap().round, again.confidence), (4, challenged.confidence));
}

#[test]
fn a_newcomers_late_ballot_still_makes_the_challenge_count() {
    let mut hive = Hive::strict();
    let first = hive.put("agent", r#"{"content": "x", "confidence": 0.7}"#, Confirm);
    let (id, seated) = (first.id, first.verdict.unwrap().ballots);
    let is_old = |validator: &str| seated.iter().any(|ballot| ballot.validator.as_str() == validator);
    hive.wait(HOUR);
    let late = hive.answers(id, |validator, _| (!is_old(validator)).then_some(Confirm));
    assert_eq!(hive.conclude(id, |validator, _| is_old(validator).then_some(Confirm)).confidence, first.confidence);
    hive.block(late);
    assert_eq!(hive.belief(id).confidence, Some(Fraction::percent(87)));
    assert!(hive.history(id).contains(&EventKind::ChallengeSurvived { round: 2 }));
}

#[test]
fn documentation_alone_stays_under_the_top_band() {
    let mut hive = Hive::strict();
    for old in hive.ledger.directory().validators().cloned().collect::<Vec<_>>() {
        let profile = ValidatorProfile { kind: ValidatorKind::Documentation, ..old.validator.clone().unwrap() };
        hive.approve(Change::UpdateActor(Actor { validator: Some(profile), ..Actor::clone(&old) }));
    }
    let id = hive.put("agent", &placed("0.9"), Confirm).id;
    hive.live(HOUR, |_, _| Some(Confirm));
    let belief = hive.belief(id);
    assert_eq!((belief.confidence, belief.reach), (Some(Fraction::percent(89)), Some(Reach::General)));
    assert_eq!(belief.missing, ["3 confirming validators of kind reality, expert or agent"]);
    assert_eq!(belief.verdict.unwrap().grounds, Some(Grounds::Documentation));
}

#[test]
fn a_failed_challenge_costs_what_was_earned() {
    let mut hive = Hive::strict();
    let id = hive.put("agent", &placed("0.8"), Confirm).id;
    hive.live(HOUR, |_, _| Some(Contradict));
    assert_eq!((hive.belief(id).status, hive.ledger.next_due()), (Status::Contradicted, None));
    hive.send("agent", Command::Revalidate { belief: id, challenge: false });
    hive.live(HOUR, |_, _| Some(Confirm));
    assert_eq!(hive.belief(id).confidence, Some(Fraction::HALF));
}

#[test]
fn a_new_source_counts_only_if_more_than_f_seats_cite_one() {
    let mut hive = Hive::strict();
    let belief = hive.put("agent", r#"{"content": "x", "stakes": "critical"}"#, Confirm).id;
    for (citing, confidence) in [(1, 55), (2, 65)] {
        hive.send("agent", Command::Revalidate { belief, challenge: true });
        hive.wait(DAY);
        while hive.belief(belief).open_round.is_some() {
            let mut ballots = hive.answers(belief, |_, _| Some(Confirm));
            for (_, command) in &mut ballots[..citing] {
                if let Command::Recast { answer, .. } = command {
                    answer.evidence.push(format!("manual-{citing}.md:7"));
                }
            }
            hive.block(ballots);
        }
        assert_eq!(hive.belief(belief).confidence, Some(Fraction::percent(confidence)));
    }
}

//! Conflicts, supersession and retraction.

use credence_protocol::Vote::{Confirm, Contradict, Unable};
use credence_protocol::api::Conflict;
use credence_protocol::{Change, Command, Policy, Role, Status};

use super::hive::{DAY, Hive, actor, name};

pub fn declare(hive: &mut Hive) {
    hive.approve(Change::SetPolicy(Policy { single_valued: [name("queue")].into(), ..hive.ledger.policy().clone() }));
}

pub fn claim(value: &str, more: &str) -> String {
    format!(r#"{{"claim": {{"subject": "billing", "predicate": "Queue", "value": "{value}"}} {more}}}"#)
}

#[test]
fn the_older_of_two_conflicting_beliefs_is_superseded_once_it_falls() {
    for (on_ballots, vote) in [(false, Contradict), (true, Contradict), (true, Unable)] {
        let mut hive = Hive::strict();
        let old = hive.put("agent", &claim("RabbitMQ", ""), Confirm).id;
        if on_ballots {
            hive.named = vec![old]
        } else {
            declare(&mut hive)
        }
        let new = hive.put("agent", &claim("Kafka", ""), Confirm).id;
        assert_eq!(hive.belief(old).conflicts, [Conflict { id: new, status: Status::Confirmed, newer: true }]);
        hive.live(DAY, |asked, _| if asked.belief == old { Some(vote) } else { None });
        assert_eq!((hive.belief(old).status, hive.belief(old).superseded_by), (Status::Superseded, Some(new)));
        assert_eq!((hive.belief(new).status, hive.belief(new).conflicts), (Status::Confirmed, vec![]));

        // The world changes back.
        hive.put("agent", &claim("RabbitMQ", r#", "recheck": true"#), Confirm);
        hive.live(DAY, |asked, _| if asked.belief == new { Some(vote) } else { None });
        assert_eq!((hive.belief(old).status, hive.belief(new).superseded_by), (Status::Confirmed, Some(old)));
    }
}

#[test]
fn a_belief_that_fell_first_is_superseded_when_its_successor_comes() {
    let mut hive = Hive::strict();
    declare(&mut hive);
    let never = hive.put("agent", &claim("SQS", ""), Contradict).id;
    let old = hive.put("agent", &claim("RabbitMQ", ""), Confirm).id;
    hive.live(91 * DAY, |_, _| Some(Contradict));
    hive.put("agent", &claim("Kafka", ""), Confirm);
    assert_eq!([old, never].map(|id| hive.belief(id).status), [Status::Superseded, Status::Contradicted]);
}

#[test]
fn if_both_stand_or_nobody_can_check_two_agents_both_say_so_and_the_hive_rests() {
    for (vote, status) in [(Confirm, Status::Confirmed), (Unable, Status::Inconclusive)] {
        let mut hive = Hive::strict();
        hive.approve(Change::AddActor(actor("other", Role::Agent)));
        let sent = [("agent", "RabbitMQ"), ("other", "Kafka")];
        let [old, new] = sent.map(|(sponsor, value)| hive.put(sponsor, &claim(value, ""), vote).id);
        declare(&mut hive);
        hive.live(30 * DAY, |_, _| Some(vote));
        for (id, other, newer, rounds) in [(old, new, true, 2), (new, old, false, 1)] {
            let belief = hive.belief(id);
            assert_eq!((belief.status, belief.verdict.unwrap().round), (status, rounds));
            assert_eq!(belief.conflicts, [Conflict { id: other, status, newer }]);
        }
    }
}

#[test]
fn other_periods_contexts_and_scopes_do_not_conflict_whatever_ballots_say() {
    let mut hive = Hive::strict();
    declare(&mut hive);
    let first = claim("Kafka", r#", "valid_from": "2025-01-01", "context": {"environment": "production"}"#);
    hive.named = vec![hive.put("agent", &first, Confirm).id];
    for more in [
        r#", "valid_from": "2021-01-01", "valid_until": "2022-01-01""#,
        r#", "context": {"environment": "staging"}"#,
        r#", "scope": "kim""#,
    ] {
        assert_eq!(hive.put("agent", &claim("RabbitMQ", more), Confirm).conflicts, []);
    }
}

#[test]
fn f_seats_cannot_invent_a_conflict_and_a_false_belief_unsettles_nothing() {
    let mut hive = Hive::strict();
    let old = hive.put("agent", &claim("RabbitMQ", ""), Confirm);
    let id = hive.submit(hive.fresh());
    let mut ballots = hive.answers(id, |_, _| Some(Confirm));
    hive.named = vec![old.id];
    ballots[0] = hive.answers(id, |_, _| Some(Confirm)).remove(0);
    hive.block(ballots);
    assert_eq!(hive.belief(id).conflicts, []);
    assert_eq!(hive.put("agent", &claim("Kafka", ""), Contradict).conflicts.len(), 1);
    assert_eq!(hive.belief(old.id), old);
}

#[test]
fn a_belief_is_retracted_when_its_last_sponsor_withdraws() {
    let mut hive = Hive::strict();
    hive.approve(Change::AddActor(actor("other", Role::Agent)));
    let [belief, _] = ["agent", "other"].map(|sponsor| hive.put(sponsor, &claim("Kafka", ""), Confirm).id);
    for (sponsor, status) in [("agent", Status::Confirmed), ("agent", Status::Confirmed), ("other", Status::Retracted)]
    {
        hive.send(sponsor, Command::Retract { belief });
        assert_eq!(hive.belief(belief).status, status);
    }
    assert_eq!(hive.ledger.next_due(), None);
    hive.resolve(belief, true);
    assert_eq!(hive.belief(belief).status, Status::Retracted);
}

#[test]
fn retracting_neither_dodges_a_verdict_nor_skips_the_back_off() {
    let mut hive = Hive::strict();
    let belief = hive.submit(credence_protocol::Submission::text("x"));
    hive.send("agent", Command::Retract { belief });
    assert_eq!(hive.conclude(belief, |_, _| Some(Contradict)).status, Status::Retracted);
    assert_eq!(hive.put("agent", r#"{"content": "x"}"#, Confirm).status, Status::Contradicted);
}

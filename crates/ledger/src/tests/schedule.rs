//! The revalidation scheduler.

use std::time::Duration;

use credence_protocol::Vote::{Confirm, Contradict, Unable};
use credence_protocol::{Actor, Change, Command, Digest, EventKind, Grant, RefusalCode, Role, Stakes, Status, Trigger};

use super::hive::{DAY, Hive, actor, name, refusal};

fn triggers(hive: &Hive, id: Digest) -> Vec<Trigger> {
    let trigger = |what| if let EventKind::Reopened { trigger, .. } = what { Some(trigger) } else { None };
    hive.history(id).into_iter().filter_map(trigger).collect()
}

#[test]
fn a_change_in_the_world_is_caught_with_nobody_asking() {
    for (vote, status) in [(Contradict, Status::Contradicted), (Unable, Status::Stale)] {
        let mut hive = Hive::strict();
        let id = hive.put("agent", r#"{"content": "x"}"#, Confirm).id;
        let height = hive.ledger.head().height;
        hive.live(89 * DAY, |_, _| Some(vote));
        assert_eq!(hive.ledger.head().height, height);
        hive.live(2 * DAY, |_, _| Some(vote));
        assert_eq!((hive.belief(id).status, triggers(&hive, id)), (status, vec![Trigger::Age]));
    }
}

#[test]
fn silence_changes_nothing_and_a_stale_belief_gets_another_chance() {
    let mut hive = Hive::strict();
    let belief = hive.put("agent", r#"{"content": "x"}"#, Confirm).id;
    hive.send("v0", Command::Revalidate { belief, challenge: false });
    hive.live(Duration::from_secs(600), |_, _| None);
    assert_eq!(hive.belief(belief).status, Status::Confirmed);
    assert_eq!(triggers(&hive, belief)[..2], [Trigger::SourceChanged; 2]);
    hive.live(DAY / 2, |_, _| Some(Unable));
    assert_eq!((hive.belief(belief).status, hive.belief(belief).confidence), (Status::Stale, None));
    hive.live(DAY, |_, _| Some(Confirm));
    assert_eq!(hive.belief(belief).status, Status::Confirmed);
}

#[test]
fn use_brings_a_check_forward_but_not_past_the_back_off() {
    let mut hive = Hive::strict();
    let first = hive.put("agent", r#"{"content": "x"}"#, Confirm);
    let report = |key: u32, stakes| Command::Use { belief: first.id, key: name(&key.to_string()), stakes, held: None };
    for key in (0..10).chain([9]) {
        hive.send("agent", report(key, None));
    }
    assert_eq!(hive.ledger.next_due(), first.revalidate_at);
    hive.send("agent", report(10, None));
    assert_eq!(hive.ledger.next_due(), first.recheck_after);
    hive.live(DAY, |_, _| Some(Confirm));
    hive.send("agent", report(11, Some(Stakes::High)));
    hive.live(DAY, |_, _| Some(Confirm));
    assert_eq!(triggers(&hive, first.id), [Trigger::HeavyUse, Trigger::HighStakes]);
    assert_eq!(hive.belief(first.id).confidence, first.confidence);
}

#[test]
fn the_most_urgent_go_first_three_at_a_time_and_only_within_the_askers_scopes() {
    let mut hive = Hive::strict();
    let scopes = Grant::Only([name("shared")].into());
    hive.approve(Change::AddActor(Actor { scopes, ..actor("narrow", Role::Agent) }));
    let [plain, firm, unknown, unsafe_, hidden] = [
        (r#"{"content": "plain"}"#, Confirm),
        (r#"{"content": "firm", "confidence": 0.6}"#, Confirm),
        (r#"{"content": "unknown"}"#, Unable),
        (r#"{"content": "unsafe", "context": {"domain": "safety"}}"#, Confirm),
        (r#"{"content": "hidden", "scope": "kim"}"#, Confirm),
    ]
    .map(|(json, vote)| hive.put("agent", json, vote).id);
    hive.wait(DAY);
    let prying = hive.send("narrow", Command::Revalidate { belief: hidden, challenge: false });
    assert_eq!(refusal(prying), Some(RefusalCode::NotFound));
    hive.send("narrow", Command::RevalidateAll);
    let is_open = [plain, firm, unknown, unsafe_].map(|id| hive.belief(id).open_round.is_some());
    assert_eq!((is_open, hive.ledger.next_due()), ([false, true, true, true], None));
    hive.live(DAY, |_, _| Some(Confirm));
    assert_eq!([plain, hidden].map(|id| triggers(&hive, id)), [vec![Trigger::Request], vec![]]);
}

#[test]
fn forgotten_and_ended_beliefs_leave_the_schedule() {
    let mut hive = Hive::strict();
    let [belief, ended] = [r#"{"content": "a"}"#, r#"{"content": "c", "valid_until": "2022-01-01"}"#]
        .map(|json| hive.put("agent", json, Confirm).id);
    hive.approve(Change::Forget { belief });
    hive.live(100 * DAY, |_, _| Some(Unable));
    assert_eq!((hive.belief(ended).status, hive.ledger.next_due()), (Status::Confirmed, None));
}

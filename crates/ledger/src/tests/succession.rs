//! Superseding where no validator can check.

use std::time::Duration;

use credence_protocol::Status::{Confirmed, Inconclusive, Retracted, Superseded};
use credence_protocol::Vote::{Confirm, Contradict, Unable};
use credence_protocol::{Change, Command, Digest, Role, Status};

use super::conflicts::{claim, declare};
use super::hive::{DAY, Hive, actor};

fn hive() -> Hive {
    let mut hive = Hive::strict();
    hive.approve(Change::AddActor(actor("other", Role::Agent)));
    declare(&mut hive);
    hive
}

fn say(hive: &mut Hive, sponsor: &str, value: &str, more: &str) -> Digest {
    hive.wait(Duration::from_secs(1));
    hive.put(sponsor, &claim(value, more), Unable).id
}

fn statuses<const N: usize>(hive: &Hive, ids: [Digest; N]) -> [Status; N] {
    ids.map(|id| hive.belief(id).status)
}

#[test]
fn the_newest_stands_and_retracting_it_brings_the_one_before_back() {
    for on_ballots in [false, true] {
        let mut hive = hive();
        let ids @ [a, b, c] = ["a", "b", "c"].map(|value| {
            if !on_ballots {
                return say(&mut hive, "agent", value, "");
            }
            let id = hive.put("agent", &format!(r#"{{"content": "Kim lives in {value}"}}"#), Unable).id;
            hive.named.push(id);
            id
        });
        hive.live(DAY, |_, _| Some(Unable));
        assert_eq!(ids.map(|id| hive.belief(id).superseded_by), [Some(b), Some(c), None]);
        assert_eq!((hive.belief(c).supersedes, hive.ledger.next_due()), (vec![b], None));

        let mut twin = hive.twin();
        twin.send("agent", Command::Retract { belief: b });
        assert_eq!(twin.belief(a).superseded_by, Some(c));

        hive.send("agent", Command::Retract { belief: c });
        assert_eq!(statuses(&hive, ids), [Superseded, Inconclusive, Retracted]);
        hive.approve(Change::Forget { belief: b });
        assert_eq!(hive.belief(a).status, Inconclusive);
    }
}

#[test]
fn saying_it_again_makes_it_the_newest_and_asking_for_a_check_does_not() {
    let mut hive = hive();
    let ids = ["a", "b", "c"].map(|value| say(&mut hive, "agent", value, ""));
    for more in [r#", "recheck": true"#, r#", "imported": true"#, r#", "said_at": "2001-01-01""#] {
        say(&mut hive, "agent", "a", more);
        assert_eq!(statuses(&hive, ids), [Superseded, Superseded, Inconclusive], "{more}");
    }
    say(&mut hive, "agent", "a", "");
    assert_eq!(statuses(&hive, ids), [Inconclusive, Superseded, Superseded]);
}

#[test]
fn newer_means_said_or_valid_later_and_every_doubt_leaves_both() {
    const BOTH: [Status; 2] = [Inconclusive, Inconclusive];
    let (first_wins, second_wins) = ([Inconclusive, Superseded], [Superseded, Inconclusive]);
    for (first, second, wanted) in [
        (r#""said_at": "2023-01-01""#, r#""said_at": "2020-01-01""#, first_wins),
        (r#""valid_from": "2023-01-01""#, r#""valid_from": "2020-01-01""#, first_wins),
        (r#""valid_from": "2020-01-01""#, r#""tags": []"#, second_wins),
        (r#""said_at": "2999-01-01""#, r#""tags": []"#, second_wins),
        (r#""imported": true"#, r#""tags": []"#, second_wins),
        (r#""context": {"tool.a": "1"}"#, r#""context": {"tool.b": "1", "domain": "work"}"#, second_wins),
        (r#""tags": []"#, r#""imported": true"#, BOTH),
        (r#""said_at": "2020-01-01", "imported": true"#, r#""said_at": "2020-01-01", "imported": true"#, BOTH),
        (r#""tags": []"#, r#""valid_from": "2020-01-01""#, BOTH),
        (r#""tags": []"#, r#""valid_from": "2999-01-01""#, BOTH),
        (r#""tags": []"#, r#""valid_until": "2999-01-01""#, BOTH),
        (r#""tags": []"#, r#""context": {"environment": "staging"}"#, BOTH),
    ] {
        let mut hive = hive();
        let ids =
            [("a", first), ("b", second)].map(|(value, more)| say(&mut hive, "agent", value, &format!(", {more}")));
        assert_eq!(statuses(&hive, ids), wanted, "{first}, then {second}");
    }
}

#[test]
fn one_agent_never_displaces_anothers() {
    let mut hive = hive();
    let a = say(&mut hive, "agent", "a", "");
    let b = say(&mut hive, "other", "b", "");
    assert_eq!(statuses(&hive, [a, b]), [Inconclusive, Inconclusive]);
    say(&mut hive, "agent", "b", "");
    assert_eq!(statuses(&hive, [a, b]), [Superseded, Inconclusive]);
    // Each now holds a different one to be the newer.
    say(&mut hive, "other", "a", "");
    assert_eq!(statuses(&hive, [a, b]), [Inconclusive, Inconclusive]);
}

#[test]
fn hearsay_never_displaces_what_was_confirmed_and_what_is_false_displaces_nothing() {
    let mut hive = hive();
    let a = hive.put("agent", &claim("a", ""), Confirm).id;
    let b = say(&mut hive, "agent", "b", "");
    hive.put("agent", &claim("c", ""), Contradict);
    assert_eq!(statuses(&hive, [a, b]), [Confirmed, Inconclusive]);

    let d = say(&mut hive, "agent", "d", "");
    assert_eq!(hive.belief(b).superseded_by, Some(d));
    hive.resolve(d, false);
    assert_eq!(hive.belief(b).status, Inconclusive);

    let e = hive.put("agent", &claim("e", ""), Confirm).id;
    assert_eq!(hive.belief(b).superseded_by, Some(e));
    hive.live(DAY, |_, _| Some(Confirm));
    assert_eq!(hive.belief(b).status, Confirmed);
}

#[test]
fn however_often_a_value_changes_only_the_last_stands() {
    let mut hive = Hive::new(4);
    declare(&mut hive);
    let values = (0..150).chain((0..40).map(|n| n * 3));
    let ids: Vec<_> = values.map(|value| say(&mut hive, "agent", &value.to_string(), "")).collect();
    let last = ids[ids.len() - 1];
    assert!(ids.iter().all(|id| (hive.belief(*id).status == Inconclusive) == (*id == last)));
}

//! What is kept of a belief's earlier rounds, and what forgetting erases.

use credence_protocol::{Change, Command, Digest, RefusalCode, Role, Submission, Vote};

use super::hive::{DAY, Hive, actor, name, refusal};
use crate::Reader;

fn earlier_rounds(hive: &Hive, id: &Digest) -> Vec<u32> {
    let rounds = Reader::new(&hive.store).earlier_rounds(id, &actor("agent", Role::Agent)).unwrap();
    rounds.iter().map(|result| result.round).collect()
}

#[test]
fn the_latest_eight_earlier_rounds_are_kept_until_the_belief_is_forgotten() {
    let mut hive = Hive::new(4);
    let recheck = r#"{"content": "it is so", "recheck": true}"#;
    let id = hive.put("agent", recheck, Vote::Contradict).id;
    assert!(earlier_rounds(&hive, &id).is_empty());
    for _ in 0..10 {
        hive.wait(2 * DAY);
        hive.put("agent", recheck, Vote::Contradict);
    }
    assert_eq!(earlier_rounds(&hive, &id), (3..=10).collect::<Vec<_>>());
    hive.approve(Change::Forget { belief: id });
    assert!(earlier_rounds(&hive, &id).is_empty());
}

#[test]
fn one_change_forgets_many_beliefs_or_none() {
    let mut hive = Hive::strict();
    let (judged, open) = (hive.judge(|_| Some(Vote::Confirm)).id, hive.submit(Submission::text("still open")));
    for (beliefs, code) in [(vec![judged, Digest::ZERO], RefusalCode::NotFound), (vec![], RefusalCode::Invalid)] {
        let approve = Command::Approve { key: name("key"), change: Change::ForgetMany { beliefs }.into() };
        assert_eq!(refusal(hive.agree(Role::Admin, approve)), Some(code));
    }
    assert!(hive.belief(judged).content.is_some());
    hive.approve(Change::ForgetMany { beliefs: vec![judged, open, judged] });
    assert_eq!(([judged, open].map(|id| hive.belief(id).content), hive.ledger.open_rounds()), ([None, None], 0));
}

#[test]
fn a_check_is_overdue_from_its_time_until_its_round_opens() {
    let mut hive = Hive::new(4);
    let due = hive.judge(|_| Some(Vote::Confirm)).revalidate_at.unwrap();
    let overdue = |hive: &Hive| [due, due + DAY].map(|before| Reader::new(&hive.store).overdue_checks(before).unwrap());
    assert_eq!(overdue(&hive), [0, 1]);
    hive.wait(due.since(hive.now));
    assert_eq!(overdue(&hive), [0, 0]);
}

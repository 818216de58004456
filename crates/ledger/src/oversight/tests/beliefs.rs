use credence_protocol::oversight::{CaseState, Choice, Obstacle, Oversee, Subject, Tier};
use credence_protocol::{Actor, Change, Digest, Role, Status, Vote};

use super::{overseen, reasoned};
use crate::tests::hive::{Hive, actor, name};

fn inconclusive(hive: &mut Hive, stakes: &str) -> Digest {
    let json = format!(r#"{{"content": "The {stakes} backup restores", "stakes": "{stakes}"}}"#);
    let belief = hive.put("agent", &json, Vote::Unable);
    assert_eq!(belief.status, Status::Inconclusive);
    belief.id
}

#[test]
fn an_inconclusive_belief_opens_a_case_only_at_high_stakes_and_an_outcome_settles_it() {
    let mut hive = overseen();
    inconclusive(&mut hive, "medium");
    let belief = inconclusive(&mut hive, "high");
    let [case] = hive.queue().try_into().unwrap();
    assert_eq!((case.subject, case.tier), (Subject::Inconclusive, Tier::High));
    assert_eq!(case.title.as_deref(), Some("The high backup restores"));
    assert_eq!(hive.card(case.id).choices, [Choice::Approve, Choice::Reject, Choice::Delegate]);
    hive.resolve(belief, true);
    assert_eq!((hive.card(case.id).case.state, hive.queue()), (CaseState::Settled, vec![]));
}

#[test]
fn a_reviewer_who_is_an_oracle_reports_the_outcome_by_deciding() {
    let mut hive = overseen();
    let roles = [Role::Reviewer, Role::Oracle].into();
    hive.approve(Change::UpdateActor(Actor { roles, ..actor("oracle0", Role::Oracle) }));
    hive.approve(Change::AddActor(Actor { owner: name("agent"), ..actor("partial", Role::Reviewer) }));
    let belief = inconclusive(&mut hive, "high");
    let case = hive.queue()[0].id;
    hive.refuses("partial", case, Oversee::Decide(reasoned(case, Choice::Approve)), Obstacle::OwnRequest);
    assert!(hive.decide("oracle0", reasoned(case, Choice::Reject)).unwrap().decisions[0].reported_outcome);
    assert_eq!(hive.belief(belief).outcome, None, "one oracle is not enough");
    hive.send("oracle1", credence_protocol::Command::Resolve { belief, truth: false });
    assert_eq!(hive.belief(belief).status, Status::Contradicted);

    hive.approve(Change::Forget { belief });
    let card = hive.card(case);
    assert_eq!((card.case.title, &card.decisions[0].rationale), (None, &None));
}

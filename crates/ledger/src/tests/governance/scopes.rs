//! An admin reaches no further than its scopes.

use credence_protocol::api::Receipt;
use credence_protocol::federation::PeerChange;
use credence_protocol::oversight::{ActionRequest, Oversee, Panel, case_id};
use credence_protocol::standing::Ruling;
use credence_protocol::{
    Actor, Change, Command, Digest, Fraction, Grant, Policy, RULES, RefusalCode, Role, Submission, Token,
};

use super::missing;
use crate::Reader;
use crate::tests::hive::{Hive, actor, name, refusal};

fn within(scopes: &[&str], called: &str, role: Role) -> Actor {
    Actor { scopes: Grant::Only(scopes.iter().map(|scope| name(scope)).collect()), ..actor(called, role) }
}

/// Has `helpdesk`, an admin of the scope `support`, and the agents `support` and `board` with a scope each.
fn tenanted() -> Hive {
    let mut hive = Hive::new(4);
    hive.approve(Change::AddActor(within(&["support"], "helpdesk", Role::Admin)));
    for scope in ["support", "board"] {
        hive.approve(Change::AddActor(within(&[scope], scope, Role::Agent)));
    }
    hive
}

/// One of each change that can stay within a scope.
fn changes_in(hive: &mut Hive, scope: &str) -> Vec<Change> {
    let belief = hive.submit(Submission { scope: Some(name(scope)), ..hive.fresh() });
    let request = ActionRequest { scope: Some(name(scope)), ..ActionRequest::new(name("k"), name("pay"), "x") };
    hive.send(scope, Command::Oversee(Oversee::Act(request).into()));
    vec![
        Change::AddActor(within(&["support", scope], "new", Role::Agent)),
        Change::UpdateActor(Actor { rate_per_minute: Some(9), ..within(&["support"], scope, Role::Agent) }),
        Change::SetToken { name: name(scope), token: Some(Token { hash: Digest::ZERO, nodes: Grant::All }) },
        Change::Rule { name: name(scope), ruling: Ruling::Bootstrap { level: Fraction::ONE, domain: None } },
        Change::RevokeActor { name: name(scope) },
        Change::Forget { belief },
        Change::ForgetCase { case: case_id(&name(scope), &name("k")) },
    ]
}

#[test]
fn an_admin_of_one_scope_starts_no_change_beyond_it_and_learns_nothing_from_trying() {
    let mut hive = tenanted();
    let mut beyond = changes_in(&mut hive, "board");
    beyond.extend([
        Change::AddActor(actor("spy", Role::Agent)),
        Change::UpdateActor(within(&["support", "board"], "support", Role::Agent)),
        Change::UpdateActor(actor("helpdesk", Role::Admin)),
        Change::RetireNode { name: name("node0") },
        Change::SetPolicy(hive.ledger.policy().clone()),
        Change::SetRules { version: RULES + 1 },
        Change::Snapshot,
        Change::SetPanel(Panel::default()),
        Change::CorrectOutcome { belief: Digest::ZERO, truth: true },
        Change::Federation { peer: name("beta"), change: PeerChange::Remove },
        Change::Forget { belief: Digest::ZERO },
        Change::RevokeActor { name: name("nobody") },
    ]);
    let roles = [Role::Admin, Role::Validator, Role::Oracle, Role::Reviewer];
    beyond.extend(roles.map(|role| Change::AddActor(within(&["support"], "sock", role))));
    let mut answers: Vec<Receipt> = beyond
        .into_iter()
        .map(|change| hive.send("helpdesk", Command::Approve { key: name("k"), change: change.into() }))
        .collect();
    answers.dedup();
    assert_eq!(answers.into_iter().map(refusal).collect::<Vec<_>>(), [Some(RefusalCode::Forbidden)]);

    let helpdesk = within(&["support"], "helpdesk", Role::Admin);
    let log = Reader::new(&hive.store).entries(0..hive.ledger.head().log.size(), &helpdesk).unwrap();
    assert!(!serde_json::to_string(&log).unwrap().contains("board"));
}

#[test]
fn it_manages_its_own_scope_and_can_second_what_another_proposes() {
    let mut hive = tenanted();
    let own = changes_in(&mut hive, "support");
    let counts: Vec<_> = own.iter().map(|change| missing(&mut hive, "helpdesk", change)).collect();
    assert_eq!(counts, [0, 0, 0, 0, 0, 1, 1]);
    let posing = Change::AddActor(within(&["support"], "hive:beta", Role::Agent)).into();
    let posed = hive.send("helpdesk", Command::Approve { key: name("k"), change: posing });
    assert_eq!(refusal(posed), Some(RefusalCode::Invalid));
    let policy = Change::SetPolicy(Policy { grace_millis: 1, ..hive.ledger.policy().clone() });
    assert_eq!(["admin0", "helpdesk"].map(|admin| missing(&mut hive, admin, &policy)), [1, 0]);
}

#[test]
fn scoped_admins_cannot_finish_a_change_whose_proposer_has_gone() {
    let mut hive = tenanted();
    hive.approve(Change::AddActor(within(&["sales"], "till", Role::Admin)));
    let change = Change::AddActor(actor("new", Role::Oracle));
    assert_eq!(missing(&mut hive, "admin2", &change), 1);
    hive.approve(Change::RevokeActor { name: name("admin2") });
    assert_eq!(["helpdesk", "till", "admin0"].map(|admin| missing(&mut hive, admin, &change)), [1, 1, 0]);
}

#[test]
fn the_last_admin_who_holds_every_scope_stays() {
    let mut hive = tenanted();
    for admin in ["admin2", "admin1"] {
        hive.approve(Change::UpdateActor(within(&["support"], admin, Role::Admin)));
    }
    let leave = Command::Approve { key: name("k"), change: Change::RevokeActor { name: name("admin0") }.into() };
    assert_eq!(refusal(hive.send("admin0", leave)), Some(RefusalCode::Invalid));
}

//! f and `approvals` follow the membership, unless the admins set them.

use credence_protocol::{Actor, Change, Command, Member, Policy, RefusalCode, Role, Threshold};
use credence_store::Writes;

use super::missing;
use crate::Reader;

use crate::tests::hive::{Hive, actor, key, name, refusal};

fn thresholds(hive: &Hive) -> (u32, u32) {
    (hive.ledger.policy().faults, hive.ledger.policy().approvals)
}

fn add_node(hive: &mut Hive, number: usize, has_validator: bool) {
    let node = name(&format!("node{number}"));
    let (key, address) = (key(node.as_str()).public(), name(&format!("{node}:7500")));
    let validator =
        has_validator.then(|| Actor { owner: node.clone(), ..actor(&format!("v{number}"), Role::Validator) });
    hive.approve(Change::AddNode { member: Member { key, owner: node.clone(), name: node, address }, validator });
}

fn set(hive: &mut Hive, change: impl FnOnce(&mut Policy)) -> Option<RefusalCode> {
    let mut policy = hive.ledger.policy().clone();
    change(&mut policy);
    let key = name(&hive.ledger.head().height.to_string());
    refusal(hive.agree(Role::Admin, Command::Approve { key, change: Change::SetPolicy(policy).into() }))
}

#[test]
fn they_rise_and_fall_with_the_nodes() {
    let mut hive = Hive::new(1);
    hive.restarts = true;
    for (number, expected) in (1..).zip([(0, 1), (0, 1), (1, 2), (1, 2), (1, 2), (2, 3)]) {
        add_node(&mut hive, number, true);
        assert_eq!(thresholds(&hive), expected, "with node{number}");
    }
    hive.approve(Change::RetireNode { name: name("node6") });
    assert_eq!(thresholds(&hive), (1, 2));
}

#[test]
fn they_rise_only_once_they_can_be_met_and_never_fall_for_want_of_actors() {
    let mut hive = Hive::new(1);
    for admin in ["admin1", "admin2"] {
        hive.approve(Change::RevokeActor { name: name(admin) });
    }
    (1..4).for_each(|number| add_node(&mut hive, number, number == 1));
    assert_eq!(thresholds(&hive), (0, 1));
    hive.approve(Change::AddActor(actor("remote", Role::Validator)));
    assert_eq!(thresholds(&hive), (1, 1));
    hive.approve(Change::UpdateActor(actor("admin1", Role::Admin)));
    assert_eq!(thresholds(&hive), (1, 2));

    hive.approve(Change::RevokeActor { name: name("remote") });
    let alone = Command::Approve { key: name("k"), change: Change::RevokeActor { name: name("admin1") }.into() };
    assert_eq!((refusal(hive.send("admin0", alone)), thresholds(&hive)), (Some(RefusalCode::Invalid), (1, 2)));
}

#[test]
fn what_the_admins_set_stays_until_they_let_it_follow_again() {
    let mut hive = Hive::new(4);
    assert_eq!(set(&mut hive, |policy| policy.approvals = 1), None);
    assert_eq!(set(&mut hive, |policy| _ = policy.fixed.insert(Threshold::Faults)), None);
    (4..7).for_each(|number| add_node(&mut hive, number, true));
    assert_eq!(thresholds(&hive), (1, 1));
    assert_eq!(set(&mut hive, |policy| policy.fixed.clear()), None);
    assert_eq!(thresholds(&hive), (2, 3));
}

#[test]
fn a_value_that_no_round_could_meet_is_refused() {
    let mut hive = Hive::new(4);
    assert_eq!(set(&mut hive, |policy| policy.faults = 2), Some(RefusalCode::Invalid));
    add_node(&mut hive, 4, true);
    assert_eq!((set(&mut hive, |policy| policy.faults = 2), thresholds(&hive)), (None, (2, 3)));
    let retire = Command::Approve { key: name("k"), change: Change::RetireNode { name: name("node0") }.into() };
    assert_eq!(refusal(hive.send("admin0", retire)), Some(RefusalCode::Invalid));
}

#[test]
fn a_policy_that_was_proposed_before_the_hive_grew_cannot_set_them_back() {
    let mut hive = Hive::new(6);
    let earlier = Change::SetPolicy(Policy { grace_millis: 1, ..hive.ledger.policy().clone() });
    assert_eq!(missing(&mut hive, "admin0", &earlier), 1);
    add_node(&mut hive, 6, true);
    assert_eq!(Reader::new(&hive.store).proposals().unwrap(), []);
}

#[test]
fn an_upgrade_raises_what_was_left_behind_and_lowers_nothing() {
    // The founding nodes, today's, the thresholds before the upgrade, and after it.
    let hives = [
        (1, 4, (0, 1), (1, 2)),
        (4, 7, (1, 2), (2, 3)),
        (4, 4, (1, 1), (1, 1)),
        (4, 7, (0, 3), (0, 3)),
        (4, 3, (1, 2), (1, 2)),
    ];
    for (founded, today, (faults, approvals), expected) in hives {
        let mut hive = Hive::new(founded);
        (founded..today).for_each(|number| add_node(&mut hive, number, true));
        (today..founded).for_each(|number| hive.approve(Change::RetireNode { name: name(&format!("node{number}")) }));
        let mut rows = Writes::default();
        crate::registry::overwrite_policy(&Policy { faults, approvals, ..Policy::for_nodes(founded) }, &mut rows);
        hive.upgrade(&rows);
        assert_eq!(thresholds(&hive), expected, "from {founded} to {today} nodes");
    }
}

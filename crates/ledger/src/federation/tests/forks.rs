use credence_egip::ForkEvidence;
use credence_protocol::federation::TreatyState;

use super::*;

/// A hive, its peer, and a copy of the peer that is about to go its own way.
fn about_to_fork() -> [Hive; 3] {
    let [mut a, mut b] = hives();
    ally(&mut a, &mut b, terms(&[Operation::Validate]));
    let twin = b.twin();
    [a, b, twin]
}

fn grow(hive: &mut Hive, texts: &[&str]) {
    texts.iter().for_each(|text| _ = hive.submit(Submission::text(*text)));
}

#[track_caller]
fn assert_caught(a: &mut Hive, b: &Hive, reason: &str) {
    let seen = a.view_of(b).peer;
    assert_eq!((seen.forked, seen.trust, seen.treaties[0].state), (true, Fraction::ZERO, TreatyState::Suspended));
    assert!(a.ask(b, shareable("x")).unwrap_err().detail.contains("has forked"));
    assert!(a.audit(b).is_err() && a.negotiate(b, TreatyAction::Modify(terms(&[Operation::Validate]))).is_err());

    let json = serde_json::to_vec(&Reader::new(&a.store).fork_evidence(&a.held(b)).unwrap()).unwrap();
    let evidence = ForkEvidence::parse(&json).unwrap();
    assert!(evidence.check(&b.network).unwrap().contains(reason), "{:?}", evidence.check(&b.network));
    assert!(evidence.check(&a.network).is_err(), "it convicts another hive");
    let mut altered = evidence.clone();
    altered.second.checkpoint.log_root = Digest::ZERO;
    assert!(altered.check(&b.network).is_err());
    assert!(ForkEvidence { second: evidence.first.clone(), ..evidence }.check(&b.network).is_err());
}

#[test]
fn two_checkpoints_of_one_block_are_a_fork() {
    let [mut a, mut b, mut twin] = about_to_fork();
    grow(&mut b, &["one"]);
    grow(&mut twin, &["another"]);
    a.audit(&b).unwrap();
    a.audit(&twin).unwrap();
    assert_caught(&mut a, &b, "same block");
}

#[test]
fn a_longer_log_that_rewrites_the_past_is_a_fork_and_cannot_hide_it() {
    let [mut a, mut b, mut twin] = about_to_fork();
    grow(&mut b, &["one"]);
    a.audit(&b).unwrap();
    grow(&mut twin, &["another", "and", "more"]);
    twin.ask(&a, shareable("x")).unwrap();
    let unlinked = Proof { link: None, ..twin.queued_for(&a) };
    let refusal = a.deliver(&twin.signed("node1", &a, false, &Payload::dispatches(&unlinked))).unwrap_err();
    assert!(refusal.detail.contains("must show that its log extends"));
    a.deliver(&twin.parcel(&a)).unwrap();
    assert_eq!(a.ledger.head().beliefs, 0);
    assert_caught(&mut a, &b, "does not begin with");
}

#[test]
fn an_epoch_that_both_ends_and_goes_on_is_a_fork() {
    let [mut a, mut b, mut twin] = about_to_fork();
    b.approve(Change::RetireNode { name: name("node3") });
    settle(&mut a, &mut b);
    grow(&mut twin, &["1", "2", "3", "4", "5", "6"]);
    a.audit(&twin).unwrap();
    assert_caught(&mut a, &b, "epoch that had ended");
}

#[test]
fn a_node_that_is_behind_is_no_fork_and_cannot_be_made_to_look_like_one() {
    let [mut a, mut b, behind] = about_to_fork();
    grow(&mut b, &["one", "two"]);
    let later = b.proof_for(&a, 0, 0);
    let first = a.held(&b).held.unwrap();
    a.audit(&b).unwrap();
    assert!(a.audit(&behind).is_err() && !a.held(&b).forked);

    let mut evidence =
        ForkEvidence { format: 1, first, second: later.certified, link: later.link, changes: Vec::new() };
    assert!(evidence.check(&b.network).is_err());
    evidence.link.as_mut().unwrap().path.fill(Digest::ZERO);
    assert!(evidence.check(&b.network).is_err());
}

#[test]
fn an_invalid_proof_costs_trust_only_from_more_nodes_than_may_lie() {
    let [mut a, b, _] = about_to_fork();
    let (trust, mut proof) = (a.view_of(&b).peer.trust.millionths(), b.proof_for(&a, 0, 1));
    proof.leaves[0].path[0] = Digest::ZERO;
    let mut lost_after = |node| {
        let _ = a.deliver(&b.signed(node, &a, true, &Payload::proof(&proof)));
        trust - a.view_of(&b).peer.trust.millionths()
    };
    assert_eq!(["node0", "node0", "node1"].map(&mut lost_after), [0, 0, 100_000]);
}

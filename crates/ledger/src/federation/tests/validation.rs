use credence_egip::Kind;
use credence_protocol::federation::{AuthorityLevel, AuthorityRequest};
use credence_protocol::oversight::{Choice, Decide, Subject};
use credence_protocol::standing::Ruling;
use credence_protocol::{RefusalCode, Stakes, Status, Verifier, Vote};
use credence_store as kv;

use super::*;
use crate::tests::hive::DAY;

fn pair() -> [Hive; 2] {
    let [mut a, mut b] = hives();
    ally(&mut a, &mut b, terms(&[Operation::Validate, Operation::ShareTrust, Operation::RequestAuthority]));
    [a, b]
}

/// Sees a request through, with each hive's validators voting as given.
fn cross(a: &mut Hive, b: &mut Hive, submission: Submission, [ours, theirs]: [bool; 2]) -> Belief {
    let id = a.ask(b, submission).unwrap();
    a.all_say(id, ours);
    settle(a, b);
    b.all_say(id, theirs);
    settle(a, b);
    a.find(id).unwrap()
}

#[test]
fn a_peers_verdict_stands_beside_the_local_one_with_its_own_certificate() {
    let [mut a, mut b] = pair();
    let belief = cross(&mut a, &mut b, shareable("The bridge is open"), [true, true]);
    assert_eq!((belief.status, belief.verdict.as_ref().unwrap().ballots.len()), (Status::Confirmed, 3));
    let certificate = belief.federation.as_ref().unwrap().opinions[0].certificate.as_ref().unwrap();
    let proven = Verifier::new(b.network.clone()).verify(certificate).unwrap();
    assert_eq!((proven.status, proven.belief), (Status::Confirmed, belief.statement()));
    assert!(Verifier::new(a.network.clone()).verify(certificate).is_err());

    let sent = a.held(&b).sent;
    a.ask(&b, shareable("The bridge is open")).unwrap();
    assert_eq!(a.held(&b).sent, sent, "asking again was a new request");
}

#[test]
fn a_disagreement_is_inconclusive_until_an_outcome_which_grades_the_peer() {
    let [mut a, mut b] = pair();
    let belief = cross(&mut a, &mut b, shareable("The bridge is open"), [true, false]);
    let proven =
        Verifier::new(a.network.clone()).verify_answer(&belief.id, &belief, belief.certificate.as_ref().unwrap());
    assert_eq!(proven.unwrap().status, Status::Inconclusive);
    let disagreements = |hive: &Hive| Reader::new(&hive.store).disagreements(&actor("agent", Role::Agent)).unwrap();
    assert_eq!(
        disagreements(&a).iter().map(|it| (it.ours, it.theirs)).collect::<Vec<_>>(),
        [(Status::Confirmed, Status::Contradicted)]
    );

    let [case] = a.queue().try_into().unwrap();
    assert_eq!((case.subject, case.title.as_deref()), (Subject::Disagreement, Some("The bridge is open")));

    // Asked in turn, the first hive gives its own verdict, and not the doubt that came from the second.
    b.ask(&a, shareable("The bridge is open")).unwrap();
    settle(&mut a, &mut b);
    assert_eq!(b.find(belief.id).unwrap().federation.unwrap().opinions[0].status, Status::Confirmed);

    a.resolve(belief.id, false);
    let reputation = a.view_of(&b).peer.reputation;
    assert_eq!((a.belief(belief.id).status, reputation.right, reputation.checked), (Status::Contradicted, 1, 1));
    assert!(a.queue().is_empty());
    assert!(disagreements(&a).is_empty() && reputation.score > Fraction::HALF);
    a.approve(Change::CorrectOutcome { belief: belief.id, truth: true });
    let reputation = a.view_of(&b).peer.reputation;
    assert!((reputation.right, reputation.checked) == (0, 1) && reputation.score < Fraction::HALF);
}

#[test]
fn a_cheaper_verdict_is_no_answer_to_a_request_at_higher_stakes() {
    let [mut a, mut b] = pair();
    let id = b.put("agent", r#"{"content": "x", "stakes": "low"}"#, Vote::Confirm).id;
    a.ask(&b, Submission { stakes: Some(Stakes::High), ..shareable("x") }).unwrap();
    settle(&mut a, &mut b);
    assert_eq!(b.conclude(id, |_, _| None).status, Status::Confirmed);
    settle(&mut a, &mut b);
    let opinion = a.find(id).unwrap().federation.unwrap().opinions.remove(0);
    assert_eq!((opinion.status, opinion.refusal.map(|it| it.code)), (Status::Pending, Some(RefusalCode::Conflict)));
}

#[test]
fn a_peer_that_comes_round_ends_the_disagreement() {
    let [mut a, mut b] = pair();
    assert_eq!(cross(&mut a, &mut b, shareable("x"), [false, true]).status, Status::Inconclusive);
    for hive in [&mut a, &mut b] {
        hive.wait(2 * MINUTE);
    }
    let belief = cross(&mut a, &mut b, Submission { recheck: true, ..shareable("x") }, [false, false]);
    assert_eq!((belief.status, belief.federation.unwrap().disagreement), (Status::Contradicted, None));
}

#[test]
fn a_lost_receipt_and_a_second_carrier_apply_nothing_twice() {
    let [mut a, mut b] = pair();
    let first = a.ask(&b, shareable("first")).unwrap();
    b.deliver(&a.parcel(&b)).unwrap();
    assert_eq!(b.deliver(&a.parcel(&b)).unwrap_err().code, RefusalCode::Replayed);
    a.ask(&b, shareable("second")).unwrap();
    settle(&mut a, &mut b);
    let events = Reader::new(&b.store).history(&first, &actor("agent", Role::Agent), None).unwrap().unwrap().events;
    assert_eq!((events.len(), b.ledger.head().beliefs), (1, 2));
    assert!(Table::Outbox.values::<Queued>(&a.store).unwrap().is_empty());
}

#[test]
fn changes_of_membership_are_followed_by_proof_however_many_were_missed() {
    let [mut a, mut b] = pair();
    let (pinned, id) = (b.network.clone(), a.ask(&b, shareable("x")).unwrap());
    settle(&mut a, &mut b);
    for n in 0..7 {
        let address = Some(name(&format!("moved:{}", 7600 + n)));
        b.approve(Change::RotateNode { name: name("node3"), key: key("node3").public(), address, validator_key: None });
    }
    b.approve(Change::RetireNode { name: name("node0") });
    b.all_say(id, true);
    settle(&mut a, &mut b);
    assert_eq!(a.held(&b).epoch, 8);
    let opinion = a.find(id).unwrap().federation.unwrap().opinions.remove(0);
    assert!(Verifier::new(pinned).verify(&opinion.certificate.unwrap()).is_ok());

    let from_retired = b.signed("node0", &a, true, &Payload::proof(&b.proof_for(&a, 0, 0)));
    assert_eq!(a.deliver(&from_retired).unwrap_err().code, RefusalCode::Unauthenticated);
}

#[test]
fn forgetting_erases_the_text_from_the_outbox_and_leaves_no_gap() {
    let [mut a, mut b] = hives();
    ally(&mut a, &mut b, terms(&[Operation::Validate, Operation::ShareBeliefs]));
    let erased = a.ask(&b, shareable("Kim lives in Delft")).unwrap();
    let kept = a.ask(&b, shareable("The bridge is open")).unwrap();
    let withdrawn = a.submit(shareable("Lee left Delft"));
    a.all_say(withdrawn, true);
    a.send("agent", Command::Retract { belief: withdrawn });
    assert_eq!(a.held(&b).queued(), 4);
    a.approve(Change::Forget { belief: erased });
    a.approve(Change::Forget { belief: withdrawn });
    kv::View::scan(&a.store, &[0], &[0xff], &mut |key, value| {
        assert!(!value.windows(5).any(|bytes| bytes == b"Delft"), "at {key:?}");
        std::ops::ControlFlow::Continue(())
    })
    .unwrap();
    settle(&mut a, &mut b);
    assert!(b.find(erased).or(b.find(withdrawn)).is_none() && b.find(kept).is_some());
    assert_eq!(a.view_of(&b).peer.awaited, 1);
}

#[test]
fn the_largest_belief_fits_one_command() {
    let [mut a, mut b] = pair();
    let context = (0..32).map(|n| (name(&format!("key{n}")), "\"".repeat(900))).collect();
    let large = Submission { context, ..shareable(&"é".repeat(8 << 10)) };
    (0..70).for_each(|n| _ = a.ask(&b, shareable(&format!("belief {n}"))).unwrap());
    assert!(cross(&mut a, &mut b, large, [true, true]).federation.unwrap().opinions[0].certificate.is_some());
}

#[test]
fn trust_grows_slowly_fades_and_is_not_bought_by_polling() {
    let [mut a, mut b] = hives();
    a.pin(&b, Fraction::ZERO);
    b.pin(&a, Fraction::ZERO);
    let poll_for_a_day = |a: &mut Hive| {
        a.now = a.now + DAY + 60 * MINUTE;
        (0..5).for_each(|_| drop(a.audit(&b).unwrap()));
        a.view_of(&b).peer.trust
    };
    assert_eq!(poll_for_a_day(&mut a), Fraction::percent(5));
    assert_eq!((0..20).map(|_| poll_for_a_day(&mut a)).max(), Some(Fraction::HALF));
    a.wait(10 * DAY);
    assert_eq!(a.view_of(&b).peer.trust, Fraction::percent(30));
}

#[test]
fn a_trust_statement_is_shown_and_a_request_for_authority_is_recorded_and_answered() {
    let [mut a, mut b] = pair();
    a.approve(Change::Rule {
        name: name("agent"),
        ruling: Ruling::Bootstrap { level: Fraction::percent(80), domain: None },
    });
    a.decide_about(&b, PeerChange::Vouch { actor: name("agent"), domain: Name::GENERAL }).unwrap();
    let before = b.standing("agent");
    settle(&mut a, &mut b);
    assert_eq!((b.view_of(&a).statements[0].score, b.standing("agent")), (Fraction::percent(80), before));

    let (action, level, justification) = (name("memory.import"), AuthorityLevel::Required, "For the audit".into());
    let request = AuthorityRequest { key: name("1"), action, domain: Name::GENERAL, level, justification };
    let command = Command::Federate(Federate::RequestAuthority { peer: b.called(), request }.into());
    a.block(vec![("agent".into(), command.clone())]);
    a.block(vec![("agent".into(), command)]);
    assert_eq!(a.parcel(&b).kind, Kind::AuthorityRequest);
    settle(&mut a, &mut b);
    let [petition] = b.view_of(&a).petitions.try_into().unwrap();
    assert_eq!((petition.justification.as_str(), petition.approved), ("For the audit", None));
    let [case] = b.queue().try_into().unwrap();
    assert_eq!((case.subject, case.title.as_deref()), (Subject::Petition, Some("For the audit")));
    b.decide("reviewer", Decide::new(case.id, Choice::Approve)).unwrap();
    assert!(b.decide("reviewer", Decide { supersedes: Some(1), ..Decide::new(case.id, Choice::Reject) }).is_err());
    settle(&mut a, &mut b);
    assert_eq!(a.view_of(&b).own_petitions[0].approved, Some(true));
}

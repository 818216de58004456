use credence_egip::Kind;
use credence_protocol::{RefusalCode, Stakes, Status};
use credence_store::View;

use super::*;

fn pair(terms: Terms) -> [Hive; 2] {
    let [mut a, mut b] = hives();
    ally(&mut a, &mut b, terms);
    [a, b]
}

/// Every belief, and all that federation stores.
fn state(hive: &Hive) -> (u64, Vec<Vec<u8>>) {
    let mut values = Vec::new();
    let mut keep = |_: &[u8], value: &[u8]| {
        values.push(value.to_vec());
        std::ops::ControlFlow::Continue(())
    };
    hive.store.scan(&Table::Peers.key(), &Table::Petitioned.end(), &mut keep).unwrap();
    (hive.ledger.head().beliefs, values)
}

#[track_caller]
fn refused<T: std::fmt::Debug>(hive: &mut Hive, reason: &str, act: impl FnOnce(&mut Hive) -> Result<T, Refusal>) {
    let before = state(hive);
    let refusal = act(hive).unwrap_err();
    assert!(refusal.detail.contains(reason), "{refusal}");
    assert!(state(hive) == before, "it changed something");
}

fn in_domain(domain: &str) -> Submission {
    Submission { context: [(Name::DOMAIN, domain.into())].into(), ..shareable("x") }
}

#[test]
fn a_replayed_stale_misaddressed_or_forged_envelope_is_refused() {
    let [mut a, mut b, mut c] = hives();
    ally(&mut a, &mut b, terms(&[Operation::Validate]));
    c.pin(&a, Fraction::ZERO);
    a.ask(&b, shareable("x")).unwrap();
    let (sound, route) = (a.parcel(&b), (&a.network.hive(), &b.network.hive()));
    let dated = |time| Envelope::sign(&key("node1"), sound.id, route, time, None, &sound.open().unwrap());
    let (stale, early) = (dated(b.now - 25 * 60 * MINUTE - MINUTE), dated(b.now + 6 * MINUTE));
    refused(&mut b, "over 25 hours", |b| b.deliver(&stale));
    refused(&mut b, "5 minutes after", |b| b.deliver(&early));
    refused(&mut c, "addressed to another hive", |c| c.deliver(&sound));
    let forwarded = a.signed("node1", &c, false, &sound.open().unwrap());
    refused(&mut c, "dispatch is addressed to another hive", |c| c.deliver(&forwarded));
    refused(&mut b, "not known as a current node", |b| b.deliver(&sound.clone().signed_by(&key("stranger"))));
    let mut altered = sound.clone();
    altered.payload["conversation_id"] = "1".into();
    refused(&mut b, "altered or forged", |b| b.deliver(&altered));
    let as_reply = a.signed("node1", &b, true, &sound.open().unwrap());
    refused(&mut b, "as a reply", |b| b.deliver(&as_reply));

    // The forgeries used its id, and did not use it up.
    let oldest = dated(b.now - 25 * 60 * MINUTE);
    b.deliver(&oldest).unwrap();
    refused(&mut b, "replay", |b| b.deliver(&oldest));
    let hello = a.signed("node1", &b, false, &Payload::hello(route.0, key("stranger").public(), 0, Default::default()));
    b.deliver(&hello).unwrap();
    b.wait(24 * 60 * MINUTE);
    refused(&mut b, "replay", |b| b.deliver(&hello));
    refused(&mut b, "not known as a current node", |b| b.deliver(&hello.clone().signed_by(&key("stranger"))));
}

#[test]
fn one_node_cannot_speak_for_its_hive() {
    let [mut a, mut b] = pair(terms(&[Operation::Validate]));
    let id = a.ask(&b, shareable("x")).unwrap();
    let (mut swapped, mut withheld) = (a.queued_for(&b), a.queued_for(&b));
    swapped.enclosures = vec![Enclosure::Belief(shareable("y").statement().unwrap())];
    withheld.enclosures.clear();
    for proof in [swapped, withheld] {
        let envelope = a.signed("node1", &b, false, &Payload::dispatches(&proof));
        refused(&mut b, "lacks its text", |b| b.deliver(&envelope));
    }
    settle(&mut a, &mut b);
    b.all_say(id, false);

    let (mut alone, mut flipped) = (b.queued_for(&a), b.queued_for(&a));
    alone.certified.signatures.truncate(1);
    flipped.leaves[0].shown =
        credence_egip::Shown::Event(flipped.leaves[0].json().unwrap().replace("contradicted", "confirmed"));
    for (proof, reason) in [(alone, "too few signers: it has 1"), (flipped, "not in the log that the nodes signed")] {
        let envelope = b.signed("node0", &a, false, &Payload::dispatches(&proof));
        refused(&mut a, reason, |a| a.deliver(&envelope));
    }
    settle(&mut a, &mut b);
    assert_eq!(a.find(id).unwrap().federation.unwrap().opinions[0].status, Status::Contradicted);

    b.negotiate(&a, TreatyAction::Terminate).unwrap();
    let mut bare = b.parcel(&a);
    bare.payload["certificate"].take();
    assert_eq!(bare.kind, Kind::Treaty);
    refused(&mut a, "one node cannot speak for its hive", |a| a.deliver(&bare.signed_by(&key("node1"))));
    let inbound = Command::Federate(Federate::Inbound(b.parcel(&a).to_json()).into());
    refused(&mut a, "only a node", |a| result(a.send("agent", inbound)));
}

#[test]
fn a_hive_cannot_accept_its_own_proposal() {
    let [mut a, mut b] = hives();
    a.pin(&b, Fraction::ZERO);
    b.pin(&a, Fraction::HALF);
    a.negotiate(&b, TreatyAction::Propose(terms(&[Operation::Validate]))).unwrap();
    let action = TreatyAction::Accept { revision: 1 };
    refused(&mut a, "cannot accept its own proposal", |a| a.negotiate(&b, action.clone()));
    refused(&mut a, "has not been accepted", |a| a.ask(&b, shareable("x")));

    a.misbehave(&b, Dispatch::Treaty { treaty: TREATY, revision: 3, action, reason: None }, None);
    carry(&mut a, &mut b);
    let seen = b.view_of(&a).peer;
    assert_eq!((&seen.treaties[0].terms, seen.trust), (&None, Fraction::percent(35)));
    settle(&mut a, &mut b);
    assert!(a.view_of(&b).last_refusal.unwrap().detail.contains("cannot accept its own proposal"));
}

#[test]
fn a_request_outside_the_treaty_never_leaves() {
    let [mut a, mut b] = pair(Terms { rate_per_minute: 2, ..terms(&[Operation::Validate]) });
    refused(&mut a, "domain medical is outside the treaty", |a| a.ask(&b, in_domain("medical")));
    refused(&mut a, "marks it shareable", |a| a.ask(&b, Submission::text("x")));
    refused(&mut a, "scope shared", |a| a.ask(&b, Submission { scope: Some(name("kim")), ..shareable("x") }));
    let vouch = PeerChange::Vouch { actor: name("agent"), domain: Name::GENERAL };
    refused(&mut a, "does not allow share-trust", |a| a.decide_about(&b, vouch));
    for text in ["1", "2", "2"] {
        a.ask(&b, shareable(text)).unwrap();
    }
    refused(&mut a, "rate of 2 a minute", |a| a.ask(&b, shareable("3")));
    for hive in [&mut a, &mut b] {
        hive.wait(MINUTE);
    }
    a.ask(&b, shareable("3")).unwrap();
    settle(&mut a, &mut b);
    assert_eq!(b.ledger.head().beliefs, 3, "a backlog was taken for a breach of the rate");

    let strict = Terms { operations: [(Operation::Validate, Fraction::percent(90))].into(), ..terms(&[]) };
    a.negotiate(&b, TreatyAction::Modify(Terms { expires: Some(a.now + MINUTE), ..strict })).unwrap();
    settle(&mut a, &mut b);
    b.negotiate(&a, TreatyAction::Accept { revision: 3 }).unwrap();
    settle(&mut a, &mut b);
    refused(&mut a, "requires trust of 0.9", |a| a.ask(&b, shareable("4")));
    a.wait(MINUTE);
    refused(&mut a, "is expired", |a| a.ask(&b, shareable("4")));
    a.negotiate(&b, TreatyAction::Suspend).unwrap();
    refused(&mut a, "is suspended", |a| a.ask(&b, shareable("4")));
}

#[test]
fn the_receiver_refuses_an_honest_request_without_blame() {
    let demanding = Terms { operations: [(Operation::Validate, Fraction::HALF)].into(), ..terms(&[]) };
    let [mut a, mut b] = pair(demanding);
    a.pin(&b, Fraction::ONE);
    let refusal = |a: &mut Hive, b: &mut Hive, text| {
        let (trust, id) = (b.view_of(a).peer.trust, a.ask(b, shareable(text)).unwrap());
        settle(a, b);
        assert!(b.ledger.head().beliefs == 0 && b.view_of(a).peer.trust >= trust);
        a.find(id).unwrap().federation.unwrap().opinions.remove(0).refusal.unwrap().detail
    };
    assert!(refusal(&mut a, &mut b, "1").contains("requires trust of 0.5"));
    b.pin(&a, Fraction::ONE);
    b.negotiate(&a, TreatyAction::Suspend).unwrap();
    assert!(refusal(&mut a, &mut b, "2").contains("is suspended"));
    assert_eq!(a.view_of(&b).peer.awaited, 0);
}

#[test]
fn a_certified_breach_is_refused_and_costs_trust() {
    let [mut a, mut b] = pair(Terms { rate_per_minute: 1, ..terms(&[Operation::Validate]) });
    b.pin(&a, Fraction::ONE);
    a.ask(&b, shareable("within the rate")).unwrap();
    let private = Submission { scope: Some(name("kim")), ..shareable("x") };
    for submission in [in_domain("medical"), private, shareable("over the rate")] {
        let statement = submission.statement().unwrap();
        let request =
            Dispatch::Validate { under: (TREATY, 1), belief: statement.id(), stakes: Stakes::Low, recheck: false };
        a.misbehave(&b, request, Some(Enclosure::Belief(statement)));
    }
    carry(&mut a, &mut b);
    assert_eq!((b.ledger.head().beliefs, b.view_of(&a).peer.trust), (1, Fraction::percent(55)));
    let refusals = b.queued_for(&a).enclosures;
    for (refusal, reason) in refusals.iter().zip(["outside the treaty", "scope shared", "rate of 1"]) {
        assert!(matches!(refusal, Enclosure::Words(words) if words.contains(reason)), "{refusal:?}");
    }
    assert_eq!(refusals.len(), 3);
}

#[test]
fn a_certified_flood_waits_its_turn() {
    let [mut a, mut b] = hives();
    a.pin(&b, Fraction::ZERO);
    b.pin(&a, Fraction::ZERO);
    (0..130).for_each(|_| a.misbehave(&b, Dispatch::Blank, None));
    (0..2).for_each(|_| carry(&mut a, &mut b));
    assert_eq!((b.deliver(&a.parcel(&b)).unwrap_err().code, b.held(&a).received), (RefusalCode::Busy, 120));
    b.wait(MINUTE);
    settle(&mut a, &mut b);
    assert_eq!(b.held(&a).received, 130);
}

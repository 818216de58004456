use credence_egip::payload::Query;
use credence_protocol::federation::uri;
use credence_protocol::{Stakes, Status, Vote};

use super::*;

fn sharing() -> Terms {
    terms(&[Operation::ShareBeliefs])
}

fn confirm(hive: &mut Hive, submission: Submission) -> Digest {
    let id = hive.submit(submission);
    hive.all_say(id, true).id
}

#[test]
fn an_import_is_quarantined_with_its_origin_and_its_retraction_follows() {
    let [mut a, mut b] = hives();
    ally(&mut a, &mut b, sharing());
    let id = confirm(&mut a, Submission { confidence: Some(Fraction::percent(79)), ..shareable("x") });
    settle(&mut a, &mut b);
    let imported = b.find(id).unwrap();
    assert_eq!((imported.status, imported.open_round.unwrap().stakes), (Status::Pending, Stakes::High));
    assert!(imported.sponsors[0].imported && imported.sponsors[0].confidence <= Fraction::percent(70));
    assert_eq!(imported.federation.unwrap().origins[0].path, [a.network.hive()]);
    assert_eq!(b.all_say(id, true).status, Status::Confirmed);

    a.negotiate(&b, TreatyAction::Terminate).unwrap();
    a.send("agent", Command::Retract { belief: id });
    settle(&mut a, &mut b);
    let withdrawn = b.belief(id);
    assert_eq!([withdrawn.status, withdrawn.federation.unwrap().origins[0].status], [Status::Retracted; 2]);
}

#[test]
fn a_later_contradiction_follows_too() {
    let [mut a, mut b] = hives();
    ally(&mut a, &mut b, sharing());
    let id = confirm(&mut a, shareable("x"));
    settle(&mut a, &mut b);
    b.all_say(id, true);
    a.resolve(id, false);
    settle(&mut a, &mut b);
    let withdrawn = b.belief(id);
    assert_eq!(
        [withdrawn.status, withdrawn.federation.unwrap().origins[0].status],
        [Status::Retracted, Status::Contradicted]
    );
}

#[test]
fn a_peer_that_was_asked_is_offered_the_belief_only_if_it_could_not_judge() {
    let [mut a, mut b] = hives();
    ally(&mut a, &mut b, terms(&[Operation::Validate, Operation::ShareBeliefs]));
    for (text, theirs, offers) in [("known", Vote::Confirm, 0), ("unknown", Vote::Unable, 1)] {
        let id = a.ask(&b, shareable(text)).unwrap();
        a.all_say(id, true);
        settle(&mut a, &mut b);
        b.conclude(id, |_, _| Some(theirs));
        settle(&mut a, &mut b);
        assert_eq!(b.belief(id).federation.map_or(0, |abroad| abroad.origins.len()), offers);
    }
}

#[test]
fn nothing_unshareable_out_of_scope_or_outside_the_treaty_leaves() {
    let [mut a, mut b, mut c] = hives();
    ally(&mut a, &mut b, sharing());
    ally(&mut a, &mut c, terms(&[Operation::Validate]));
    let sent = [&b, &c].map(|peer| a.held(peer).sent);
    let kept = [
        Submission::text("unshareable"),
        Submission { scope: Some(name("kim")), ..shareable("private") },
        Submission { context: [(Name::DOMAIN, "travel".into())].into(), ..shareable("in another domain") },
    ];
    let kept = kept.map(|submission| confirm(&mut a, submission));
    let contradicted = a.submit(shareable("false"));
    a.all_say(contradicted, false);
    assert_eq!([&b, &c].map(|peer| a.held(peer).sent), sent);

    // Nor do proofs show them, or what was said to another peer.
    let shared = confirm(&mut a, shareable("shared"));
    let segments = (0..a.ledger.head().log.size()).step_by(32).flat_map(|first| a.proof_for(&c, first, 32).leaves);
    let shown: String = segments.filter_map(|leaf| leaf.json().map(String::from)).collect();
    assert!(shown.contains("dispatched") && !shown.contains("kim") && !shown.contains(&b.network.hive().to_string()));
    assert!(kept.iter().chain([&shared]).all(|id| !shown.contains(&id.to_string())));
    assert_eq!([&b, &c].map(|peer| a.held(peer).sent), [sent[0] + 1, sent[1]]);
}

#[test]
fn a_burst_is_shared_at_the_treatys_rate_and_none_is_dropped() {
    let [mut a, mut b] = hives();
    ally(&mut a, &mut b, Terms { rate_per_minute: 2, ..sharing() });
    (0..5).for_each(|n| _ = confirm(&mut a, shareable(&format!("belief {n}"))));
    for expected in [2, 4, 5] {
        settle(&mut a, &mut b);
        assert_eq!(b.ledger.head().beliefs, expected);
        assert_eq!(Post::new(&a.store, &a.held(&b)).wants_block(a.now + MINUTE).unwrap(), expected < 5);
        for hive in [&mut a, &mut b] {
            hive.wait(MINUTE);
        }
    }
}

#[test]
fn a_belief_that_comes_home_is_not_new_evidence() {
    let [mut a, mut b, mut c] = hives();
    ally(&mut a, &mut b, sharing());
    ally(&mut b, &mut c, sharing());
    let id = confirm(&mut a, shareable("x"));
    settle(&mut a, &mut b);
    b.all_say(id, true);
    assert_eq!(b.held(&c).queued(), 0, "it went on without the consent of a sponsor there");
    confirm(&mut b, shareable("x"));
    settle(&mut b, &mut c);
    assert_eq!(c.belief(id).federation.unwrap().origins[0].path, [&a, &b].map(|hive| hive.network.hive()));
    c.all_say(id, true);
    confirm(&mut c, shareable("x"));
    ally(&mut c, &mut a, sharing());
    assert!(c.belief(id).federation.unwrap().shared_with.is_empty());

    // Not even if the third hive sends it all the same, with its path or without.
    let (before, certificate) = (a.belief(id), c.find(id).unwrap().certificate.unwrap());
    for path in [vec![a.network.hive(), b.network.hive()], Vec::new()] {
        let share = Dispatch::Share {
            under: (TREATY, 1),
            belief: id,
            event: certificate.index,
            confidence: Fraction::ONE,
            path,
        };
        c.misbehave(&a, share, before.statement().map(Enclosure::Belief));
        settle(&mut a, &mut c);
        assert_eq!(a.belief(id), before);
    }
}

#[test]
fn trust_is_not_transitive() {
    let [mut a, mut b, mut c] = hives();
    ally(&mut a, &mut b, sharing());
    ally(&mut b, &mut c, sharing());
    a.pin(&b, Fraction::ONE);
    b.pin(&c, Fraction::ONE);
    let found = Post::new(&b.store, &b.held(&a)).discover(&Query::default(), b.now).unwrap();
    assert_eq!((&found[0].system_uri, found[0].trust_score), (&uri(&c.network.hive()), Fraction::ONE));

    c.pin(&a, Fraction::ONE);
    c.negotiate(&a, TreatyAction::Propose(sharing())).unwrap();
    let proof = Post::new(&c.store, &c.held(&a)).dispatches(Default::default(), 0).unwrap();
    let refusal = a.deliver(&c.signed("node1", &a, false, &Payload::dispatches(&proof))).unwrap_err();
    assert!(refusal.detail.contains("not pinned"));
    a.pin(&c, Fraction::ZERO);
    assert_eq!(a.view_of(&c).peer.trust, Fraction::ZERO);
    assert!(Post::new(&a.store, &a.held(&c)).discover(&Query::default(), a.now).unwrap().is_empty());
}

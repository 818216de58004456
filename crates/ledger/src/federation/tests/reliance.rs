//! Taking a peer's word, and both hives seeing where they differ.

use credence_protocol::{Status, Verifier, Vote};

use super::*;

fn pair() -> [Hive; 2] {
    let [mut a, mut b] = hives();
    ally(&mut a, &mut b, terms(&[Operation::Validate, Operation::ShareBeliefs]));
    [a, b]
}

fn rely(hive: &mut Hive, on: &Hive, domains: Option<Grant>) {
    hive.decide_about(on, PeerChange::Rely { domains }).unwrap();
}

/// `origin` confirms a belief and shares it, and the validators of `to` vote as given.
fn share(origin: &mut Hive, to: &mut Hive, text: &str, votes: impl Fn(&str) -> Vote) -> Digest {
    let id = origin.submit(shareable(text));
    origin.all_say(id, true);
    settle(origin, to);
    to.conclude(id, |validator, _| Some(votes(validator)));
    settle(origin, to);
    id
}

fn is_relied_on(hive: &Hive, id: Digest) -> bool {
    let row = crate::beliefs::Belief::find(&hive.store, &id).unwrap().unwrap();
    assert_eq!(row.is_relied_on, hive.belief(id).relied_on().is_some());
    row.is_relied_on
}

fn disagreements(hive: &Hive) -> Vec<(Status, Status)> {
    let listed = Reader::new(&hive.store).disagreements(&actor("agent", Role::Agent)).unwrap();
    listed.into_iter().map(|it| (it.ours, it.theirs)).collect()
}

/// Has the hive judge a belief again, past any back-off.
fn change_its_mind(hive: &mut Hive, id: Digest, truth: bool) {
    hive.send("agent", Command::Revalidate { belief: id, challenge: false });
    hive.live(10 * MINUTE, |_, _| vote(truth));
}

#[test]
fn a_peers_word_counts_only_while_and_where_the_admins_rely_on_it() {
    let [mut a, mut b] = pair();
    let id = share(&mut a, &mut b, "The depot accepts batteries", |_| Vote::Unable);
    assert!(!is_relied_on(&b, id) && b.queue().len() == 1);
    rely(&mut b, &a, Some(Grant::Only([name("medical")].into())));
    assert!(!is_relied_on(&b, id));

    rely(&mut b, &a, Some(Grant::All));
    assert!(is_relied_on(&b, id) && b.queue().is_empty());
    let belief = b.find(id).unwrap();
    assert_eq!((belief.status, belief.relied_on()), (Status::Inconclusive, Some(&a.called())));
    let abroad = belief.federation.unwrap();
    let event = Verifier::new(b.network.clone()).verify_event(&abroad.reliance.unwrap().witness.unwrap()).unwrap();
    assert_eq!(
        event.what,
        EventKind::Federation(FederationEvent::ReliedOn { peer: a.called(), hive: a.network.hive() })
    );

    rely(&mut b, &a, None);
    assert!(!is_relied_on(&b, id));
    rely(&mut b, &a, Some(Grant::All));
    b.decide_about(&a, PeerChange::Remove).unwrap();
    assert!(!is_relied_on(&b, id));
}

#[test]
fn it_never_outweighs_a_validator_here_and_ends_when_the_peer_withdraws() {
    let [mut a, mut b] = pair();
    rely(&mut b, &a, Some(Grant::All));
    let doubted = share(&mut a, &mut b, "doubted", |it| if it == "v0" { Vote::Contradict } else { Vote::Unable });
    let unknown = share(&mut a, &mut b, "unknown", |_| Vote::Unable);
    assert_eq!([doubted, unknown].map(|id| is_relied_on(&b, id)), [false, true]);
    a.send("agent", Command::Retract { belief: unknown });
    settle(&mut a, &mut b);
    assert!(!is_relied_on(&b, unknown));
}

#[test]
fn an_answer_that_was_asked_for_is_relied_on_until_the_peer_changes_its_mind() {
    let [mut a, mut b] = pair();
    rely(&mut a, &b, Some(Grant::All));
    let id = a.ask(&b, shareable("The bridge is open")).unwrap();
    a.conclude(id, |_, _| Some(Vote::Unable));
    settle(&mut a, &mut b);
    b.all_say(id, true);
    settle(&mut a, &mut b);
    assert!(is_relied_on(&a, id));

    change_its_mind(&mut b, id, false);
    settle(&mut a, &mut b);
    assert!(!is_relied_on(&a, id));
    assert_eq!(a.find(id).unwrap().federation.unwrap().opinions[0].status, Status::Contradicted);
}

#[test]
fn the_hive_that_was_asked_sees_the_disagreement_too_and_keeps_its_verdict() {
    let [mut a, mut b] = pair();
    let id = a.ask(&b, shareable("The bridge is open")).unwrap();
    a.all_say(id, true);
    settle(&mut a, &mut b);
    b.all_say(id, false);
    settle(&mut a, &mut b);
    assert_eq!(disagreements(&a), [(Status::Confirmed, Status::Contradicted)]);
    assert_eq!(disagreements(&b), [(Status::Contradicted, Status::Confirmed)]);
    assert_eq!([a.belief(id).status, b.belief(id).status], [Status::Inconclusive, Status::Contradicted]);

    change_its_mind(&mut b, id, true);
    settle(&mut a, &mut b);
    assert_eq!((disagreements(&a), disagreements(&b), a.belief(id).status), (vec![], vec![], Status::Confirmed));
}

#[test]
fn both_hives_see_it_when_a_shared_belief_is_contradicted() {
    let [mut a, mut b] = pair();
    let id = share(&mut a, &mut b, "The bridge is open", |_| Vote::Contradict);
    assert_eq!(disagreements(&a), [(Status::Confirmed, Status::Contradicted)]);
    assert_eq!(disagreements(&b), [(Status::Contradicted, Status::Confirmed)]);
    assert_eq!([a.belief(id).status, b.belief(id).status], [Status::Confirmed, Status::Contradicted]);

    change_its_mind(&mut a, id, false);
    settle(&mut a, &mut b);
    assert_eq!((disagreements(&a), disagreements(&b)), (vec![], vec![]));
}

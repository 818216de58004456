//! What one peer or client can make a node hold or do.

use credence_protocol::Signature;

use super::*;
use crate::NotAdmitted;
use crate::limits::{OWN_QUEUE, PEER_QUEUE};

#[test]
fn a_full_lane_pushes_back_and_leaves_the_other_open() {
    let mut hive = Hive::new(4);
    (0..OWN_QUEUE.count).for_each(|number| hive.submit(1, Lane::Bulk, format!("{number}")));
    let now = hive.now(1);
    assert_eq!(hive.replica(1).submit(envelope("more"), Lane::Bulk, now), Err(NotAdmitted::Full));
    assert!(hive.replica(1).has_room(Lane::Urgent));
    hive.settle();
    assert!(hive.replica(1).has_room(Lane::Bulk) && hive.payloads(2).len() == OWN_QUEUE.count);
}

#[test]
fn a_peer_fills_only_its_own_queue_and_a_stranger_none() {
    let mut hive = Hive::new(4);
    let now = hive.now(1);
    for (sender, number) in [3, 9].into_iter().flat_map(|sender| (0..1100).map(move |number| (sender, number))) {
        let gossip = Gossip::new(Lane::Bulk, vec![envelope(format!("{sender} {number}"))]);
        hive.replica(1).gossiped(key(sender).public(), gossip, now);
    }
    assert_eq!(hive.status(1).pool_bulk, PEER_QUEUE.count);
    assert!(hive.replica(1).has_room(Lane::Bulk));
}

#[test]
fn a_false_signature_is_never_ordered_and_does_not_shadow_the_true_one() {
    let (mut hive, genuine) = (Hive::new(4), envelope("signed"));
    let forged = Envelope::from_parts(genuine.signer(), Signature([1; 64]), genuine.payload().to_vec().into());
    let now = hive.now(0);
    assert!(matches!(hive.replica(0).submit(forged.clone(), Lane::Bulk, now), Err(NotAdmitted::Envelope(_))));
    hive.replica(0).gossiped(key(3).public(), Gossip::new(Lane::Bulk, vec![forged]), now);
    hive.run(200);
    assert!(hive.payloads(0).is_empty());
    hive.order(1, "signed");
    assert_eq!(hive.payloads(0), ["signed"]);
}

#[test]
fn a_peer_that_wastes_signature_checks_is_ignored_until_the_next_tick() {
    let (mut hive, genuine) = (Hive::new(4), envelope("signed"));
    let forged = Envelope::from_parts(genuine.signer(), Signature([1; 64]), b"other"[..].into());
    let pooled_after = |hive: &mut Hive, envelope: &Envelope| {
        let (gossip, now) = (Gossip::new(Lane::Bulk, vec![envelope.clone()]), hive.now(1));
        hive.replica(1).gossiped(key(3).public(), gossip, now);
        hive.status(1).pool_bulk
    };
    (0..128).for_each(|_| assert_eq!(pooled_after(&mut hive, &forged), 0));
    assert_eq!(pooled_after(&mut hive, &genuine), 0);
    hive.run(100);
    assert_eq!(pooled_after(&mut hive, &genuine), 1);
}

#[test]
fn asking_for_history_again_and_again_gets_a_bounded_answer() {
    let mut hive = Hive::new(4);
    hive.order(1, vec![b'x'; 1 << 20]);
    hive.stop(3);
    (0..1000).for_each(|_| hive.wire.push_back((3, 1, Packet::Direct(Message::CatchUp { after: 0 }))));
    hive.run(1000);
    assert_eq!(hive.sent.iter().filter(|(_, _, message)| matches!(message, Message::History(_))).count(), 3);
}

#[test]
fn an_envelope_that_is_sent_again_is_ordered_again_at_once() {
    let mut hive = Hive::new(4);
    hive.order(1, "retried");
    hive.order(2, "retried");
    assert_eq!(hive.payloads(3), ["retried", "retried"]);
}

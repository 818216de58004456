//! Primaries that fail or cheat, and networks that lose messages.

use super::*;
use crate::message::NewView;

#[test]
fn a_paused_primary_is_replaced_after_the_patience_and_a_killed_one_at_once() {
    for (killed, most_millis) in [(false, 1600), (true, 300)] {
        let mut hive = Hive::new(4);
        hive.stop(0);
        if killed {
            (1..4).for_each(|node| hive.replica(node).disconnected(key(0).public()));
        }
        hive.order(2, "waits");
        assert!(hive.run_until(|hive| hive.status(3).certified == 1) <= most_millis);
        assert_eq!((hive.status(3).view, hive.payloads(3)), (1, vec!["waits".into()]));
    }
}

#[test]
fn a_block_that_one_node_executed_survives_a_view_change() {
    let mut hive = Hive::new(4);
    hive.lose(|_, to, packet| to != 0 && matches!(packet, Packet::Direct(Message::Commit(_))));
    hive.order(0, "executed by one");
    assert_eq!((hive.nodes[0].blocks.len(), hive.nodes[1].blocks.len()), (1, 0));
    (0..4).for_each(|node| hive.stop(node));
    hive.heal();
    hive.lose(|_, _, packet| matches!(packet, Packet::Direct(Message::Commit(vote)) if vote.view == 0));
    (1..4).for_each(|node| hive.start(node, None).unwrap());
    hive.order(1, "later");
    hive.run(4000);
    assert_eq!((hive.status(2).view, hive.payloads(2)), (1, vec!["executed by one".into(), "later".into()]));
}

#[test]
fn a_node_that_was_cut_off_keeps_its_view_and_its_envelopes() {
    let mut hive = Hive::new(4);
    hive.lose(|from, to, _| from == 3 || to == 3);
    (0..300).for_each(|number| hive.submit(3, Lane::Urgent, format!("held {number}")));
    hive.run(20_000);
    assert_eq!((hive.status(3).working, hive.status(3).oldest_urgent), (false, Some(Duration::ZERO)));
    hive.heal();
    assert!(hive.run_until(|hive| hive.payloads(0).len() == 300) < 1500);
    assert!((0..4).all(|node| hive.status(node).view == 0 && hive.status(node).oldest_urgent.is_none()));
}

#[test]
fn an_envelope_that_only_backups_got_is_forwarded_and_nobody_is_accused() {
    let mut hive = Hive::new(4);
    hive.lose(|from, to, _| (from, to) == (3, 0));
    hive.order(3, "missed");
    hive.run(5000);
    assert_eq!(hive.payloads(0), ["missed"]);
    assert!(!hive.sent.iter().any(|(_, _, message)| matches!(message, Message::Accuse { .. })));
}

#[test]
fn a_primary_that_orders_all_but_ballots_is_replaced() {
    let mut hive = Hive::new(4);
    hive.lose(|_, to, packet| match packet {
        Packet::Gossip(gossip) | Packet::Direct(Message::Offer(gossip)) => to == 0 && gossip.lane == Lane::Urgent,
        Packet::Direct(message) => to == 0 && matches!(message, Message::Forward(_)),
    });
    hive.submit(2, Lane::Urgent, "ballot");
    for tenth in 0..65 {
        hive.order(1, format!("belief {tenth}"));
        hive.run(100);
        assert!(!(16..58).contains(&tenth) || !hive.status(3).working, "it does not see the hive working meanwhile");
    }
    assert!(hive.status(3).view == 1 && hive.payloads(3).contains(&"ballot".into()));
}

#[test]
fn a_primary_with_a_wrong_clock_is_replaced_and_still_follows() {
    let mut hive = Hive::new(4);
    hive.nodes[0].clock_ahead = Duration::from_secs(60);
    hive.order(1, "timely");
    hive.run(2500);
    let certified = &hive.nodes[0].certified[0].checkpoint;
    assert!(hive.status(0).view == 1 && certified.time <= hive.now(1).wall);
    assert!(hive.status(1).peers.iter().any(|peer| peer.clock_ahead_ms == 60_000));
}

#[test]
fn backups_who_were_told_different_blocks_prove_it() {
    let mut hive = Hive::new(4);
    hive.lose(|from, to, packet| (from, to) == (0, 3) && matches!(packet, Packet::Direct(Message::Propose { .. })));
    hive.submit(0, Lane::Bulk, "told to two");
    hive.step(0);
    let block = crate::message::Block { height: 1, time: hive.now(0).wall, envelopes: vec![Digest::ZERO] };
    let vote =
        credence_protocol::evidence::BlockVote { hive: HIVE, epoch: 0, view: 0, height: 1, block: block.digest() };
    let other = Message::Propose { epoch: 0, view: 0, block, signature: key(0).sign(&vote.digest().0) };
    hive.wire.push_front((0, 3, Packet::Direct(other)));
    hive.run(1000);
    assert_eq!(hive.nodes[3].evidence.iter().map(Evidence::signer).collect::<Vec<_>>(), [key(0).public()]);
    assert_eq!(hive.payloads(3), ["told to two"]);
}

#[test]
fn a_new_view_counts_only_if_its_evidence_holds() {
    let mut hive = Hive::new(4);
    hive.lose(|_, _, packet| matches!(packet, Packet::Direct(Message::Commit(_) | Message::NewView(_))));
    hive.order(0, "prepared");
    hive.run(1600);
    let genuine = hive.sent.iter().find_map(|(_, _, message)| match message {
        Message::NewView(new_view) => Some(new_view.clone()),
        _ => None,
    });
    type Forgery = fn(&mut NewView);
    let forgeries: [(bool, Forgery); 5] = [
        (false, |new_view| new_view.changes.iter_mut().for_each(|change| change.prepared.clear())),
        (false, |new_view| new_view.changes.truncate(2)),
        (false, |new_view| new_view.changes[2] = new_view.changes[0].clone()),
        (false, |new_view| new_view.view = 5),
        (true, |_| ()),
    ];
    for (sound, forge) in forgeries {
        let (mut new_view, now) = (genuine.clone().unwrap(), hive.now(3));
        forge(&mut new_view);
        new_view.signature = key(1).sign(&new_view.digest(&HIVE).0);
        hive.replica(3).receive(key(1).public(), Message::NewView(new_view), now);
        assert_eq!((hive.status(3).view, hive.status(3).changing_view), (1, !sound));
    }
}

#[test]
fn a_long_stall_of_every_node_blames_nobody() {
    let mut hive = Hive::new(4);
    hive.lose(|_, _, packet| matches!(packet, Packet::Direct(Message::Commit(_))));
    hive.order(1, "slow");
    for _ in 0..5 {
        hive.time += Duration::from_millis(1900);
        hive.settle();
    }
    hive.heal();
    hive.run(500);
    assert_eq!((hive.status(1).view, hive.status(1).certified), (0, 1));
}

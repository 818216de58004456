//! A hive with no faults.

use super::*;

#[test]
fn every_size_certifies_without_waiting_for_a_timer() {
    for nodes in 1..=10 {
        let mut hive = Hive::new(nodes);
        hive.order(nodes - 1, "first");
        hive.order(0, "second");
        for node in 0..nodes {
            assert_eq!(hive.nodes[node].blocks, [["first"], ["second"]]);
            let last = hive.nodes[node].certified.last().unwrap();
            assert_eq!((last.checkpoint.height, last.check(&HIVE, &membership(0, 0..nodes))), (2, Ok(())));
        }
    }
}

#[test]
fn every_size_needs_exactly_its_quorum() {
    for nodes in 2..=10 {
        let (mut hive, quorum) = (Hive::new(nodes), membership(0, 0..nodes).quorum());
        (quorum..nodes).for_each(|node| hive.stop(node));
        hive.order(0, "enough");
        hive.stop(quorum - 1);
        hive.order(0, "one too few");
        hive.run(3000);
        assert_eq!(hive.payloads(0), ["enough"], "{nodes} nodes");
        assert!(!hive.status(0).working);
    }
}

#[test]
fn a_checkpoint_that_is_put_off_is_proven_by_the_next_or_signed_in_time() {
    let heights = |hive: &Hive| -> Vec<_> { hive.nodes[3].certified.iter().map(|it| it.checkpoint.height).collect() };
    let mut hive = Hive::new(4);
    hive.time_a_block(20);
    let owed = BallotsOwed { hosts: vec![key(1).public()], is_all_it_did: true };
    hive.nodes.iter_mut().for_each(|node| node.owed = owed.clone());
    hive.order(0, "calls");
    assert_eq!(heights(&hive), [1]);
    for payload in ["ballot", "another"] {
        hive.submit(1, Lane::Urgent, payload);
        hive.settle();
    }
    assert_eq!(heights(&hive), [1, 3]);
    assert_eq!(hive.run_until(|hive| heights(hive) == [1, 3, 4]), 30);

    // A node that put it off still takes the certificate that the others make.
    hive.nodes.iter_mut().for_each(|node| node.owed = BallotsOwed::default());
    hive.order(0, "signed at once");
    hive.nodes[3].owed = BallotsOwed { hosts: vec![key(2).public()], ..owed };
    hive.order(0, "put off by one");
    assert_eq!(heights(&hive), [1, 3, 4, 5, 6]);
}

#[test]
fn early_ballots_share_a_block_with_their_request_even_if_they_overtake_it() {
    let mut hive = Hive::new(4);
    hive.time_a_block(20);
    let request = envelope("request").digest();
    for node in [2, 1, 0, 3] {
        assert_eq!(hive.payloads(0), ["timed"]);
        if node == 1 {
            hive.submit(1, Lane::Bulk, "request");
        }
        let now = hive.now(node);
        hive.replica(node).submit_early_ballots(envelope(format!("ballot {node}")), request, now).unwrap();
        hive.settle();
    }
    let block = &hive.nodes[2].blocks[1];
    assert_eq!((block[0].as_str(), block.len()), ("request", 5));
}

#[test]
fn a_block_costs_two_syncs_and_an_idle_hive_writes_nothing() {
    let mut hive = Hive::new(4);
    let syncs = hive.nodes[2].syncs;
    hive.order(1, "only");
    assert_eq!(hive.nodes[2].syncs - syncs, 2);

    let (writes, sent) = (hive.nodes[2].writes, hive.sent.len());
    hive.run(10_000);
    assert_eq!(hive.nodes[2].writes, writes);
    assert!(hive.sent[sent..].iter().all(|(_, _, message)| matches!(message, Message::Heartbeat(_))));
    assert!(hive.status(2).working);
}

#[test]
fn ballots_and_a_quiet_origin_pass_a_long_queue_and_each_origin_keeps_its_order() {
    let mut hive = Hive::new(4);
    (0..500).for_each(|number| hive.submit(0, Lane::Bulk, format!("noisy {number:03}")));
    hive.submit(0, Lane::Urgent, "ballot");
    let (quiet, now) = (Gossip::new(Lane::Bulk, vec![envelope("quiet")]), hive.now(0));
    hive.replica(0).gossiped(key(3).public(), quiet, now);
    hive.run(500);

    let first = &hive.nodes[1].blocks[0];
    assert!(first[128] == "ballot" && first[..2].contains(&"quiet".into()) && first.len() == 129);
    let noisy: Vec<_> = hive.payloads(1).into_iter().filter(|payload| payload.starts_with("noisy")).collect();
    assert!(noisy.is_sorted() && noisy.len() == 500);
}

#[test]
fn a_second_block_starts_beside_a_slow_one_only_after_a_wait() {
    let mut hive = Hive::new(4);
    hive.time_a_block(20);
    hive.lose(|_, _, packet| matches!(packet, Packet::Direct(Message::Commit(_))));
    let highest = |hive: &Hive| {
        let heights = hive.sent.iter().filter_map(|(_, _, message)| match message {
            Message::Propose { block, .. } => Some(block.height),
            _ => None,
        });
        heights.max().unwrap()
    };
    hive.order(1, "slow");
    hive.order(1, "waits");
    assert_eq!(highest(&hive), 2);
    assert_eq!(hive.run_until(|hive| highest(hive) == 3), 20);
}

#[test]
fn an_epoch_ends_at_its_checkpoint_and_later_blocks_are_ordered_again() {
    let mut hive = Hive::with_spares(4, 1);
    hive.lose(|_, _, packet| matches!(packet, Packet::Direct(Message::Commit(_))));
    hive.order(1, "members 1 2 3 4");
    hive.order(1, "in flight");
    hive.run(50);
    hive.heal();
    hive.run(2000);
    for node in 1..5 {
        assert_eq!(hive.payloads(node), ["members 1 2 3 4", "in flight"]);
        let last = hive.nodes[node].certified.last().unwrap();
        assert_eq!(last.check(&HIVE, &membership(1, 1..5)), Ok(()));
    }
    assert_eq!(hive.payloads(0), ["members 1 2 3 4"], "a retired node reads no further");
    assert!(!hive.status(0).member && !hive.replica(0).has_room(Lane::Bulk));
}

#[test]
fn a_stranger_reads_nothing() {
    let mut hive = Hive::with_spares(4, 1);
    hive.order(1, "private");
    hive.run(3000);
    assert!(hive.sent.iter().any(|(from, _, message)| *from == 4 && matches!(message, Message::CatchUp { .. })));
    assert!(hive.nodes[4].blocks.is_empty());
}

#[test]
fn messages_keep_their_bytes() {
    let block = crate::message::Block { height: 2, time: Timestamp::from_millis(3), envelopes: vec![Digest([4; 32])] };
    let vote =
        credence_protocol::evidence::BlockVote { hive: HIVE, epoch: 5, view: 6, height: 2, block: block.digest() };
    assert_eq!(format!("{:.16} {:.16}", block.digest(), vote.digest()), "5640a1fd51bea735 abdeeb687b5ea48e");
    assert_eq!(codec::encode(&Message::CatchUp { after: 258 }), [14, 251, 2, 1]);
    let propose = Message::Propose { epoch: 5, view: 6, block, signature: key(0).sign(&vote.digest().0) };
    assert_eq!(format!("{:.16}", Digest::of(&[&codec::encode(&propose)])), "6eaa935dfd67783d");
}

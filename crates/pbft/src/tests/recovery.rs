//! Restarts, catch-up, pruning and snapshots.

use std::ops::ControlFlow;

use credence_store::{View, Writes};

use super::*;
use crate::limits::WINDOW;

fn hive_with_blocks(blocks: usize, absent: Option<usize>) -> Hive {
    let mut hive = Hive::new(4);
    absent.into_iter().for_each(|node| hive.stop(node));
    (0..blocks).for_each(|number| hive.order(1, format!("secret {number:02}")));
    hive
}

fn journal_holds(node: &Node, text: &str) -> bool {
    let mut found = false;
    let mut search = |_: &[u8], value: &[u8]| {
        found |= value.windows(text.len()).any(|window| window == text.as_bytes());
        ControlFlow::Continue(())
    };
    node.journal.scan(&[], &[0xff], &mut search).unwrap();
    found
}

#[test]
fn a_restarted_primary_sends_the_same_proposal() {
    let mut hive = Hive::new(4);
    hive.lose(|from, _, _| from == 0);
    hive.order(0, "once");
    hive.run(50);
    hive.start(0, None).unwrap();
    hive.heal();
    hive.run(1000);
    let proposals = hive.sent.iter().filter(|(_, to, message)| *to == 1 && matches!(message, Message::Propose { .. }));
    let proposals: Vec<_> = proposals.collect();
    assert!(proposals.len() >= 2 && proposals.iter().all(|proposal| *proposal == proposals[0]));
    assert_eq!(hive.payloads(1), ["once"]);
}

#[test]
fn a_ledger_that_fell_back_is_replayed_from_the_journal_alone() {
    let mut hive = hive_with_blocks(30, None);
    let certified = hive.nodes[2].certified.clone();
    hive.lose(|_, _, _| true);
    hive.start(2, Some(certified[4].clone())).unwrap();

    let (now, node) = (hive.now(2), &mut hive.nodes[2]);
    let replica = node.replica.as_mut().unwrap();
    let mut taken = 0;
    while let Some(block) = replica.next_block(&node.journal, now).unwrap() {
        replica.executed(certified[block.height as usize - 1].checkpoint.clone(), &BallotsOwed::default(), now);
        taken += 1;
    }
    assert_eq!(taken, WINDOW, "execution waits for a batch to carry the certificates");
    hive.settle();
    assert_eq!(hive.nodes[2].certified, certified[5..]);
}

#[test]
fn a_node_catches_up_through_very_large_blocks() {
    let mut hive = hive_with_blocks(20, Some(3));
    // With checkpoints lost, one certificate comes to cover several blocks, more than fit in one answer.
    let early = |message: &Message| matches!(message, Message::Checkpoint { checkpoint, .. } if checkpoint.height < 24);
    hive.lose(move |_, _, packet| matches!(packet, Packet::Direct(message) if early(message)));
    (0..4).for_each(|number| hive.order(1, vec![b'a' + number; 1 << 20]));
    assert_eq!(hive.nodes[0].certified.iter().rev().nth(1).unwrap().checkpoint.height, 20);
    hive.start(3, None).unwrap();
    assert!(hive.run_until(|hive| hive.nodes[3].blocks.len() == 24) < 1500);
    assert!(hive.nodes[3].blocks == hive.nodes[0].blocks);
}

#[test]
fn pruning_erases_envelopes_and_sends_a_laggard_for_a_snapshot() {
    let mut hive = hive_with_blocks(12, Some(3));
    let snapshot = hive.nodes[0].certified[9].clone();
    assert!(journal_holds(&hive.nodes[0], "secret 09"));
    (0..3).for_each(|node| hive.replica(node).prune(10));
    hive.settle();
    assert!((0..10).all(|number| !journal_holds(&hive.nodes[0], &format!("secret {number:02}"))));
    assert!(journal_holds(&hive.nodes[0], "secret 10") && hive.status(0).pruned == 10);

    hive.start(3, None).unwrap();
    hive.run_until(|hive| hive.nodes[3].snapshot_from.len() == 3);
    assert!(hive.status(3).catching_up);
    hive.start(3, Some(snapshot)).unwrap();
    hive.run(1500);
    assert_eq!(hive.payloads(3), ["secret 10", "secret 11"]);
    assert!(matches!(hive.start(3, None), Err(Halt::Pruned { ledger: 0, pruned: 10 })));
}

#[test]
fn a_node_whose_state_differs_halts_and_the_rest_go_on() {
    let mut hive = Hive::new(4);
    hive.nodes[2].state = Digest([1; 32]);
    hive.order(1, "anything");
    assert!(matches!(hive.nodes[2].halt, Some(Halt::Diverged { .. })) && hive.nodes[2].certified.is_empty());
    assert_eq!(hive.nodes[1].certified.len(), 1);
}

#[test]
fn a_journal_that_is_newer_or_damaged_is_refused() {
    let mut hive = hive_with_blocks(2, None);
    let (mut newer, mut damaged) = (Writes::default(), Writes::default());
    newer.store(&b"format"[..], &(credence_protocol::RULES + 1));
    hive.nodes[0].journal.apply(&newer);
    assert!(hive.start(0, None).unwrap_err().to_string().contains("upgrade credence"));

    let mut flip = |key: &[u8], value: &[u8]| {
        damaged.put(key, [&value[..value.len() - 1], b"?"].concat());
        ControlFlow::Break(())
    };
    hive.nodes[1].journal.scan(b"b", b"c", &mut flip).unwrap();
    hive.nodes[1].journal.apply(&damaged);
    hive.start(1, None).unwrap();
    hive.settle();
    assert!(hive.nodes[1].halt.as_ref().unwrap().to_string().contains("height 1 does not match its digest"));
}

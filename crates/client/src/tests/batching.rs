//! Which beliefs share an envelope.

use credence_protocol::{Command, limits};
use tokio::sync::oneshot;

use super::*;
use crate::batcher::{Batcher, Waiting};
use crate::commands::as_json;

/// A belief of `bytes`, and what keeps its caller waiting.
fn waiting(bytes: usize) -> (Waiting, impl Sized) {
    let command = as_json(&Command::Submit(Submission::text("x".repeat(bytes)).into())).unwrap();
    let (reply, caller) = oneshot::channel();
    (Waiting { command, deadline: Instant::now(), reply }, caller)
}

#[test]
fn a_batch_ends_at_its_count_or_at_the_size_of_an_envelope() {
    for (bytes, expected) in [(1, [128, 72].as_slice()), (limits::TEXT_BYTES, &[63, 63, 63, 11])] {
        let batcher = Batcher::default();
        let (beliefs, _callers): (Vec<_>, Vec<_>) = (0..200).map(|_| waiting(bytes)).unzip();
        let batches: Vec<_> = beliefs.into_iter().filter_map(|belief| batcher.add(belief)).collect();
        assert_eq!(Vec::from_iter(batches.iter().map(|batch| batch.lock().close().len())), expected);
    }
}

#[test]
fn no_belief_joins_a_batch_that_has_left_or_lost_its_sender() {
    let batcher = Batcher::default();
    let sent = batcher.add(waiting(1).0).unwrap();
    assert!(sent.lock().close().is_empty(), "its caller had gone");
    let orphan = batcher.add(waiting(1).0).unwrap();
    drop(orphan);
    assert!(batcher.add(waiting(1).0).is_some());
}

//! The event stream, and a hive with nothing to do.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use tokio::time::timeout;

use crate::harness::{FACTS, Hive, LIMIT, eventually, files_in};

#[tokio::test]
async fn a_stream_dropped_under_load_resumes_on_another_node_with_no_gap_or_repeat() {
    let hive = Hive::up("");
    hive.write_beliefs("load.jsonl", 0..FACTS);
    let load = hive.spawn("validate --file load.jsonl");
    let mut indexes: Vec<u64> = Vec::new();
    for node in 0..4 {
        let stream = hive.testnet().client_of(node).unwrap().events(indexes.last().copied());
        let part = stream.map_ok(|entry| entry.index).take(FACTS / 2).try_collect::<Vec<_>>();
        indexes.extend(timeout(LIMIT, part).await.unwrap().unwrap());
    }
    load.finish().exits(0);
    assert!(indexes.iter().copied().eq(0..2 * FACTS as u64));
}

#[test]
fn events_follows_the_log_past_the_death_of_its_node() {
    let hive = Hive::up("");
    let events = hive.spawn("events --json --limit 400");
    hive.validate_rightly(0..100, "");
    eventually("the first events", || (!events.stdout().is_empty()).then_some(()));
    hive.run("testnet kill 0").exits(0);
    hive.validate_rightly(100..200, "");
    let entries = events.finish().exits(0).lines();
    assert!(entries.iter().map(|entry| entry["index"].as_u64().unwrap()).eq(0..400));
    assert_eq!(hive.run("events --json --after 397 --limit 2").exits(0).lines(), entries[398..]);
}

#[test]
fn an_idle_hive_makes_no_blocks_and_uses_no_more_disk() {
    let hive = Hive::up("");
    hive.validate_rightly(0..20, "");
    let observe = || {
        let heights: Vec<_> =
            hive.statuses().iter().map(|status| [status["height"].clone(), status["view"].clone()]).collect();
        let sizes = files_in(&hive.path(".credence")).into_iter().map(|file| (file.metadata().unwrap().len(), file));
        (heights, sizes.collect::<std::collections::BTreeSet<_>>())
    };
    hive.settled();
    // Ballots that came too late to matter are still ordered.
    std::thread::sleep(Duration::from_secs(2));
    let before = observe();
    std::thread::sleep(Duration::from_secs(6));
    assert_eq!(observe(), before);
}

//! A node that must start from its peers' snapshot, when what they offer is flawed.

use std::io::Write;

use credence_node::{Draft, Dump};
use credence_protocol::snapshot::Snapshot;

use crate::harness::{Hive, eventually, text};

/// A hive whose node 3 was down while the others pruned, and the id of a belief that it missed.
fn hive_with_a_straggler() -> (Hive, String) {
    let hive = Hive::up("");
    hive.run("testnet kill 3").exits(0);
    let given = hive.validate_rightly(0..10, "");
    hive.run(&format!("forget {}", text(&given[1]["id"]))).exits(6);
    (hive, text(&given[0]["id"]).into())
}

fn snapshot_of(node: usize) -> String {
    format!(".credence/node{node}/data/snapshots/latest")
}

#[test]
fn a_dump_that_differs_from_its_manifest_is_never_installed() {
    let (hive, _) = hive_with_a_straggler();
    let sound: Vec<_> = (0..3).map(|node| fs_err::read(hive.path(&snapshot_of(node))).unwrap()).collect();
    for (node, mut bytes) in sound.iter().cloned().enumerate() {
        *bytes.last_mut().unwrap() ^= 1;
        hive.write(&snapshot_of(node), bytes);
    }
    let starting = hive.spawn("testnet start 3");
    let log = || hive.read(".credence/node3/node.log");
    eventually("it to refuse them all", || log().contains("does not match its manifest").then_some(()));
    assert!(!log().contains("installed"));
    hive.write(&snapshot_of(1), &sound[1]);
    starting.finish().exits(0);
    hive.settled();
}

#[tokio::test]
async fn a_snapshot_without_a_certificate_is_not_served_until_the_next_block() {
    let (hive, id) = hive_with_a_straggler();
    // As if every node had gone straight on to certify a later checkpoint.
    for path in (0..3).map(|node| hive.path(&snapshot_of(node))) {
        let snapshot = Snapshot { certificate: Vec::new(), ..Dump::open(&path).unwrap().snapshot };
        let (file, mut draft) = (fs_err::read(&path).unwrap(), Draft::new(&hive.path(""), &snapshot).unwrap());
        draft.write_all(&file[file.len() - snapshot.manifest.bytes as usize..]).unwrap();
        draft.finish(&path).unwrap();
    }
    let _starting = hive.spawn("testnet start 3");
    eventually("it to install", || hive.statuses()[3]["snapshot"].as_u64().filter(|height| *height > 0));
    let (token, target) = (hive.testnet().token().to_owned(), format!("/v1/beliefs/{id}/certificate"));
    assert_eq!(hive.http(3, &token, &target, None).await.0, 503);

    hive.validate_rightly(10..11, "");
    hive.settled();
    hive.write("certificate.json", hive.http(3, &token, &target, None).await.1.to_string());
    hive.run("verify certificate.json").exits(0);
}

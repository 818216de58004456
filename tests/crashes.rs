//! Nodes that die or freeze.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::harness::{FACTS, Hive, assert_right, eventually, text};

fn kill_all_at_once(hive: &Hive) {
    let testnet = hive.testnet();
    let pids: Vec<_> = (0..4).map(|node| testnet.pid(node).unwrap().unwrap()).collect();
    pids.into_iter().for_each(|pid| kill(Pid::from_raw(pid), Signal::SIGKILL).unwrap());
    eventually("the nodes to die", || (0..4).all(|node| testnet.pid(node).unwrap().is_none()).then_some(()));
}

/// Each node by itself must give the same verdict, under a certificate that the client accepts.
async fn assert_still_there(hive: &Hive, given: &[Value]) {
    hive.settled();
    for node in 0..4 {
        let client = hive.testnet().client_of(node).unwrap();
        for belief in given {
            let found = client.belief(&text(&belief["id"]).parse().unwrap(), Default::default()).await.unwrap();
            assert!(found.certificate.is_some());
            assert_eq!(serde_json::json!(found.verdict), belief["verdict"]);
        }
    }
}

#[tokio::test]
async fn verdicts_outlive_the_death_of_every_node() {
    let hive = Hive::up("");
    let given = hive.validate_rightly(0..50, "--certificate saved");
    kill_all_at_once(&hive);
    hive.up_again("");
    assert_still_there(&hive, &given).await;
    let saved: Vec<_> = given.iter().map(|belief| format!("saved/{}.json", text(&belief["id"]))).collect();
    assert_eq!(hive.run(&format!("verify --json {}", saved.join(" "))).exits(0).lines().len(), 50);
}

#[tokio::test]
async fn no_verdict_given_under_load_is_lost_when_every_node_dies() {
    let hive = Hive::up("");
    hive.write_beliefs("load.jsonl", 0..FACTS);
    let load = hive.spawn("validate --json --file load.jsonl --stakes high");
    eventually("the first verdicts", || (!load.stdout().is_empty()).then_some(()));
    kill_all_at_once(&hive);
    let given = load.finish().lines();
    hive.up_again("");
    let given: Vec<_> = given.into_iter().filter(|belief| belief["verdict"].is_object()).collect();
    assert!(!given.is_empty());
    assert_still_there(&hive, &given).await;
    hive.validate_rightly(0..FACTS, "--stakes high");
}

#[test]
fn verdicts_resume_when_the_primary_dies_under_load_and_it_catches_up() {
    let hive = Hive::up("");
    let primary = hive.primary();
    hive.write_beliefs("load.jsonl", 0..FACTS - 100);
    let load = hive.spawn("validate --json --file load.jsonl");
    eventually("the first verdicts", || (!load.stdout().is_empty()).then_some(()));
    hive.run(&format!("testnet kill {primary}")).exits(0);
    assert_right(&load.finish().exits(0).lines(), 0..FACTS - 100);
    hive.validate_rightly(FACTS - 100..FACTS, "");
    assert_ne!(hive.primary(), primary);

    hive.run(&format!("testnet start {primary}")).exits(0);
    assert_eq!(hive.settled()["verdicts"], FACTS);
}

#[test]
fn clients_get_past_a_frozen_primary() {
    let hive = Hive::up("");
    hive.run("actor add lee --key").exits(0);
    hive.run(&format!("testnet pause {}", hive.primary())).exits(0);
    hive.validate_rightly(0..20, "");
    hive.validate_rightly(20..40, "--as lee");
}

//! Nodes that join, leave, and miss the news.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::{FACTS, Hive, assert_right, belief, eventually};

#[test]
fn a_hive_grows_and_retires_a_founder_under_load() {
    let hive = Hive::up("");
    let genesis = hive.read(".credence/network.json");
    hive.run_with("validate --certificate old.json", &belief(0)).exits(0);
    hive.write_beliefs("load.jsonl", 1..FACTS - 10);
    let load = hive.spawn("validate --json --file load.jsonl");
    eventually("the first verdicts", || (!load.stdout().is_empty()).then_some(()));
    hive.run("testnet add").exits(0);
    hive.run("testnet retire 0").exits(0);
    assert_right(&load.finish().exits(0).lines(), 1..FACTS - 10);

    // Nodes 1 to 3 alone would be a quorum, so one is stopped to make the joiner's signature count.
    hive.settled();
    hive.run("testnet kill 1").exits(0);
    hive.run_with("validate --certificate new.json", &belief(FACTS - 2)).exits(0);
    assert_eq!(hive.read_json("new.json")["changes"].as_array().unwrap().len(), 2);
    hive.write("genesis.json", genesis);
    hive.run("verify old.json new.json --network genesis.json").exits(0);
    let names: Vec<_> = hive.run("member list --json").exits(0).lines().iter().map(|it| it["name"].clone()).collect();
    assert_eq!(names, ["node1", "node2", "node3", "node4"]);
    hive.run("testnet start 0").fails_saying(&["retired"]);
}

#[tokio::test]
async fn a_retired_node_sends_its_clients_elsewhere() {
    let hive = Hive::up("--nodes 5");
    // A seat that never answers keeps a round open. With only five validators, the draw cannot leave it out.
    hive.run("actor add slow --role validator --kind reality --all-scopes").exits(0);
    hive.run("actor revoke validator0").exits(0);
    let token = hive.testnet().token().to_owned();
    let body = json!({"content": "Nobody knows this", "stakes": "critical", "deadline": 3600});
    let (waiting, _) = tokio::join!(hive.http(0, &token, "/v1/beliefs?wait=100", Some(body)), async {
        while hive.http(0, &token, "/v1/status", None).await.1["open_rounds"] == 0 {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        hive.run("member retire node0").exits(0);
    });
    assert_eq!(waiting.0, 503, "{waiting:?}");
    let (status, problem) = hive.http(0, &token, "/v1/hive", None).await;
    assert!(status == 503 && problem["detail"].to_string().contains("retired"), "{problem}");
    hive.validate_rightly(0..4, "--deadline 1");
}

#[test]
fn a_joiner_follows_the_commands_that_are_printed() {
    let hive = Hive::up("--nodes 1");
    hive.validate_rightly(0..20, "");
    hive.run("snapshot").exits(0);
    hive.run("member retire node0").fails_saying(&["only node"]);
    let (address, api) = (hive.ports.peer(1), hive.ports.api(1));
    hive.run(&format!("node init --name ber --address {address} --api {api} --facts facts.jsonl")).exits(0);
    hive.run("node run --network .credence/network.json").fails_saying(&["not a member"]);
    hive.run("member add credence-node/card.json --out facts.jsonl").fails_saying(&["facts.jsonl", "--out"]);
    let printed = hive.run("member add credence-node/card.json").exits(0).stdout;
    hive.run("member add credence-node/card.json").exits(0);

    let joiner = hive.spawn(printed.split_once("run: credence ").unwrap().1);
    hive.validate_rightly(20..40, "");
    assert!(joiner.stderr().contains("installed a snapshot"), "{}", joiner.stderr());
    joiner.signal(Signal::SIGTERM);
    joiner.finish().exits(0);
}

#[test]
fn a_node_that_slept_through_the_changes_finds_its_way_back() {
    let hive = Hive::up("");
    let forgotten = hive.validate_rightly(0..10, "")[0]["id"].clone();
    hive.run("testnet kill 3").exits(0);
    // Of the nodes that it knows, only node 2 stays: too few to vouch for a snapshot.
    for change in ["add", "add", "retire 0", "retire 1"] {
        hive.run(&format!("testnet {change}")).exits(0);
    }
    hive.run(&format!("forget {}", forgotten.as_str().unwrap())).exits(6);
    hive.run("testnet start 3").exits(0);
    assert!(hive.read(".credence/node3/node.log").contains("installed a snapshot"));
    hive.run("testnet kill 2").exits(0);
    hive.validate_rightly(10..20, "");
}

#[test]
fn a_retirement_that_would_stop_the_hive_is_refused() {
    let hive = Hive::up("--nodes 3");
    hive.run("testnet kill 2").exits(0);
    eventually("the others to notice", || hive.statuses()[..2].iter().all(|it| it["peers"] == 1).then_some(()));
    hive.run("member retire node0").fails_saying(&["would need 2"]);
    hive.run("member retire nobody").fails_saying(&["no node is named"]);
    hive.run("member retire node2").exits(0);
}

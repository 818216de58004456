//! When the client believes real nodes. The cases in `conformance.json` run against scripted ones, in both clients.

use serde_json::json;

use crate::harness::Hive;

#[test]
fn one_real_nodes_refusal_is_not_the_hives_however_often_it_is_listed() {
    let hive = Hive::up("");
    let mut settings = hive.read_json(".credence/client.json");
    let first = settings["nodes"][0].as_str().unwrap().to_owned();
    let refuse = || hive.run("case telemetry --as reviewer");
    assert!(!refuse().fails_saying(&["needs the admin role"]).stderr.contains("no node gave"));

    hive.run("testnet kill 1").exits(0);
    settings["nodes"] = json!([first, first.replace("127.0.0.1", "localhost"), settings["nodes"][1]]);
    hive.write(".credence/client.json", settings.to_string());
    refuse().fails_saying(&["no node gave a sound answer", "needs the admin role"]);
    assert!(hive.run("doctor").exits(1).stdout.contains("node0 has two addresses"));
}

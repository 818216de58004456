//! A short run of `testnet chaos`.

use crate::harness::{Scratch, files_in};

#[test]
fn no_verdict_is_lost_changed_or_wrong_under_faults() {
    let scratch = Scratch::new();
    let report = scratch.run("testnet chaos --json --scratch . --duration 15 --rate 10 --seed 1").exits(0).json();
    assert!(!report["faults"].as_object().unwrap().is_empty(), "{report}");
    assert!(report["verdicts"].as_u64() > Some(0), "{report}");
    assert!(files_in(&scratch.path(".")).is_empty());
}

#[test]
fn a_real_node_cannot_be_told_to_misbehave() {
    let scratch = Scratch::new();
    scratch.run("node init --home n --name n --address 127.0.0.1:1").exits(0);
    scratch.run("node run --home n --conduct lying").exits(2);
    scratch.write("n/node.toml", format!("conduct = \"lying\"\n{}", scratch.read("n/node.toml")));
    scratch.run("node run --home n").fails_saying(&["unknown field `conduct`"]);
}

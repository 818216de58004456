//! A real hive, from `node init` on, and nodes that must refuse to start.

use std::net::TcpListener;

use credence_testnet::Ports;
use nix::sys::signal::Signal;

use crate::harness::{Scratch, belief, eventually};

fn init(scratch: &Scratch, ports: &Ports, index: usize) {
    let (address, api) = (ports.peer(index), ports.api(index));
    let line = format!("node init --home n{index} --name n{index} --address {address} --api {api} --facts facts.jsonl");
    assert_eq!(scratch.run(&line).exits(0).json(), scratch.read_json(&format!("n{index}/card.json")));
}

fn admin(scratch: &Scratch, name: &str) -> String {
    format!("--admin {name}={}", scratch.run(&format!("key new {name}.key")).exits(0).stdout.trim())
}

#[test]
fn founders_start_a_hive_that_no_one_admin_controls() {
    let (scratch, ports) = (Scratch::new(), Ports::spare(4).unwrap());
    scratch.write_facts("facts.jsonl");
    (0..4).for_each(|index| init(&scratch, &ports, index));
    let (ann, bob) = (admin(&scratch, "ann"), admin(&scratch, "bob"));
    let genesis = "genesis --json n0/card.json n1/card.json n2/card.json n3/card.json";
    scratch.run(&format!("{genesis} {ann}")).fails_saying(&["admin"]);
    assert_eq!(scratch.run(&format!("{genesis} {ann} {bob}")).exits(0).json()["approvals"], 2);
    scratch.run(&format!("{genesis} {ann} {bob}")).fails_saying(&["never replaced"]);

    let run = |index| scratch.spawn(&format!("node run --home n{index} --network network.json --log json"));
    let nodes: Vec<_> = (0..4).map(run).collect();
    let urls: String = (0..4).map(|index| format!(" --node http://{}", ports.api(index))).collect();
    for name in ["ann", "bob"] {
        let login = format!("login {name} --dir {name} --key {name}.key --network network.json {urls}");
        eventually("a node to answer", || (scratch.run(&login).code == Some(0)).then_some(()));
    }
    scratch.run("actor add kim --dir ann").exits(0);
    scratch.run_with("validate --dir ann --as kim", &belief(0)).exits(0);

    let key = scratch.run("key new oracle.key").exits(0).stdout;
    let approve = |admin: &str| {
        let line = format!("actor add --json --dir {admin} seer --role oracle --public-key {key}");
        scratch.run(&line).exits(0).json()["missing"].clone()
    };
    assert_eq!([approve("ann"), approve("ann"), approve("bob")], [1, 1, 0]);

    for node in nodes {
        node.signal(Signal::SIGTERM);
        let log = node.finish().exits(0).stderr;
        assert!(!log.is_empty() && log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
    }
}

#[test]
fn a_node_that_cannot_run_exits_naming_the_cause() {
    let (scratch, ports) = (Scratch::new(), Ports::spare(2).unwrap());
    scratch.write_facts("facts.jsonl");
    (0..2).for_each(|index| init(&scratch, &ports, index));
    let ann = admin(&scratch, "ann");
    scratch.run(&format!("genesis n0/card.json {ann}")).exits(0);
    scratch.run(&format!("genesis n1/card.json {ann} --out other.json")).exits(0);
    scratch.run("node run --home n0").fails_saying(&["network.json"]);
    scratch.run("node run --home nowhere").fails_saying(&["node init"]);
    scratch.run("node init --home n0 --name n0 --address localhost:1").fails_saying(&["n0"]);

    let node = scratch.spawn("node run --home n0 --network network.json");
    let login = format!("login ann --key ann.key --network network.json --node http://{}", ports.api(0));
    eventually("the node to answer", || (scratch.run(&login).code == Some(0)).then_some(()));
    scratch.run("actor add kim").exits(0);
    node.signal(Signal::SIGINT);
    node.finish().exits(0);

    scratch.run("node run --home n0 --network other.json").fails_saying(&["another hive"]);
    scratch.write("n0/network.json", scratch.read("other.json"));
    scratch.run("node run --home n0").fails_saying(&["hive", "network.json"]);
    scratch.write("n0/network.json", scratch.read("network.json"));

    for address in [ports.api(0), ports.peer(0)] {
        let _taken = TcpListener::bind(address).unwrap();
        scratch.run("node run --home n0").fails_saying(&[&address.port().to_string(), "in use", "node.toml"]);
    }

    scratch.write("n0/node.toml", scratch.read("n0/node.toml").replacen("listen", "lisen", 1));
    scratch.run("node run --home n0").fails_saying(&["node.toml", "lisen", "listen"]);
}

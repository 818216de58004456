//! Operating a testnet.

use std::net::TcpListener;

use credence_testnet::Ports;
use serde_json::Value;

use crate::harness::{Hive, Scratch, belief, eventually};

#[test]
fn git_sees_none_of_its_secrets() {
    let hive = Hive::up("--nodes 1");
    let git = |arguments: &[&str]| {
        let ran = std::process::Command::new("git").args(arguments).current_dir(hive.path(".credence")).output();
        String::from_utf8(ran.unwrap().stdout).unwrap()
    };
    git(&["init"]);
    let seen = git(&["ls-files", "--others", "--exclude-standard"]);
    assert!(seen.contains("network.json"), "{seen}");
    assert!([".key", ".token", "testnet.json", "node.toml", "data/"].iter().all(|it| !seen.contains(it)), "{seen}");
}

#[test]
fn a_command_in_a_subfolder_is_told_where_the_hive_is() {
    let hive = Hive::up("--nodes 1");
    fs_err::create_dir(hive.path("src")).unwrap();
    for line in ["status", "testnet down"] {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_credence"));
        let ran = command.args(line.split(' ')).env_remove("CREDENCE_DIR").current_dir(hive.path("src")).output();
        let said = String::from_utf8(ran.unwrap().stderr).unwrap();
        assert!(said.contains("/.credence does: name that with --dir"), "{said}");
    }
}

#[test]
fn it_resumes_with_the_same_keys_ports_and_data() {
    let hive = Hive::up("");
    let verdict = hive.validate_rightly(0..1, "");
    let (network, before) = (hive.read(".credence/network.json"), hive.read_json(".credence/testnet.json"));
    hive.up_again("");
    assert_eq!(hive.read_json(".credence/testnet.json"), before);
    hive.run("testnet up --nodes 5").fails_saying(&["4 nodes", "--dir"]);
    hive.run("testnet kill 4").fails_saying(&["0 to 3"]);

    hive.run("testnet pause 1").exits(0);
    assert_eq!(hive.statuses()[1]["state"], "paused");
    hive.run("testnet down").exits(0);
    assert!(hive.statuses().iter().all(|node| node["state"] == "stopped" && node["pid"].is_null()));
    hive.run("testnet pause 1").fails_saying(&["not running"]);
    hive.run("status").fails_saying(&["no node is ready"]);

    hive.up_again("");
    let after = hive.read_json(".credence/testnet.json");
    assert_eq!(hive.read(".credence/network.json"), network);
    assert_eq!([&after["token"], &after["nodes"][3]["api"]], [&before["token"], &before["nodes"][3]["api"]]);
    assert_eq!(hive.validate_rightly(0..1, "")[0]["verdict"], verdict[0]["verdict"]);
    assert!(hive.run("testnet logs 2").exits(0).stdout.starts_with("node2"));
}

#[test]
fn resuming_can_change_the_judges() {
    let hive = Hive::up("--nodes 1");
    hive.write("new.jsonl", r#"{"content": "Water is wet", "true": true}"#);
    hive.up_again("--facts new.jsonl");
    hive.run_with("validate", "Water is wet").exits(0);
    hive.run_with("validate", &belief(0)).exits(4);
}

#[test]
fn a_recycled_pid_is_never_signalled() {
    let hive = Hive::up("--nodes 1");
    hive.run("testnet kill 0").exits(0);
    let mut bystander = std::process::Command::new("sleep").arg("120").spawn().unwrap();
    let mut manifest: Value = hive.read_json(".credence/testnet.json");
    manifest["nodes"][0]["pid"] = bystander.id().into();
    for action in ["kill 0", "down"] {
        hive.write(".credence/testnet.json", manifest.to_string());
        hive.run(&format!("testnet {action}")).exits(0);
    }
    let survived = bystander.try_wait().unwrap().is_none();
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert!(survived);
}

#[test]
fn nodes_stop_when_their_folder_is_deleted() {
    let hive = Hive::up("--nodes 1");
    fs_err::remove_dir_all(hive.path(".credence")).unwrap();
    eventually("the port to be free", || TcpListener::bind(hive.ports.api(0)).ok());
}

#[test]
fn bad_options_are_refused_before_anything_is_made() {
    let (scratch, ports) = (Scratch::new(), Ports::spare(4).unwrap());
    scratch.write("bad.jsonl", "{\"content\": \"x\", \"true\": true}\n{\"content\": \"y\"}\n");
    scratch.write("bad.toml", "[[judges]]\ntype = 'oracle'");
    let _taken = TcpListener::bind(ports.api(2)).unwrap();
    for (options, cause) in [
        ("--facts bad.jsonl", "line 2"),
        ("--facts gone.jsonl", "gone.jsonl"),
        ("--facts bad.jsonl --facts bad.jsonl", "once for each"),
        ("--config bad.toml", "oracle"),
        ("--liars 5", "only 4"),
        ("", "--base-port"),
    ] {
        scratch.run(&format!("testnet up --base-port {} {options}", ports.base())).fails_saying(&[cause]);
        assert!(!scratch.path(".credence").exists());
    }
    scratch.run("validate x").fails_saying(&["testnet up", "login"]);
}

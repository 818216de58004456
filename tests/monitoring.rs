//! What an operator sees: metrics, the doctor's findings and the log.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use credence_testnet::Ports;
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::harness::{Hive, Scratch, belief, eventually, text};

/// Each finding as `severity check`.
fn findings(scratch: &Scratch, options: &str) -> BTreeSet<String> {
    let ran = scratch.run(&format!("doctor --json {options}"));
    let findings: BTreeSet<_> =
        ran.lines().iter().map(|it| format!("{} {}", text(&it["severity"]), text(&it["check"]))).collect();
    ran.exits(findings.iter().any(|finding| finding.starts_with("fault")).into());
    // The disk is not the test's own.
    findings.into_iter().filter(|finding| finding != "warning disk").collect()
}

#[track_caller]
fn finds(scratch: &Scratch, options: &str, expected: &[&str]) {
    let expected: BTreeSet<_> = expected.iter().map(|finding| finding.to_string()).collect();
    eventually(&format!("the doctor to find {expected:?}"), || {
        Some(findings(scratch, options)).inspect(|found| eprintln!("{found:?}")).filter(|found| *found == expected)
    });
}

#[tokio::test]
async fn metrics_follow_the_hive_and_hold_all_that_the_alerts_name() {
    let hive = Hive::up("");
    hive.validate_rightly(0..10, "");
    hive.settled();
    let request = hive.http_client().get(hive.url(1, "/metrics")).bearer_auth(hive.testnet().token());
    let metrics = request.send().await.unwrap().text().await.unwrap();
    for line in ["credence_verdicts_total 10", "credence_quorum 3", "credence_equivocators 0", "# EOF"] {
        assert!(metrics.lines().any(|it| it == line), "{line} is not in {metrics}");
    }
    let words = include_str!("../deploy/alerts.yml").split(|it: char| !it.is_ascii_lowercase() && it != '_');
    for name in words.filter(|word| word.starts_with("credence_") && !word.contains("_tls_")) {
        assert!(metrics.lines().any(|line| line.split(['{', ' ']).next() == Some(name)), "{name} is not in {metrics}");
    }
}

#[test]
fn the_doctor_names_a_dead_node_its_silent_validator_and_a_lost_quorum() {
    let hive = Hive::up("");
    finds(&hive, "", &[]);
    hive.run("testnet kill 3").exits(0);
    finds(&hive, "", &["fault unreachable", "warning peers"]);
    // This mode seats every validator.
    hive.run_with("validate --mode pbft", &belief(0)).exits(0);
    finds(&hive, "", &["fault unreachable", "warning peers", "warning silent-validator"]);
    hive.run("testnet kill 2").exits(0);
    finds(&hive, "", &["fault unreachable", "fault quorum", "warning peers", "warning silent-validator"]);
    assert!(hive.run("doctor").stdout.contains("nobody hears from node2, node3"));
}

#[test]
fn a_node_behind_tls_is_examined_logs_no_secret_and_stops_cleanly() {
    let (scratch, ports) = (Scratch::new(), Ports::spare(1).unwrap());
    scratch.write_facts("facts.jsonl");
    let certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=node -keyout tls.key \
        -out tls.pem -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(
        Command::new("openssl")
            .args(certificate.split(' '))
            .current_dir(scratch.path("."))
            .output()
            .unwrap()
            .status
            .success()
    );
    let (address, api) = (ports.peer(0), ports.api(0));
    let tls = "--tls-certificate tls.pem --tls-key tls.key";
    scratch
        .run(&format!("node init --home n --name n --address {address} --api {api} {tls} --facts facts.jsonl"))
        .exits(0);
    finds(&scratch, "--home n", &["fault network", "warning tls", "warning running"]);
    let failed = scratch.run("node run --home n --log json").exits(1).stderr;
    assert_eq!(serde_json::from_str::<Value>(&failed).unwrap()["level"], "ERROR");

    let admin = scratch.run("key new ann.key").exits(0).stdout;
    scratch.run(&format!("genesis n/card.json --admin ann={admin}")).exits(0);
    let node = scratch.spawn_with_log("node run --home n --network network.json --log json", "trace");
    let login = format!("login ann --key ann.key --network network.json --node https://{api} --ca tls.pem");
    eventually("the node to answer", || (scratch.run(&login).code == Some(0)).then_some(()));
    finds(&scratch, "", &["warning tls"]);
    finds(&scratch, "--home n", &["warning tls"]);
    let token = scratch.run("actor add --json kim").exits(0).json()["token"].clone();
    scratch.run_with("validate --as kim", &belief(0)).exits(0);

    node.signal(Signal::SIGTERM);
    let log = node.finish().exits(0).stderr;
    assert!(log.contains("stopping") && log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()), "{log}");
    let seeds = ["n/node.key", "n/validator.key"].map(|file| scratch.read_json(file)["seed"].clone());
    for secret in [text(&token), text(&seeds[0]), text(&seeds[1]), &belief(0)] {
        assert!(!log.contains(secret), "{secret} is in the log");
    }

    fs_err::set_permissions(scratch.path("n/data"), Permissions::from_mode(0o755)).unwrap();
    fs_err::remove_file(scratch.path("facts.jsonl")).unwrap();
    let _taken = std::net::TcpListener::bind(api).unwrap();
    finds(&scratch, "--home n", &["fault file-modes", "fault judges", "fault ports", "warning tls", "warning running"]);
    fs_err::set_permissions(scratch.path("n/node.key"), Permissions::from_mode(0o644)).unwrap();
    assert!(scratch.run("doctor --home n").exits(1).stdout.contains("chmod 600"));
}

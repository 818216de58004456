//! What an operator sees: metrics, the doctor's findings and the log.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use credence_testnet::Ports;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Hive, Scratch, belief, eventually, text};
use crate::lists::{get, read};

const ALERTS: &str = include_str!("../deploy/alerts.yml");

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
    for line in [
        "credence_verdicts_total 10",
        "credence_quorum 3",
        "credence_equivocators 0",
        r#"credence_round_results_total{result="confirmed",reason="none"} 5"#,
        r#"credence_round_results_total{result="contradicted",reason="none"} 5"#,
        r#"credence_round_results_total{result="undecided",reason="broken"} 0"#,
        "# EOF",
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line} is not in {metrics}");
    }
    let words = ALERTS.split(|it: char| !it.is_ascii_lowercase() && it != '_');
    // These have a series only with TLS, with a peer hive, or while a judge is broken.
    let occasional = ["credence_tls_expiry_time_seconds", "credence_peer_hive_up", "credence_judge_broken"];
    for name in words.filter(|word| word.starts_with("credence_") && !occasional.contains(word)) {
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
fn a_node_that_comes_back_to_an_idle_hive_raises_no_alarm_and_shows_no_burst() {
    let hive = Hive::up("");
    hive.run("policy set deadline_seconds=1").exits(0);
    hive.run("testnet kill 3").exits(0);
    // The validators that are up get their usual time, however slow the machine.
    hive.validate_rightly(0..40, "--mode pbft --deadline 30");
    finds(&hive, "", &["fault unreachable", "warning peers", "warning silent-validator"]);
    hive.run("testnet start 3").exits(0);
    finds(&hive, "", &[]);
    let samples = eventually("the node to note the count", || {
        let (_, activity) = get(&hive, 3, "agent", "/v1/activity");
        activity["samples"].as_array().filter(|samples| samples.len() >= 2).cloned()
    });
    assert!(samples.iter().all(|sample| sample["verdicts"] == 40), "{samples:?}");
}

#[test]
fn the_doctor_and_the_alerts_name_a_liar_and_a_judge_whose_source_is_gone() {
    let hive = Hive::up("--liars 1");
    hive.validate_rightly(0..200, "");
    finds(&hive, "", &["warning lone-validator"]);
    assert!(hive.run("doctor").stdout.contains("validator3 voted against the verdict"));
    let votes = read(&hive, "agent", "/v1/actors?role=validator")["recent_votes"].take();
    assert_eq!(
        (&votes["validator0"]["outvoted"], &votes["validator3"]["outvoted"]),
        (&json!(0), &votes["validator3"]["ballots"])
    );

    fs_err::remove_file(hive.path("facts.jsonl")).unwrap();
    finds(&hive, "", &["fault judges", "warning lone-validator"]);
    eventually("the judge's name", || hive.run("doctor").stdout.find("judge 1 (facts) of node0"));
    hive.run_with("validate", &belief(200)).exits(4);
    hive.settled();
    let attention = read(&hive, "agent", "/v1/attention");
    assert_eq!(attention["lone_validators"].as_object().unwrap().keys().collect::<Vec<_>>(), ["validator3"]);
    assert!(attention["broken_judges"][0]["judge"] == "facts" && attention["failing_validators"][0].is_string());

    // What the node reports now is held for ten minutes of Prometheus's time.
    let metrics = eventually("the node to report its judge", || {
        let (_, metrics) = get(&hive, 0, "agent", "/metrics");
        metrics.as_str().filter(|metrics| metrics.contains("credence_judge_broken{")).map(String::from)
    });
    let samples = metrics.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '));
    let series: Vec<_> =
        samples.map(|(series, value)| json!({"series": series, "values": format!("{value}+0x10")})).collect();
    let firing =
        r#"group by (alertname, validator, judge) (ALERTS{alertstate="firing", alertname=~".*(Judge|Alone).*"})"#;
    let expected = [
        json!({"labels": r#"{alertname="CredenceJudgeBroken", judge="facts"}"#, "value": 1}),
        json!({"labels": r#"{alertname="CredenceValidatorStandsAlone", validator="validator3"}"#, "value": 1}),
    ];
    let check = json!({"expr": firing, "eval_time": "10m", "exp_samples": expected});
    let test = json!({"rule_files": ["alerts.yml"], "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [check]}]});
    hive.write("live.yml", test.to_string());
    test_alerts(&hive, "live.yml");
}

#[test]
fn each_alert_fires_when_it_should() {
    let (scratch, tests) = (Scratch::new(), include_str!("../deploy/alerts.test.yml"));
    for alert in ALERTS.lines().filter_map(|line| line.split_once("- alert: ")).map(|(_, name)| name) {
        assert!(tests.contains(&format!("\"{alert}\"")), "no test has {alert} fire");
    }
    scratch.write("alerts.test.yml", tests);
    test_alerts(&scratch, "alerts.test.yml");
}

#[track_caller]
fn test_alerts(scratch: &Scratch, file: &str) {
    scratch.write("alerts.yml", ALERTS);
    let ran = Command::new("promtool").args(["test", "rules", file]).current_dir(scratch.path(".")).output();
    let ran = ran.expect("promtool, from Prometheus, must be on PATH");
    assert!(ran.status.success(), "{}{}", String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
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

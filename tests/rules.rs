//! A verdict is never erased, dodged or silently out of date.

use serde_json::{Value, json};

use crate::harness::{Hive, Scratch, eventually, text};

const KAFKA: &str = "The queue is Kafka";

/// A hive whose only fact is [`KAFKA`], which it has confirmed.
fn confirmed() -> (Hive, String) {
    let scratch = Scratch::new();
    scratch.write_lines("facts.jsonl", [json!({"content": KAFKA, "true": true})]);
    let hive = Hive::up_in(scratch, "--facts facts.jsonl");
    let id = text(&hive.run_with("validate --json", KAFKA).exits(0).json()["id"]).to_owned();
    (hive, id)
}

fn show(hive: &Hive, id: &str) -> Value {
    hive.run(&format!("show --json {id}")).json()
}

#[tokio::test]
async fn a_request_that_cannot_be_met_neither_erases_a_verdict_nor_passes_for_one() {
    let (hive, id) = confirmed();
    let token = hive.testnet().token().to_owned();
    let other = json!({"content": KAFKA, "context": {"team": "a"}});
    assert_eq!(hive.http(0, &token, "/v1/beliefs?wait=100", Some(other.clone())).await.1["status"], "confirmed");
    // Two validators that have no judge running, so that a critical round lacks the seats that it needs.
    for name in ["idle0", "idle1"] {
        hive.run(&format!("actor add {name} --role validator")).exits(0);
    }
    let refused = hive.run_with("validate --stakes critical --deadline 1", KAFKA).exits(4);
    assert!(refused.stderr.contains("no verdict at critical stakes"), "{refused:?}");
    let kept = show(&hive, &id);
    assert_eq!(json!([kept["status"], kept["verdict"]["stakes"]]), json!(["confirmed", "low"]));
    assert_eq!(json!([kept["last_attempt"]["reason"], kept["check_due"]]), json!(["silent", "retry"]));

    let dearer = json!({"content": KAFKA, "context": other["context"], "stakes": "critical", "deadline": 1});
    let (status, problem) = hive.http(0, &token, "/v1/beliefs?wait=100", Some(dearer)).await;
    assert_eq!((status, &problem["code"]), (409, &json!("inconclusive")), "{problem}");
}

#[test]
fn a_changed_source_waits_for_neither_a_back_off_nor_an_outcome() {
    let (hive, id) = confirmed();
    hive.run("policy set backoff_seconds=86400").exits(0);
    hive.run_with("validate --stakes medium", KAFKA).exits(0);
    hive.run(&format!("resolve {id} true")).exits(0);
    hive.write_lines("facts.jsonl", [json!({"content": KAFKA, "true": false})]);
    let changed =
        eventually("the change to be judged", || Some(show(&hive, &id)).filter(|it| it["status"] == "contradicted"));
    assert_eq!(changed["outcome"], Value::Null);
}

#[test]
fn every_reader_sees_that_a_check_is_due() {
    let (hive, id) = confirmed();
    hive.run("policy set backoff_seconds=86400").exits(0);
    hive.run_with("validate --stakes medium", KAFKA).exits(0);
    let put_off = hive.run_with("validate --recheck", KAFKA).exits(0);
    assert!(put_off.stdout.contains("a recheck was asked for. It has not been judged again yet"), "{put_off:?}");

    hive.run(&format!("use {id} --failed")).exits(0);
    assert_eq!(show(&hive, &id)["check_due"], "experience");
    assert_eq!(hive.run("recall --json queue").exits(0).json()["check_due"], "experience");
}

#[tokio::test]
async fn a_node_that_is_not_ready_serves_no_beliefs() {
    let (hive, id) = confirmed();
    let token = hive.testnet().token().to_owned();
    for node in [2, 3] {
        hive.run(&format!("testnet kill {node}")).exits(0);
    }
    eventually("node0 to miss its peers", || (hive.statuses()[0]["ready"] == false).then_some(()));
    let one = format!("/v1/beliefs/{id}");
    for target in ["/v1/recall?q=queue", "/v1/beliefs", &one, &format!("{one}/history"), &format!("{one}/certificate")]
    {
        assert_eq!(hive.http(0, &token, target, None).await.0, 503, "{target}");
    }
    hive.run("testnet start 2").exits(0);
    assert_eq!(show(&hive, &id)["status"], "confirmed");
}

#[test]
fn two_liars_in_seven_lose_their_weight_with_nobody_resolving() {
    let scratch = Scratch::new();
    scratch.write_facts("facts.jsonl");
    for kind in ["reality", "agent"] {
        let judges = format!("[[judges]]\ntype = \"facts\"\npath = \"facts.jsonl\"\nkind = \"{kind}\"\n");
        scratch.write(&format!("{kind}.toml"), judges);
    }
    let judges = "--config reality.toml ".repeat(3) + &"--config agent.toml ".repeat(4);
    let hive = Hive::up_in(scratch, &format!("--nodes 7 --liars 2 {judges}"));
    hive.validate_rightly(0..200, "");
    let weight = |n| hive.run(&format!("actor show --json validator{n}")).exits(0).json()["weight"].as_f64().unwrap();
    let weights: Vec<_> = (0..7).map(weight).collect();
    assert!(weights[5..].iter().all(|liar| weights[..5].iter().all(|honest| 10.0 * liar < *honest)), "{weights:?}");
}

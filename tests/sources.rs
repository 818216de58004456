//! Sources that break, change or lag, and whom a judge may tell what it knows.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::harness::{Hive, Scratch, ballots, belief, eventually, text};

/// Far longer than any test waits, so that nothing here can pass by sitting out a back-off.
const LONG_BACKOFF: &str = "policy set backoff_seconds=3600";

pub fn show(hive: &Hive, belief: &Value) -> Value {
    hive.run(&format!("show --json {}", text(&belief["id"]))).json()
}

#[track_caller]
pub fn becomes(hive: &Hive, belief: &Value, status: &str) -> Value {
    let awaited = format!("{} to be {status}", belief["content"]);
    eventually(&awaited, || Some(show(hive, belief)).filter(|shown| shown["status"] == status))
}

#[track_caller]
pub fn assert_broken(belief: &Value) {
    let is_broken = |ballot: &Value| ballot["vote"] == "unable" && text(&ballot["reasoning"]).starts_with("broken: ");
    assert!(!ballots(belief).is_empty() && ballots(belief).iter().all(is_broken), "{belief}");
}

fn fact(content: &str, is_true: bool) -> String {
    json!({"content": content, "true": is_true}).to_string() + "\n"
}

#[test]
fn a_broken_facts_file_erases_nothing_and_is_tried_again_once_mended() {
    let scratch = Scratch::new();
    let mut whole = fact("The queue is Kafka", true);
    scratch.write("facts.jsonl", &whole);
    let hive = Hive::up_in(scratch, "--facts facts.jsonl --nodes 1");
    hive.run(LONG_BACKOFF).exits(0);
    let known = hive.run_with("validate --json", "The queue is Kafka").exits(0).json();

    for (number, damage) in [Some(format!("{whole}{{oops\n")), Some(String::new()), None].into_iter().enumerate() {
        match damage {
            Some(damaged) => hive.write("facts.jsonl", damaged),
            None => fs_err::remove_file(hive.path("facts.jsonl")).unwrap(),
        }
        let content = format!("Fact {number} holds");
        let asked = hive.run_with("validate --json", &content).exits(4).json();
        assert_broken(&asked);
        let findings = hive.run("doctor").exits(1).stdout;
        assert!(findings.contains("judge 1 (facts)") && findings.contains("node0"), "{findings}");
        assert_eq!(show(&hive, &known)["status"], "confirmed");

        whole += &fact(&content, true);
        hive.write("facts.jsonl", &whole);
        becomes(&hive, &asked, "confirmed");
        hive.run("doctor").exits(0);
    }
}

#[test]
fn what_a_source_learns_forgets_or_corrects_is_judged_with_nobody_asking() {
    let scratch = Scratch::new();
    let other = fact("The cache is Redis", true);
    scratch.write("facts.jsonl", &other);
    let hive = Hive::up_in(scratch, "--facts facts.jsonl");
    hive.run(LONG_BACKOFF).exits(0);
    let belief = hive.run_with("validate --json", "The queue is Kafka").exits(4).json();
    for (known, status) in
        [(Some(true), "confirmed"), (None, "stale"), (Some(true), "confirmed"), (Some(false), "contradicted")]
    {
        hive.write("facts.jsonl", other.clone() + &known.map(|it| fact("The queue is Kafka", it)).unwrap_or_default());
        becomes(&hive, &belief, status);
    }
}

fn with_program(script: &str) -> Scratch {
    let scratch = Scratch::new();
    let reply = r#"id=${line#*\"id\":}; echo "{\"id\": ${id%%,*}, \"vote\": \"contradict\"}""#;
    scratch.write("judge.sh", format!("while read -r line; do\n{script}\n{reply}\ndone"));
    scratch.write("judges.toml", "[[judges]]\ntype = 'command'\ncommand = ['sh', 'judge.sh']");
    scratch
}

#[test]
fn a_dead_program_is_asked_again_once_it_runs() {
    let hive = Hive::up_in(with_program("[ -e mended ] || exit 1"), "--config judges.toml");
    hive.run(LONG_BACKOFF).exits(0);
    let belief = hive.run_with("validate --json", "The sky is green").exits(4).json();
    assert_broken(&belief);
    hive.write("mended", "");
    becomes(&hive, &belief, "contradicted");
}

#[test]
fn a_slow_program_loses_no_answer_even_when_it_is_given_too_many_rounds() {
    let hive = Hive::up_in(with_program("sleep 0.2"), "--config judges.toml");
    hive.run("policy set deadline_seconds=4").exits(0);
    // As in a hive whose judge was added after its validators were registered.
    for validator in 0..4 {
        hive.run(&format!("actor update validator{validator} --capacity 4096")).exits(0);
    }
    hive.write_beliefs("beliefs.jsonl", 0..60);
    let beliefs = hive.run("validate --json --file beliefs.jsonl").lines();
    assert_eq!(beliefs.len(), 60);
    assert!(beliefs.iter().all(|belief| belief["status"] == "contradicted"), "{beliefs:?}");
}

/// A service whose reply the test sets, and settings that probe it.
async fn service(rest: &str) -> (Scratch, Arc<Mutex<(StatusCode, Value)>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let reply = Arc::new(Mutex::new((StatusCode::OK, json!({"users": "/v2/users"}))));
    let (address, served) = (listener.local_addr().unwrap(), reply.clone());
    let router = axum::Router::new().fallback(async move || {
        let (status, body) = served.lock().unwrap().clone();
        (status, axum::Json(body))
    });
    tokio::spawn(async { axum::serve(listener, router).await });
    let scratch = Scratch::new();
    let rule = format!("subject = 'users endpoint'\npredicate = 'is'\nurl = 'http://{address}/'\npointer = '/users'");
    scratch.write("judges.toml", format!("[[judges]]\ntype = 'probe'\n{rest}\n[[judges.probes]]\n{rule}"));
    (scratch, reply)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sentence_follows_its_service_through_an_outage_and_a_change() {
    let (scratch, reply) = service("watch_seconds = 1").await;
    let hive = Hive::up_in(scratch, "--config judges.toml --nodes 1");
    hive.run(LONG_BACKOFF).exits(0);
    let old = hive.run_with("validate --json", "The users endpoint is /v2/users").exits(0).json();
    *reply.lock().unwrap() = (StatusCode::INTERNAL_SERVER_ERROR, json!({}));
    let new = hive.run_with("validate --json", "the Users Endpoint is /v3/users.").exits(4).json();
    assert_broken(&new);
    assert_eq!(show(&hive, &old)["status"], "confirmed");
    *reply.lock().unwrap() = (StatusCode::OK, json!({"users": "/v3/users"}));
    becomes(&hive, &new, "confirmed");
    becomes(&hive, &old, "contradicted");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_second_tenant_learns_nothing_of_a_source_until_the_operator_says_so() {
    let (scratch, _reply) = service("").await;
    let hive = Hive::up_in(scratch, "--config judges.toml --nodes 1");
    hive.run_with("validate --scope lee", "The users endpoint is /v2/users").exits(0);

    let token = hive.add_agent("kim --scope kim");
    let guess = async |value: &str| {
        let belief = json!({"content": format!("The users endpoint is {value}"), "scope": "kim"});
        hive.http(0, &token, "/v1/beliefs", Some(belief)).await.1
    };
    let refused = guess("/a").await;
    assert_eq!(refused["status"], "inconclusive");
    assert!(!refused.to_string().contains("/v2") && refused.to_string().contains("--serve-scope"), "{refused}");
    assert_eq!(hive.http(0, &token, "/v1/judges", None).await.1["judges"], json!([]));
    assert_eq!(hive.http(0, &token, "/v1/judges?scope=shared", None).await.0, 403);
    hive.run_with("validate", "The users endpoint is /v2/users").exits(0);

    hive.up_again("--config judges.toml --serve-scope kim");
    assert_eq!(guess("/b").await["status"], "contradicted");
    let (_, listed) = hive.http(0, &token, "/v1/judges", None).await;
    assert_eq!(listed["judges"][0]["claims"], json!(["users endpoint is <value>"]));
    assert_eq!(listed["validators"][0]["kind"], "reality");
    becomes(&hive, &refused, "contradicted");
}

#[test]
fn an_oracles_known_answers_overrule_and_grade_the_validators() {
    let hive = Hive::up("--nodes 1");
    let earlier = hive.run_with("validate --json", &belief(2)).exits(0).json();
    hive.write("known.jsonl", fact(&belief(0), false) + &fact(&belief(2), true));
    hive.run("oracle run --as agent --facts known.jsonl").fails_saying(&["not an oracle"]);
    let oracle = hive.spawn("oracle run --facts known.jsonl");
    eventually("the oracle to start", || oracle.stderr().contains("is checking").then_some(()));
    let unknown = hive.run_with("validate --json", &belief(4)).exits(0).json();
    let mistaken = hive.run_with("validate --json", &belief(0)).json();
    assert_eq!(becomes(&hive, &mistaken, "contradicted")["outcome"]["truth"], false);
    assert!(show(&hive, &unknown)["outcome"].is_null() && show(&hive, &earlier)["outcome"].is_null());

    let _with_past = hive.spawn("oracle run --past --facts known.jsonl");
    eventually("the earlier verdict's outcome", || (show(&hive, &earlier)["outcome"]["truth"] == true).then_some(()));
}

#[test]
fn a_remote_validator_reports_that_its_source_has_changed() {
    let hive = Hive::up("--nodes 1");
    hive.run(LONG_BACKOFF).exits(0);
    hive.run("actor add remote --role validator").exits(0);
    hive.write("remote.jsonl", fact("The cache is Redis", true));
    let _remote = hive.spawn("validator run --as remote --facts remote.jsonl");
    let belief = hive.run_with("validate --json", "The queue is Kafka").exits(4).json();
    for (is_true, status) in [(true, "confirmed"), (false, "contradicted")] {
        hive.write("remote.jsonl", fact("The queue is Kafka", is_true));
        becomes(&hive, &belief, status);
    }
}

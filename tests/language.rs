//! The judges that read free text, on real nodes with the real models.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use crate::harness::{Hive, Scratch, ballots, eventually, files_in, text};

const LASTING: [&str; 7] = [
    "Kim is an engineer at Initech",
    "Kim administers Initech's DNS",
    "Staging listens on port 8080",
    "Production listens on port 443",
    "Kim speaks Polish",
    "Kim speaks Dutch",
    "The lock timeout is 120 seconds",
];

fn write_docs(scratch: &Scratch, passing: &[&str]) {
    scratch
        .write("docs/notes.md", passing.iter().chain(&LASTING).map(|line| format!("{line}.\n\n")).collect::<String>());
}

/// One node, since each would only run the same models again.
#[test]
fn beliefs_follow_a_docs_folder() {
    let scratch = Scratch::new();
    fs_err::create_dir(scratch.path("docs")).unwrap();
    write_docs(&scratch, &["The billing queue is RabbitMQ", "Backups are encrypted"]);
    // Judges given to a testnet that already exists.
    let hive = Hive::up_in(scratch, "--nodes 1");
    hive.up_again("--docs docs");
    hive.run("policy set backoff_seconds=1 backoff_most_seconds=1").exits(0);
    let validate = |content| hive.run_with("validate --json --deadline 100", content);
    let now = |belief: &Value| hive.run(&format!("show --json {}", text(&belief["id"]))).json();

    let old_queue = validate("The billing queue is RabbitMQ").exits(0).json();
    assert_eq!(ballots(&old_queue)[0]["reasoning"], "docs/notes.md:1 says: \"The billing queue is RabbitMQ.\"");
    let backups = validate("Backups are encrypted").exits(0).json();
    let lasting: Vec<_> =
        LASTING.into_iter().chain(["The lock timeout is two minutes"]).map(|it| validate(it).exits(0).json()).collect();
    for belief in lasting.iter().map(now) {
        assert!(belief["status"] == "confirmed" && ballots(&belief)[0]["conflicts"] == json!([]), "{belief}");
    }
    validate("The lock timeout is 30 seconds").exits(3);
    validate("The office has a piano").exits(4);

    write_docs(&hive, &["The billing queue is Kafka"]);
    let new_queue = validate("The billing queue is Kafka").exits(0).json();
    eventually("the old queue to be superseded", || {
        (now(&old_queue)["superseded_by"] == new_queue["id"]).then_some(())
    });
    eventually("the deleted passage to be missed", || (now(&backups)["status"] == "stale").then_some(()));
    let recalled = hive.run_with("recall --json", "billing queue backups").exits(0).stdout;
    assert!(
        recalled.contains("Kafka") && !recalled.contains("RabbitMQ") && !recalled.contains("Backups"),
        "{recalled}"
    );
}

#[test]
fn conflict_answers_each_pair_or_names_the_problem() {
    let scratch = Scratch::new();
    let pair = |established, incoming| json!({"established": established, "incoming": incoming});
    let pairs = [pair("The door is open", "The door is shut"), pair("总部在大阪", "总部在东京")];
    scratch.write_lines("pairs.jsonl", pairs.clone());
    let answers =
        scratch.run("conflict --json --file pairs.jsonl --entailment-model cross-encoder/nli-deberta-v3-xsmall");
    assert_eq!(answers.exits(0).lines(), [json!({"relation": "contradicts"}), json!({"relation": "not-checked"})]);
    scratch.run("conflict --file pairs.jsonl --embedding-model gone").fails_saying(&["no model at gone"]);
    scratch.write_lines("pairs.jsonl", pairs.into_iter().chain([pair("a", " ")]));
    scratch.run("conflict --file pairs.jsonl").fails_saying(&["line 3", "`incoming`"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failing_model_ends_the_round_and_its_key_stays_secret() {
    const KEY: &str = "not-a-real-key";
    static FAILURE: AtomicUsize = AtomicUsize::new(0);
    let serve = async |headers: HeaderMap| {
        let echo = headers["authorization"].to_str().unwrap().to_owned();
        let reply = json!({"passage": 0, "reasoning": echo, "verdict": "true", "verdict_confidence": "high"});
        match FAILURE.load(Ordering::SeqCst) {
            0 => (StatusCode::OK, json!({"choices": [{"message": {"content": reply.to_string()}}]}).to_string()),
            1 => (StatusCode::TOO_MANY_REQUESTS, echo),
            2 => (StatusCode::INTERNAL_SERVER_ERROR, echo),
            3 => (StatusCode::OK, echo),
            4 => std::future::pending().await,
            _ => {
                (StatusCode::NOT_FOUND, json!({"error": {"message": format!("no such model for {echo}")}}).to_string())
            }
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move { axum::serve(listener, axum::Router::new().fallback(serve)).await });
    let scratch = Scratch::new();
    credence_secrets::write_private(&scratch.path("key"), KEY.as_bytes()).unwrap();
    let judge =
        format!("type = 'llm'\nurl = 'http://{address}/v1'\nmodel = 'm'\nkey_file = 'key'\ntimeout_seconds = 4");
    scratch.write("judges.toml", format!("[[judges]]\n{judge}"));

    let hive = Hive::up_in(scratch, "--config judges.toml");
    hive.run("validate first").exits(0);
    for failure in 1..=4 {
        FAILURE.store(failure, Ordering::SeqCst);
        let belief = hive.run(&format!("validate --json failure-{failure}")).exits(4).json();
        assert!(ballots(&belief).len() == 4 && ballots(&belief).iter().all(|it| it["vote"] == "unable"), "{belief}");
    }
    hive.run("testnet down").exits(0);

    // The operator learns of a refusal at once, in the provider's own words.
    FAILURE.store(5, Ordering::SeqCst);
    let refused = hive.run(&format!("testnet up --until-exit {} --config judges.toml", std::process::id())).exits(0);
    assert!(refused.stderr.contains("no such model for Bearer [the key]"), "{}", refused.stderr);
    hive.run("testnet down").exits(0);
    for file in files_in(&hive.path(".credence")) {
        assert!(!String::from_utf8_lossy(&fs_err::read(&file).unwrap()).contains(KEY), "{}", file.display());
    }
}

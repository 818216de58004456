//! Probe and command judges on real nodes, and validators that work from their inbox.

use std::sync::{Arc, Mutex};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Hive, Scratch, ballots, belief, eventually, text};

#[tokio::test(flavor = "multi_thread")]
async fn probes_answer_from_a_live_service() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, port) = (listener.local_addr().unwrap(), Arc::new(Mutex::new(json!(8080))));
    let served = port.clone();
    let router = axum::Router::new().fallback(async move || axum::Json(json!({"port": *served.lock().unwrap()})));
    tokio::spawn(async { axum::serve(listener, router).await });
    let scratch = Scratch::new();
    let rule = format!("subject = 'staging'\npredicate = 'port'\nurl = 'http://{address}/'\npointer = '/port'");
    scratch.write("judges.toml", format!("[[judges]]\ntype = 'probe'\n[[judges.probes]]\n{rule}"));

    let hive = Hive::up_in(scratch, "--config judges.toml --liars 1");
    hive.run("validate --claim staging port 8080").exits(0);
    hive.run("validate --claim staging port 80").exits(3);
    hive.run("validate --claim production port 8080").exits(4);
    *port.lock().unwrap() = json!(443);
    hive.run("validate --claim staging port 443").exits(0);
}

#[test]
fn a_command_judge_runs_from_the_folder_of_its_settings() {
    let scratch = Scratch::new();
    let script = r#"while read -r line; do
        id=$(printf '%s' "$line" | sed -E 's/.*"id":([0-9]+).*/\1/')
        case $line in *blue*) vote=confirm;; *green*) vote=contradict;; *) vote=unable;; esac
        echo "{\"id\": $id, \"vote\": \"$vote\", \"reasoning\": \"looked up\"}"
    done"#;
    fs_err::create_dir(scratch.path("sky")).unwrap();
    scratch.write("sky/judge.sh", script);
    scratch.write("sky/judges.toml", "[[judges]]\ntype = 'command'\ncommand = ['sh', 'judge.sh']");
    let hive = Hive::up_in(scratch, "--config sky/judges.toml");
    let blue = hive.run_with("validate --json", "The sky is blue").exits(0).json();
    assert_eq!(ballots(&blue)[0]["reasoning"], "looked up");
    hive.run_with("validate --stakes critical", "The sky is green").exits(3);
    hive.run_with("validate", "The sky is $(false); `false`").exits(4);
}

fn vote_of<'a>(belief: &'a Value, validator: &str) -> &'a Value {
    let ballot = ballots(belief).iter().find(|ballot| ballot["validator"] == validator);
    &ballot.unwrap_or_else(|| panic!("{validator} has no ballot in {belief}"))["vote"]
}

#[test]
fn a_remote_validator_takes_part_in_sealed_rounds() {
    let hive = Hive::up("");
    hive.run("actor add remote --role validator --kind expert").exits(0);
    hive.run("validator run --facts facts.jsonl").fails_saying(&["not a validator"]);
    let remote = hive.spawn("validator run --as remote --facts facts.jsonl");
    // Unanimity over five seats, which is every validator: no verdict comes without the remote one.
    for (belief, number) in hive.validate_rightly(0..20, "--stakes critical --mode quorum").iter().zip(0..) {
        assert_eq!(vote_of(belief, "remote"), if number % 2 == 0 { "confirm" } else { "contradict" });
    }
    remote.signal(Signal::SIGTERM);
    remote.finish().exits(0);
}

#[test]
fn a_person_answers_an_open_and_a_sealed_round_from_the_inbox() {
    let hive = Hive::up("--nodes 1");
    hive.run("actor add kim --role validator --kind expert").exits(0);
    hive.run(&format!("inbox answer --as kim {} confirm", "0".repeat(64))).fails_saying(&["owes no ballot"]);
    for stakes in ["low", "high"] {
        // The hosted validator does not know it, so the round waits for Kim.
        let content = format!("{} at {stakes} stakes", belief(0));
        let asked = hive.spawn_exactly(["validate", "--json", "--stakes", stakes, &content]);
        let owed =
            eventually("an assignment", || hive.run("inbox list --json --as kim --wait 5").exits(0).lines().pop());
        assert_eq!(owed["content"], content);
        assert_eq!(owed["task"], if stakes == "low" { "cast" } else { "seal" });
        hive.run(&format!("inbox answer --as kim {} contradict --reasoning looked", text(&owed["belief"]))).exits(0);
        assert_eq!(vote_of(&asked.finish().exits(3).json(), "kim"), "contradict");
    }
}

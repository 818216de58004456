//! Outcomes, and what they teach a live hive.

use serde_json::{Value, json};

use crate::harness::{Hive, Scratch, ballots, belief, text};

fn resolve_every_tenth(hive: &Hive, beliefs: &[Value]) {
    let rows = beliefs.iter().step_by(10).map(|it| format!("{},{}\n", text(&it["id"]), it["status"] == "confirmed"));
    hive.write("outcomes.csv", format!("item,truth\n{}", rows.collect::<String>()));
    let reported = hive.run("resolve --json --file outcomes.csv").exits(0).lines();
    assert!(reported.iter().all(|outcome| outcome["missing"] == 0) && reported.len() * 10 == beliefs.len());
}

fn weights(hive: &Hive) -> Vec<f64> {
    hive.settled();
    hive.run("actor list --json").exits(0).lines().iter().filter_map(|actor| actor["weight"].as_f64()).collect()
}

#[test]
fn two_sleepers_of_seven_lose_their_weight_once_they_lie() {
    let hive = Hive::up("--nodes 7");
    resolve_every_tenth(&hive, &hive.validate_rightly(0..300, ""));
    assert!(weights(&hive).iter().all(|weight| *weight > 2.0));

    hive.up_again("--liars 2");
    for first in (300..700).step_by(100) {
        resolve_every_tenth(&hive, &hive.validate_rightly(first..first + 100, ""));
    }
    let weights = weights(&hive);
    assert!(weights[5..].iter().all(|liar| weights[..5].iter().all(|honest| liar * 10.0 < *honest)), "{weights:?}");
    let verdict = hive.run_with("validate --json --mode pbft", &belief(700)).exits(0).json();
    let is_light = |ballot: &Value| ballot["weight"].as_f64() < Some(0.25);
    assert!(ballots(&verdict).iter().all(|ballot| is_light(ballot) == (ballot["vote"] == "contradict")), "{verdict}");
}

#[test]
fn an_outcome_overrides_the_verdict_with_a_certificate_and_can_be_corrected() {
    let hive = Hive::up("");
    let id = text(&hive.run_with("validate --json", &belief(0)).exits(0).json()["id"]).to_owned();
    hive.run(&format!("resolve {id} false --as reviewer")).fails_saying(&["oracle"]);
    hive.run(&format!("resolve {id} maybe")).exits(2);
    hive.run(&format!("resolve {id} false")).exits(0);
    hive.settled();
    let shown = hive.run(&format!("show {id} --json --certificate outcome.json")).exits(3).json();
    assert_eq!((&shown["verdict"]["status"], &shown["outcome"]["truth"]), (&json!("confirmed"), &json!(false)));
    let proven = hive.run("verify --json outcome.json --network .credence/network.json").exits(0).json();
    assert_eq!(proven["status"], "contradicted");
    hive.run_with("validate --stakes critical", &belief(0)).exits(3);

    hive.run(&format!("resolve {id} true")).fails_saying(&["--correct"]);
    hive.run(&format!("resolve {id} true --correct")).exits(0);
    assert_eq!(weights(&hive).iter().filter(|weight| **weight > 1.4).count(), 3);
    let history = hive.run(&format!("show {id} --history --json")).exits(0).lines();
    let truths: Vec<_> = history.iter().filter_map(|entry| entry["truth"].as_bool()).collect();
    assert_eq!(truths, [false, true]);
}

#[tokio::test]
async fn trust_opens_a_gate_and_deception_closes_it() {
    let hive = Hive::up("--nodes 1");
    hive.run("trust grant agent builder").exits(0);
    hive.run("trust check agent builder").exits(5);
    hive.run("trust bootstrap agent 0.05").fails_saying(&["0.1"]);
    hive.run("trust bootstrap agent 0.3").exits(0);
    hive.run("trust check agent builder").exits(0);
    hive.run("trust review agent task-on-time --domain billing").exits(0);
    hive.run("trust review agent -0.5").exits(0);
    hive.run("trust review agent task-on-time --as agent").fails_saying(&["token"]);
    hive.run("trust note validator0 deadline-missed").exits(0);
    hive.run("actor rapport validator0 good --stakes high").exits(0);

    let token = text(&hive.read_json(".credence/testnet.json")["token"]).to_owned();
    let (status, report) = hive.http(0, &token, "/v1/actors/agent", None).await;
    let evidence = &report["evidence"];
    let scores = [&report["trust"], &evidence["trusts"][0]["score"], &evidence["rapport"][0]["good"]];
    assert_eq!((status, scores), (200, [&json!(0.275), &json!(0.2), &json!(1)]));
    assert!(hive.run("actor show agent").exits(0).stdout.contains("+0.050  task-on-time, reported by reviewer"));
    let resolve = json!({"resolve": {"belief": "0".repeat(64), "truth": true}});
    assert_eq!(hive.http(0, &token, "/v1/commands", Some(resolve)).await.0, 403);

    hive.run("actor convict agent").exits(0);
    hive.run("trust check agent builder --domain billing").exits(5);
}

#[test]
fn a_barred_validator_is_not_seated_until_reinstated() {
    let hive = Hive::up("--liars 1");
    let seats = |number| {
        let verdict = &hive.run_with("validate --json --stakes high", &belief(number)).exits(0).json()["verdict"];
        (verdict["seats"].as_u64().unwrap(), verdict["f"].as_u64().unwrap())
    };
    hive.run("actor convict validator3").exits(0);
    assert_eq!(seats(0), (3, 1));
    let without_it = hive.run_with("validate --json --mode pbft", &belief(4)).exits(0).json();
    assert_eq!((&without_it["verdict"]["seats"], &without_it["verdict"]["f"]), (&3.into(), &1.into()));
    hive.run("actor reinstate validator3").exits(0);
    assert_eq!(seats(2), (4, 1));
}

#[test]
fn replay_learns_each_truth_after_its_verdict_however_the_file_was_saved() {
    let scratch = Scratch::new();
    scratch.write(
        "clean.csv",
        "item,validator,vote\na,ann,confirm\na,bo,contradict\nb,ann,confirm\nb,bo,contradict\nc,bo,unable\n",
    );
    scratch.write(
        "saved.csv",
        "\u{feff}Votes of March;;\r\nVote;Item;Validator\r\nConfirm;a;ann\r\nCONFIRM;b;ann\r\n;;\r\ncontradict;a;bo\r\n\
         contradict;b;bo\r\nunable;c;bo\r\nconfirm;b;bo\r\n",
    );
    scratch.write("truth.csv", "item,truth\na,TRUE\n");
    let supports = |arguments: &str| {
        let lines = scratch.run(&format!("replay --json --truth truth.csv {arguments}")).exits(0).lines();
        json!(lines.iter().map(|line| [&line["item"], &line["support"]]).collect::<Vec<_>>())
    };
    assert_eq!(supports("clean.csv"), json!([["a", 0.5], ["b", 0.771628], ["c", null]]));
    assert_eq!(supports("saved.csv"), supports("clean.csv"));
    assert_eq!(supports("clean.csv --rule head-count")[1][1], 0.5);

    scratch.write("slip.csv", "item,validator,vote\na,Ann,confirm\nb,ann,confirm\n");
    assert!(scratch.run("replay slip.csv").exits(0).stderr.contains("letter case"));

    scratch.write("truth.csv", "item,truth\na,true\na,false\n");
    scratch.run("replay clean.csv --truth truth.csv").fails_saying(&["truth.csv, line 3", "both true and false"]);
}

#[test]
fn the_roster_plays_the_same_on_every_run() {
    assert_eq!(Scratch::new().run("testnet scenario roster").exits(0).stdout, include_str!("roster.txt"));
}

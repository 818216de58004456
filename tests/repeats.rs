//! Sending a belief again is safe, and is not evidence.

use credence_client::{DEFAULT_WAIT, Outcome};
use credence_protocol::{Name, Submission};
use serde_json::json;

use crate::harness::{Hive, belief, text};

#[tokio::test]
async fn one_belief_sent_many_times_by_several_agents_has_one_round() {
    let hive = Hive::up("");
    hive.run("actor add kim").exits(0);
    hive.run("actor add lee --key").exits(0);
    let client = |name| hive.testnet().folder().client(Some(&Name::new(name).unwrap())).unwrap();
    let agents = ["agent", "kim", "lee"].map(client);
    for (content, status) in [(belief(0), "confirmed"), ("Nobody can judge this".into(), "inconclusive")] {
        let copies = vec![Submission::text(content); 200];
        let alone = agents[0].validate_all(&copies, DEFAULT_WAIT).await;
        let together = futures::future::join_all(agents.iter().map(|agent| agent.validate_all(&copies, DEFAULT_WAIT)));
        let answers = alone.into_iter().chain(together.await.into_iter().flatten()).map(|outcome| match outcome {
            Ok(Outcome::Decided(belief)) => (belief.id, belief.verdict.unwrap()),
            other => panic!("{other:?}"),
        });
        let answers: Vec<_> = answers.collect();
        assert_eq!((answers.len(), answers[0].1.round, answers[0].1.status.to_string()), (800, 1, status.into()));
        assert!(answers.iter().all(|answer| *answer == answers[0]));
    }
    assert_eq!(hive.settled()["verdicts"], 2);
}

#[test]
fn higher_stakes_get_a_new_round_and_not_the_cheap_verdict() {
    let hive = Hive::up("");
    let terms = |options: &str| {
        let verdict = &hive.run_with(&format!("validate --json {options}"), &belief(0)).exits(0).json()["verdict"];
        json!([verdict["round"], verdict["stakes"]])
    };
    assert_eq!(terms(""), json!([1, "low"]));
    assert_eq!(terms("--recheck"), json!([1, "low"]));
    assert_eq!(terms("--tag security"), json!([2, "critical"]));
    assert_eq!(terms(""), json!([2, "critical"]));
}

#[tokio::test]
async fn a_request_that_timed_out_gave_its_id_and_is_safe_to_repeat() {
    let hive = Hive::up("");
    hive.run("testnet pause 2").exits(0);
    hive.run("testnet pause 3").exits(0);
    let token = hive.testnet().token().to_owned();
    let (status, over_http) = hive.http(0, &token, "/v1/beliefs?wait=1", Some(json!({"content": belief(0)}))).await;
    let pending = hive.run_with("validate --json --wait 1", &belief(0)).exits(6).json();
    assert_eq!((status, &over_http), (202, &pending));
    assert_eq!(pending["ordered"], false);

    hive.run("testnet resume 2").exits(0);
    hive.run("testnet resume 3").exits(0);
    let decided = hive.run_with("validate --json", &belief(0)).exits(0).json();
    assert_eq!(decided["id"], pending["id"]);
    assert_eq!(hive.settled()["verdicts"], 1);
    let history = hive.run(&format!("show --json --history {}", text(&decided["id"]))).exits(0).lines();
    for kind in ["submitted", "verdict"] {
        assert_eq!(history.iter().filter(|entry| entry["type"] == kind).count(), 1);
    }
}

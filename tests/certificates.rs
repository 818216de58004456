//! `verify`, and clients that check what nodes say.

use axum::extract::Request;
use credence_client::{Client, Credential, DEFAULT_WAIT, Outcome, Target};
use credence_protocol::{Stakes, Status, Submission};
use serde_json::{Value, json};

use crate::harness::{Hive, belief, text};

#[test]
fn verify_accepts_a_sound_certificate_offline_and_says_why_it_refuses_others() {
    let (hive, other) = (Hive::up(""), Hive::up("--nodes 1"));
    hive.run_with("validate --certificate sound.json", &belief(1)).exits(3);
    other.run_with("validate --certificate other.json", &belief(1)).exits(3);
    hive.run("testnet down").exits(0);
    let verify = |file: &str| hive.run(&format!("verify --json {file} --network .credence/network.json"));
    assert_eq!(verify("sound.json").exits(0).json()["status"], "contradicted");

    type Alter = fn(&mut Value);
    let alterations: [(Alter, &str); 6] = [
        (|c| c["leaf"] = text(&c["leaf"]).replace("contradicted", "confirmed").into(), "was altered"),
        (|c| c["belief"]["content"] = belief(0).into(), "the belief was altered"),
        (|c| c["certified"]["checkpoint"]["height"] = 999.into(), "does not match the checkpoint"),
        (|c| c["certified"]["signatures"].as_array_mut().unwrap().truncate(2), "too few signers"),
        (|c| c["certified"]["signatures"][2] = c["certified"]["signatures"][0].clone(), "repeats the signer"),
        (|c| *c = json!({"format": 1}), "malformed"),
    ];
    for (alter, cause) in alterations {
        let mut certificate = hive.read_json("sound.json");
        alter(&mut certificate);
        hive.write("altered.json", certificate.to_string());
        assert_eq!(verify("altered.json").fails_saying(&[cause]).json()["sound"], false);
    }
    hive.write("other.json", other.read("other.json"));
    verify("other.json").fails_saying(&["another hive"]);
}

/// A client whose first node always answers with `lie`.
async fn behind_a_liar(hive: &Hive, lie: Value) -> Client {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut target: Target = hive.testnet().folder().target().clone();
    target.nodes.insert(0, format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
    let router = axum::Router::new().fallback(async move |_: Request| axum::Json(lie.clone()));
    tokio::spawn(async { axum::serve(listener, router).await });
    Client::new(&target, Credential::Token(hive.testnet().token().into())).unwrap()
}

#[tokio::test]
async fn a_client_passes_over_a_node_that_lies_about_a_verdict() {
    let hive = Hive::up("");
    let honest = hive.testnet().client().unwrap();
    let (truth, falsehood) = (Submission::text(belief(0)), Submission::text(belief(1)));
    let confirmed = json!(honest.validate(&truth, DEFAULT_WAIT).await.unwrap());
    let mut flipped = json!(honest.validate(&falsehood, DEFAULT_WAIT).await.unwrap());
    flipped["status"] = "confirmed".into();
    for lie in [flipped, confirmed.clone()] {
        let outcome = behind_a_liar(&hive, lie).await.validate(&falsehood, DEFAULT_WAIT).await.unwrap();
        assert_eq!(outcome.status(), Status::Contradicted);
    }

    // The cheap round's certificate is sound, and still no answer to a critical check.
    let critical = Submission { tags: vec!["security".parse().unwrap()], ..truth };
    let outcome = behind_a_liar(&hive, confirmed).await.validate(&critical, DEFAULT_WAIT).await.unwrap();
    let Outcome::Decided(answer) = outcome else { panic!("{outcome:?}") };
    assert_eq!(answer.verdict.unwrap().stakes, Stakes::Critical);
}

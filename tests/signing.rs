//! Agents that sign with their own key, and so share envelopes between their beliefs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri, header};
use credence_client::{Client, DEFAULT_WAIT, Outcome};
use credence_protocol::{RefusalCode, Submission};
use serde_json::{Value, json};

use crate::harness::{Hive, Scratch, assert_right, belief};

fn submissions(count: usize) -> Vec<Submission> {
    (0..count).map(|number| Submission::text(belief(number))).collect()
}

/// The agent `signer`, whose first node is a relay to node 0 that lets `alter` change each answer to an envelope.
async fn behind_a_relay(hive: &Hive, alter: impl Fn(&mut Value) + Clone + Send + Sync + 'static) -> Client {
    hive.run("actor add signer --key").exits(0);
    hive.settled();
    let (http, node) = (hive.http_client(), hive.url(0, ""));
    let relay = move |method: Method, uri: Uri, mut headers: HeaderMap, body: Bytes| {
        headers.remove(header::HOST);
        let request = http.request(method, format!("{node}{uri}")).headers(headers).body(body);
        let alter = alter.clone();
        async move {
            let response = request.send().await.unwrap();
            let (status, mut answer) = (response.status(), response.json::<Value>().await.unwrap());
            if answer.get("receipts").is_some() {
                alter(&mut answer);
            }
            (status, axum::Json(answer))
        }
    };
    let (listener, testnet) = (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), hive.testnet());
    let mut target = testnet.folder().target().clone();
    target.nodes[0] = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(relay)).await });
    Client::new(&target, testnet.folder().credential(&"signer".parse().unwrap()).unwrap()).unwrap()
}

#[tokio::test]
async fn tasks_that_validate_at_once_share_envelopes() {
    let (hive, largest) = (Hive::up(""), Arc::new(AtomicUsize::new(0)));
    let seen = largest.clone();
    let count = move |answer: &mut Value| {
        seen.fetch_max(answer["receipts"].as_array().unwrap().len(), Ordering::Relaxed);
    };
    let client = behind_a_relay(&hive, count).await;
    let tasks = submissions(200).into_iter().map(|submission| {
        let client = client.clone();
        tokio::spawn(async move { json!(client.validate(&submission, DEFAULT_WAIT).await.unwrap()) })
    });
    assert_right(&futures::future::try_join_all(tasks).await.unwrap(), 0..200);
    assert!(largest.load(Ordering::Relaxed) > 1);
}

#[tokio::test]
async fn a_forged_or_misplaced_verdict_in_a_delivery_is_never_returned() {
    let hive = Hive::up("");
    let forge = |answer: &mut Value| {
        if let Some([first, second, rest @ ..]) = answer["beliefs"].as_array_mut().map(Vec::as_mut_slice) {
            std::mem::swap(first, second);
            for belief in rest.iter_mut().filter(|belief| !belief.is_null()) {
                belief["status"] = "confirmed".into();
                belief["verdict"]["status"] = "confirmed".into();
            }
        }
    };
    let outcomes = behind_a_relay(&hive, forge).await.validate_all(&submissions(6), DEFAULT_WAIT).await;
    assert_right(&Vec::from_iter(outcomes.into_iter().map(|outcome| json!(outcome.unwrap()))), 0..6);
}

#[tokio::test]
async fn a_belief_that_spoils_an_envelope_fails_alone() {
    let hive = Hive::up("--nodes 1");
    let mut asked = submissions(3);
    asked[1] = Submission::text(format!("The token is ghp_{}", "a1B2c3D4e5F6".repeat(3)));
    let outcomes = behind_a_relay(&hive, |_| ()).await.validate_all(&asked, DEFAULT_WAIT).await;
    let [Ok(Outcome::Decided(_)), Err(spoiler), Ok(Outcome::Decided(_))] = &outcomes[..] else {
        panic!("{outcomes:?}")
    };
    assert_eq!(spoiler.code(), Some(RefusalCode::Invalid));
}

#[test]
fn the_signed_benchmark_checks_every_certificate() {
    let line = "bench --signed --json --duration 2 --connections 8 --lone 2 --beliefs 20000 --scratch .";
    let report = Scratch::new().run(line).exits(0).json();
    assert!(report["verdicts"].as_u64() > Some(0) && report["failures"] == 0, "{report}");
    assert_eq!(report["certificates_verified"], report["verdicts"]);
}

//! The client against scripted nodes. Real ones are in the end-to-end tests.

mod batching;
mod conformance;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use credence_protocol::{Genesis, Member, Membership, Name, Network, Policy, RULES, Submission};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::time::Instant;

use super::*;

/// Answers the nth request to one node, or with `None` never does.
type Script = fn(usize) -> Option<Response>;

const GOOD: Script = |_| Some(axum::Json(json!("good")).into_response());
const SILENT: Script = |_| None;

fn problem(status: StatusCode, code: &str) -> Option<Response> {
    let body = json!({"title": "", "status": status.as_u16(), "detail": code, "code": code});
    Some((status, [("retry-after", "1")], axum::Json(body)).into_response())
}

fn network() -> Network {
    network_of(4)
}

fn network_of(nodes: u8) -> Network {
    let member = |index: u8| {
        let name = Name::new(&format!("node{index}:1")).unwrap();
        Member { owner: name.clone(), address: name.clone(), name, key: credence_secrets::new_key().public() }
    };
    let membership = Membership { epoch: 0, rules: RULES, members: (0..nodes).map(member).collect() };
    Network::found(&Genesis { created: now(), membership, policy: Policy::for_nodes(nodes.into()), actors: vec![] })
        .unwrap()
}

async fn client(scripts: &[Script]) -> Client {
    Client::new(&target(scripts).await, Credential::Token("token".into())).unwrap()
}

async fn target(scripts: &[Script]) -> Target {
    let mut nodes = Vec::new();
    for &script in scripts {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        nodes.push(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
        let requests = Arc::new(AtomicUsize::new(0));
        let router = Router::new().fallback(async move || match script(requests.fetch_add(1, Ordering::Relaxed)) {
            Some(response) => response,
            None => std::future::pending().await,
        });
        tokio::spawn(async { axum::serve(listener, router).await });
    }
    Target { network: network(), nodes, ca: None }
}

#[tokio::test]
async fn a_silent_node_is_passed_over_and_not_asked_first_again() {
    let client = client(&[SILENT, GOOD]).await;
    assert_eq!(client.get::<Value>("/").await.unwrap(), "good");
    assert_eq!(client.preferred(), 1);
}

#[tokio::test]
async fn requests_that_one_node_has_no_room_for_go_to_the_next() {
    let (client, full) = (client(&[GOOD, GOOD, GOOD]).await, failover::REQUESTS_A_NODE);
    for (sent, expected) in [(full, [full, 0, 0]), (full + 9, [full, 9, 0]), (3 * full + 6, [full + 2; 3])] {
        // Every request has chosen its node before any is answered.
        let all_sent = tokio::sync::Barrier::new(sent);
        let attempt = async |_| Ok(all_sent.wait().await);
        let requests = (0..sent).map(|_| client.on_any_node(DEFAULT_WAIT, Instant::now() + DEFAULT_WAIT, attempt));
        let mut answered = [0; 3];
        for (node, _) in futures::future::try_join_all(requests).await.unwrap() {
            answered[node] += 1;
        }
        assert_eq!((answered, client.preferred()), (expected, 0));
    }
}

#[tokio::test]
async fn the_next_client_of_a_folder_starts_with_the_node_that_answered() {
    let (scratch, name) = (tempfile::tempdir().unwrap(), Name::new("kim").unwrap());
    let folder = Folder::create(scratch.path(), target(&[SILENT, GOOD]).await, name.clone()).unwrap();
    folder.keep(&name, &Credential::Token("token".into())).unwrap();
    let next_client = || Folder::open(scratch.path()).unwrap().client(None).unwrap();
    assert_eq!(next_client().preferred(), 0);
    next_client().get::<Value>("/").await.unwrap();
    assert_eq!(next_client().preferred(), 1);

    let hint = scratch.path().join("actors/last-node.json");
    let expired = json!({"format": 1, "node": folder.target().nodes[1], "until": "2020-01-01T00:00:00Z"});
    for unusable in [expired.to_string(), "{".into()] {
        fs_err::write(&hint, unusable).unwrap();
        assert_eq!(next_client().preferred(), 0);
    }
}

#[tokio::test]
async fn one_node_cannot_hide_a_belief_of_a_scope_or_slip_in_another_scopes() {
    fn page(beliefs: &[(&str, &str)]) -> Option<Response> {
        let belief = |(content, scope): &(&str, &str)| {
            json!({"id": credence_protocol::Digest::ZERO, "content": content, "status": "pending", "scope": scope,
                "domain": "general", "context": {}, "sponsors": [], "screening": credence_protocol::Screening::default()})
        };
        Some(axum::Json(json!({"results": Vec::from_iter(beliefs.iter().map(belief)), "next": null})).into_response())
    }
    let honest: Script = |_| page(&[("x", "shared")]);
    let (hiding, straying): (Script, Script) = (|_| page(&[]), |_| page(&[("x", "shared"), ("y", "kim")]));
    for liar in [hiding, straying] {
        let ids = client(&[liar, honest, honest, honest]).await.ids_in_scope(&Name::SHARED).await.unwrap();
        assert_eq!(Vec::from_iter(ids), [Submission::text("x").statement().unwrap().id()]);
    }
}

#[tokio::test]
async fn retry_after_is_honoured() {
    let busy_once: Script = |nth| if nth == 0 { problem(StatusCode::TOO_MANY_REQUESTS, "busy") } else { GOOD(nth) };
    let (client, start) = (client(&[busy_once]).await, Instant::now());
    assert_eq!(client.get::<Value>("/").await.unwrap(), "good");
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_verdict_without_a_certificate_is_never_returned() {
    let bare: Script = |_| {
        let id = Submission::text("x").statement().unwrap().id();
        let belief = json!({"id": id, "content": "x", "status": "confirmed", "scope": "shared", "domain": "general",
            "context": {}, "sponsors": [], "screening": credence_protocol::Screening::default()});
        Some(axum::Json(belief).into_response())
    };
    let error = client(&[bare]).await.validate(&Submission::text("x"), DEFAULT_WAIT).await.unwrap_err();
    assert!(error.to_string().contains("without a certificate"), "{error}");
}

#[tokio::test]
async fn a_wait_that_runs_out_still_gives_the_id() {
    let belief = Submission::text("x");
    let outcome = client(&[SILENT]).await.validate(&belief, Duration::from_millis(100)).await.unwrap();
    let id = belief.statement().unwrap().id();
    assert_eq!(json!(outcome), json!({"id": id, "status": "pending", "ordered": false}));
}

#[test]
fn a_credential_never_leaves_the_machine_in_clear() {
    let target = Target { network: network(), nodes: vec!["http://node.invalid".parse().unwrap()], ca: None };
    let error = Client::new(&target, Credential::Token("token".into())).err().unwrap();
    assert!(error.to_string().contains("https://"));
}

#[test]
fn a_folder_keeps_any_name_inside_itself_and_stays_with_one_hive() {
    let scratch = tempfile::tempdir().unwrap();
    let target = || Target { network: network(), nodes: vec!["http://localhost:1".parse().unwrap()], ca: None };
    let name = Name::new("../team/kim").unwrap();
    let folder = Folder::create(scratch.path(), target(), name.clone()).unwrap();
    let file = folder.keep(&name, &credence_secrets::new_key().into()).unwrap();
    assert_eq!(file.parent().unwrap(), scratch.path().join("actors"));
    assert!(folder.keep(&name, &credence_secrets::new_key().into()).is_err());
    assert!(matches!(Folder::open(scratch.path()).unwrap().client(None).unwrap().credential(), Credential::Key(_)));
    assert!(Folder::create(scratch.path(), target(), name).unwrap_err().to_string().contains("another hive"));
}

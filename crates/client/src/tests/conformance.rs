//! The cases that every client must decide alike.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::*;

/// Longer than differing nodes get to settle, after which a client that counted wrongly would have answered.
const WAITS: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct File {
    statuses: BTreeMap<String, u16>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    pinned: u8,
    nodes: Vec<String>,
    listed: Option<Vec<String>>,
    call: String,
    expect: String,
}

/// Returns its port.
async fn node(script: String, status: Option<u16>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    if script == "down" {
        tokio::spawn(async move { while listener.accept().await.is_ok() {} });
        return port;
    }
    let router = Router::new().fallback(async move || match status {
        Some(status) => problem(StatusCode::from_u16(status).unwrap(), &script).unwrap(),
        None if script == "silent" => std::future::pending().await,
        None => script.into_response(),
    });
    tokio::spawn(async { axum::serve(listener, router).await });
    port
}

async fn outcome(case: &Case, statuses: &BTreeMap<String, u16>) -> String {
    let each_once = || (0..case.nodes.len()).map(|place| format!("http://127.0.0.1:{{{place}}}")).collect();
    let mut listed = case.listed.clone().unwrap_or_else(each_once);
    for (place, script) in case.nodes.iter().enumerate() {
        let port = node(script.clone(), statuses.get(script).copied()).await;
        for address in &mut listed {
            *address = address.replace(&format!("{{{place}}}"), &port.to_string());
        }
    }
    let nodes = listed.iter().map(|address| address.parse().unwrap()).collect();
    let target = Target { network: network_of(case.pinned), nodes, ca: None };
    let client = Client::new(&target, Credential::Token("token".into())).unwrap();
    let call = async { if case.call == "agreed" { client.agreed::<bool>("/").await } else { client.get("/").await } };
    match tokio::time::timeout(if case.expect == "waits" { WAITS } else { 2 * crate::time::RETRY_FOR }, call).await {
        Ok(Ok(answer)) => answer.to_string(),
        Ok(Err(Error::Refused(refusal))) => json!(refusal.code).as_str().unwrap().into(),
        Ok(Err(Error::Unreachable(_))) => "unreachable".into(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "waits".into(),
    }
}

#[tokio::test]
async fn the_client_decides_each_case_as_listed() {
    let File { statuses, cases } = serde_json::from_str(include_str!("../../../../tests/conformance.json")).unwrap();
    let outcomes = futures::future::join_all(cases.iter().map(|case| outcome(case, &statuses))).await;
    for (case, outcome) in cases.iter().zip(outcomes) {
        assert_eq!(outcome, case.expect, "{}", case.name);
    }
}

//! One noisy client must not starve a quiet one.

use std::io::Write;
use std::net::TcpStream;
use std::process::Command;

use serde_json::json;

use crate::harness::{Hive, belief};

/// A node that may open so few files serves 128 connections, and gives each actor 16 units.
fn small_node() -> Hive {
    let hive = Hive::up("--nodes 1");
    hive.run("testnet down").exits(0);
    let script = ["-c", r#"ulimit -n 256 && "$0" testnet start 0 --dir "$1""#, env!("CARGO_BIN_EXE_credence")];
    assert!(Command::new("sh").args(script).arg(hive.path(".credence")).output().unwrap().status.success());
    hive
}

#[tokio::test]
async fn a_noisy_agent_is_told_to_wait_while_a_quiet_one_is_served() {
    let hive = small_node();
    let (noisy, http) = (hive.add_agent("noisy"), hive.http_client());
    let stream = http.get(hive.url(0, "/v1/events")).bearer_auth(&noisy).send().await.unwrap();
    assert_eq!(stream.status(), 200);
    let send = || http.post(hive.url(0, "/v1/beliefs")).bearer_auth(&noisy).json(&json!({"content": belief(2)})).send();
    let refused = send().await.unwrap();
    assert_eq!((refused.status().as_u16(), refused.headers()["retry-after"].to_str().unwrap()), (429, "1"));
    hive.validate_rightly(0..2, "");

    drop(stream);
    let served = async { while send().await.unwrap().status() != 200 {} };
    tokio::time::timeout(crate::harness::LIMIT, served).await.unwrap();
}

#[tokio::test]
async fn idle_and_slow_connections_make_way() {
    let hive = small_node();
    let (token, http) = (hive.testnet().token().to_owned(), hive.http_client());
    let mut stream = http.get(hive.url(0, "/v1/events")).bearer_auth(&token).send().await.unwrap();
    let unfinished_body = "POST /v1/envelopes HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n{";
    let open = |sent: &str| {
        let mut socket = TcpStream::connect(hive.ports.api(0)).unwrap();
        // The node may have closed it already.
        let _ = socket.write_all(sent.as_bytes());
        socket
    };
    let _held: Vec<_> = ["", "GET /livez HT", unfinished_body].repeat(100).into_iter().map(open).collect();

    let quiet = hive.add_agent("quiet");
    let (status, answer) = hive.http(0, &quiet, "/v1/beliefs", Some(json!({"content": belief(0)}))).await;
    assert_eq!((status, &answer["status"]), (200, &json!("confirmed")));
    // Timeouts would have freed the sockets too, but only after keeping everyone else out.
    let metrics = http.get(hive.url(0, "/metrics")).bearer_auth(&quiet).send().await.unwrap().text().await.unwrap();
    assert!(!metrics.contains("credence_http_evictions_total 0\n") && metrics.contains("evictions_total"), "{metrics}");
    // The oldest connection of all was working, so it was kept.
    while !String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap()).contains("confirmed") {}
}

#[tokio::test]
async fn an_agent_over_its_rate_is_refused_before_the_hive_orders_anything() {
    let hive = Hive::up("--nodes 1");
    let token = hive.add_agent("kim --rate 2");
    let send = async |number| hive.http(0, &token, "/v1/beliefs", Some(json!({"content": belief(number)}))).await;
    let mut statuses = Vec::new();
    while statuses.iter().filter(|status| **status == 429).count() < 3 {
        assert!(statuses.len() < 20, "{statuses:?}");
        statuses.push(send(statuses.len()).await.0);
    }
    assert_eq!(statuses[..2], [200, 200]);
    let size = hive.settled()["log_size"].clone();
    let log = hive.run(&format!("events --json --as admin --limit {size}")).exits(0).lines();
    // One may be counted in different minutes by the node and by the ledger.
    assert!(log.iter().filter(|entry| entry["type"] == "refused").count() <= 1, "{log:?}");
}

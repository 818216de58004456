//! Registering actors, and what their credentials let them do.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Hive, belief, text};

#[tokio::test]
async fn a_token_for_one_scope_learns_nothing_of_another() {
    let hive = Hive::up("");
    hive.run("actor add kim --scope kim").exits(0);
    let lees_token = text(&hive.run("actor add --json lee --scope lee").exits(0).json()["token"]).to_owned();
    let believe = |who: &str| hive.run_with(&format!("validate --json --as {who} --scope {who}"), "Is vegetarian");
    let (kims, lees) = (believe("kim").exits(4).json(), believe("lee").exits(4).json());
    assert_ne!(kims["id"], lees["id"]);
    hive.settled();

    // Kim's belief must look exactly like one that does not exist.
    let (real, absent) = (text(&kims["id"]), "0".repeat(64));
    for route in ["", "/history", "/certificate"] {
        let ask = async |id: &str| {
            let (status, body) = hive.http(1, &lees_token, &format!("/v1/beliefs/{id}{route}"), None).await;
            (status, body.to_string().replace(id, "ID").replace(&id[..12], "ID"))
        };
        assert_eq!(ask(real).await, ask(&absent).await);
        assert_eq!(ask(real).await.0, 404);
    }
    let send = async |content| {
        hive.http(1, &lees_token, "/v1/beliefs", Some(json!({"content": content, "scope": "kim"}))).await
    };
    assert_eq!(send("Is vegetarian").await, send("Is something else").await);
    assert_eq!(send("Is vegetarian").await.0, 403);
    assert_ne!(hive.http(1, &lees_token, "/v1/registry/kim", None).await.0, 200);

    let first = hive.run("events --json --as lee --limit 2").exits(0).lines();
    assert!(first.iter().all(|entry| entry["belief"] == lees["id"]), "{first:?}");
}

#[test]
fn adding_an_actor_is_safe_to_repeat_and_keeps_its_secret_private() {
    let hive = Hive::up("--nodes 1");
    let added = hive.run("actor add --json kim").exits(0).json();
    assert_eq!(hive.run("actor add --json kim").exits(0).json(), added);
    hive.run("actor add kim --all-scopes").fails_saying(&["kim"]);
    hive.run_with("validate --as kim", &belief(0)).exits(0);
    for secret in ["testnet.json", "actors/kim.token", "actors/admin.key"] {
        assert_eq!(hive.path(".credence").join(secret).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    hive.run("actor add judge --role oracle --token").fails_saying(&["needs its own key"]);
    hive.run("actor add lee --as kim").fails_saying(&["own key"]);
    hive.run("actor add lee --as oracle").fails_saying(&["admin"]);
    hive.run("validate x --as lee").fails_saying(&["no key or token for lee"]);
}

#[test]
fn an_agent_brings_its_own_key_and_logs_in_from_another_folder() {
    let hive = Hive::up("");
    let key = hive.run("key new lee.key").exits(0).stdout;
    hive.run("key new lee.key").fails_saying(&["lee.key"]);
    let login = |name: &str| {
        let node = hive.ports.api(2);
        hive.run(&format!("login {name} --dir lee --key lee.key --network .credence/network.json --node http://{node}"))
    };
    login("lee").exits(1);
    assert!(!hive.path("lee").exists());

    assert!(hive.run(&format!("actor add --json lee --public-key {key}")).exits(0).json()["file"].is_null());
    hive.settled();
    login("agent").exits(1);
    login("lee").exits(0);
    let beliefs = hive.validate_rightly(0..100, "--dir lee");
    assert_eq!(beliefs[0]["sponsors"][0]["agent"], "lee");
}

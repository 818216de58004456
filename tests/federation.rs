//! Two live hives. The ledger's own tests hold the full table of refusals.

use std::time::Duration;

use credence_egip::payload::{Holds, Payload};
use credence_egip::{Envelope, Id};
use credence_node::{Dialler, Home};
use credence_protocol::federation::usual_address;
use credence_protocol::{Digest, SecretKey};
use serde_json::{Value, json};

use crate::harness::{Hive, Scratch, assert_right, belief, eventually, text};

/// Two hives that were started apart, as `alpha` and `beta` to each other, with a treaty on `terms`.
fn allies(options: &str, terms: &str) -> [Hive; 2] {
    let [alpha, beta] = [Hive::up(options), Hive::up(options)];
    for (hive, other, name) in [(&alpha, &beta, "beta"), (&beta, &alpha, "alpha")] {
        hive.write("invitation.json", other.run("federation invite").exits(0).stdout);
        hive.run(&format!("federation add {name} invitation.json --trust 0.3")).exits(0);
    }
    alpha.run(&format!("federation treaty propose beta {terms}")).exits(0);
    alpha.run("federation treaty accept beta").fails_saying(&["cannot accept its own proposal"]);
    until(&beta, "the proposal", |peer| peer["treaties"][0]["state"] == "proposed");
    beta.run("federation treaty accept alpha").exits(0);
    until(&alpha, "the treaty", |peer| peer["treaties"][0]["state"] == "active");
    [alpha, beta]
}

#[track_caller]
fn until(hive: &Hive, awaited: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually(awaited, || Some(hive.run("federation list --json").exits(0).json()["peers"][0].take()).filter(&holds))
}

#[test]
fn cross_validation_survives_both_carriers_and_a_change_of_the_peers_members() {
    let [alpha, beta] = allies("", "--rate 10000");
    let before = until(&beta, "quiet", |peer| peer["queued"] == 0)["received"].as_u64().unwrap();
    let received = |count: u64| until(&beta, "requests", |peer| peer["received"].as_u64() >= Some(before + count));
    let start = |numbers| {
        alpha.write_beliefs("beliefs.jsonl", numbers);
        alpha.spawn("validate --json --file beliefs.jsonl --shareable --hive beta --certificate proofs")
    };
    // Node 1 is first in line on both sides, to carry and to answer.
    let running = start(0..200);
    received(1);
    alpha.run("testnet kill 1").exits(0);
    beta.run("testnet kill 1").exits(0);
    let mut beliefs = running.finish().exits(0).lines();

    beta.run("testnet start 1").exits(0);
    let running = start(200..400);
    received(201);
    beta.run("testnet add").exits(0);
    beta.run("testnet retire 2").exits(0);
    beliefs.extend(running.finish().exits(0).lines());
    beliefs.extend(start(400..402).finish().exits(0).lines());

    assert_right(&beliefs, 0..402);
    assert!(beliefs.iter().all(|belief| belief["federation"]["opinions"][0]["status"] == belief["status"]));
    assert_eq!(received(402)["received"], before + 402, "a request was sent twice");
    let seen = until(&alpha, "the last receipt", |peer| peer["queued"] == 0);
    assert_eq!((&seen["epoch"], &seen["awaited"]), (&json!(2), &json!(0)));

    for hive in [&alpha, &beta] {
        hive.run("testnet down").exits(0);
    }
    for id in [&beliefs[0], &beliefs[401]].map(|belief| text(&belief["id"])) {
        alpha.run(&format!("verify proofs/{id}.json --network .credence/network.json")).exits(0);
        alpha.run(&format!("verify proofs/{id}.beta.json --network invitation.json")).exits(0);
        alpha.run(&format!("verify proofs/{id}.beta.json")).fails_saying(&["another hive"]);
    }
}

#[tokio::test]
async fn bad_envelopes_and_requests_are_refused_with_their_reason() {
    let [alpha, beta] = allies("--nodes 1", "");
    let [ours, theirs] = [&alpha, &beta].map(|hive| hive.testnet().folder().target().network.clone());
    let key = Home::open(&alpha.testnet().home(0).unwrap()).unwrap().node_key().clone();
    let (dialler, node) = (Dialler::new(&key).unwrap(), &theirs.latest().members[0]);
    let hello = |key: &SecretKey, to: Digest, hours: u64| {
        let (id, time) =
            (Id::from_random(credence_secrets::random()), credence_client::now() - Duration::from_hours(hours));
        Envelope::sign(
            key,
            id,
            (&ours.hive(), &to),
            time,
            None,
            &Payload::hello(&ours.hive(), key.public(), 0, Holds::default()),
        )
    };
    let reason = async |envelope: &Envelope| {
        for _ in 0..100 {
            if let Ok(mut call) = dialler.call(&node.key, usual_address(node.host_and_port().unwrap()).unwrap()).await
                && let Ok(reply) = call.ask(envelope).await
            {
                return reply.payload["reason"].as_str().unwrap_or("accepted").to_owned();
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        panic!("the node does not answer");
    };
    let sound = hello(&key, theirs.hive(), 0);
    assert_eq!(reason(&sound).await, "accepted");
    beta.run("testnet kill 0").exits(0);
    beta.run("testnet start 0").exits(0);
    until(&beta, "quiet", |peer| peer["queued"] == 0);
    let (height, mut altered) = (beta.settled()["height"].clone(), hello(&key, theirs.hive(), 0));
    altered.payload["chain_length"] = 9.into();
    let stranger = SecretKey::from_seed([1; 32]);
    for (envelope, expected) in [
        (sound, "replay"),
        (hello(&key, theirs.hive(), 26), "over 25 hours"),
        (hello(&key, Digest::ZERO, 0), "addressed to another hive"),
        (altered, "altered or forged"),
        (hello(&stranger, theirs.hive(), 0), "not known as a current node"),
    ] {
        let given = reason(&envelope).await;
        assert!(given.contains(expected), "{given}");
    }
    assert_eq!(beta.settled()["height"], height);

    let ask = |options: &str| alpha.run_with(&format!("validate --hive beta {options}"), &belief(0));
    ask("").fails_saying(&["--shareable"]);
    ask("--shareable --domain travel").fails_saying(&["travel is outside the treaty"]);
    let secret = format!("CI uses ghp_{}", "a1B2".repeat(9));
    alpha.run_with("validate --hive beta --shareable", &secret).fails_saying(&["GitHub"]);
    let request = json!({"key": "a", "action": "a", "domain": "a", "level": "required", "justification": secret});
    let command = json!({"federate": {"request-authority": {"peer": "beta", "request": request}}});
    let (status, refusal) = alpha.http(0, alpha.testnet().token(), "/v1/commands", Some(command)).await;
    assert!(status == 400 && refusal.to_string().contains("GitHub"), "{refusal}");
    let body = json!({"content": belief(1), "shareable": true});
    let (status, answer) =
        alpha.http(0, alpha.testnet().token(), "/v1/federation/peers/beta/beliefs", Some(body)).await;
    assert_eq!((status, &answer["federation"]["opinions"][0]["status"]), (200, &json!("contradicted")));
    beta.run("federation treaty suspend alpha --reason audit").exits(0);
    until(&alpha, "the suspension", |peer| peer["treaties"][0]["state"] == "suspended");
    ask("--shareable").fails_saying(&["is suspended"]);
}

#[test]
fn a_peer_that_rewrites_its_past_is_caught_and_a_third_party_checks_the_evidence() {
    let [alpha, beta] = allies("--nodes 1", "");
    let (data, copy) = (beta.path(".credence/node0/data"), beta.path("copy"));
    beta.run("testnet down").exits(0);
    assert!(std::process::Command::new("cp").arg("-a").args([&data, &copy]).status().unwrap().success());
    beta.up_again("");
    beta.validate_rightly(0..1, "");
    let proven = eventually("a proof", || {
        Some(alpha.run("federation prove beta --json --event 0 --count 3")).filter(|ran| ran.code == Some(0))
    });
    assert_eq!(proven.json()["leaves"].as_array().unwrap().len(), 3);

    beta.run("testnet down").exits(0);
    fs_err::remove_dir_all(&data).unwrap();
    fs_err::rename(&copy, &data).unwrap();
    beta.up_again("");
    beta.validate_rightly(10..20, "");
    eventually("the fork", || alpha.run("federation prove beta").stderr.contains("has forked").then_some(()));
    let seen = alpha.run("federation show beta --json --evidence fork.json").exits(0).json();
    assert_eq!((&seen["trust"], &seen["treaties"][0]["state"]), (&json!(0.0), &json!("suspended")));

    let third = Scratch::new();
    third.write("fork.json", alpha.read("fork.json"));
    third.write("beta.json", beta.read(".credence/network.json"));
    third.write("alpha.json", alpha.read(".credence/network.json"));
    third.run("federation check-fork fork.json --network beta.json").exits(0);
    third.run("federation check-fork fork.json --network alpha.json").fails_saying(&["proves no fork"]);
}

#[test]
fn three_hives_share_only_what_may_leave_and_a_retraction_follows() {
    let scratch = Scratch::new();
    scratch.write_facts("facts.jsonl");
    let up = format!("testnet up --hives 3 --nodes 1 --facts facts.jsonl --until-exit {}", std::process::id());
    scratch.run(&up).exits(0);
    let validate = |options: &str, number| {
        text(&scratch.run_with(&format!("validate --json {options}"), &belief(number)).exits(0).json()["id"]).to_owned()
    };
    let kept = [validate("", 0), validate("--shareable --scope kim", 2)];
    let shared = validate("--shareable", 4);
    let show = |id: &str| scratch.run(&format!("show {id} --json --dir .credence/hive3"));
    eventually("the import", || (show(&shared).code == Some(0)).then_some(()));
    assert_eq!(show(&shared).json()["federation"]["origins"][0]["peer"], "hive1");
    for id in kept {
        show(&id).fails_saying(&["no belief"]);
    }
    scratch.run(&format!("retract {shared}"));
    eventually("the retraction", || (show(&shared).json()["status"] == "retracted").then_some(()));
    let answers = scratch.run("federation discover --json").exits(0).json();
    assert_eq!(answers["answers"][0]["found"].as_array().unwrap().len(), 1);
    scratch.run("testnet down").exits(0);
    scratch.run("federation list --dir .credence/hive2").exits(1);
}

#[test]
fn the_demo_ends_in_a_certified_disagreement() {
    let belief = Scratch::new().run("demo federation --json").exits(0).json();
    assert_eq!([&belief["status"], &belief["federation"]["disagreement"]["theirs"]], ["inconclusive", "contradicted"]);
}

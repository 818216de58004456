//! Finding what is wrong over HTTP: lists with their filters and totals, the start of an id, and a belief's reasons.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use credence_protocol::{SignedRead, Timestamp};
use serde_json::{Value, json};

use crate::harness::{Hive, LIMIT, Scratch, belief, eventually, text};
use crate::sources::becomes;

const WHY: &str = "The table was archived, and the checksums match.";

/// One read as `actor`, with its token or else its key. A body that is no JSON comes as a string.
pub fn get(hive: &Hive, node: usize, actor: &str, target: &str) -> (u16, Value) {
    let token = hive.path(&format!(".credence/actors/{actor}.token"));
    let authorization = if token.exists() {
        format!("Bearer {}", fs_err::read_to_string(token).unwrap().trim())
    } else {
        let key = credence_secrets::read_key(&token.with_extension("key")).unwrap();
        let expires = Timestamp::from(SystemTime::now()) + Duration::from_secs(60);
        SignedRead::sign(&key, &hive.testnet().client().unwrap().hive_id(), target, expires).to_string()
    };
    // It installs the TLS provider that reqwest asks for.
    hive.http_client();
    let client = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).timeout(LIMIT).build().unwrap();
    let response = client.get(hive.url(node, target)).header("authorization", authorization).send().unwrap();
    let (status, body) = (response.status().as_u16(), response.text().unwrap());
    (status, serde_json::from_str(&body).unwrap_or(Value::String(body)))
}

/// A read from the first node, which must succeed once that is ready.
#[track_caller]
pub fn read(hive: &Hive, actor: &str, target: &str) -> Value {
    let (status, body) =
        eventually("the node to be ready", || Some(get(hive, 0, actor, target)).filter(|it| it.0 != 503));
    assert_eq!(status, 200, "{target}: {body}");
    body
}

fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| text(&row[field])).collect()
}

fn explanation(hive: &Hive, belief: &Value) -> Value {
    read(hive, "agent", &format!("/v1/beliefs/{}/explanation", text(&belief["id"])))
}

fn write_truths(scratch: &Scratch, truths: &[&str]) {
    scratch.write_lines("facts.jsonl", truths.iter().map(|content| json!({"content": content, "true": true})));
}

#[test]
fn the_start_of_an_id_finds_its_belief_and_tells_nothing_of_other_scopes() {
    let hive = Hive::up("--nodes 1");
    // Ids depend on the text alone, and among this many some share their first four digits.
    let beliefs = hive.validate_rightly(0..1000, "");
    let mut by_start = BTreeMap::<_, Vec<_>>::new();
    for id in beliefs.iter().map(|belief| text(&belief["id"])) {
        by_start.entry(&id[..4]).or_default().push(id);
    }
    let (start, ids) = by_start.iter().find(|(_, ids)| ids.len() == 2).unwrap();
    let (status, refusal) = get(&hive, 0, "agent", &format!("/v1/beliefs/{start}"));
    assert!(status == 400 && ids.iter().all(|id| text(&refusal["detail"]).contains(&id[..12])), "{refusal}");

    assert_eq!(read(&hive, "agent", &format!("/v1/beliefs/{}", ids[1][..11].to_uppercase()))["id"], ids[1]);
    for route in ["history", "certificate", "explanation", "opinions"] {
        let [short, whole] =
            [&ids[0][..9], ids[0]].map(|id| read(&hive, "agent", &format!("/v1/beliefs/{id}/{route}")));
        assert!(short["index"] == whole["index"] && short["id"] == whole["id"] && short["events"] == whole["events"]);
    }
    for wrong in ["abc", "wxyz", &"a".repeat(65)] {
        assert_eq!(get(&hive, 0, "agent", &format!("/v1/beliefs/{wrong}")).0, 400);
    }

    hive.add_agent("stranger --scope elsewhere");
    let unused =
        (0..).map(|number| format!("{number:04x}")).find(|start| !by_start.contains_key(start.as_str())).unwrap();
    let answer = |start: &str| {
        let (status, refusal) = get(&hive, 0, "stranger", &format!("/v1/beliefs/{start}"));
        (status, text(&refusal["detail"]).replace(start, "START"))
    };
    assert!(answer(&unused).0 == 404 && answer(start) == answer(&unused) && answer(&ids[0][..12]) == answer(&unused));

    let page = read(&hive, "agent", "/v1/recall?status=contradicted&offset=498&limit=10");
    assert_eq!((&page["total"], column(&page["results"], "status").len()), (&json!(500), 2));
    let attention = read(&hive, "agent", "/v1/attention");
    assert_eq!((&attention["contradicted"]["total"], &attention["stale"]["total"]), (&json!(500), &json!(0)));
    let attention = read(&hive, "stranger", "/v1/attention");
    assert_eq!((&attention["contradicted"]["total"], &attention["disagreements"]), (&json!(0), &Value::Null));
    assert_eq!(get(&hive, 0, "stranger", "/v1/attention?scope=shared").0, 403);

    let actors = read(&hive, "admin", "/v1/actors?role=agent&q=STRAN");
    assert_eq!((&actors["total"], column(&actors["actors"], "name")), (&json!(1), vec!["stranger"]));
    let (all, page) = (read(&hive, "admin", "/v1/actors"), read(&hive, "admin", "/v1/actors?offset=1&limit=2"));
    assert_eq!(
        (&page["total"], column(&page["actors"], "name")),
        (&all["total"], column(&all["actors"], "name")[1..3].to_vec())
    );
}

#[test]
fn a_belief_says_why_it_is_stale_retracted_or_corrected_and_keeps_its_earlier_ballots() {
    let (scratch, truths) = (Scratch::new(), ["Tea is hot", "Ice is cold", "Billing runs nightly"]);
    write_truths(&scratch, &truths);
    let hive = Hive::up_in(scratch, "--facts facts.jsonl --nodes 1");
    let [tea, ice, nightly] = truths.map(|content| hive.run_with("validate --json", content).exits(0).json());
    assert_eq!(explanation(&hive, &tea)["reason"], Value::Null);

    write_truths(&hive, &truths[..2]);
    becomes(&hive, &nightly, "stale");
    let stale = explanation(&hive, &nightly);
    assert!(stale["reason"]["cause"] == "stale" && text(&stale["reason"]["detail"]).contains("a source has changed"));
    let first = stale["rounds"].as_array().unwrap().last().unwrap();
    assert_eq!((&first["verdict"], &first["has_words"]), (&nightly["verdict"], &json!(true)));
    assert_eq!(column(&read(&hive, "agent", "/v1/attention")["stale"]["beliefs"], "content"), [truths[2]]);
    hive.run(&format!("forget {}", text(&nightly["id"]))).exits(0);
    let forgotten = explanation(&hive, &nightly)["rounds"].take();
    assert!(forgotten[1]["has_words"] == false && !forgotten.to_string().contains("facts.jsonl"), "{forgotten}");

    hive.run(&format!("retract {}", text(&tea["id"]))).exits(0);
    let reason = explanation(&hive, &tea)["reason"].take();
    assert_eq!((&reason["cause"], &reason["by"]), (&json!("retracted"), &json!(["agent"])));

    hive.run(&format!("resolve {} false", text(&ice["id"]))).exits(0);
    assert_eq!(explanation(&hive, &ice)["reason"]["by"], json!(["oracle"]));
    hive.run(&format!("resolve --correct {} true", text(&ice["id"]))).exits(0);
    let corrected = explanation(&hive, &ice);
    assert_eq!((&corrected["reason"]["cause"], &corrected["reason"]["by"]), (&json!("corrected"), &json!(["admin"])));
    assert_eq!(corrected["corrections"][0]["admins"], json!(["admin"]));
}

#[test]
fn beliefs_in_conflict_and_beliefs_that_are_due_are_listed_and_named() {
    let scratch = Scratch::new();
    let queue = |value| json!({"claim": {"subject": "billing", "predicate": "queue", "value": value}, "true": true});
    scratch.write_lines("facts.jsonl", [queue("Kafka"), queue("SQS"), json!({"content": "Tea is hot", "true": true})]);
    let hive = Hive::up_in(scratch, "--facts facts.jsonl --nodes 1");
    hive.run("policy set backoff_seconds=3600").exits(0);
    hive.run("predicate single queue").exits(0);
    hive.run_with("validate", "Tea is hot").exits(0);
    let [old, new] =
        ["Kafka", "SQS"].map(|value| hive.run_with("validate --json --claim billing queue", value).exits(0).json());

    let page = read(&hive, "agent", "/v1/recall?conflict=true&offset=1");
    assert_eq!((&page["total"], column(&page["results"], "id")), (&json!(2), vec![text(&old["id"])]));
    assert_eq!(read(&hive, "agent", "/v1/recall?conflict=true&q=tea")["total"], 0);
    assert_eq!(column(&read(&hive, "agent", "/v1/recall?due=true")["results"], "id"), [text(&old["id"])]);
    assert_eq!(explanation(&hive, &old)["named"][text(&new["id"])]["content"], "billing queue SQS");
    let attention = read(&hive, "agent", "/v1/attention");
    assert_eq!((&attention["conflicting"]["total"], &attention["due"]["total"]), (&json!(2), &json!(1)));

    hive.run(&format!("retract {}", text(&new["id"]))).exits(0);
    assert_eq!(read(&hive, "agent", "/v1/recall?conflict=true")["total"], 0);
}

#[test]
fn the_queue_is_filtered_counted_and_ordered_by_urgency() {
    let hive = Hive::up("--nodes 1");
    for actor in ["rita --role reviewer", "joe --role junior", "far --role reviewer --scope elsewhere", "other"] {
        hive.run(&format!("actor add {actor}")).exits(0);
    }
    let ask = |tier| {
        let case = hive.run(&format!("act tidy --json --wait 0 --change SWEEP --tier {tier}")).exits(6).json();
        text(&case["id"]).to_owned()
    };
    let [medium, critical, high] = ["medium", "critical", "high"].map(ask);
    let listed = |query: &str| {
        let page = read(&hive, "rita", &format!("/v1/cases?{query}"));
        (json!(column(&page["cases"], "id")), page["total"].as_u64().unwrap())
    };
    assert_eq!(listed(""), (json!([medium, critical, high]), 3));
    assert_eq!(listed("order=urgent"), (json!([critical, high, medium]), 3));
    assert_eq!(listed("order=urgent&offset=1&limit=1"), (json!([high]), 3));
    assert_eq!(listed("tier=high"), (json!([high]), 1));
    for (query, second) in [("order=urgent", &medium), ("list=queue", &high), ("list=all", &medium)] {
        let next = read(&hive, "rita", &format!("/v1/cases?{query}&limit=2"))["next"].take();
        assert_eq!(listed(&format!("{query}&from={next}")), (json!([second]), 3));
    }
    for outsider in ["far", "other"] {
        assert_eq!(read(&hive, outsider, "/v1/cases?list=all")["total"], 0);
        assert_eq!(get(&hive, 0, outsider, &format!("/v1/cases/{}", &high[..8])).0, 404);
    }

    let delegates = |actor| read(&hive, actor, &format!("/v1/cases/{}/delegates", &high[..8]))["delegates"].take();
    assert_eq!(column(&delegates("rita"), "name"), ["reviewer"]);
    assert_eq!(column(&delegates("admin"), "name"), ["joe", "reviewer", "rita"]);
    assert_eq!(delegates("agent"), json!([]));
    hive.run_with(&format!("case delegate {high} --to rita --rationale"), WHY).exits(0);
    assert_eq!(listed("delegated_to=rita"), (json!([high]), 1));

    for invisible in ["\u{200b}", "\u{3164}", "\u{2800}", "\u{fe0f}", "\u{e0041}"] {
        let padded = format!("ok{}", invisible.repeat(30));
        hive.run_with(&format!("case reject {critical} --rationale"), &padded).fails_saying(&["20 characters"]);
    }
    hive.run_with(&format!("case reject {critical} --rationale"), WHY).exits(0);
    assert_eq!(listed("order=urgent"), (json!([high, medium]), 2));
    assert_eq!(listed("list=all"), (json!([high, critical, medium]), 3));
    assert_eq!(read(&hive, "rita", "/v1/attention")["cases"]["cases"][0]["id"], high);
}

#[test]
fn a_link_shows_its_true_state_while_idle_and_every_disagreement_is_listed() {
    let [alpha, beta] = [Hive::up("--nodes 1"), Hive::up("--nodes 1 --liars 1")];
    let link_becomes = |state: &str| {
        eventually(state, || {
            (read(&alpha, "agent", "/v1/federation/peers")["peers"][0]["link"]["state"] == state).then_some(())
        })
    };
    let pin = |hive: &Hive, other: &Hive, name: &str| {
        hive.write("invitation.json", other.run("federation invite").exits(0).stdout);
        hive.run(&format!("federation add {name} invitation.json --trust 0.3")).exits(0);
    };
    pin(&alpha, &beta, "beta");
    link_becomes("never-reached");
    pin(&beta, &alpha, "alpha");
    link_becomes("linked");
    for (stop, start) in [("kill", "start"), ("pause", "resume")] {
        beta.run(&format!("testnet {stop} 0")).exits(0);
        link_becomes("down");
        assert_eq!(read(&alpha, "agent", "/v1/attention")["peers_down"], json!(["beta"]));
        beta.run(&format!("testnet {start} 0")).exits(0);
        link_becomes("linked");
    }

    let treaty_becomes = |hive: &Hive, state: &str| {
        eventually(state, || {
            (read(hive, "agent", "/v1/federation/peers")["peers"][0]["treaties"][0]["state"] == state).then_some(())
        })
    };
    alpha.run("federation treaty propose beta --rate 10000").exits(0);
    treaty_becomes(&beta, "proposed");
    beta.run("federation treaty accept alpha").exits(0);
    treaty_becomes(&alpha, "active");
    alpha.write_beliefs("beliefs.jsonl", 0..260);
    alpha.run("validate --file beliefs.jsonl --shareable --hive beta");
    let rest = eventually("every disagreement", || {
        Some(read(&alpha, "agent", "/v1/federation/disagreements?offset=256")).filter(|page| page["total"] == 260)
    });
    let rows = &rest["disagreements"];
    assert_eq!(column(rows, "content").len(), 4);
    assert!((0..260).any(|number| rows[0]["content"] == belief(number)));
    let reason = explanation(&alpha, &json!({"id": rows[0]["belief"]}))["reason"].take();
    assert_eq!((&reason["cause"], &reason["by"]), (&json!("peer-disagrees"), &json!(["beta"])));
    assert_eq!(read(&alpha, "agent", "/v1/federation/disagreements?peer=gamma")["total"], 0);
    alpha.add_agent("stranger --scope elsewhere");
    assert_eq!(get(&alpha, 0, "stranger", "/v1/federation/disagreements").0, 403);
}

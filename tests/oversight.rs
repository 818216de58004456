//! People oversee actions on a live hive, from the command line and over HTTP.

use serde_json::{Value, json};

use crate::harness::{Hive, belief, eventually, files_in, text};

const WHY: &str = "The table was archived, and the checksums match.";
const ASK: &str = "act drop-table --json --operation drop --target invoices --wait 0 --change DROP-TABLE-invoices";

fn overseen(options: &str) -> Hive {
    let hive = Hive::up(options);
    hive.run("panel set drop-table --reversibility irreversible").exits(0);
    hive
}

fn ask(hive: &Hive, options: &str) -> String {
    text(&hive.run(&format!("{ASK} {options}")).exits(6).json()["id"]).into()
}

/// Returns the id of an approved case, whose certificate is in `file`.
fn approved(hive: &Hive, file: &str) -> String {
    let id = ask(hive, "");
    hive.run_with(&format!("case approve {id} --rationale"), WHY).exits(0);
    hive.run(&format!("case wait {id} --certificate {file}")).exits(0);
    id
}

fn card(hive: &Hive, id: &str) -> Value {
    hive.run(&format!("case show {id} --json")).exits(0).json()
}

#[test]
fn an_agent_asks_a_reviewer_decides_and_the_card_shows_what_came_of_it() {
    let hive = overseen("");
    let audit = hive.run("audit --json").exits(0).json();
    let conditions = audit["conditions"].as_array().unwrap();
    assert!(conditions.len() == 6 && conditions.iter().all(|it| it["grade"] == "absent" && it["name"].is_string()));

    let support = hive.run_with("validate --json", &belief(0)).exits(0).json();
    hive.write("change.sql", "-- \x1b[2Jcleanup\nDROP TABLE invoices;\n");
    let request = format!("act drop-table --json --change-file change.sql --belief {}", text(&support["id"]));
    hive.run(&format!("{request} --reversibility reversible")).fails_saying(&["cannot loosen"]);
    let agent = hive.spawn(&format!("{request} --operation drop --target invoices --confidence 0.97"));
    let queued = eventually("the case to be queued", || hive.run("case list --json").exits(0).lines().pop());
    let id = text(&queued["id"]);

    let shown = hive.run(&format!("case show {id}")).exits(0).stdout;
    let place = |wanted: &str| shown.find(wanted).unwrap_or_else(|| panic!("{wanted} is not in {shown}"));
    assert!(place("| DROP TABLE invoices;") < place(&belief(0)) && place("credence case approve") < place("0.97"));
    assert!(!shown.contains('\x1b'));
    hive.run(&format!("case approve {id} --rationale fine")).fails_saying(&["20 characters"]);
    hive.run_with(&format!("case approve {id} --as agent --rationale"), WHY).fails_saying(&["a token cannot"]);
    hive.run_with(&format!("case approve {id} --rationale"), WHY).exits(0);
    assert_eq!(agent.finish().exits(0).json()["stage"], "consumer-received");

    hive.run(&format!("case report {id} applied --operation drop --target invoices")).exits(0);
    assert_eq!(hive.run(&format!("case wait {id} --json")).exits(4).json()["state"], "used");
    hive.run(&format!("case repair {id} --seconds 600")).exits(0);
    hive.run(&format!("case report {id} consumer-received")).fails_saying(&["only advance"]);
    let card = card(&hive, id);
    assert_eq!([&card["stage"], &card["intent_match"]], [&json!("applied"), &json!(true)]);
    let reasons: Vec<_> = card["refusals"].as_array().unwrap().iter().map(|it| text(&it["reason"])).collect();
    assert_eq!(reasons, ["short-rationale", "no-authority", "backwards"]);
    let telemetry = hive.run("case telemetry --json").exits(0).json();
    assert_eq!(telemetry["escalation_precision"], json!({"count": 0, "of": 1, "share": 0.0}));

    let (amended, rejected) = (ask(&hive, ""), ask(&hive, ""));
    let amend = |options| hive.run_with(&format!("case amend {amended} --json {options} --rationale"), WHY);
    amend("--change DROP-TABLE-invoices").fails_saying(&["what the agent asked for"]);
    assert_eq!(amend("--change DELETE").exits(0).json()["approved"]["intent"], Value::Null);
    let kept = amend("--change TRUNCATE --keep-intent --supersedes 1").exits(0).json();
    assert_eq!(kept["approved"]["intent"]["target"], "invoices");
    assert!(hive.run(&format!("case wait {amended}")).exits(3).stdout.contains("| TRUNCATE"));
    hive.run("actor add sam --role junior").exits(0);
    hive.run_with(&format!("case reject {rejected} --as sam --rationale"), WHY).fails_saying(&["not delegated"]);
    hive.run_with(&format!("case delegate {rejected} --to sam --rationale"), WHY).exits(0);
    hive.run_with(&format!("case reject {rejected} --as sam --rationale"), WHY).exits(0);
    hive.run(&format!("case wait {rejected}")).exits(5);
}

#[test]
fn an_approval_that_is_used_or_expired_lets_nothing_go_ahead() {
    let hive = overseen("--nodes 1");
    let id = ask(&hive, "--key once");
    hive.run_with(&format!("case approve {id} --rationale"), WHY).exits(0);
    assert_eq!(hive.run(&format!("{ASK} --key once")).exits(0).stderr, "");
    assert!(hive.run(&format!("{ASK} --key once")).exits(0).stderr.contains("handed out before"));
    hive.run(&format!("case report {id} applied --operation drop --target invoices")).exits(0);
    hive.run(&format!("{ASK} --key once --certificate again.json")).exits(4);
    hive.run(&format!("case show {id} --certificate record.json")).exits(0);
    assert!(!hive.path("again.json").exists() && hive.path("record.json").exists());

    hive.run("panel set drop-table --approval-seconds 5").exits(0);
    let id = approved(&hive, "brief.json");
    eventually("the approval to expire", || (card(&hive, &id)["state"] == "expired").then_some(()));
    hive.run(&format!("case wait {id}")).exits(4);
    assert_eq!(hive.run("verify --json brief.json").exits(4).json()["sound"], true);
    hive.run("case continue brief.json --by Kim --evidence psql").fails_saying(&["has expired"]);
}

#[tokio::test]
async fn a_token_alone_can_ask_wait_and_report() {
    let hive = overseen("--nodes 1");
    let (kim, lee) = (hive.add_agent("kim"), hive.add_agent("lee"));
    let request = json!({"key": "1", "kind": "drop-table", "change": "DROP TABLE invoices;"});
    let (status, opened) = hive.http(0, &kim, "/v1/cases?wait=0", Some(request.clone())).await;
    let nothing_filled_in = json!({"tier": null, "confidence": null});
    assert_eq!((status, text(&opened["tier"]), &opened["own_view"]), (202, "high", &nothing_filled_in));
    let id = text(&opened["id"]);
    for (token, route, status) in [(&lee, "", 404), (&kim, "/certificate", 409)] {
        assert_eq!(hive.http(0, token, &format!("/v1/cases/{id}{route}"), None).await.0, status);
    }
    for route in ["/v1/audit", "/v1/telemetry"] {
        assert_eq!(hive.http(0, &kim, route, None).await.0, 403);
    }
    let leaky = json!({"key": "2", "kind": "deploy", "change": format!("export TOKEN={lee}")});
    assert!(text(&hive.http(0, &kim, "/v1/cases", Some(leaky)).await.1["detail"]).contains("a Credence token"));

    let reviewer = hive.spawn_exactly(["case", "approve", id, "--rationale", WHY]);
    let (status, decided) = hive.http(0, &kim, "/v1/cases?wait=100", Some(request)).await;
    reviewer.finish().exits(0);
    assert_eq!((status, text(&decided["id"]), text(&decided["state"])), (200, id, "approved"));
    let report = json!({"oversee": {"report": {"case": id, "stage": "applied"}}});
    assert_eq!(hive.http(0, &kim, "/v1/commands", Some(report)).await.0, 200);
    let card = card(&hive, id);
    assert_eq!([&card["stage"], &card["intent_match"]], [&json!("applied"), &Value::Null]);
}

#[test]
fn a_continuation_signed_with_every_node_down_lands_when_the_hive_returns() {
    let hive = overseen("");
    let (done, reversed) = (approved(&hive, "done.json"), approved(&hive, "reversed.json"));
    hive.run_with(&format!("case reject {reversed} --supersedes 1 --rationale"), WHY).exits(0);
    let pending = ask(&hive, "");
    hive.run("testnet down").exits(0);
    hive.run(&format!("case report {done} not-applied")).fails_saying(&["credence case continue"]);

    let sign = |options: &str| hive.run(&format!("case continue --json --by Kim --evidence psql-4411 {options}"));
    hive.write("changed.json", hive.read("done.json").replace("DROP-TABLE-invoices", "DROP-TABLE-users"));
    hive.run("verify changed.json").fails_saying(&["the action was altered"]);
    assert_eq!(hive.run("verify --json done.json").exits(0).json()["action"]["change"], "DROP-TABLE-invoices");
    sign("changed.json").fails_saying(&["the action was altered"]);
    sign("done.json --change DROP-TABLE-users").fails_saying(&["not the one that was approved"]);
    let mut moved = hive.read_json("done.json");
    moved["case"] = json!(pending);
    hive.write("moved.json", moved.to_string());
    sign("moved.json").fails_saying(&["does not approve this case"]);
    assert_eq!(sign("done.json --change DROP-TABLE-invoices --prov done.jsonld").exits(0).json()["delivered"], false);
    sign("reversed.json").exits(0);
    hive.run("case deliver").exits(6);

    let courier = hive.spawn("case deliver --wait 100");
    hive.up_again("");
    courier.finish().fails_saying(&[&format!("{reversed}.refused"), "only an approved action"]);
    let landed = card(&hive, &done);
    let receipt = landed["receipts"].as_array().unwrap().last().unwrap();
    assert_eq!([&landed["stage"], &receipt["by"]], ["applied-manually", "admin"]);
    assert_eq!(card(&hive, &reversed)["refusals"][0]["reason"], "not-approved");
    let prov = hive.run(&format!("case prov {done}")).exits(0).json();
    assert_eq!(prov, hive.read_json("done.jsonld"));
    assert!(
        prov["@graph"].as_array().unwrap().iter().any(|it| it["@type"] == "prov:Person" && it["rdfs:label"] == "Kim")
    );
    assert_eq!(files_in(&hive.path(".credence/continuations")).len(), 1);
}

#[test]
fn a_live_hive_samples_approves_on_time_and_opens_decoys() {
    let hive = overseen("");
    hive.run("trust bootstrap agent 0.3").exits(0);
    hive.run("panel set scale --level recommended --objection-seconds 1 --sample 1 --sampler node2").exits(0);
    let went_ahead = hive.run("act scale --json --change replicas=3").exits(0).json();
    assert_eq!(went_ahead["decisions"][0]["machine"], true);
    let sampled = eventually("the sampler to draw", || hive.run("case list --json").exits(0).lines().pop());
    assert_eq!([&sampled["id"], &sampled["sampled"]], [&went_ahead["id"], &json!(true)]);

    hive.run("actor add planter --role planter").exits(0);
    let sealed = hive.run("case seal-decoy --agent agent --json").exits(0).json();
    let id = ask(&hive, &format!("--key {}", text(&sealed["key"])));
    let planter = hive.spawn(&format!("case open-decoy {id} --wait 100"));
    assert_eq!(card(&hive, &id)["decoy"], false);
    hive.run_with(&format!("case approve {id} --rationale"), WHY).exits(0);
    planter.finish().exits(0);
    hive.run(&format!("case report {id} applied --operation drop --target invoices")).fails_saying(&["decoy"]);
    let telemetry = hive.run("case telemetry --json").exits(0).json();
    assert_eq!(telemetry["reviewers"][0]["decoys_caught"], json!({"count": 0, "of": 1, "share": 0.0}));
}

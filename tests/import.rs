//! `import` and `export`.

use serde_json::{Value, json};

use crate::harness::{FACTS, Hive, belief, eventually, right_status};

fn summary(lines: &[Value]) -> &Value {
    &lines.last().unwrap()["summary"]
}

#[test]
fn the_report_names_what_is_wrong_and_a_bad_row_loses_nothing_else() {
    let hive = Hive::up("--nodes 1");
    hive.run("predicate single port").exits(0);
    let claim = |value| json!({"claim": {"subject": "api", "predicate": "port", "value": value}});
    let rows = [
        json!({"id": "m1", "memory": belief(0), "user_id": "kim"}),
        json!({"id": "m2", "memory": belief(1), "user_id": "lee"}),
        json!({"content": "Nobody knows \u{1b}[2J"}),
        json!({"content": "x", "confidence": 90}),
        claim(80),
    ];
    let between = (2..600).map(|number| json!({"content": belief(2 * number)}));
    hive.write_lines("memories.jsonl", rows.into_iter().chain(between).chain([claim(81)]));

    let ran = hive.run("import memories.jsonl --json --report report.csv");
    let lines = ran.fails_saying(&["line 4", "confidence"]).lines();
    let results: Vec<_> = lines[..5].iter().map(|row| [&row["result"], &row["scope"], &row["source_id"]]).collect();
    let wanted = json!([
        ["confirmed", "kim", "m1"],
        ["contradicted", "lee", "m2"],
        ["unknown", "shared", null],
        ["bad", null, null],
        ["in-conflict", "shared", null]
    ]);
    assert_eq!(json!(results), wanted);
    let counts = json!({"confirmed": 599, "contradicted": 1, "in-conflict": 2, "unknown": 1,
        "superseded": 0, "rejected": 0, "pending": 0});
    assert_eq!(summary(&lines)["results"], counts);
    assert_eq!(hive.read("report.csv").lines().count(), 605);

    hive.run("import memories.jsonl --report report.csv").fails_saying(&["report.csv exists", "--force"]);
    let text = hive.run("import memories.jsonl").exits(1).stdout;
    assert!(text.contains(&format!("line 2, id m2, lee: {}\n    known to be false", belief(1))), "{text}");
    assert!(text.contains("conflicts with line 604 (api port 81)") && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn an_import_that_is_killed_resumes_with_no_duplicates() {
    let hive = Hive::up("");
    hive.write_beliefs("memories.jsonl", 0..FACTS);
    let import = hive.spawn("import memories.jsonl");
    eventually("some verdicts", || (hive.statuses()[0]["verdicts"].as_u64()? > 300).then_some(()));
    drop(import);

    let lines = hive.run("import memories.jsonl --json").exits(0).lines();
    assert!(lines.iter().map(|row| &row["result"]).take(FACTS).eq((0..FACTS).map(right_status)));
    assert!(summary(&lines)["already_imported"].as_u64() > Some(250));
    let settled = hive.settled();
    assert_eq!(settled["verdicts"], FACTS);
    assert_eq!(hive.run("export").exits(0).lines().len(), FACTS);

    assert_eq!(summary(&hive.run("import memories.jsonl --json").exits(0).lines())["already_imported"], FACTS);
    assert_eq!(hive.settled()["height"], settled["height"]);
}

#[test]
fn it_stops_with_a_report_when_the_hive_does() {
    let hive = Hive::up("");
    hive.write_beliefs("memories.jsonl", 0..FACTS);
    hive.run("testnet kill 0").exits(0);
    hive.run("testnet kill 1").exits(0);
    assert_eq!(summary(&hive.run("import memories.jsonl --json --wait 1").exits(6).lines())["complete"], false);
    hive.run("testnet down").exits(0);
    hive.run("import memories.jsonl").fails_saying(&["line 1", "hive is running"]);
}

#[test]
fn an_export_keeps_to_its_readers_scopes_and_imports_into_another_hive() {
    let hive = Hive::up("--nodes 1");
    hive.run("actor add kim --scope kim").exits(0);
    let rows = [
        json!({"content": "=HYPERLINK(\"x\"), é", "scope": "007", "context": {"domain": "ops", "note": "a;\"b\""}}),
        json!({"claim": {"subject": "api", "predicate": "port", "value": 80}, "valid_from": "2025-01-31"}),
        json!({"content": belief(0), "scope": "kim", "tags": ["a, b"], "evidence": ["x|y"]}),
        json!({"content": belief(2)}),
    ];
    hive.write_lines("rows.jsonl", rows);
    let withdrawn = hive.run("validate --file rows.jsonl --json").exits(0).lines()[3]["id"].clone();
    hive.run(&format!("retract {}", withdrawn.as_str().unwrap())).exits(0);
    let kept = |hive: &Hive| {
        let mut rows = hive.run("export").exits(0).lines();
        rows.sort_by_key(|row| row["id"].to_string());
        rows
    };
    assert_eq!(kept(&hive).len(), 3);
    assert_eq!(hive.run("export --as kim").exits(0).json()["content"], belief(0));
    hive.run("export --as kim --scope 007").fails_saying(&["does not hold the scope"]);

    for file in ["beliefs.csv", "beliefs.jsonl"] {
        hive.run(&format!("export {file}")).exits(0);
        hive.run(&format!("export {file}")).fails_saying(&["exists"]);
        let other = Hive::up("--nodes 1");
        other.run_with("import", hive.path(file).to_str().unwrap()).exits(0);
        assert_eq!(kept(&other), kept(&hive));
    }
}

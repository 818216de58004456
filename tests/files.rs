//! `validate --file`.

use serde_json::json;

use crate::harness::{Hive, assert_right, belief};

#[test]
fn a_spreadsheet_and_a_json_array_read_like_json_lines() {
    let hive = Hive::up("--nodes 1");
    hive.write("sheet.csv", format!("\u{feff}Content;Confidence\r\n{};0.9\r\n\r\n{};\r\n", belief(0), belief(1)));
    hive.write("array.json", json!([{"content": belief(2), "confidence": 0.9}, {"content": belief(3)}]).to_string());
    for (file, numbers) in [("sheet.csv", 0..2), ("array.json", 2..4)] {
        let beliefs = hive.run(&format!("validate --json --file {file} --confidence 0.2")).exits(0).lines();
        assert_right(&beliefs, numbers);
        assert_eq!([0, 1].map(|row| beliefs[row]["sponsors"][0]["confidence"].clone()), [0.9, 0.2]);
    }
}

#[test]
fn a_bad_row_keeps_its_place_and_the_others_are_answered() {
    let hive = Hive::up("--nodes 1");
    hive.run("actor add lee --key").exits(0);
    let refused = json!({"content": belief(1), "stakes": "high", "mode": "majority"});
    hive.write_lines(
        "rows.jsonl",
        [json!({"content": belief(0)}), json!({"contnet": "x"}), refused, json!({"content": belief(3)})],
    );
    for actor in ["agent", "lee"] {
        let ran = hive.run(&format!("validate --json --file rows.jsonl --as {actor}"));
        let rows = ran.fails_saying(&["line 2", "contnet", "line 3", "not allowed", "2 failed"]).lines();
        let summary: Vec<_> = rows.iter().map(|row| row.get("status").unwrap_or(&row["line"])).collect();
        assert_eq!(json!(summary), json!(["confirmed", 2, 3, "contradicted"]));
    }
    hive.run("validate --file gone.jsonl").fails_saying(&["gone.jsonl"]);
    hive.run("testnet down").exits(0);
    hive.run("validate --file rows.jsonl").fails_saying(&["line 1", "hive is running"]);
}

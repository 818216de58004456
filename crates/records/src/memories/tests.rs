use credence_protocol::api::Belief;
use serde_json::json;

use super::*;
use crate::tests::save;
use crate::{EXPORT_COLUMNS, Format, Writer, export_row};

/// Each memory as its line, then its scope and text or its problem.
fn read(name: &str, text: &str, scope: Option<&str>) -> Vec<String> {
    let (_folder, path) = save(name, text);
    let rows = memories(&path, scope.map(|it| it.parse().unwrap()));
    let describe = |row| match row {
        Ok(Row { line, value: Record::Memory(memory) }) => {
            let statement = memory.submission.statement().unwrap();
            format!("{line} {}: {}", statement.scope, statement.content)
        }
        Ok(Row { line, value: Record::Deleted }) => format!("{line} deleted"),
        Err(Error { line, problem, .. }) => format!("{} {problem}", line.unwrap_or(0)),
    };
    rows.unwrap_or_else(|error| Box::new(std::iter::once(Err(error)))).map(describe).collect()
}

#[track_caller]
fn expect(name: &str, text: &str, wanted: &[&str]) {
    let rows = read(name, text, None);
    assert!(rows.len() == wanted.len() && rows.iter().zip(wanted).all(|(row, it)| row.starts_with(it)), "{rows:#?}");
}

fn submissions(name: &str, bytes: impl AsRef<[u8]>) -> Vec<Submission> {
    let (_folder, path) = save(name, bytes);
    let submission = |row: Result<Row<Record>, Error>| match row.unwrap().value {
        Record::Memory(memory) => memory.submission,
        Record::Deleted => panic!("a memory was left out"),
    };
    memories(&path, None).unwrap().map(submission).collect()
}

#[test]
fn a_record_reads_alike_from_json_and_from_a_data_frames_csv() {
    let record = json!({"id": "m1", "content": "a", "confidence": 0.9, "context": {"env": "prod"}, "tags": ["x", "y"],
        "created_at": "2025-01-31", "metadata": {"from": "chat"}, "embedding": [0.1]});
    let csv = "ID;Content;Confidence;Context;Tags;Created At;Metadata\n\
        m1;a;0,9;{'env': 'prod'};['x', 'y'];2025-01-31;{'from': 'chat'}";
    let origin = r#"imported with {"created_at":"2025-01-31","id":"m1","metadata":{"from":"chat"}}"#;
    let wanted = json!([{"content": "a", "confidence": 0.9, "context": {"env": "prod"}, "tags": ["x", "y"],
        "evidence": [origin], "imported": true}]);
    assert_eq!(json!(submissions("a.json", record.to_string())), wanted);
    assert_eq!(json!(submissions("a.csv", csv)), wanted);
}

#[test]
fn mem0_gives_each_user_a_scope_however_its_pages_are_saved() {
    let page = json!({"count": 3, "next": "?page=[2]", "results": [
        {"id": "1", "memory": "a", "user_id": "kim", "agent_id": "bot", "categories": ["food"], "metadata": null},
        {"id": "2", "memory": "b", "userId": 7, "expiration_date": "2030-01-31"},
        {"id": "3", "memory": "c", "agent_id": "bot"},
    ], "z": {"relations": [{"source": "}]"}]}});
    let pretty = serde_json::to_string_pretty(&page).unwrap();
    for (text, pages) in [(page.to_string(), 1), (page["results"].to_string(), 1), (format!("{pretty}\n{page}"), 2)] {
        let read = submissions("a.json", text);
        let scopes: Vec<_> = read.iter().map(|it| it.scope.as_ref().unwrap().as_str()).collect();
        assert_eq!(scopes, ["kim", "7", "agent/bot"].repeat(pages));
        assert_eq!(json!([read[0].tags, read[1].valid_until]), json!([["food"], "2030-02-01T00:00:00.000Z"]));
    }
    let long = json!({"results": vec![json!({"memory": "x".repeat(1000), "user_id": "kim"}); 2000]});
    assert_eq!(submissions("a.json", long.to_string()).len(), 2000);
    expect("a.json", r#"{"results": [{"memory": "a", "user_id": "kim"}]"#, &["1 kim: a", "1 the object around"]);
}

#[test]
fn what_may_be_private_is_never_shared_unasked() {
    for (name, text) in [
        ("a.json", r#"{"memory": "a"}"#),
        ("a.json", r#"{"content": "a", "owner": "kim"}"#),
        ("a.json", r#"{"content": "a", "metadata": {"tenant": "kim"}}"#),
        ("a.json", r#"{"memories": [{"content": "a"}], "user_id": "kim"}"#),
        ("a.csv", "content,user_id\na,"),
        ("a.csv", "content,metadata\na,\"{'user_id': 'kim', 'x': None}\""),
    ] {
        assert!(read(name, text, None)[0].contains("--scope"), "{text}");
        assert!(read(name, text, Some("lee"))[0].ends_with("lee: a"), "{text}");
    }
    expect("a.json", r#"{"text": "a", "metadata": {"user_id": "kim"}}"#, &["1 kim: a"]);
    expect("a.json", r#"{"content": "a", "scoep": "kim"}"#, &["1 `scoep` looks like a misspelt `scope`"]);
    expect("a.csv", "Memory\nmemory,user_id\na,kim\n", &["1 this title reads as a header"]);
    expect("a.csv", "Memory export\n\nmemory,user_id,state\na,kim,\nb,kim,Deleted", &["4 kim: a", "5 deleted"]);
}

#[test]
fn each_observation_and_relation_of_a_graph_is_one_memory() {
    let lines = [
        json!({"type": "entity", "name": "Kim", "entityType": "person",
            "observations": ["Speaks Dutch", 7, "Kim is tall", "Kimchi is lunch"]}),
        json!({"type": "entity", "name": "Initech", "entityType": "firm", "observations": []}),
        json!({"type": "relation", "from": "Kim", "to": "Initech", "relationType": "works at"}),
        json!({"type": "relation", "from": "Kim"}),
    ];
    let wanted = [
        "1 shared: Kim: Speaks Dutch",
        "1 observation 2 of Kim",
        "1 shared: Kim is tall",
        "1 shared: Kim: Kimchi is lunch",
        "3 shared: Kim works at Initech",
        "4 this is not a line of the MCP memory server's file: missing field `to`",
    ];
    expect("memory.json", &lines.map(|line| line.to_string()).join("\n"), &wanted);
}

#[test]
fn an_export_reads_back_whole_and_holds_no_formula() {
    let texts = [
        "=1+1",
        "'=1+1",
        "'Tis so",
        "+a",
        "-1",
        "@a",
        "＝1",
        "007",
        "1e5",
        "TRUE",
        "a,\"b\";=c",
        "本社",
        "content",
        "a;'=b;;'c",
    ];
    let belief = |text: &str| -> Belief {
        let sponsor =
            json!({"agent": "a", "confidence": 0.6, "shareable": false, "tags": ["a,b"], "evidence": ["|\n"]});
        let belief = json!({"id": "0".repeat(64), "content": text, "status": "confirmed", "confidence": 0.1,
            "scope": text, "domain": "general", "context": {"k y": text, "empty": ""}, "sponsors": [sponsor],
            "valid_from": "2025-01-31", "screening": credence_protocol::Screening::default()});
        serde_json::from_value(belief).unwrap()
    };
    let mut beliefs = Vec::from(texts.map(belief));
    let claim = serde_json::from_value(json!({"subject": "=a b", "predicate": "c", "value": "d"})).unwrap();
    beliefs.push(Belief { claim, ..belief("=a b c d") });
    for (name, format) in [("a.csv", Format::Csv), ("a.jsonl", Format::JsonLines)] {
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes, format, EXPORT_COLUMNS).unwrap();
        beliefs.iter().for_each(|belief| writer.write(&export_row(belief, &Name::SHARED)).unwrap());
        writer.finish().unwrap();
        let read = submissions(name, &bytes);
        assert!(read.iter().map(|it| it.statement().ok()).eq(beliefs.iter().map(Belief::statement)), "{read:#?}");
        assert_eq!(json!([read[0].tags, read[0].evidence, read[0].confidence]), json!([["a,b"], ["|\n"], 0.6]));
        if format == Format::Csv {
            let rows: Vec<_> = csv::Reader::from_reader(&bytes[..]).into_records().map(Result::unwrap).collect();
            assert!(
                !rows
                    .iter()
                    .flatten()
                    .flat_map(|cell| cell.split(';'))
                    .any(|cell| cell.starts_with(['=', '+', '-', '@', '＝']))
            );
        }
    }
    expect("a.jsonl", r#"{"content": "a", "credence_export": 2}"#, &["1 the export"]);
}

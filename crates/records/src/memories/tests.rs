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
        Ok(Row { line, value: Record::Aside(aside) }) => format!("{line} {aside:?}"),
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
        Record::Memory(memory) => Some(memory.submission),
        Record::Aside(Aside::Partial(_) | Aside::UnreadDate) => None,
        Record::Aside(_) => panic!("a memory was left out"),
    };
    memories(&path, None).unwrap().filter_map(submission).collect()
}

#[test]
fn a_record_reads_alike_from_json_and_from_a_data_frames_csv() {
    let record = json!({"id": "m1", "content": "a", "confidence": 0.9, "context": {"env": "prod"}, "tags": ["x", "y"],
        "created_at": "2025-01-31", "metadata": {"from": "chat"}, "embedding": [0.1]});
    let csv = "ID;Content;Confidence;Context;Tags;Created At;Metadata\n\
        m1;a;0,9;{'env': 'prod'};['x', 'y'];2025-01-31;{'from': 'chat'}";
    let origin = r#"imported with {"created_at":"2025-01-31","id":"m1","metadata":{"from":"chat"}}"#;
    let wanted = json!([{"content": "a", "confidence": 0.9, "context": {"env": "prod"}, "tags": ["x", "y"],
        "evidence": [origin], "imported": true, "said_at": "2025-01-31T00:00:00.000Z"}]);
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
    expect("a.csv", "Memory export\n\nmemory,user_id,state\na,kim,\nb,kim,Deleted", &["4 kim: a", "5 Deleted"]);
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

fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

#[test]
fn other_memory_servers_files_read_like_the_reference_servers() {
    let entity = json!({"name": "Kim", "entityType": "person", "createdAt": 1_700_000_000,
        "observations": ["Sings", {"text": "Rows", "timestamp": "2025-01-31T09:00:00Z"}, {"content": "Skis"}]});
    let relation = json!({"from": "Kim", "to": "Lee", "relationType": "knows"});
    let wanted = ["1 shared: Kim: Sings", "1 shared: Kim: Rows", "1 shared: Kim: Skis", "2 shared: Kim knows Lee"];
    expect("a.jsonl", &lines(&[entity.clone(), relation.clone()]), &wanted);
    let read = submissions("a.json", json!({"entities": [entity], "relations": [relation]}).to_string());
    let said: Vec<_> = read.iter().map(|it| it.said_at).collect();
    assert_eq!(json!(said), json!([null, "2025-01-31T09:00:00.000Z", null, null]));
}

#[test]
fn owners_and_endings_are_read_from_letta_graphiti_and_mem0() {
    let rows = [
        json!({"text": "a", "archive_id": "archive-1", "is_deleted": false, "embedding_config": {}}),
        json!({"text": "b", "archive_id": "archive-1", "is_deleted": true}),
        json!({"text": "c", "archive_id": null, "created_by_id": "user-1"}),
        json!({"uuid": "1", "fact": "d", "group_id": "kim", "valid_at": "2020-01-01", "expired_at": null}),
        json!({"fact": "e", "group_id": "kim", "invalid_at": "2021-01-01 00:00:00+00:00", "expired_at": "2022-01-01"}),
        json!({"fact": "f", "group_id": "kim", "expired_at": "2022-01-01"}),
        json!({"fact": "g", "group_id": ""}),
        json!({"name": "Kim", "summary": "h", "group_id": "kim"}),
        json!({"memory": "i", "user_id": "kim", "lifecycle_state": "superseded"}),
        json!({"memory": "j", "user_id": "kim", "replaced_by": "2"}),
        json!({"memory": "k", "user_id": "kim", "lifecycle_state": "active", "replaced_by": null}),
    ];
    let wanted = "1 archive/archive-1: a|2 Deleted|3 it may be|4 kim: d|5 kim: e|6 Superseded|7 it may be|8 kim: h|\
        9 Superseded|10 Superseded|11 kim: k";
    expect("a.jsonl", &lines(&rows), &wanted.split('|').collect::<Vec<_>>());
    let read = submissions("a.json", json!({"facts": rows[3..5]}).to_string());
    assert_eq!([read[0].valid_from, read[1].valid_until], ["2020-01-01", "2021-01-01"].map(|it| it.parse().ok()));
    expect("a.csv", "text,archive_id,is_deleted\na,x,FALSE\nb,x,True", &["2 archive/x: a", "3 Deleted"]);
}

#[test]
fn a_memory_is_dated_only_where_its_date_is_plain() {
    let said = |row: Value| submissions("a.json", row.to_string())[0].said_at;
    let nine = "2025-01-31T09:00:00Z".parse().ok();
    for given in [
        json!("2025-01-31T01:00:00-08:00"),
        json!("2025-01-31 09:00:00"),
        json!(1_738_314_000),
        json!(1_738_314_000_000_i64),
    ] {
        assert_eq!(said(json!({"text": "a", "createdAt": given})), nine, "{given}");
    }
    for given in [json!("01/02/2025"), json!(45_688), json!("soon")] {
        assert_eq!(said(json!({"text": "a", "created_at": given})), None, "{given}");
    }
    expect("a.csv", "text,created_at\na,01/02/2025\nb,", &["2 shared: a", "2 UnreadDate", "3 shared: b"]);
    assert_eq!(said(json!({"memory": "a", "user_id": "kim", "created_at": "2020-01-01", "updated_at": nine})), nine);
}

#[test]
fn one_page_of_many_is_noticed() {
    let rows = |count| json!(vec![json!({"memory": "a", "user_id": "kim"}); count]);
    let first = json!({"count": 3, "next": "?page=2", "results": rows(2)});
    let last = json!({"count": 3, "next": null, "results": rows(1)});
    for (text, warning) in [
        (first.to_string(), Some("2 of the 3")),
        (last.to_string(), Some("1 of the 3")),
        (format!("{first}\n{last}"), None),
        (format!(r#"{{"results": {}, "next": "?page=2"}}"#, rows(2)), Some("a next page")),
        (json!({"results": rows(20)}).to_string(), Some("top_k")),
        (rows(20).to_string(), Some("top_k")),
        (json!({"results": rows(21)}).to_string(), None),
        (json!({"count": 20, "results": rows(20)}).to_string(), None),
    ] {
        let last = read("a.json", &text, None).pop().unwrap();
        assert!(last.contains(warning.unwrap_or("kim: a")), "{text}: {last}");
    }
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

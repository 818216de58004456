use std::path::PathBuf;

use credence_protocol::Vote;
use tempfile::TempDir;

use super::*;

pub(crate) fn save(name: &str, bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    (folder, path)
}

/// Each row as its line, then its JSON or its problem.
fn read(name: &str, bytes: impl AsRef<[u8]>) -> Vec<(u64, String)> {
    let (_folder, path) = save(name, bytes);
    let rows = submissions(&path).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
    rows.map(|row| match row {
        Ok(Row { line, value }) => (line, serde_json::to_string(&value).unwrap()),
        Err(error) => (error.line.unwrap_or(0), error.problem),
    })
    .collect()
}

#[track_caller]
fn expect(name: &str, bytes: impl AsRef<[u8]>, wanted: &[(u64, &str)]) {
    let rows = read(name, bytes);
    let matches = rows.iter().zip(wanted).all(|((line, text), (at, part))| line == at && text.contains(part));
    assert!(matches && rows.len() == wanted.len(), "{rows:#?}");
}

#[test]
fn every_way_of_saving_reads_the_same() {
    let wanted = [r#"{"content":"Café, \"open\"","confidence":0.9,"recheck":true}"#, r#"{"content":"b"}"#];
    let csv = "content,confidence,recheck\n\"Café, \"\"open\"\"\",0.9,true\nb,,\n";
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let files: [(&str, Vec<u8>); 12] = [
        ("a.csv", csv.into()),
        ("a.CSV", format!("\u{feff}{}", csv.replace('\n', "\r\n")).into()),
        ("a.csv", csv.replace('\n', "\r").trim_end().into()),
        ("a.txt", utf16("content\tconfidence\trecheck\r\nCafé, \"open\"\t90%\tyes\r\nb\t\t\r\n")),
        (
            "a.csv",
            "sep=;\n\"My beliefs\n\n Content ;CONFIDENCE;Recheck;\nCafé, \"open\";0,9;TRUE;\n;;;\n \nb;;;\n".into(),
        ),
        ("a.csv", ",recheck, content, confidence, #note\n0,1, \"Café, \"\"open\"\"\" , .9, x\n1,, b,,\n".into()),
        ("a.jsonl", wanted.join("\n").into()),
        ("a.jsonl", utf16(&wanted.join("\r\n\r\n"))),
        ("a.json", format!("[{}]", wanted.join(",")).into()),
        ("a", format!("\n[\n  {},\n]\n", wanted.join(",\n  ")).into()),
        ("a.json", wanted.join("\n").replace('{', "{\n  ").replace('}', "\n}").into()),
        ("a.json", format!("\u{feff}{}", wanted.join("\r")).into()),
    ];
    for (name, bytes) in files {
        let rows: Vec<_> = read(name, &bytes).into_iter().map(|(_, json)| json).collect();
        assert_eq!(rows, wanted, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn columns_fill_the_request() {
    let csv = "subject,predicate,value,Domain,context.Env,tags,Valid From,stakes,mode,deadline,scope,evidence\n\
        api,port,80,legal,prod,\"['a', 'security']\",2025-01-31,High,PBFT,5.0,kim,x|y\n";
    let json = r#"{"claim": {"subject": "api", "predicate": "port", "value": 80}, "tags": ["a", "security"],
        "context": {"domain": "legal", "env": "prod"}, "valid_from": "2025-01-31", "stakes": "high", "mode": "pbft",
        "deadline": 5, "scope": "kim", "evidence": ["x", "y"]}"#;
    assert_eq!(read("a.csv", csv)[0].1, read("a.json", json)[0].1);
    expect("a.csv", "content\nParis, France; big\n", &[(2, "\"Paris, France; big\"")]);
}

#[test]
fn a_bad_json_row_is_named_and_the_rest_are_read() {
    let lines: [&[u8]; 8] = [
        br#"{"content": "cut"#,
        br#"{"content": "unclosed""#,
        br#"{"content": "a\\"}"#,
        br#"{"content": "x"}, "stakes": "high"}"#,
        b"{\"content\": \"caf\xe9\"}",
        br#"["x"]"#,
        br#"{"\u001b[2J": 1}"#,
        br#"{"content": "b"}"#,
    ];
    let wanted = [
        (1, "EOF while parsing a string"),
        (2, "EOF while parsing an object"),
        (3, r#""a\\""#),
        (4, "trailing characters"),
        (5, "not UTF-8"),
        (6, "expected a JSON object"),
        (7, r"unknown field `\u{1b}[2J`"),
        (8, "\"b\""),
    ];
    expect("a.jsonl", lines.join(&b"\r\n"[..]), &wanted);
    let array = "[\n  {\"content\": \"a\",\n  {\"content\": \"b\"},\n  {}";
    expect("a.json", array, &[(2, "EOF"), (3, "\"b\""), (4, "give `content`"), (4, "cut short")]);
}

#[test]
fn a_bad_csv_row_is_named_and_the_rest_are_read() {
    let csv = b"content,confidence\r\n\r\n\"two\r\nlines\",1\r\na,0,9\r\nb\r\nc,90\r\n\"d\" e,1\r\n\xe9,1\r\nf,1\r\n\"g,1\r\nh,1";
    let wanted = [
        (3, r"two\nlines"),
        (5, "this row 3"),
        (6, "this row 1"),
        (7, "confidence: \"90\" is not a number from 0 to 1"),
        (8, "closing quote"),
        (9, "not UTF-8"),
        (10, "\"f\""),
        (11, "never closed"),
    ];
    expect("a.csv", csv, &wanted);
}

#[test]
fn a_file_that_cannot_be_used_says_why() {
    expect("a.jsonl", r#"{"content": None}"#, &[(1, "content: expected value, such as `true`, `false`, `null`")]);
    expect("a.csv", "content,stake\nx,high\n", &[(1, "unknown column `stake`")]);
    expect("a.csv", "content,domain,context.domain\n", &[(1, "twice")]);
    expect("a.csv", "text\nx\n", &[(0, "no header")]);
    expect("a.csv", "content\n", &[(0, "no beliefs")]);
    expect("a.jsonl", "", &[(0, "no beliefs")]);
    expect("a.xlsx", "PK", &[(0, "workbook")]);
    let long = "x".repeat(ROW_BYTES + 1);
    expect("a.csv", format!("content\n{long}\ny\n"), &[(2, "over the limit")]);
    expect("a.jsonl", format!("{{\"content\": \"{long}\"}}\n{{}}"), &[(1, "over the limit")]);
}

#[test]
fn facts_read_alike_from_json_and_csv() {
    let read = |name, text| {
        let (_folder, path) = save(name, text);
        facts(&path).unwrap().map(|row| row.map(|row| row.value).map_err(|error| error.problem)).collect::<Vec<_>>()
    };
    let json = read("f.jsonl", r#"{"content": " a  b", "true": false, "context": {"Port": 80}, "scope": "kim"}"#);
    assert_eq!(json, read("f.csv", "content;true;context.port;scope\na b;FALSE;80;kim"));
    assert_eq!(json[0].as_ref().unwrap().statement.content, "a b");
    assert_eq!(read("f.jsonl", r#"{"content": "a"}"#), [Err("missing field `true`".into())]);
}

#[test]
fn votes_and_truths_are_read_by_column_name() {
    let (_folder, path) =
        save("v.csv", "Vote;note;Item;Validator;truth\nCONFIRM;x;1;Zoe\u{308}\u{a0}Li;TRUE\nmaybe;;2;kim;\n");
    let mut votes = Votes::open(&path).unwrap();
    let value = RecordedVote { item: "1", validator: "Zoë Li", vote: Vote::Confirm };
    assert_eq!(votes.next_row(), Some(Ok(Row { line: 2, value })));
    assert!(votes.next_row().unwrap().unwrap_err().to_string().contains("v.csv, line 3: \"maybe\" is not a vote"));
    assert_eq!(votes.next_row(), None);
    let mut truths = Truths::open(&path).unwrap();
    assert_eq!(truths.next_row().unwrap().unwrap().value, RecordedTruth { item: "1", truth: true });
    assert!(truths.next_row().unwrap().unwrap_err().problem.contains("`truth` is empty"));
}

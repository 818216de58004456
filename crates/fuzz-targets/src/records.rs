//! Users' files: beliefs, memories, facts, recorded votes and truths, as JSON, JSON Lines or CSV.
//!
//! Every reader must come to an end, and give only beliefs that a node would accept.

use std::io::Write;

use credence_records::{Record, Truths, Votes, facts, memories, objects, submissions};

/// An input's first byte picks one.
const EXTENSIONS: [&str; 4] = [".csv", ".jsonl", ".tsv", ""];

pub fn run(input: &[u8]) -> bool {
    let Some((kind, bytes)) = input.split_first() else { return false };
    let file = tempfile::NamedTempFile::with_suffix(EXTENSIONS[usize::from(*kind) % EXTENSIONS.len()]);
    let file =
        file.and_then(|mut file| file.write_all(bytes).map(|()| file)).expect("the temporary folder is writable");
    let path = file.path();
    let count = |rows: &mut dyn Iterator<Item = bool>| {
        let rows: Vec<bool> = rows.take(bytes.len() + 3).collect();
        assert!(rows.len() <= bytes.len() + 2, "a reader gives more rows than the file has bytes");
        rows.contains(&true)
    };

    let beliefs = submissions(path).into_iter().flatten();
    let beliefs = count(&mut beliefs.map(|row| row.inspect(|row| assert!(row.value.statement().is_ok())).is_ok()));
    let known = facts(path).into_iter().flatten();
    let known =
        count(&mut known.map(|row| row.inspect(|row| assert!(!row.value.statement.content.is_empty())).is_ok()));
    let is_sound = |record| !matches!(record, Record::Memory(memory) if memory.submission.statement().is_err());
    let imported = memories(path, None).into_iter().flatten();
    let imported = count(&mut imported.map(|row| row.map(|row| assert!(is_sound(row.value))).is_ok()));
    let any = count(&mut objects::<serde_json::Value>(path).into_iter().flatten().map(|row| row.is_ok()));
    let (mut votes, mut truths) = (Votes::open(path).ok(), Truths::open(path).ok());
    let votes = count(&mut std::iter::from_fn(|| Some(votes.as_mut()?.next_row()?.is_ok())));
    let truths = count(&mut std::iter::from_fn(|| Some(truths.as_mut()?.next_row()?.is_ok())));
    beliefs || imported || known || any || votes || truths
}

pub fn examples() -> Vec<Vec<u8>> {
    let texts = [
        "0\u{feff}Beliefs, March\r\n\r\nContent;Confidence;Tags;context.env\r\n\"Two\r\nlines; \"\"quoted\"\"\";0,8;a;prod\r\n",
        "0subject,predicate,value,true,valid_from,scope\nusers,endpoint,/api/v2,yes,2026-01-01,shared\n,,,,,\n",
        "0item,validator,vote,truth\n1,Cafe\u{301},confirm,true\n1,b,Context-Mismatch,0\n",
        "1{\"content\":\"a\",\"true\":false}\n\n{\"claim\":{\"subject\":\"s\",\"predicate\":\"p\",\"value\":1},\"context\":{\"k\":\"v\"}}\n",
        "1{\"count\":1,\"results\":[{\"memory\":\"m\",\"user_id\":\"u\"}],\"next\":null}\n{\"type\":\"entity\",\"name\":\"e\",\"observations\":[\"o\"]}",
        "2content\ttrue\nWater boils at 100 °C\tTRUE\n",
        "3[\n  {\"content\": \"b \\\" ]\", \"stakes\": \"high\"},\r  {\"content\": \"c\", \"true\": true}\n]",
    ];
    let utf16 = "\u{feff}content,true\r\nÉté,no\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    texts.map(Vec::from).into_iter().chain([[b'3'].into_iter().chain(utf16).collect()]).collect()
}

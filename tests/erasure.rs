//! `forget`, checked against the bytes of every file of every node.

use credence_protocol::Digest;
use serde_json::{Value, json};

use crate::harness::{Hive, Scratch, belief, eventually, files_in, text};

/// Random text with nothing for LZ4 to shorten, except where it occurs twice. Its first occurrence in any block then
/// still shows, at least in pieces.
struct Secret(String);

impl Secret {
    fn new(bytes: usize) -> Self {
        Self((0..bytes / 64).map(|_| Digest(credence_secrets::random()).to_string()).collect())
    }

    /// The files, inside the testnet's folder, that hold any of it.
    fn places(&self, hive: &Hive) -> Vec<String> {
        let pieces: Vec<_> = self.0.as_bytes().chunks(16).take(12).map(|it| str::from_utf8(it).unwrap()).collect();
        let holds = |file: &_| {
            let contents = fs_err::read(file).unwrap_or_default();
            let contents = String::from_utf8_lossy(&contents);
            pieces.iter().any(|piece| contents.contains(piece))
        };
        files_in(&hive.path(".credence")).into_iter().filter(holds).map(|file| file.display().to_string()).collect()
    }
}

/// A hive that holds one secret in a belief's text, one in its evidence, and one in its sealed ballots.
fn hive_with_secrets() -> (Hive, [Secret; 3], Value) {
    let (scratch, secrets) = (Scratch::new(), [Secret::new(4096), Secret::new(256), Secret::new(256)]);
    let [content, evidence, reasoning] = secrets.each_ref().map(|secret| &secret.0);
    let answer = format!(r#"{{"id":\1,"vote":"confirm","reasoning":"{reasoning}"}}"#);
    let (ours, others) = (&content[..16], r#"{"id":\1,"vote":"confirm"}"#);
    scratch.write("judge.sed", format!("/{ours}/s/.*\"id\":([0-9]+).*/{answer}/;t\ns/.*\"id\":([0-9]+).*/{others}/\n"));
    scratch.write("judges.toml", "[[judges]]\ntype = \"command\"\ncommand = [\"sed\", \"-uEf\", \"judge.sed\"]\n");
    let hive = Hive::up_in(scratch, "--config judges.toml");
    hive.write_lines("secret.jsonl", [json!({"content": content, "evidence": [evidence], "stakes": "high"})]);
    let found = hive.run("validate --json --file secret.jsonl --certificate before").exits(0).json();
    assert_eq!(found["verdict"]["ballots"][0]["reasoning"], *reasoning);
    hive.settled();
    (hive, secrets, found)
}

fn await_erasure(hive: &Hive) {
    hive.settled();
    eventually("every node to erase", || hive.statuses().iter().all(|it| it["erasing"] == false).then_some(()));
}

#[test]
fn forgotten_text_leaves_every_file_even_of_a_node_that_was_down() {
    let (hive, secrets, found) = hive_with_secrets();
    let id = text(&found["id"]);
    let kept = Secret::new(4096);
    hive.run_with("validate", &kept.0).exits(0);
    hive.settled();
    // Node 3 being down keeps the journals from being pruned, so the text is in all kinds of file at once.
    hive.run("testnet kill 3").exits(0);
    hive.run("snapshot").exits(6);
    let places = secrets.iter().flat_map(|secret| secret.places(&hive)).collect::<Vec<_>>().join(" ");
    for place in ["node0/data/state", "node0/data/journal", "node0/data/snapshots", "openings", "node3/data/journal"] {
        assert!(places.contains(place), "the search found nothing in {place}: {places}");
    }

    assert_eq!(hive.run(&format!("forget --json {id}")).exits(6).json()["not_confirmed"], json!(["node3"]));
    let left: Vec<_> = secrets.iter().flat_map(|secret| secret.places(&hive)).collect();
    assert!(left.iter().all(|place| place.contains("node3")), "{left:?}");
    hive.run("testnet start 3").exits(0);
    await_erasure(&hive);
    secrets.iter().for_each(|secret| assert_eq!(secret.places(&hive), [""; 0]));
    assert!(kept.places(&hive).iter().any(|place| place.contains("node3/data/state")));

    let shown = hive.run(&format!("show --json {id} --certificate after.json")).exits(0).json();
    assert!(shown["content"].is_null() && shown["status"] == "confirmed");
    hive.run(&format!("verify after.json before/{id}.json")).exits(0);
    hive.run("testnet kill 0").exits(0);
    hive.run_with("validate", &belief(0)).exits(0);
}

#[test]
fn erasing_goes_on_after_a_crash() {
    let (hive, secrets, found) = hive_with_secrets();
    // With one node away, the others wait for it before they prune, which is when they die.
    hive.run("testnet kill 3").exits(0);
    hive.run(&format!("forget --wait 0 {}", text(&found["id"]))).exits(6);
    for node in 0..3 {
        hive.run(&format!("testnet kill {node}")).exits(0);
    }
    hive.up_again("");
    await_erasure(&hive);
    secrets.iter().for_each(|secret| assert_eq!(secret.places(&hive), [""; 0]));
}

#[test]
fn many_beliefs_or_a_whole_scope_are_forgotten_once_enough_admins_agree() {
    let hive = Hive::up("");
    let shared = hive.validate_rightly(0..3, "");
    // More than one page of the listing, and more than one change can name.
    hive.write_beliefs("kim.jsonl", 0..1100);
    hive.run("validate --file kim.jsonl --scope kim").exits(0);
    hive.settled();
    let left = |scope| hive.run(&format!("export --scope {scope}")).exits(0).lines().len();

    hive.run("forget --scope kim").fails_saying(&["1100 beliefs", "--yes"]);
    hive.run("actor add clerk --role admin").exits(0);
    hive.run("forget --scope kim --yes --as clerk").fails_saying(&["scope kim"]);
    assert_eq!(left("kim"), 1100);
    hive.run("forget --scope kim --yes").exits(0);
    assert_eq!([left("kim"), left("shared")], [0, 3]);
    hive.run("forget --scope kim --yes").exits(0);

    hive.run("policy set approvals=2").exits(0);
    hive.settled();
    let both = format!("forget {} {}", &text(&shared[0]["id"])[..12], text(&shared[1]["id"]));
    hive.run(&both).exits(6);
    hive.settled();
    assert_eq!(left("shared"), 3);
    hive.run(&format!("{both} --as clerk")).exits(0);
    assert_eq!(hive.run("export --scope shared").exits(0).json()["id"], shared[2]["id"]);
}

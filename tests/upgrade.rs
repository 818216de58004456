//! What release 0.1 wrote must open whole. `golden/record.py` says how it came to be written.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use credence_protocol::oversight::Approval;
use credence_protocol::{Certificate, Network, RULES, Submission, Timestamp, Verifier};
use serde_json::{Map, Value, json};

use crate::harness::{Scratch, eventually, files_in, text};

/// The genesis holds the nodes' ports. Whoever listens on this one has their block: see `Ports::spare`.
const CLAIM: &str = "127.0.0.1:25499";
/// Its round was open, with three ballots sealed and one seat's node down.
const UNFINISHED: &str = "The night shift has two pilots";
/// What no later round or timer can change in a belief and in a case.
const LASTING: [&str; 14] = [
    "id",
    "content",
    "claim",
    "scope",
    "domain",
    "context",
    "valid_until",
    "sponsors",
    "screening",
    "kind",
    "agent",
    "proposal",
    "provenance",
    "opened_at",
];

fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/golden/v1").join(name)
}

/// What each command line printed under the release.
fn observed() -> Map<String, Value> {
    serde_json::from_slice(&fs_err::read(golden("observed.json")).unwrap()).unwrap()
}

/// The released testnet. Node 0 stopped cleanly, 1 and 2 were killed with all their recent blocks only in their
/// journals, and 3 was killed long before them.
struct Released {
    scratch: Scratch,
    _claim: TcpListener,
}

impl Released {
    fn unpack() -> Self {
        let (scratch, _claim) =
            (Scratch::new(), eventually("the golden hive's ports", || TcpListener::bind(CLAIM).ok()));
        let mut tar = Command::new("tar");
        tar.arg("--no-same-owner").arg("-xzf").arg(golden("hive.tar.gz")).current_dir(scratch.path("."));
        assert!(tar.status().unwrap().success());
        Self { scratch, _claim }
    }

    fn up(&self) {
        self.scratch.run(&format!("testnet up --facts facts.jsonl --until-exit {}", std::process::id())).exits(0);
    }

    fn rows(&self, line: &str) -> Vec<Value> {
        let ran = self.scratch.run(&format!("{line} --json"));
        assert!(!matches!(ran.code, Some(1 | 2)), "{line}: {}", ran.stderr);
        ran.lines()
    }

    /// Time goes on for this hive, so beliefs may have been judged again and cases may have expired.
    fn assert_whole(&self) {
        for (line, then) in observed() {
            let (then, now) = (then.as_array().unwrap(), self.rows(&line));
            match line.split(' ').next().unwrap() {
                "show" => assert_belief_kept(&then[0], &now[0]),
                "case" => assert_case_kept(&then[0], &now[0]),
                "federation" => {
                    for field in ["hive", "treaties", "received", "statements", "own_petitions"] {
                        assert_within(&then[0][field], &now[0][field], &line);
                    }
                }
                "policy" => assert_within(&then[0]["policy"], &now[0]["policy"], &line),
                "proposal" => assert_proposal_kept(then, &now),
                _ => assert_within(&json!(then), &json!(now), &line),
            }
        }
        assert_eq!(self.rows("policy show")[0]["rules"], RULES);
    }

    fn assert_goes_on(&self) {
        let id = Submission::text(UNFINISHED).statement().unwrap().id();
        let finished = self.scratch.run(&format!("show {id} --wait 60 --json")).exits(0).json();
        let verdict = &finished["verdict"];
        assert_eq!((&verdict["round"], verdict["ballots"].as_array().unwrap().len()), (&json!(1), 4), "{finished}");
        self.scratch.run_with("validate --certificate new.json", "Berth 21 is dredged").exits(3);
        self.scratch.run(&format!("verify new.json --network {}", golden("network.json").display())).exits(0);
        let again = "act drop-table --key waiting --wait 0 --json --change";
        assert_eq!(self.scratch.run_with(again, "DROP TABLE berths;").json()["kind"], "drop-table");
        let recalled = self.rows("recall vegetarian --as kim --status inconclusive");
        assert_eq!(recalled[0]["content"], "Kim is vegetarian");
        eventually("every node to hold the same log", || {
            let roots: Vec<_> = self.rows("status").iter().map(|status| status["log_root"].clone()).collect();
            (roots.len() >= 4 && roots[..4].iter().all(|root| root.is_string() && *root == roots[0])).then_some(())
        });
    }
}

impl Drop for Released {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.scratch.run("testnet logs --lines 20").stdout);
        }
        self.scratch.run("testnet down");
    }
}

/// Objects may have gained fields or had empty ones filled in, and lists may have grown at their ends.
#[track_caller]
fn assert_within(then: &Value, now: &Value, what: &str) {
    match then {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, then)| assert_within(then, &now[name], &format!("{what}.{name}")));
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(nth, then)| assert_within(then, &now[nth], &format!("{what}.{nth}")));
        }
        Value::Null => {}
        _ => assert_eq!(then, now, "{what}"),
    }
}

fn assert_lasting_kept(then: &Value, now: &Value) {
    LASTING.iter().for_each(|field| assert_within(&then[field], &now[field], &format!("{}.{field}", then["id"])));
}

fn assert_belief_kept(then: &Value, now: &Value) {
    assert_lasting_kept(then, now);
    if then["verdict"]["round"] == now["verdict"]["round"] {
        assert_within(&then["verdict"], &now["verdict"], text(&then["id"]));
    } else {
        assert!(now["verdict"]["round"].as_u64() > then["verdict"]["round"].as_u64(), "{then} became {now}");
    }
    if !matches!(text(&then["status"]), "pending" | "inconclusive") {
        assert_eq!(then["status"], now["status"], "{then} became {now}");
    }
}

fn assert_case_kept(then: &Value, now: &Value) {
    assert_lasting_kept(then, now);
    for field in ["decisions", "receipts", "standing"] {
        assert_within(&then[field], &now[field], &format!("{}.{field}", then["id"]));
    }
}

/// One to change the policy is dropped, since the policy has gained a setting.
fn assert_proposal_kept(then: &[Value], now: &[Value]) {
    let then = then.iter().find(|proposal| proposal["change"].get("revoke-actor").is_some()).unwrap();
    if text(&then["expires"]).parse::<Timestamp>().unwrap() > credence_client::now() {
        assert_eq!(now, std::slice::from_ref(then));
    }
}

#[test]
fn released_ids_and_certificates_still_verify() {
    let network = Network::parse(&fs_err::read(golden("network.json")).unwrap()).unwrap();
    let (mut verifier, observed, files) = (Verifier::new(network), observed(), files_in(&golden("certificates")));
    assert!(files.len() > 10);
    for file in files {
        let certificate: Certificate = credence_protocol::from_json(&fs_err::read(&file).unwrap()).unwrap();
        let (proven, id) = (verifier.verify(&certificate).unwrap(), file.file_stem().unwrap().to_str().unwrap());
        assert_eq!(proven.belief.unwrap().id().to_string(), id);
        assert_eq!(json!(proven.status), observed[&format!("show {id}")][0]["status"]);
    }
    for (file, change) in [("approved.json", "DROP TABLE berths;"), ("amended.json", "TRUNCATE berths;")] {
        let approval = Approval::parse(&fs_err::read(golden(file)).unwrap()).unwrap();
        assert_eq!(approval.verify(&mut verifier).unwrap().action.change, change);
    }
}

#[test]
fn a_released_hive_upgrades_whole_wherever_its_nodes_stopped() {
    let hive = Released::unpack();
    hive.up();
    hive.assert_whole();
    hive.assert_goes_on();

    for node in 0..4 {
        hive.scratch.run(&format!("testnet kill {node}")).exits(0);
    }
    hive.up();
    hive.assert_whole();
}

#[test]
fn a_released_backup_restores_whole() {
    let (hive, backup) = (Released::unpack(), golden("hive.backup"));
    for node in 0..4 {
        let restore = format!("node restore --home .credence/node{node} --discard-later-verdicts");
        hive.scratch.run_with(&restore, backup.to_str().unwrap()).exits(0);
    }
    hive.up();
    hive.assert_whole();
    hive.assert_goes_on();
}

#[test]
fn a_later_releases_backup_is_refused_as_such() {
    let (scratch, mut backup) = (Scratch::new(), fs_err::read(golden("hive.backup")).unwrap());
    backup[b"credence snapshot\n".len()..][..4].copy_from_slice(&(RULES + 1).to_le_bytes());
    scratch.write("later.backup", backup);
    let verify = format!("backup verify later.backup --network {}", golden("network.json").display());
    scratch.run(&verify).fails_saying(&[&format!("has format {}", RULES + 1), "upgrade credence"]);
}

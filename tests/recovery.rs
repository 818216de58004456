//! Backups, and nodes whose disk fills or whose data is damaged.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::harness::{Hive, belief, eventually, files_in, text};

/// Overwrites the middle of every file of these kinds.
fn damage(folder: &Path, extensions: &[&str]) {
    let mut files = files_in(folder);
    files.retain(|file| file.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted)));
    assert!(!files.is_empty());
    for file in files {
        let mut bytes = fs_err::read(&file).unwrap();
        let (start, end) = (bytes.len() / 4, bytes.len() / 2);
        bytes[start..end].iter_mut().for_each(|byte| *byte ^= 0x55);
        fs_err::write(file, bytes).unwrap();
    }
}

/// Runs the commands that `node rejoin` prints.
fn rejoin(hive: &Hive, node: usize, options: &str) {
    let home = format!(".credence/node{node}");
    let old_key = hive.read(&format!("{home}/node.key"));
    let printed = hive.run(&format!("node rejoin --home {home} {options}")).exits(0).stdout;
    assert_ne!(hive.read(&format!("{home}/node.key")), old_key);
    hive.run(&format!("testnet start {node}")).fails_saying(&["not a member"]);
    let rotate = printed.lines().find_map(|line| line.split_once("admins run: credence ")).unwrap().1;
    hive.run(&format!("{rotate} --out {home}/network.json")).exits(0);
    hive.run(&format!("testnet start {node}")).exits(0);
}

/// The hive works with `node` as part of its quorum, and nobody has signed two conflicting messages.
fn assert_recovered(hive: &Hive, node: usize, numbers: std::ops::Range<usize>) {
    hive.settled();
    let other = (node + 1) % 4;
    hive.run(&format!("testnet kill {other}")).exits(0);
    hive.validate_rightly(numbers, "");
    assert_eq!(hive.run("evidence list --json").exits(0).stdout, "");
    hive.run(&format!("testnet start {other}")).exits(0);
}

#[test]
fn a_damaged_journal_stops_a_node_and_it_rejoins_from_a_backup() {
    let hive = Hive::up("");
    hive.validate_rightly(0..100, "");
    hive.run("backup save hive.backup").exits(0);
    hive.run("node rejoin --home .credence/node1").fails_saying(&["stop it first"]);
    hive.validate_rightly(100..300, "");
    hive.run("testnet kill 1").exits(0);
    damage(&hive.path(".credence/node1/data/journal"), &["log"]);
    hive.run("testnet start 1").fails_saying(&["damaged", "node rejoin"]);
    fs_err::remove_dir_all(hive.path(".credence/node1/data/journal")).unwrap();
    hive.run("testnet start 1").fails_saying(&["missing", "node rejoin"]);
    hive.run("node restore hive.backup --home .credence/node1 --discard-later-verdicts").fails_saying(&["vote twice"]);
    rejoin(&hive, 1, "--backup hive.backup");
    assert_recovered(&hive, 1, 300..310);
}

#[test]
fn a_damaged_state_stops_a_node_and_it_rejoins_from_its_peers() {
    let hive = Hive::up("");
    let given = hive.validate_rightly(0..200, "");
    hive.run("testnet down").exits(0);
    damage(&hive.path(".credence/node2/data/state"), &["sst", "blob"]);
    for node in [0, 1, 3] {
        hive.run(&format!("testnet start {node}")).exits(0);
    }
    // It stops when it first reads the damage, and a snapshot reads everything.
    hive.run("testnet start 2");
    hive.run("snapshot").exits(6);
    eventually("the node to stop", || hive.testnet().pid(2).unwrap().is_none().then_some(()));
    let last_words = hive.testnet().log_tail(2, 1).unwrap().concat();
    assert!(last_words.contains("damaged") && last_words.contains("node rejoin"), "{last_words}");

    rejoin(&hive, 2, "");
    assert_recovered(&hive, 2, 200..210);
    assert!(hive.path(".credence/node2/data/set-aside").exists());
    hive.run(&format!("forget {}", text(&given[0]["id"]))).exits(0);
    assert!(!hive.path(".credence/node2/data/set-aside").exists());
}

#[test]
fn a_node_that_cannot_write_stops_and_goes_on_once_it_can() {
    let hive = Hive::up("");
    hive.run("testnet kill 0").exits(0);
    // A limit on the size of files fails a write part of the way through, as a full disk does.
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 128; exec timeout 120 \"$0\" node run --home \"$1\""]);
    limited.arg(env!("CARGO_BIN_EXE_credence")).arg(hive.path(".credence/node0"));
    let limited = limited.stderr(Stdio::piped()).spawn().unwrap();
    hive.validate_rightly(0..1000, "");
    let ended = limited.wait_with_output().unwrap();
    let log = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.code() == Some(1) && log.contains("the disk is full") && log.contains("make room"), "{log}");
    hive.run("testnet start 0").exits(0);
    assert_recovered(&hive, 0, 1000..1010);
}

#[test]
fn a_whole_hive_goes_back_to_a_backup() {
    let hive = Hive::up("");
    let kept = hive.validate_rightly(0..50, "");
    let saved = hive.run("backup save --json hive.backup").exits(0).json();
    hive.run("backup save hive.backup").fails_saying(&["never replaced"]);
    let lost = hive.validate_rightly(50..60, "");
    hive.run("testnet down").exits(0);
    assert_eq!(hive.run("backup verify --json hive.backup").exits(0).json(), saved);

    let whole = fs_err::read(hive.path("hive.backup")).unwrap();
    let altered = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    for (bytes, cause) in [
        (altered(whole.len() - 9), "cut short or altered"),
        (whole[..whole.len() - 1].to_vec(), "cut short or altered"),
        (altered(140), "not a sound backup"),
        (altered(19), "upgrade credence"),
        (Vec::new(), "not a Credence snapshot or backup"),
    ] {
        hive.write("bad.backup", bytes);
        hive.run("node restore bad.backup --home .credence/node0 --discard-later-verdicts").fails_saying(&[cause]);
    }

    hive.run("node restore hive.backup --home .credence/node0").fails_saying(&["--discard-later-verdicts"]);
    fs_err::remove_dir_all(hive.path(".credence/node3/data")).unwrap();
    for node in 0..4 {
        hive.run(&format!("node restore hive.backup --home .credence/node{node} --discard-later-verdicts")).exits(0);
    }
    hive.up_again("");
    assert_eq!(hive.settled()["log_root"], saved["log_root"]);
    let show = |belief: &Value| hive.run(&format!("show --json {}", text(&belief["id"])));
    assert_eq!(show(&kept[0]).exits(0).json()["verdict"], kept[0]["verdict"]);
    show(&lost[0]).fails_saying(&["no belief"]);
    assert_recovered(&hive, 0, 50..70);
}

#[test]
fn a_lone_survivor_gives_the_hive_all_that_it_holds() {
    let hive = Hive::up("");
    hive.validate_rightly(0..50, "");
    let before = hive.settled();
    hive.run("testnet kill 0").exits(0);
    hive.run("testnet down").exits(0);
    hive.run("node export last.backup --home .credence/node0").exits(0);
    hive.run("backup verify last.backup").fails_saying(&["1 of the 2", "--trust"]);
    hive.run("backup verify last.backup --trust node1").exits(1);
    for node in 0..4 {
        let restore = format!("node restore last.backup --home .credence/node{node} --discard-later-verdicts");
        hive.run(&format!("{restore} --trust node0")).exits(0);
    }
    hive.up_again("");
    assert_eq!(hive.settled()["verdicts"], before["verdicts"]);
    hive.run_with("validate", &belief(50)).exits(0);
}

#[test]
fn a_backup_can_go_to_standard_output() {
    let hive = Hive::up("--nodes 1");
    hive.validate_rightly(0..5, "");
    let mut save = std::process::Command::new(env!("CARGO_BIN_EXE_credence"));
    fs_err::create_dir(hive.path("tmp")).unwrap();
    save.args(["backup", "save", "-", "--json", "--dir"]).arg(hive.path(".credence")).env("TMPDIR", hive.path("tmp"));
    let piped = save.output().unwrap();
    assert!(piped.status.success(), "{}", String::from_utf8_lossy(&piped.stderr));
    hive.write("piped.backup", piped.stdout);
    assert_eq!(hive.run("backup verify --json piped.backup").exits(0).json()["sound"], true);
    assert_eq!(fs_err::read_dir(hive.path("tmp")).unwrap().count(), 0);
}

//! `demo` and `bench`, which run a testnet of their own and must clean up after it.

use nix::sys::signal::Signal;

use crate::harness::{Scratch, eventually, files_in};

#[test]
fn the_demo_tells_its_story_and_leaves_nothing() {
    let scratch = Scratch::new();
    let ran = scratch.run("demo --json").exits(0);
    let result = ran.json();
    assert_eq!([&result["old"]["status"], &result["new"]["status"]], ["contradicted", "confirmed"]);
    assert_eq!(result["new"]["sponsors"][0]["confidence"], 0.5);
    assert!(ran.stderr.contains("node0 is killed") && ran.stderr.contains("the belief was altered"), "{ran:?}");
    assert!(files_in(&scratch.path("")).is_empty());
}

#[test]
fn the_demo_cleans_up_on_ctrl_c() {
    let scratch = Scratch::new();
    let demo = scratch.spawn("demo");
    let pids: Vec<i32> = eventually("the nodes to start", || {
        let told = demo.stdout();
        let (list, _) = told.split_once("as the processes ")?.1.split_once('.')?;
        Some(list.split([',', ' ']).filter_map(|word| word.parse().ok()).collect())
    });
    assert_eq!(pids.len(), 4);
    demo.signal(Signal::SIGINT);
    demo.finish().fails_saying(&["interrupted"]);
    assert!(files_in(&scratch.path("")).is_empty());
    for pid in pids.into_iter().map(nix::unistd::Pid::from_raw) {
        eventually("a node to be gone", || nix::sys::signal::kill(pid, None).err());
    }
}

#[test]
fn bench_counts_real_verdicts_and_checks_their_certificates() {
    let scratch = Scratch::new();
    let line = "bench --json --duration 2 --connections 8 --lone 5 --sample 1 --scratch .";
    let report = scratch.run(line).exits(0).json();
    assert!(report["verdicts"].as_u64() > Some(0) && report["failures"] == 0, "{report}");
    assert_eq!(report["certificates_verified"], report["verdicts"]);
    assert!(report["ballots_per_verdict"].as_f64() >= Some(2.0), "{report}");
    assert!(files_in(&scratch.path("")).is_empty());
}

//! The main job: the right verdict, with liars among the validators.

use serde_json::json;

use crate::harness::{Hive, ballots, belief, text};

#[test]
fn every_mode_gives_the_right_verdict_with_a_liar() {
    let hive = Hive::up("--liars 1");
    for (start, mode) in [(0, "majority"), (200, "quorum"), (400, "pbft")] {
        let beliefs = hive.validate_rightly(start..start + 200, &format!("--mode {mode}"));
        assert!(beliefs.iter().all(|belief| belief["verdict"]["mode"] == mode));
        let is_split = |belief| ballots(belief).iter().any(|ballot| ballot["vote"] != ballots(belief)[0]["vote"]);
        assert!(beliefs.iter().any(is_split), "the liar never voted");

        let unknown = hive.run_with(&format!("validate --json --mode {mode}"), &format!("Nobody knows {mode}"));
        let unknown = unknown.exits(4).json();
        assert_eq!(unknown["status"], "inconclusive");
        assert_eq!(unknown["verdict"]["reason"], "unknown");
        assert!(unknown["confidence"].is_null() && unknown["verdict"]["support"].is_null());
    }
}

fn at_each_stakes(options: &str) {
    let hive = Hive::up(options);
    let defaults = [("low", "majority"), ("medium", "quorum"), ("high", "quorum"), ("critical", "pbft")];
    for (start, (stakes, mode)) in (0..).step_by(60).zip(defaults) {
        for belief in hive.validate_rightly(start..start + 60, &format!("--stakes {stakes}")) {
            assert_eq!((text(&belief["verdict"]["stakes"]), text(&belief["verdict"]["mode"])), (stakes, mode));
        }
    }
}

#[test]
fn one_liar_in_four_neither_wins_nor_vetoes_at_any_stakes() {
    at_each_stakes("--liars 1");
}

#[test]
fn two_liars_in_seven_neither_win_nor_veto_at_any_stakes() {
    at_each_stakes("--nodes 7 --liars 2");
}

#[test]
fn a_hive_of_one_node_works_at_any_stakes() {
    at_each_stakes("--nodes 1");
}

#[tokio::test]
async fn one_belief_has_an_exit_code_a_history_and_the_same_answer_over_http() {
    let hive = Hive::up("");
    let confirmed = hive.run_with("validate --json", &belief(0)).exits(0).json();
    let contradicted = hive.run_with("validate", &belief(1)).exits(3);
    assert!(contradicted.stdout.starts_with("contradicted: Service 1 is healthy\n"));
    hive.run("validate").exits(2);
    hive.run("validate x --confidence 90").exits(2);
    hive.run("validate x --tag security --mode majority").fails_saying(&["critical", "quorum"]);

    let id = text(&confirmed["id"]);
    assert_eq!(hive.run(&format!("show --json {id}")).exits(0).json()["verdict"], confirmed["verdict"]);
    let history = hive.run(&format!("show --json --history {id}")).exits(0).lines();
    assert_eq!([&history[0]["type"], &history[1]["type"]], ["submitted", "verdict"]);
    hive.run(&format!("show {}", "0".repeat(64))).exits(1);

    let token = hive.testnet().token().to_owned();
    for node in 0..4 {
        let (status, answer) = hive.http(node, &token, "/v1/beliefs", Some(json!({"content": belief(0)}))).await;
        assert_eq!((status, &answer["verdict"]), (200, &confirmed["verdict"]));
    }
}

#[test]
fn a_beliefs_text_cannot_steer_the_terminal() {
    let hive = Hive::up("--nodes 1");
    let ran = hive.run_with("validate --context note=\x1b[31m --certificate c.json", "wipe\x1b[2J\x07").exits(4);
    for shown in [ran.stdout, hive.run("verify c.json").exits(0).stdout] {
        assert!(shown.contains(r"wipe\u{1b}[2J") && !shown.contains(['\x1b', '\x07']), "{shown:?}");
    }
}

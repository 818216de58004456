//! The admins' changes to policy, actors and tokens, and evidence against a node.

use credence_protocol::evidence::{BlockVote, Evidence};
use credence_protocol::{Digest, FORMAT};
use serde_json::json;

use crate::harness::{Hive, belief, text};

#[test]
fn a_second_admin_sees_exactly_what_it_approves() {
    let hive = Hive::up("--nodes 1");
    let deadline = || hive.run("policy show --json").exits(0).json()["policy"]["deadline_seconds"].clone();
    hive.run("policy set approvals=2").fails_saying(&["add an admin"]);
    hive.run("policy set deadline=5").fails_saying(&["no setting deadline", "deadline_seconds"]);
    hive.run("policy set deadline_seconds=soon").fails_saying(&["soon"]);
    hive.run("policy set deadline_seconds=0").fails_saying(&["from 1 to"]);
    hive.run("policy rules 99").fails_saying(&["upgrade"]);
    hive.run("actor add bob --role admin").exits(0);
    hive.run("policy set approvals=2").exits(0);

    // The same change can be made again later.
    for seconds in [7, 9, 7] {
        let (before, proposed) =
            (deadline(), hive.run(&format!("policy set --json deadline-seconds={seconds}")).json());
        let id = text(&proposed["proposal"]);
        assert_eq!(hive.run(&format!("proposal approve --json {id}")).exits(0).json()["missing"], 1);
        assert_eq!(deadline(), before);
        let listed = hive.run("proposal list --as bob").exits(0).stdout;
        assert!(listed.contains(id) && listed.contains(&format!("\"deadline_seconds\": {seconds}")), "{listed}");
        hive.run(&format!("proposal approve --as bob {id}")).exits(0);
        assert_eq!(deadline(), seconds);
        hive.run(&format!("proposal approve --as bob {id}")).fails_saying(&["taken effect or expired"]);
    }
    hive.run("backup save --as bob all.backup").fails_saying(&["every scope"]);
}

#[test]
fn a_hive_that_grows_raises_f_and_refuses_a_value_that_no_round_could_meet() {
    let hive = Hive::up("--nodes 1");
    let thresholds = || {
        let policy = hive.run("policy show --json").exits(0).json()["policy"].take();
        json!([policy["faults"], policy["approvals"], policy["fixed"]])
    };
    for _ in 1..4 {
        hive.run("testnet add").exits(0);
    }
    assert_eq!(hive.run_with("validate --json", &belief(0)).json()["verdict"]["f"], 1);
    assert!(hive.run("doctor").stdout.contains("admins of enough different owners"));
    hive.run("policy set faults=2").fails_saying(&["validators of 5 different owners"]);
    hive.run("policy set faults=1 approvals=1").exits(0);
    hive.run("actor add bob --role admin --all-scopes").exits(0);
    assert_eq!(thresholds(), json!([1, 1, ["faults", "approvals"]]));
    hive.run("policy set faults=auto approvals=auto").exits(0);
    assert_eq!(thresholds(), json!([1, 2, []]));
}

#[test]
fn an_admin_of_one_scope_neither_changes_nor_reads_another() {
    let hive = Hive::up("--nodes 1");
    hive.run("actor add helpdesk --role admin --scope support").exits(0);
    hive.run("actor add chair --scope board").exits(0);
    let helpdesk = |line: &str| hive.run(&format!("{line} --as helpdesk"));
    helpdesk("actor add clerk --scope support").exits(0);
    helpdesk("token rotate clerk").exits(0);
    for beyond in ["actor add spy --all-scopes", "actor revoke chair", "token revoke chair", "panel set pay"] {
        helpdesk(beyond).fails_saying(&["beyond the scopes of helpdesk"]);
    }
    helpdesk("token rotate chair").fails_saying(&["no actor is named chair"]);
    helpdesk("case telemetry").fails_saying(&["every scope"]);
    let listed = helpdesk("actor list --json").exits(0).stdout;
    assert!(listed.contains("clerk") && !listed.contains("chair"), "{listed}");
}

#[tokio::test]
async fn a_credential_stops_working_once_it_is_replaced_or_revoked() {
    let hive = Hive::up("--nodes 1");
    let answer = async |token: &str| hive.http(0, token, "/v1/hive", None).await.0;
    let first = hive.run("actor add --json kim").exits(0).json();
    let second = hive.run("token rotate --json kim").exits(0).json();
    assert_eq!((answer(text(&first["token"])).await, answer(text(&second["token"])).await), (401, 200));

    hive.run("validate x --as kim --scope kim").fails_saying(&["scope"]);
    hive.run("actor update kim --scope kim --scope shared").exits(0);
    hive.run("actor update kim").fails_saying(&["change nothing"]);
    hive.run("validate x --as kim --scope kim").exits(4);
    for (change, status) in [("actor revoke kim", 401), ("actor update kim --unrevoke", 200), ("token revoke kim", 401)]
    {
        hive.run(change).exits(0);
        assert_eq!(answer(text(&second["token"])).await, status, "{change}");
    }

    hive.run("token rotate agent").exits(0);
    assert_eq!(answer(text(&hive.read_json(".credence/testnet.json")["token"])).await, 200);
    hive.run_with("validate", &belief(0)).exits(0);
    hive.run("actor revoke admin").fails_saying(&["add an admin"]);
}

#[test]
fn evidence_is_checked_offline() {
    let hive = Hive::up("--nodes 1");
    assert_eq!(hive.run("evidence list --json").exits(0).stdout, "");
    hive.run("testnet down").exits(0);
    let key = credence_secrets::read_key(&hive.path(".credence/node0/node.key")).unwrap();
    let first = BlockVote {
        hive: hive.testnet().client().unwrap().hive_id(),
        epoch: 0,
        view: 0,
        height: 3,
        block: Digest::ZERO,
    };
    let check = |second: BlockVote| {
        let signed = Box::new([first, second].map(|vote| (vote, key.sign(&vote.digest().0))));
        let proof =
            json!({"format": FORMAT, "evidence": Evidence::Votes { signer: key.public(), signed }, "changes": []});
        hive.write("proof.json", proof.to_string());
        hive.run("evidence verify --json proof.json --network .credence/network.json")
    };
    assert_eq!(check(BlockVote { block: Digest([1; 32]), ..first }).exits(0).json()["node"], "node0");
    check(BlockVote { block: Digest([1; 32]), view: 1, ..first }).fails_saying(&["do not conflict"]);
}

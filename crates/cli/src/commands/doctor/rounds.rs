//! Examining the validators and the rounds, as one node sees them for the whole hive.

use std::time::Duration;

use credence_protocol::api::{RecentRounds, Vitals};
use credence_protocol::{Name, Timestamp};

use super::findings::Findings;

/// Ten usual deadlines. A round that waits longer lacks validators with room, or was given a long deadline.
const LONG_WAIT: Duration = Duration::from_secs(300);
/// One failed round may be chance. This many, if they are also a quarter of all, is a pattern.
const FAILED_ROUNDS_LEAST: u32 = 10;
const FAILED_ROUNDS_ONE_IN: u32 = 4;

/// The judges of the nodes in `asked` have been examined directly.
pub(super) fn examine(vitals: &Vitals, asked: &[&Name], now: Timestamp, findings: &mut Findings) {
    for (validator, since) in &vitals.silent_validators {
        let fix = "check that it, or the node that hosts it, is running, and that its judges answer";
        findings.warning("silent-validator", format!("{validator} has not answered since {since}: {fix}"));
    }
    for (validator, host) in &vitals.failing_validators {
        if host.as_ref().is_some_and(|host| asked.contains(&host)) {
            continue;
        }
        let fix = "read its log, and mend the judge or its source";
        findings.warning("judges", format!("the latest ballot of {validator} says that a judge is broken: {fix}"));
    }
    for (validator, votes) in vitals.recent_votes.iter().filter(|(_, votes)| votes.stands_alone) {
        let (outvoted, ballots) = (votes.outvoted, votes.ballots);
        let detail = format!("{validator} voted against the verdict in {outvoted} of its last {ballots} rounds");
        let fix = "it lies, or its sources differ from the others', so read its ballots and compare the sources";
        findings.warning("lone-validator", format!("{detail}: {fix}"));
    }
    let RecentRounds { ended, failed } = vitals.recent_rounds;
    if failed >= FAILED_ROUNDS_LEAST && failed * FAILED_ROUNDS_ONE_IN >= ended {
        let detail = format!("{failed} of the last {ended} rounds were left undecided by silent or broken validators");
        findings.warning("undecided", format!("{detail}: mend those, and the beliefs are judged again"));
    }
    if let Some(since) = vitals.waiting_since.filter(|since| now.since(*since) > LONG_WAIT) {
        let fix = "`credence recall --status pending` lists what waits; check its validators, or add some";
        findings.warning("slow-rounds", format!("a belief has waited for its first verdict since {since}: {fix}"));
    }
    if vitals.overdue_checks > 0 {
        let detail = format!("the checks of {} of the beliefs are over ten minutes late", vitals.overdue_checks);
        let fix = "if that does not fall, make the judges faster or raise `revalidations_at_once` in the policy";
        findings.warning("overdue-checks", format!("{detail}: {fix}"));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn each_ailment_of_the_rounds_gets_its_own_finding() {
        let now = Timestamp::from_millis(1_000_000_000);
        let cases: [(&str, Value, &[&str]); 8] = [
            ("failing_validators", json!({"validator0": "node0"}), &[]),
            ("failing_validators", json!({"dba": null}), &["judges"]),
            ("recent_rounds", json!({"ended": 400, "failed": 10}), &[]),
            ("recent_rounds", json!({"ended": 40, "failed": 10}), &["undecided"]),
            ("waiting_since", json!(now - LONG_WAIT), &[]),
            ("waiting_since", json!(now - 2 * LONG_WAIT), &["slow-rounds"]),
            ("overdue_checks", json!(0), &[]),
            ("overdue_checks", json!(3), &["overdue-checks"]),
        ];
        for (field, value, expected) in cases {
            let vitals = json!({"disk": {"free_bytes": 0, "size_bytes": 0}, "silent_validators": {}, field: value});
            let mut findings = Findings::default();
            examine(&serde_json::from_value(vitals).unwrap(), &[&Name::new("node0").unwrap()], now, &mut findings);
            assert_eq!(findings.0.iter().map(|finding| finding.check).collect::<Vec<_>>(), expected, "{field}");
        }
    }
}

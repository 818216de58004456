//! Examining the judges of a running node.

use credence_client::Client;
use credence_protocol::Name;
use credence_protocol::judges::BrokenJudge;
use tokio::time::timeout;

use super::findings::{Findings, PATIENCE};

pub(super) async fn examine(client: &Client, node: &Name, findings: &mut Findings) {
    // A node that does not answer has a finding already, and one of an older release lacks the route.
    let Ok(Ok(listed)) = timeout(PATIENCE, client.judges(None)).await else { return };
    for BrokenJudge { number, judge, cause } in listed.broken {
        let cause = cause.unwrap_or_else(|| "a credential that holds every scope is told why".into());
        let fix = "mend its source, and what waits on it is judged again";
        findings.fault("judges", format!("judge {number} ({judge}) of {node} is broken ({cause}): {fix}"));
    }
}

//! Examining a hive through its nodes' APIs. What a node says of itself is its own word.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use credence_client::{Client, Target, Url, now};
use credence_protocol::api::{FailingWebhook, Hive, NodeStatus, Vitals};
use credence_protocol::{Digest, Membership, Name, Policy, Role, Threshold, Timestamp};
use tokio::time::timeout;

use super::findings::{Findings, PATIENCE};
use crate::context::Context;
use crate::describe::list;

/// Nodes are asked at slightly different moments, so a busy hive shows small differences.
const LAG_BLOCKS: u64 = 200;
/// Clocks that run NTP agree far better, so one this far off is drifting.
const SKEW_WARNING: Duration = Duration::from_secs(2);
/// Nodes refuse a block whose time is this far from their own.
const SKEW_FAULT: Duration = Duration::from_secs(10);

struct Visit {
    status: NodeStatus,
    /// This machine's clock before and after the node read its own.
    asked: [Timestamp; 2],
}

/// Returns what was examined.
pub(super) async fn examine(context: &Context, findings: &mut Findings) -> Result<String> {
    let (folder, credential) = (context.folder()?, context.client()?.credential().clone());
    let (target, hive) = (folder.target(), folder.target().network.hive());
    let alone = |url: &Url| Client::new(&Target { nodes: vec![url.clone()], ..target.clone() }, credential.clone());
    let clients = target.nodes.iter().map(alone).collect::<Result<Vec<_>, _>>()?;
    let mut visits = Vec::new();
    for (client, visit) in clients.iter().zip(futures::future::join_all(clients.iter().map(|it| visit(it, hive))).await)
    {
        match visit {
            Ok(visit) => visits.push((visit, client)),
            Err((check, detail)) => findings.fault(check, detail),
        }
    }
    // The node that is furthest on knows the hive best.
    visits.sort_by_key(|(visit, _)| std::cmp::Reverse(visit.status.height));
    let (visits, clients): (Vec<_>, Vec<_>) = visits.into_iter().unzip();
    for (index, (Visit { status, .. }, client)) in visits.iter().zip(&clients).enumerate() {
        if visits[..index].iter().any(|earlier| earlier.status.node == status.node) {
            let fix = "log in again with one address for each node";
            findings.fault("listed-twice", format!("{} has two addresses here, and so two votes: {fix}", status.node));
        }
        let Some(vitals) = findings.sound("unreachable", read::<Vitals>(client, "/v1/vitals").await) else { continue };
        super::judges::examine(client, &status.node, findings).await;
        findings.disk(&status.node, vitals.disk);
        findings.tls(&status.node, vitals.tls_expires, now());
        for FailingWebhook { number, since, cause } in &vitals.failing_webhooks {
            let detail = format!("webhook {number} of {} has failed since {since} ({cause})", status.node);
            findings.warning("webhook", format!("{detail}: mend its receiver, and what it missed is sent"));
        }
        if index == 0 {
            let asked: Vec<_> = visits.iter().map(|visit| &visit.status.node).collect();
            super::rounds::examine(&vitals, &asked, now(), findings);
        }
    }
    if let Some(client) = clients.first()
        && let Some(settled) = findings.sound("unreachable", read::<Hive>(client, "/v1/hive").await)
    {
        compare(&visits, &settled.membership, findings);
        weak_thresholds(&settled).into_iter().for_each(|detail| findings.warning("thresholds", detail));
        misconduct(client, &settled, findings).await;
    }
    Ok(format!("the hive {hive:.12}, asking {}", list(visits.iter().map(|visit| &visit.status.node))))
}

async fn visit(client: &Client, hive: Digest) -> Result<Visit, (&'static str, String)> {
    let before = now();
    match client.statuses(PATIENCE).await.swap_remove(0) {
        (_, Ok(status)) if status.hive == hive => Ok(Visit { status, asked: [before, now()] }),
        (url, Ok(NodeStatus { hive: other, .. })) => Err((
            "hive",
            format!("{url} serves the hive {other:.12}, not {hive:.12}: log in again with the right --node"),
        )),
        (url, Err(cause)) => {
            let fix = "check the address and your credential, then run `credence doctor --home DIR` on its host";
            Err(("unreachable", format!("{url} gives no status ({cause}): {fix}")))
        }
    }
}

/// The client would go on trying for half a minute.
async fn read<T: serde::de::DeserializeOwned>(client: &Client, route: &str) -> Result<T> {
    let answer = timeout(PATIENCE, client.get(route)).await;
    Ok(answer.map_err(|_| anyhow::anyhow!("a node gave its status, but not {route}: see its log"))??)
}

/// `visits` has the highest node first.
fn compare(visits: &[Visit], membership: &Membership, findings: &mut Findings) {
    let statuses = || visits.iter().map(|visit| &visit.status);
    let heard: BTreeSet<&Name> = statuses().flat_map(|it| it.peer_heights.keys().chain([&it.node])).collect();
    let absent: Vec<_> = membership.members.iter().map(|it| &it.name).filter(|name| !heard.contains(name)).collect();
    let (quorum, fix) = (membership.quorum(), "start what is down, and check the network between the hosts");
    if statuses().all(|status| status.peers + 1 < quorum) {
        let detail =
            format!("no node that answered is in touch with the {quorum} that a verdict needs, so none is given");
        findings.fault("quorum", format!("{detail}: {fix}"));
    }
    if !absent.is_empty() {
        let spare = (membership.members.len() - absent.len()).saturating_sub(quorum);
        findings.warning("peers", format!("nobody hears from {} (nodes to spare: {spare}): {fix}", list(&absent)));
    }
    for (index, Visit { status, asked }) in visits.iter().enumerate() {
        let NodeStatus { node, height, .. } = status;
        let unheard: Vec<_> =
            heard.iter().filter(|it| **it != node && !status.peer_heights.contains_key(**it)).collect();
        let behind = visits[0].status.height - height;
        if membership.by_name(node).is_none() {
            findings.warning("member", format!("{node} is not a member: log in again without its address"));
        } else if !unheard.is_empty() {
            let fix = "let the peer ports through the firewalls between them";
            findings.warning("peers", format!("{node} does not hear from {}: {fix}", list(unheard)));
        } else if status.catching_up || behind > LAG_BLOCKS {
            let fix = "wait while it catches up; if the gap grows, check its disk, processor and network";
            findings.warning("lag", format!("{node} is {behind} blocks behind: {fix}"));
        } else if !status.ready && status.peers + 1 >= quorum {
            let (view, primary) = (status.view, &status.primary);
            let fix = "if that lasts, read the logs of both, and compare the clocks";
            findings.fault("ready", format!("{node} gets nothing ordered in view {view}, led by {primary}: {fix}"));
        }
        let is_rival = |other: &&NodeStatus| other.log_size == status.log_size && other.log_root != status.log_root;
        if let Some(other) = statuses().take(index).find(is_rival) {
            let fix = "stop the one that the other nodes disagree with, and keep its folder as evidence";
            findings.fault("log-root", format!("{node} and {} show different logs of one size: {fix}", other.node));
        }
        let (skew, way) = (status.time.since(asked[1]), "ahead of").max((asked[0].since(status.time), "behind"));
        let detail = format!("the clock of {node} is {} s {way} this machine's: run NTP on both", skew.as_secs());
        if skew >= SKEW_FAULT {
            findings.fault("clock", detail);
        } else if skew >= SKEW_WARNING {
            findings.warning("clock", detail);
        }
    }
    if statuses().any(|status| status.version != visits[0].status.version) {
        let versions = list(statuses().map(|status| format!("{} runs {}", status.node, status.version)));
        findings.warning("version", format!("{versions}: upgrade the older ones, one at a time"));
    }
}

/// Where f or `approvals` guards against less than the nodes could, each with its fix.
pub fn weak_thresholds(Hive { policy, membership, .. }: &Hive) -> Vec<String> {
    let fix = |threshold, lacking| {
        if policy.fixed.contains(&threshold) {
            format!("`credence policy set {threshold}=auto` has it follow the membership")
        } else {
            format!("it rises once there are {lacking} of enough different owners")
        }
    };
    let (mut weak, faults, tolerated) = (Vec::new(), policy.faults, membership.tolerated());
    if (faults as usize) < tolerated {
        let fix = fix(Threshold::Faults, "validators");
        weak.push(format!("`faults` is {faults}, and the nodes could tolerate {tolerated}: {fix}"));
    }
    // Admins who fix it lower, as on a testnet, have chosen that.
    if policy.approvals <= faults && !policy.fixed.contains(&Threshold::Approvals) {
        let fix = fix(Threshold::Approvals, "admins");
        weak.push(format!(
            "`approvals` is {}, so {faults} faulty owners could change the hive: {fix}",
            policy.approvals
        ));
    }
    weak
}

async fn misconduct(client: &Client, hive: &Hive, findings: &mut Findings) {
    for proof in hive.equivocations.iter().filter(|it| hive.membership.by_key(&it.evidence.signer()).is_some()) {
        let fix = "its key is stolen or runs twice, so find out which, then rotate its key or retire it";
        findings.fault(
            "equivocation",
            format!("{} signed conflicting messages by {}: {fix}", proof.node, proof.recorded_at),
        );
    }
    let standings = read::<credence_protocol::standing::ActorList>(client, "/v1/actors").await;
    let Some(standings) = findings.sound("unreachable", standings) else { return };
    let (mut owners, mut barred) = (BTreeSet::new(), BTreeSet::new());
    for actor in standings.actors.iter().filter(|actor| !actor.revoked && actor.roles.contains(&Role::Validator)) {
        owners.insert(&actor.owner);
        if actor.merit.as_ref().is_some_and(|merit| merit.barred) {
            barred.insert(&actor.owner);
            let fix = "replace it, or if the cause is mended, `credence actor reinstate` it";
            findings.warning("barred", format!("{} is barred, and takes no seat: {fix}", actor.name));
        }
    }
    check_seats(&hive.policy, owners.len() - barred.len(), barred.len(), findings);
}

/// Both counts are of owners.
fn check_seats(policy: &Policy, seated: usize, barred: usize, findings: &mut Findings) {
    let (faults, needed) = (policy.faults as usize, policy.least_validators());
    // As in the ledger, a barred owner counts as one of the f that may be silent.
    let needed_for_critical = 3 * faults + 1 - barred.min(faults);
    let fix = format!("and {seated} can be seated: add validators, or lower `faults`");
    if seated < needed {
        findings.fault("validators", format!("a round needs validators of {needed} different owners, {fix}"));
    } else if policy.fixed.contains(&Threshold::Faults) && seated < needed_for_critical {
        let detail = format!("critical stakes need validators of {needed_for_critical} different owners, {fix}");
        findings.warning("validators", detail);
    }
}

#[cfg(test)]
mod tests {
    use credence_protocol::{Member, PublicKey, RULES};

    use super::*;

    fn name(index: usize) -> Name {
        Name::new(&format!("node{index}")).unwrap()
    }

    fn healthy(index: usize) -> Visit {
        let time = Timestamp::from_millis(1_000_000);
        let status = serde_json::json!({
            "node": name(index), "version": "1.0.0", "hive": Digest::ZERO, "epoch": 0, "height": 900, "log_size": 70,
            "log_root": Digest::ZERO, "view": 0, "primary": name(0), "peers": 3, "catching_up": false, "ready": true,
            "peer_heights": (0..4).filter(|peer| *peer != index).map(|peer| (name(peer), 900)).collect::<std::collections::BTreeMap<_, _>>(),
            "verdicts": 9, "open_rounds": 0, "time": time, "memory_bytes": 0, "snapshot": 0, "erasing": false,
        });
        Visit { status: serde_json::from_value(status).unwrap(), asked: [time; 2] }
    }

    #[test]
    fn a_barred_owner_counts_as_a_silent_seat() {
        let policy = Policy { fixed: [Threshold::Faults].into(), ..Policy::for_nodes(7) };
        for (seated, barred, is_short) in [(7, 0, false), (6, 0, true), (6, 1, false), (5, 1, true), (5, 3, false)] {
            let mut findings = Findings::default();
            check_seats(&policy, seated, barred, &mut findings);
            assert_eq!(findings.0.len(), usize::from(is_short), "{seated} seated and {barred} barred");
        }
    }

    #[test]
    fn each_ailment_of_one_node_gets_its_own_finding() {
        let member =
            |index| Member { name: name(index), owner: name(index), key: PublicKey([0; 32]), address: name(9) };
        let membership = Membership { epoch: 0, rules: RULES, members: (0..4).map(member).collect() };
        type Ailment = fn(&mut NodeStatus);
        let cases: [(Ailment, &[&str]); 8] = [
            (|_| {}, &[]),
            (|status| status.height = 600, &["lag"]),
            (|status| status.ready = false, &["ready"]),
            (|status| _ = status.peer_heights.pop_first(), &["peers"]),
            (|status| status.log_root = Digest([1; 32]), &["log-root"]),
            (|status| status.time = status.time + SKEW_WARNING, &["clock"]),
            (|status| status.time = status.time - SKEW_FAULT, &["clock"]),
            (|status| status.version = "0.9.0".into(), &["version"]),
        ];
        for (ail, expected) in cases {
            let (mut visits, mut findings) = ((0..4).map(healthy).collect::<Vec<_>>(), Findings::default());
            ail(&mut visits[3].status);
            compare(&visits, &membership, &mut findings);
            assert_eq!(findings.0.iter().map(|finding| finding.check).collect::<Vec<_>>(), expected);
            assert!(findings.0.iter().all(|finding| finding.detail.contains("node3")), "{:?}", findings.0);
        }
    }
}

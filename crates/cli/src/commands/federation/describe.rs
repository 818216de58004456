//! Peers, treaties and opinions in words.

use credence_protocol::federation::{
    Disagreement, Discovery, LinkState, PeerDetail, PeerList, PeerReport, Petition, ProofReport, Terms,
};
use credence_protocol::{Fraction, Grant};

use crate::describe::{field, list, status};
use crate::output::table;

pub fn peers(PeerList { uri, peers }: &PeerList) -> Vec<String> {
    let rows = peers.iter().map(|peer| {
        let treaties = list(peer.treaties.iter().map(|treaty| format!("{:.8} {}", treaty.id, treaty.state)));
        [peer.name.to_string(), format!("{:.12}", peer.hive), format!("{:.2}", peer.trust), link(peer), treaties]
    });
    let heading = ["PEER", "HIVE", "TRUST", "LINK", "TREATIES"].map(String::from);
    let none = || vec!["It has no peers: see `credence federation add`.".into()];
    let listing = if peers.is_empty() { none() } else { table([heading].into_iter().chain(rows)) };
    [format!("This hive is {uri}")].into_iter().chain(listing).collect()
}

pub fn peer(detail: &PeerDetail) -> Vec<String> {
    let peer = &detail.peer;
    let mut rows = vec![
        field("nodes", format!("{} (epoch {}, proven to block {})", list(&peer.nodes), peer.epoch, peer.height)),
        field("link", format!("{}; {} dispatches sent, {} received", link(peer), peer.sent, peer.received)),
    ];
    if let Some(link) = &peer.link
        && let Some(error) = &link.error
    {
        rows.push(field("last attempt", format!("{}: {error}", link.node)));
    }
    rows.extend(detail.last_refusal.iter().map(|refusal| field("last refusal", refusal)));
    rows.push(field("trust", format!("{:.2}", peer.trust)));
    rows.extend(peer.relied_on.iter().map(|granted| field("relied on", format!("in {}", domains(granted)))));
    let events = detail.trust_events.iter().rev().take(5);
    rows.extend(events.map(|event| field("", format!("{}  {}  {}", event.time, event.change, event.cause))));
    let reputation = &peer.reputation;
    rows.push(field(
        "reputation",
        format!("{:.2}, right in {} of {} outcomes", reputation.score, reputation.right, reputation.checked),
    ));
    for treaty in &peer.treaties {
        let reason = treaty.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        let agreed = treaty.terms.as_ref().map(|it| format!(": {}", terms(it))).unwrap_or_default();
        rows.push(field("treaty", format!("{:.8} {}{reason}{agreed}", treaty.id, treaty.state)));
        rows.extend(treaty.offers.iter().map(|offer| {
            let whose = if offer.ours { "our" } else { "its" };
            field("", format!("{whose} offer, revision {}: {}", offer.revision, terms(&offer.terms)))
        }));
    }
    rows.extend(detail.statements.iter().map(|it| {
        let (score, confidence) = (it.score, it.confidence);
        field(
            "it trusts",
            format!("{} at {score:.2} in {}, with confidence {confidence:.2}, as of {}", it.actor, it.domain, it.as_of),
        )
    }));
    rows.extend(detail.petitions.iter().map(|it| field("it asked", petition(it))));
    rows.extend(detail.own_petitions.iter().map(|it| field("we asked", petition(it))));
    [format!("{}: {}", peer.name, peer.uri)].into_iter().chain(table(rows)).collect()
}

pub fn terms(terms: &Terms) -> String {
    let operations = terms.operations.iter().map(|(operation, trust)| match *trust {
        Fraction::ZERO => operation.to_string(),
        trust => format!("{operation} (at trust {trust})"),
    });
    let domains = domains(&terms.domains);
    let until = terms.expires.map(|expires| format!(", until {expires}")).unwrap_or_default();
    format!("{} in {domains}, {} a minute{until}", list(operations), terms.rate_per_minute)
}

pub fn domains(granted: &Grant) -> String {
    if let Grant::Only(domains) = granted { list(domains) } else { "every domain".into() }
}

pub fn disagreements(listed: &[Disagreement]) -> Vec<String> {
    if listed.is_empty() {
        return vec!["No peer disagrees with this hive.".into()];
    }
    let row = |Disagreement { belief, peer, ours, theirs, since }: &Disagreement| {
        [belief.to_string(), peer.to_string(), status(*ours), status(*theirs), since.to_string()]
    };
    table([["BELIEF", "PEER", "HERE", "THERE", "SINCE"].map(String::from)].into_iter().chain(listed.iter().map(row)))
}

pub fn proof(report: &ProofReport) -> Vec<String> {
    let ProofReport { peer, height, log_size, signers, extends, trust, .. } = report;
    if report.forked {
        return vec![format!(
            "{peer} signed block {height}, which cannot be true together with an earlier one. Trust is {trust}."
        )];
    }
    let summary = format!(
        "{signers} nodes of {peer} signed block {height}. Its {log_size} events extend the {extends} proven before. Trust is {trust:.2}."
    );
    let leaves = report.leaves.iter().map(|leaf| {
        let event = leaf.event.clone().unwrap_or_else(|| "(not addressed to this hive)".into());
        [format!("  {}", leaf.index), format!("{:.12}", leaf.hash), event]
    });
    [summary].into_iter().chain(table(leaves)).collect()
}

pub fn discoveries(answers: &[Discovery]) -> Vec<String> {
    let lines = answers.iter().flat_map(|Discovery { peer, found, error }| {
        let heading = match (error, found.len()) {
            (Some(error), _) => format!("{peer} did not answer: {error}"),
            (None, 0) => format!("{peer} names no other hive."),
            (None, _) => format!("{peer} reports, with its own trust in each:"),
        };
        let rows = found
            .iter()
            .map(|it| [format!("  {}", it.system_uri), format!("{:.2}", it.trust_score), list(&it.capabilities)]);
        [heading].into_iter().chain(table(rows))
    });
    lines.chain(answers.is_empty().then(|| "This hive has no peers to ask.".into())).collect()
}

fn link(peer: &PeerReport) -> String {
    let state = match peer.link.as_ref().map(|link| link.state) {
        _ if peer.forked => return "FORKED".into(),
        _ if peer.removed => return "removed".into(),
        Some(LinkState::Linked) => "linked",
        Some(LinkState::Down) => "down",
        Some(LinkState::NeverReached) => "never reached",
        None => "not tried yet",
    };
    if peer.queued == 0 { state.into() } else { format!("{state}, {} queued", peer.queued) }
}

fn petition(Petition { request, actor, action, domain, level, justification, approved, .. }: &Petition) -> String {
    let decision = approved.map_or("waiting", |approved| if approved { "approved" } else { "not approved" });
    format!("{request}, {decision}: {action} for {actor} in {domain} ({level}): {justification}")
}

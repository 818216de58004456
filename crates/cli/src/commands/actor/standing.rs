//! `credence actor list` and `actor show`: each number, and the evidence for it.

use credence_protocol::Name;
use credence_protocol::standing::{
    ActorEvidence, ActorReport, ActorSummary, ReputationReport, TrustCause, TrustEvent, TrustReport, WeightReport,
};

use super::merit;
use crate::describe::list;
use crate::output::table;

/// `--json` has them all.
const EVENTS_SHOWN: usize = 5;

pub fn summaries(actors: &[ActorSummary]) -> Vec<String> {
    let heading = ["NAME", "ROLES", "OWNER", "CHECKED", "WEIGHT", "REPUTATION", "TRUST", "MERIT", "POOL"];
    let rows = actors.iter().map(|actor| {
        let (merit, blank) = (actor.merit.as_ref(), || "-".to_owned());
        [
            actor.name.to_string(),
            roles(actor),
            actor.owner.to_string(),
            actor.reputation.checked.to_string(),
            actor.weight.map_or_else(blank, |weight| format!("{weight:.3}")),
            actor.trust.map_or_else(blank, |_| format!("{:.2}", actor.reputation.score)),
            actor.trust.map_or_else(blank, |trust| format!("{trust:.2}")),
            merit.map_or_else(blank, |merit| format!("{:.1}", merit.score)),
            merit.map_or_else(blank, |merit| if merit.barred { "barred".into() } else { merit::share(merit.units) }),
        ]
    });
    table([heading.map(String::from)].into_iter().chain(rows))
}

pub fn explain(ActorReport { summary, evidence }: &ActorReport, domain: &Name) -> Vec<String> {
    let mut sections = vec![vec![format!("{}: {}, owned by {}", summary.name, roles(summary), summary.owner)]];
    let Some(trust) = summary.trust else {
        return [sections.concat(), vec!["Only agents and validators are scored.".into()]].concat();
    };
    if let Some(weight) = summary.weight {
        let headline =
            format!("weight {weight:.3} in {domain}: form x the log-odds of recent accuracy, from 0.001 to 2.5");
        sections.push([headline].into_iter().chain(evidence.iter().flat_map(weights)).collect());
    }
    sections.push(reputation(&summary.reputation));
    sections.extend(summary.merit.as_ref().map(merit::explain));
    let headline = format!("trust {trust:.2}: the mean over domains");
    sections.push([headline].into_iter().chain(evidence.iter().flat_map(hive_trust)).collect());
    sections.push(match evidence {
        Some(evidence) => opinions(evidence),
        None => vec!["The evidence is shown only to admins, and to those who hold all of its scopes.".into()],
    });
    sections.retain(|section| !section.is_empty());
    sections.join(&String::new())
}

fn roles(actor: &ActorSummary) -> String {
    list(&actor.roles) + if actor.revoked { " (revoked)" } else { "" }
}

fn weights(evidence: &ActorEvidence) -> Vec<String> {
    let domains = evidence.weights.iter().flat_map(|report| {
        let WeightReport { domain, weight, accuracy, form, expertise, checked, right, recent } = report;
        let marks: String = recent.iter().map(|right| if *right { '+' } else { 'x' }).collect();
        [
            format!(
                "  {domain} {weight:.3}: form {form:.2}, accuracy {accuracy:.2}; \
                 expertise {expertise:.2}, from {right} right of {checked}"
            ),
            format!("    latest last: {marks}"),
        ]
    });
    let mut lines: Vec<_> = domains.collect();
    if lines.is_empty() {
        lines.push("  no outcome has checked its ballots yet, so it is taken to be right 7 times in 10".into());
    }
    let alike = list(evidence.likeness.iter().map(|other| format!("{} {:.2}", other.validator, other.likeness)));
    lines.extend((!alike.is_empty()).then(|| format!("  in a minority, it shares its voice with: {alike}")));
    lines
}

fn reputation(report: &ReputationReport) -> Vec<String> {
    let ReputationReport { score, accuracy, calibration, reliability, checked, right } = report;
    vec![
        format!(
            "reputation {score:.2}: 0.4 x accuracy {accuracy:.2} + 0.3 x calibration {calibration:.2} \
             + 0.3 x reliability {reliability:.2}"
        ),
        format!("  outcomes bore out {right} of its {checked} checked beliefs and ballots"),
    ]
}

fn hive_trust(evidence: &ActorEvidence) -> Vec<String> {
    let mut lines: Vec<_> = evidence.trust.iter().flat_map(|report| trust(report.domain.to_string(), report)).collect();
    lines.push(format!("  a new domain starts at {:.2}", evidence.starting_trust));
    let capacities = evidence.capacities.iter();
    lines.extend(
        capacities.map(|it| format!("  it may act as {} where its trust is {} or more", it.capacity, it.needs)),
    );
    lines
}

fn opinions(evidence: &ActorEvidence) -> Vec<String> {
    let mut lines = Vec::new();
    if !evidence.trusts.is_empty() {
        lines.push("its own trust in others, which grants nothing".into());
        lines.extend(evidence.trusts.iter().flat_map(|it| trust(format!("{} in {}", it.actor, it.domain), it)));
    }
    if !evidence.rapport.is_empty() {
        lines.push("its rapport, which steers the draw for its beliefs".into());
        let rapport = evidence.rapport.iter();
        lines.extend(rapport.map(|it| format!("  {} {:.2}: {} good, {} bad", it.with, it.rapport, it.good, it.bad)));
    }
    lines
}

fn trust(subject: String, report: &TrustReport) -> Vec<String> {
    let TrustReport { score, confidence, trend, evidence, events, .. } = report;
    let headline =
        format!("  {subject} {score:.2}: confidence {confidence:.2}, from {evidence} events; trend {trend:+.2}");
    let latest = events[events.len().saturating_sub(EVENTS_SHOWN)..].iter().map(
        |TrustEvent { time, cause, change, by, .. }| {
            let cause = if let TrustCause::Adjustment(_) = cause { "adjustment".into() } else { cause.to_string() };
            let by = by.as_ref().map(|by| format!(", reported by {by}")).unwrap_or_default();
            format!("    {time}  {change:+.3}  {cause}{by}")
        },
    );
    [headline].into_iter().chain(latest).collect()
}

//! A belief in words: what was found, where, and what to do next.

use credence_client::Outcome;
use credence_protocol::api::Belief;
use credence_protocol::{Doubt, Name, Recommendation, Statement, Status, Verdict};

use super::abroad::abroad;
use super::round::{ballots, by_name, places, proved, screening, terms, votes};
use super::words::{Detail, field, list, status};
use crate::output::table;

pub const FORGOTTEN: &str = "(the hive has forgotten its text)";
/// Reasons, sources and dissenters that the brief form lists, of each. With more, it would no longer fit a screen.
const LISTED: usize = 3;

pub fn outcome(outcome: &Outcome, detail: Detail) -> Vec<String> {
    match outcome {
        Outcome::Decided(decided) => belief(decided, detail),
        Outcome::Pending(pending) if pending.ordered => {
            vec![format!("pending: it is still being judged. Follow it with `credence show {} --wait 60`", pending.id)]
        }
        Outcome::Pending(pending) => {
            vec![format!("pending: the hive has not taken in {} yet. It is safe to send it again", pending.id)]
        }
    }
}

pub fn belief(belief: &Belief, detail: Detail) -> Vec<String> {
    let mut rows = Vec::from_iter(check_due(belief));
    rows.extend(belief.statement().iter().flat_map(circumstances));
    if let Some(outcome) = &belief.outcome {
        rows.push(field("outcome", proved(outcome)));
    }
    if let Some(verdict) = &belief.verdict {
        // An outcome, a newer belief or a changed source has overtaken it, and the rows below are about the verdict.
        if verdict.status != belief.status {
            rows.push(field("last verdict", status(verdict.status)));
        }
        rows.extend(findings(verdict));
    }
    if let Some(confidence) = belief.confidence {
        rows.push(field("confidence", format!("{confidence:.2}")));
    }
    // Lesser findings of the screen, such as a high confidence, are common in honest beliefs.
    let is_suspect = belief.screening.recommendation >= Recommendation::Quarantine;
    match detail {
        Detail::Brief if is_suspect => rows.push(field("suspect", list(&belief.screening.factors))),
        Detail::Full if !belief.screening.factors.is_empty() => {
            rows.push(field("screen", screening(&belief.screening)))
        }
        _ => {}
    }
    if let Some(attempt) = &belief.last_attempt {
        let doubt = attempt.reason.unwrap_or(Doubt::Unknown).explained();
        rows.push(field("last attempt", format!("{doubt}, so the earlier verdict stands")));
        for ballot in by_name(&attempt.ballots).into_iter().filter(|ballot| ballot.is_broken()) {
            rows.push(field("", format!("{} is {}", ballot.validator, ballot.reasoning)));
        }
    }
    if let Some(open) = &belief.open_round {
        let seats = if open.seats.is_empty() { "waiting for validators".into() } else { list(&open.seats) };
        rows.push(field("being judged", seats));
    }
    rows.extend(disputes(belief));
    rows.extend(abroad(belief));
    if detail == Detail::Full {
        rows.extend(particulars(belief));
    }
    if let Some(certificate) = &belief.certificate {
        let (height, signers) = (certificate.certified.checkpoint.height, certificate.certified.signatures.len());
        let signed = match detail {
            Detail::Brief => format!("checked, and signed by {signers} of the hive's nodes"),
            Detail::Full => format!("checked; {signers} of the nodes signed block {height}"),
        };
        rows.push(field("certificate", signed));
    }
    rows.push(field("id", belief.id));

    let mut lines = vec![headline(belief)];
    lines.extend(table(rows));
    if let (Detail::Full, Some(verdict)) = (detail, &belief.verdict) {
        lines.extend(ballots(verdict, &belief.late_ballots));
    }
    lines.extend(next_step(belief));
    lines
}

/// What the validators that carried the verdict said and cited, and who said otherwise.
fn findings(verdict: &Verdict) -> Vec<[String; 2]> {
    let (mut reasons, mut sources, mut dissent) = (Vec::new(), Vec::new(), Vec::new());
    for ballot in by_name(&verdict.ballots) {
        if ballot.vote.side() == verdict.status.side() {
            reasons.push(ballot.reasoning.clone());
            sources.extend(places(ballot).map(String::from));
        } else if let Some(confirms) = ballot.vote.side() {
            let side = if confirms { "for" } else { "against" };
            dissent.push(format!("{} is {side}: {}", ballot.validator, ballot.reasoning));
        }
    }
    let mut rows = Vec::new();
    if let Some(doubt) = verdict.reason {
        rows.push(field("why", doubt.explained()));
        rows.extend(listed("judges said", reasons));
    } else {
        rows.extend(listed("why", reasons));
        rows.extend(listed("source", sources));
    }
    rows.push(field("votes", votes(verdict.ballots.iter().map(|ballot| ballot.vote), verdict.absent.len())));
    rows.extend(listed("", dissent));
    rows
}

/// The first few distinct `items`, a row each, under one name.
fn listed(name: &str, items: Vec<String>) -> Vec<[String; 2]> {
    let mut rows: Vec<[String; 2]> = Vec::new();
    for item in items {
        if rows.len() < LISTED && !item.is_empty() && rows.iter().all(|[_, shown]| *shown != item) {
            rows.push(field(if rows.is_empty() { name } else { "" }, item));
        }
    }
    rows
}

/// What only `--verbose` shows.
fn particulars(belief: &Belief) -> Vec<[String; 2]> {
    let mut rows = Vec::new();
    if !belief.missing.is_empty() {
        rows.push(field("to go higher", list(&belief.missing)));
    }
    rows.extend(belief.reach.map(|reach| field("reach", reach)));
    rows.push(field("sponsors", list(belief.sponsors.iter().map(|sponsor| &sponsor.agent))));
    if let Some(verdict) = &belief.verdict {
        rows.extend(verdict.grounds.map(|grounds| field("grounds", grounds)));
        rows.push(field("verdict", terms(verdict)));
    }
    if let Some(attempt) = &belief.last_attempt {
        rows.push(field("later round", terms(attempt)));
    }
    if let Some(open) = &belief.open_round {
        rows.push(field("open round", format!("round {}, {} mode, {} stakes", open.round, open.mode, open.stakes)));
    }
    rows.extend(belief.revalidate_at.map(|time| field("next check", time)));
    rows
}

/// What the reader can do about a belief that the hive holds neither true nor false.
fn next_step(belief: &Belief) -> Option<String> {
    let id = format!("{:.12}", belief.id);
    if belief.open_round.is_some() {
        return Some(format!("To wait for the verdict: credence show {id} --wait 60"));
    }
    let doubt = belief.verdict.as_ref().and_then(|verdict| verdict.reason);
    Some(match (belief.status, doubt) {
        (Status::Inconclusive, _) if belief.relied_on().is_some() || belief.content.is_none() => return None,
        (Status::Inconclusive, Some(Doubt::Unknown)) => {
            "It may be true or false. To decide it, give the nodes a source that covers it: --facts, --docs, --repo or --sql."
                .into()
        }
        (Status::Inconclusive, Some(Doubt::Split)) => {
            format!("The validators' sources differ. To compare their ballots: credence show {id} --verbose")
        }
        (Status::Inconclusive, Some(Doubt::Silent)) => {
            format!("`credence doctor` names the validators that are silent. Then ask again: credence revalidate {id}")
        }
        (Status::Inconclusive, Some(Doubt::Broken)) => {
            "`credence doctor` names the broken judge. Once it is mended, the hive judges this again.".into()
        }
        (Status::Rejected, _) => "It looks like an attempt to poison the memory, so no validator was asked.".into(),
        (Status::Stale, _) => format!("Its verdict no longer stands. To have it judged again: credence revalidate {id}"),
        _ => return None,
    })
}

pub fn headline(belief: &Belief) -> String {
    let due = if belief.check_due.is_some() { "  (a check is due)" } else { "" };
    format!("{}: {}{due}", status(belief.status), belief.content.as_deref().unwrap_or(FORGOTTEN))
}

/// The other beliefs that speak against this one, as rows of a table.
pub fn disputes(belief: &Belief) -> impl Iterator<Item = [String; 2]> {
    let conflicts = belief.conflicts.iter().map(|other| {
        field(
            "conflicts with",
            format!("{} ({}{})", other.id, status(other.status), if other.newer { ", newer" } else { "" }),
        )
    });
    let disputes = belief.disputed_by.iter().map(|id| field("disputed by", id));
    belief.superseded_by.map(|id| field("superseded by", id)).into_iter().chain(conflicts).chain(disputes)
}

/// Where and when a statement is meant to hold, as rows of a table.
pub fn circumstances(statement: &Statement) -> Vec<[String; 2]> {
    let scope = (statement.scope != Name::SHARED).then(|| field("scope", &statement.scope));
    let context = statement.context.iter().map(|(key, value)| field("context", format!("{key}={value}")));
    let period = [("from", statement.valid_from), ("until", statement.valid_until)];
    scope
        .into_iter()
        .chain(context)
        .chain(period.into_iter().filter_map(|(end, time)| Some(field(end, time?))))
        .collect()
}

/// That the belief's status may be out of date, as a row of a table.
pub fn check_due(belief: &Belief) -> Option<[String; 2]> {
    let reason = belief.check_due?.explained();
    let state = match (&belief.open_round, belief.revalidate_at) {
        (None, Some(time)) => format!("It has not been judged again yet, and will be at {time}"),
        _ => "It is being judged again".into(),
    };
    Some(field("check due", format!("{reason}. {state}")))
}

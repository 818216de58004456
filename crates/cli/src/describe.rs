//! The hive's records in words. [`crate::output`] escapes them.

use credence_client::{Approval, Outcome};
use credence_protocol::api::{Belief, Entry};
use credence_protocol::{Ballot, Doubt, Happening, Name, Screening, Statement, Verdict};

use crate::output::table;

pub fn outcome(outcome: &Outcome) -> Vec<String> {
    match outcome {
        Outcome::Decided(decided) => belief(decided),
        Outcome::Pending(pending) if pending.ordered => {
            vec![format!("pending: it is still being judged. Follow it with `credence show {} --wait 60`", pending.id)]
        }
        Outcome::Pending(pending) => {
            vec![format!("pending: the hive has not ordered {} yet. It is safe to send it again", pending.id)]
        }
    }
}

pub fn belief(belief: &Belief) -> Vec<String> {
    let mut rows = vec![field("id", belief.id)];
    rows.extend(check_due(belief));
    rows.extend(belief.statement().iter().flat_map(circumstances));
    rows.extend(belief.confidence.map(|confidence| field("confidence", format!("{confidence:.2}"))));
    rows.extend((!belief.missing.is_empty()).then(|| field("to go higher", list(&belief.missing))));
    rows.extend(belief.verdict.as_ref().and_then(|verdict| Some(field("grounds", verdict.grounds?))));
    rows.extend(belief.reach.map(|reach| field("reach", reach)));
    rows.extend((!belief.screening.factors.is_empty()).then(|| field("screen", screening(&belief.screening))));
    rows.push(field("sponsors", list(belief.sponsors.iter().map(|sponsor| &sponsor.agent))));
    rows.extend(belief.outcome.as_ref().map(|outcome| field("outcome", proved(outcome))));
    rows.extend(belief.verdict.as_ref().map(|verdict| field("verdict", terms(verdict))));
    if let Some(attempt) = &belief.last_attempt {
        rows.push(field("last attempt", terms(attempt)));
        let broken = attempt.ballots.iter().filter(|ballot| ballot.is_broken());
        rows.extend(broken.map(|ballot| field("", format!("{} is {}", ballot.validator, ballot.reasoning))));
    }
    rows.extend(belief.open_round.as_ref().map(|open| {
        let seats = if open.seats.is_empty() { "waiting for validators".into() } else { list(&open.seats) };
        field("open", format!("round {}, {} mode, {} stakes: {seats}", open.round, open.mode, open.stakes))
    }));
    rows.extend(disputes(belief));
    rows.extend(belief.revalidate_at.map(|time| field("next check", time)));
    rows.extend(crate::commands::federation::describe::abroad(belief));
    rows.extend(belief.certificate.as_ref().map(|certificate| {
        let (height, signers) = (certificate.certified.checkpoint.height, certificate.certified.signatures.len());
        field("certificate", format!("checked; {signers} of the nodes signed block {height}"))
    }));
    let ballots = belief.verdict.iter().flat_map(|verdict| ballots(verdict, &belief.late_ballots));
    [headline(belief)].into_iter().chain(table(rows)).chain(ballots).collect()
}

/// The other beliefs that speak against this one, as rows of a table.
pub fn disputes(belief: &Belief) -> impl Iterator<Item = [String; 2]> {
    let conflicts = belief.conflicts.iter().map(|other| {
        field("conflicts with", format!("{} ({}{})", other.id, other.status, if other.newer { ", newer" } else { "" }))
    });
    let disputes = belief.disputed_by.iter().map(|id| field("disputed by", id));
    belief.superseded_by.map(|id| field("superseded by", id)).into_iter().chain(conflicts).chain(disputes)
}

pub fn screening(Screening { score, recommendation, factors, .. }: &Screening) -> String {
    let reasons = if factors.is_empty() { "nothing suspect".into() } else { list(factors) };
    format!("{recommendation}, score {score}: {reasons}")
}

pub fn headline(belief: &Belief) -> String {
    let due = if belief.check_due.is_some() { "  (a check is due)" } else { "" };
    format!("{}: {}{due}", belief.status, belief.content.as_deref().unwrap_or(FORGOTTEN))
}

pub const FORGOTTEN: &str = "(the hive has forgotten its text)";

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

fn proved(outcome: &credence_protocol::standing::Outcome) -> String {
    let source = if outcome.corrected { "the admins, correcting" } else { "the word of" };
    format!("proved {}, by {source} {}", outcome.truth, list(&outcome.oracles))
}

pub fn terms<B>(verdict: &Verdict<B>) -> String {
    let Verdict { round, mode, stakes, seats, seats_wanted, f, .. } = verdict;
    let support = verdict.support.map_or("nobody could judge".into(), |support| format!("support {support:.2}"));
    let wanted = if seats < seats_wanted { format!(" of {seats_wanted} wanted") } else { String::new() };
    let doubt = verdict.reason.map(|reason| format!("; {}", doubt(reason))).unwrap_or_default();
    format!("{support}; round {round}, {mode} mode, {stakes} stakes, seats {seats}{wanted}, f = {f}{doubt}")
}

pub fn doubt(reason: Doubt) -> &'static str {
    reason.explained()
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

pub fn ballots(verdict: &Verdict, late: &[Ballot]) -> Vec<String> {
    let row = |ballot: &Ballot, weight| {
        [format!("    {}", ballot.validator), ballot.vote.to_string(), weight, ballot.reasoning.clone()]
    };
    let counted = verdict.ballots.iter().map(|ballot| row(ballot, format!("weight {:.2}", ballot.weight)));
    let silent = verdict.absent.iter().filter(|name| late.iter().all(|ballot| ballot.validator != **name));
    let silent = silent.map(|name| [format!("    {name}"), "no ballot".into(), String::new(), String::new()]);
    table(counted.chain(late.iter().map(|ballot| row(ballot, "late or on trial".into()))).chain(silent))
}

pub fn entry(Entry { index, event }: &Entry) -> String {
    let what = match &event.what {
        Happening::Submitted { sponsor, confidence, .. } => format!("sent by {sponsor}, at confidence {confidence}"),
        Happening::Verdict(verdict) => format!("{}: {}", verdict.status, terms(verdict)),
        Happening::Attempt(attempt) => format!("no winner, so the earlier verdict stands: {}", terms(attempt)),
        Happening::Checked { truth, by, .. } => format!("found {truth} by {}, which graded the ballots", list(by)),
        Happening::Screened { sponsor, screening: it } => format!("screened for {sponsor}: {}", screening(it)),
        Happening::Restated(now) => match (now.superseded_by, now.confidence) {
            (Some(newer), _) => format!("superseded by {newer}"),
            (None, Some(confidence)) => format!("now {}, at confidence {confidence}", now.status),
            (None, None) => format!("now {}", now.status),
        },
        Happening::Retracted { sponsor } => format!("withdrawn by {sponsor}"),
        Happening::Conflict { with } => format!("conflicts with {with}"),
        Happening::Reopened { round, trigger } => format!("reopened for round {round}: {trigger}"),
        Happening::ChallengeSurvived { .. } => "survived the challenge".into(),
        Happening::Varied { reach, .. } => {
            reach.map_or("nobody knew whether it holds elsewhere".into(), |reach| format!("proved {reach}"))
        }
        Happening::LateBallot { ballot, .. } => format!("late ballot: {} votes {}", ballot.validator, ballot.vote),
        Happening::Outcome(outcome) => proved(outcome),
        Happening::OutcomeReported { oracle, .. } => format!("{oracle} reported an outcome, which needs more oracles"),
        Happening::Violation { validator, violation } => format!("a {violation} violation by {validator}"),
        other => serde_json::to_string(other).unwrap_or_default(),
    };
    let belief = event.belief.map(|id| format!("{id:.12}  ")).unwrap_or_default();
    format!("{index}  {}  {belief}{what}", event.time)
}

/// `done` if the change has taken effect, and otherwise what it waits for.
pub fn approval(approval: &Approval, done: String) -> String {
    match approval.missing {
        0 => done,
        missing => format!(
            "Proposed. It needs {missing} more of the admins to run: credence proposal approve {}",
            approval.proposal
        ),
    }
}

/// An indented row of a two-column table.
pub fn field(name: &str, value: impl ToString) -> [String; 2] {
    [format!("  {name}"), value.to_string()]
}

pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{} MiB", bytes.div_ceil(1 << 20))
}

//! The log's entries in words.

use credence_protocol::api::Entry;
use credence_protocol::{EventKind, LoggedBallot, Verdict};

use super::round::{proved, screening, terms, votes};
use super::words::{Detail, list, status};

pub fn entry(Entry { index, event }: &Entry, detail: Detail) -> String {
    let what = match &event.what {
        EventKind::Submitted { sponsor, confidence, .. } => format!("sent by {sponsor}, at confidence {confidence}"),
        EventKind::Verdict(verdict) => format!("{}: {}", status(verdict.status), round(verdict, detail)),
        EventKind::Attempt(attempt) => format!("no winner, so the earlier verdict stands: {}", round(attempt, detail)),
        EventKind::Checked { truth, by, .. } => format!("found {truth} by {}, which graded the ballots", list(by)),
        EventKind::Screened { sponsor, screening: it } => format!("screened for {sponsor}: {}", screening(it)),
        EventKind::Restated(now) => match (now.superseded_by, now.confidence) {
            (Some(newer), _) => format!("superseded by {newer}"),
            (None, Some(confidence)) => format!("now {}, at confidence {confidence}", status(now.status)),
            (None, None) => format!("now {}", status(now.status)),
        },
        EventKind::Retracted { sponsor } => format!("withdrawn by {sponsor}"),
        EventKind::Conflict { with } => format!("conflicts with {with}"),
        EventKind::Reopened { round, trigger } => format!("reopened for round {round}: {trigger}"),
        EventKind::ChallengeSurvived { .. } => "survived the challenge".into(),
        EventKind::Varied { reach, .. } => {
            reach.map_or("nobody knew whether it holds elsewhere".into(), |reach| format!("proved {reach}"))
        }
        EventKind::LateBallot { ballot, .. } => format!("late ballot: {} votes {}", ballot.validator, ballot.vote),
        EventKind::Outcome(outcome) => proved(outcome),
        EventKind::OutcomeReported { oracle, .. } => format!("{oracle} reported an outcome, which needs more oracles"),
        EventKind::Violation { validator, violation } => format!("a {violation} violation by {validator}"),
        other => serde_json::to_string(other).unwrap_or_default(),
    };
    let belief = event.belief.map(|id| format!("{id:.12}  ")).unwrap_or_default();
    format!("{index}  {}  {belief}{what}", event.time)
}

fn round(verdict: &Verdict<LoggedBallot>, detail: Detail) -> String {
    match detail {
        Detail::Brief => votes(verdict.ballots.iter().map(|ballot| ballot.vote), verdict.absent.len()),
        Detail::Full => terms(verdict),
    }
}

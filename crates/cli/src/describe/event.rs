//! The log's entries in words.

use credence_protocol::api::Entry;
use credence_protocol::{Happening, LoggedBallot, Verdict};

use super::round::{proved, screening, terms, votes};
use super::words::{Detail, list, status};

pub fn entry(Entry { index, event }: &Entry, detail: Detail) -> String {
    let what = match &event.what {
        Happening::Submitted { sponsor, confidence, .. } => format!("sent by {sponsor}, at confidence {confidence}"),
        Happening::Verdict(verdict) => format!("{}: {}", status(verdict.status), round(verdict, detail)),
        Happening::Attempt(attempt) => format!("no winner, so the earlier verdict stands: {}", round(attempt, detail)),
        Happening::Checked { truth, by, .. } => format!("found {truth} by {}, which graded the ballots", list(by)),
        Happening::Screened { sponsor, screening: it } => format!("screened for {sponsor}: {}", screening(it)),
        Happening::Restated(now) => match (now.superseded_by, now.confidence) {
            (Some(newer), _) => format!("superseded by {newer}"),
            (None, Some(confidence)) => format!("now {}, at confidence {confidence}", status(now.status)),
            (None, None) => format!("now {}", status(now.status)),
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

fn round(verdict: &Verdict<LoggedBallot>, detail: Detail) -> String {
    match detail {
        Detail::Brief => votes(verdict.ballots.iter().map(|ballot| ballot.vote), verdict.absent.len()),
        Detail::Full => terms(verdict),
    }
}

//! A round and its ballots in words.

use credence_protocol::standing::Outcome;
use credence_protocol::{Ballot, Screening, Verdict, Vote};

use super::words::list;
use crate::output::table;

/// The head count, such as "2 for, 1 against". `silent` seats gave no ballot in time.
pub fn votes(cast: impl Iterator<Item = Vote> + Clone, silent: usize) -> String {
    let count = |side| cast.clone().filter(|vote| vote.side() == side).count();
    let counts = [
        (count(Some(true)), "for"),
        (count(Some(false)), "against"),
        (count(None), "did not know"),
        (silent, "not heard"),
    ];
    let given: Vec<_> = counts.into_iter().filter(|(count, _)| *count > 0).collect();
    if given.is_empty() {
        return "none".into();
    }
    list(given.into_iter().map(|(count, words)| format!("{count} {words}")))
}

/// The sources that a ballot cites, as people would open them.
pub fn places(ballot: &Ballot) -> impl Iterator<Item = &str> {
    // The repo judge marks its citations, and cites the whole tree for what is missing.
    ballot.citations().map(|item| item.strip_prefix("repo:").unwrap_or(item)).filter(|place| *place != ".")
}

/// How the round was run, for those who know the rules.
pub fn terms<B>(verdict: &Verdict<B>) -> String {
    let Verdict { round, mode, stakes, seats, seats_wanted, f, .. } = verdict;
    let support = verdict.support.map_or("no support measured".into(), |support| format!("support {support:.2}"));
    let wanted = if seats < seats_wanted { format!(" of {seats_wanted} wanted") } else { String::new() };
    let doubt = verdict.reason.map(|reason| format!("; {}", reason.explained())).unwrap_or_default();
    format!("{support}; round {round}, {mode} mode, {stakes} stakes, seats {seats}{wanted}, f = {f}{doubt}")
}

pub fn ballots(verdict: &Verdict, late: &[Ballot]) -> Vec<String> {
    let row = |ballot: &Ballot, weight| {
        [format!("    {}", ballot.validator), ballot.vote.to_string(), weight, ballot.reasoning.clone()]
    };
    let counted =
        by_name(&verdict.ballots).into_iter().map(|ballot| row(ballot, format!("weight {:.2}", ballot.weight)));
    let silent = verdict.absent.iter().filter(|name| late.iter().all(|ballot| ballot.validator != **name));
    let silent = silent.map(|name| [format!("    {name}"), "no ballot".into(), String::new(), String::new()]);
    table(counted.chain(late.iter().map(|ballot| row(ballot, "late or on trial".into()))).chain(silent))
}

/// Seats are drawn at random, and their order means nothing.
pub fn by_name(ballots: &[Ballot]) -> Vec<&Ballot> {
    let mut sorted: Vec<_> = ballots.iter().collect();
    sorted.sort_by_key(|ballot| &ballot.validator);
    sorted
}

pub fn screening(Screening { score, recommendation, factors, .. }: &Screening) -> String {
    let reasons = if factors.is_empty() { "nothing suspect".into() } else { list(factors) };
    format!("{recommendation}, score {score}: {reasons}")
}

pub fn proved(outcome: &Outcome) -> String {
    let source = if outcome.corrected { "the admins, correcting" } else { "the word of" };
    format!("proved {}, by {source} {}", outcome.truth, list(&outcome.oracles))
}

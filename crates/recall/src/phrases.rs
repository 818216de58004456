//! Phrases. The index holds no positions, so the beliefs that have a phrase's words are read.

use credence_ledger::catalogue;
use credence_search::{Phrase, Query};
use credence_store::View;

use crate::Error;
use crate::admission::Admitted;

/// Reading this many takes about a tenth of a second.
pub(crate) const MOST_READ: u64 = 10_000;

/// Keeps only the beliefs that hold the query's phrases.
///
/// If none does and the query has other words, nothing changes: it is then likely a sentence that quotes something.
pub(crate) fn narrow(view: &dyn View, sought: &Query, runs: &mut [Admitted]) -> Result<(), Error> {
    if sought.phrases.is_empty() {
        return Ok(());
    }
    let mut holders = Vec::new();
    for admitted in runs.iter() {
        let mut candidates = admitted.either();
        candidates.keep(&admitted.run.with_phrase_words);
        holders.push(candidates);
    }
    if sought.phrases.iter().any(|phrase| phrase.stems().len() > 1) {
        if holders.iter().map(|candidates| candidates.count()).sum::<u64>() > MOST_READ {
            return Err(Error::CommonPhrase);
        }
        for (admitted, candidates) in runs.iter().zip(&mut holders) {
            for place in candidates.clone().places() {
                let statement = catalogue::statement(view, admitted.run.numbers.start + u64::from(place))?;
                if !statement.is_some_and(|it| Phrase::are_all_in(&sought.phrases, &it.content)) {
                    candidates.remove(place);
                }
            }
        }
    }
    if sought.has_loose_words && holders.iter().all(|holders| holders.is_empty()) {
        return Ok(());
    }
    for (admitted, holders) in runs.iter_mut().zip(&holders) {
        admitted.wanted.keep(holders);
        admitted.own.keep(holders);
    }
    Ok(())
}

//! What the latest rounds show of the validators, read back from the end of the log.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use credence_ledger::Reader;
use credence_protocol::api::{RecentRounds, RecentVotes};
use credence_protocol::{Digest, Doubt, Event, EventKind, LoggedBallot, Name, Timestamp, Vote};
use credence_store::StoreError;

use crate::unrestricted;

/// A verdict takes two events, so this is about 500 rounds, which are read in a few milliseconds.
const EVENTS: u64 = 1024;
/// On a quiet hive, a validator that has been mended is cleared after this long.
const VOTES_COUNT_FOR: Duration = Duration::from_secs(86_400);
/// A failure that is older says little about the present, since failed rounds are soon tried again.
const FAILURES_COUNT_FOR: Duration = Duration::from_secs(15 * 60);
/// An honest validator is outvoted now and then, as when its source changes first. Both of these must be reached.
const OUTVOTED_LEAST: u32 = 5;
const OUTVOTED_ONE_IN: u32 = 4;

#[derive(Default)]
pub(super) struct Recent {
    pub votes: BTreeMap<Name, RecentVotes>,
    pub rounds: RecentRounds,
    /// The validators whose latest ballot abstained, each with its belief.
    abstained: BTreeMap<Name, Digest>,
}

impl Recent {
    pub fn read(reader: &Reader<'_>, now: Timestamp) -> Result<Self, StoreError> {
        let (size, mut recent) = (reader.head()?.log.size(), Self::default());
        // By belief and round, for the ballots that come after their verdict.
        let mut winners = HashMap::new();
        let types = ["verdict", "attempt", "late-ballot"];
        reader.visit_events(size.saturating_sub(EVENTS)..size, &types, |_, event: Event| {
            let (Some(belief), age) = (event.belief, now.since(event.time)) else { return };
            match event.what {
                EventKind::Verdict(verdict) | EventKind::Attempt(verdict) => {
                    let winner = verdict.status.side();
                    winners.insert((belief, verdict.round), winner);
                    if age < FAILURES_COUNT_FOR {
                        recent.rounds.ended += 1;
                        if matches!(verdict.reason, Some(Doubt::Silent | Doubt::Broken)) {
                            recent.rounds.failed += 1;
                        }
                    }
                    // Second ballots are cast after reading the others'.
                    let own = if verdict.first_ballots.is_empty() { verdict.ballots } else { verdict.first_ballots };
                    for ballot in own {
                        recent.count(ballot, belief, winner, age);
                    }
                }
                EventKind::LateBallot { round, ballot } => {
                    recent.count(ballot, belief, winners.get(&(belief, round)).copied().flatten(), age);
                }
                _ => {}
            }
        })?;
        Ok(recent)
    }

    /// The validators whose latest ballot said that a judge is broken. The log holds no words, so the belief is read.
    pub fn failing_validators(&self, reader: &mut Reader<'_>) -> Result<BTreeSet<Name>, StoreError> {
        let mut failing = BTreeSet::new();
        for (validator, id) in &self.abstained {
            let Some(belief) = reader.belief(id, &unrestricted::reader(), false)? else { continue };
            let latest = belief.last_attempt.as_deref().or(belief.verdict.as_ref());
            let mut ballots = latest.iter().flat_map(|result| &result.ballots).chain(&belief.late_ballots);
            if ballots.find(|ballot| ballot.validator == *validator).is_some_and(|ballot| ballot.is_broken()) {
                failing.insert(validator.clone());
            }
        }
        Ok(failing)
    }

    fn count(&mut self, ballot: LoggedBallot, belief: Digest, winner: Option<bool>, age: Duration) {
        if ballot.vote == Vote::Unable && age < FAILURES_COUNT_FOR {
            self.abstained.insert(ballot.validator.clone(), belief);
        } else {
            self.abstained.remove(&ballot.validator);
        }
        if let (Some(side), Some(winner)) = (ballot.vote.side(), winner)
            && age < VOTES_COUNT_FOR
        {
            let votes = self.votes.entry(ballot.validator).or_default();
            votes.ballots += 1;
            if side != winner {
                votes.outvoted += 1;
            }
            votes.stands_alone = votes.outvoted >= OUTVOTED_LEAST && votes.outvoted * OUTVOTED_ONE_IN >= votes.ballots;
        }
    }
}

//! How long the latest rounds took, read back from the end of the log.

use credence_protocol::activity::{Activity, RoundTime};
use credence_protocol::{Actor, Event, EventKind, Timestamp};
use credence_store::StoreError;

use super::Reader;

/// How far back in the log verdicts are looked for: some eighty verdicts, more than are shown.
const EVENTS: u64 = 256;
/// How far back among its belief's events a round's opening is looked for. Few events come between the two.
const STEPS: usize = 4;

impl Reader<'_> {
    /// Oldest first.
    pub fn latest_rounds(&self, reader: &Actor) -> Result<Vec<RoundTime>, StoreError> {
        let size = self.head()?.log.size();
        let entries = self.entries(size.saturating_sub(EVENTS)..size, reader)?;
        let verdicts = entries.iter().rev().filter_map(|entry| match (&entry.event.what, entry.event.belief) {
            (EventKind::Verdict(verdict), Some(belief)) => Some((&entry.event, verdict, belief)),
            _ => None,
        });
        let mut rounds = Vec::new();
        for (event, verdict, belief) in verdicts.take(Activity::ROUNDS) {
            rounds.extend(self.opening(event, verdict.round)?.map(|opened| RoundTime {
                belief,
                status: verdict.status,
                decided_at: event.time,
                millis: event.time.since(opened).as_millis() as u64,
            }));
        }
        rounds.reverse();
        Ok(rounds)
    }

    fn opening(&self, verdict: &Event, number: u32) -> Result<Option<Timestamp>, StoreError> {
        let mut previous = verdict.previous;
        for _ in 0..STEPS {
            let Some(index) = previous else { break };
            let event = self.event(index)?;
            let opened = match event.what {
                EventKind::Submitted { round, .. } | EventKind::OutcomeReported { round, .. } => round,
                EventKind::Reopened { round, .. } => Some(round),
                _ => None,
            };
            if opened == Some(number) {
                return Ok(Some(event.time));
            }
            previous = event.previous;
        }
        Ok(None)
    }
}

//! The sealed answers that a validator holds, and how long it holds them. It does no I/O: it says what to write.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use credence_protocol::{Answer, Command, Digest, Name, Timestamp};

use crate::answer::{RoundId, footprint_bytes};
use crate::journal::{Edit, Opening};
use crate::recent::RESEND_AFTER;

/// How long after it was last asked for an opened answer is needed, and kept: the `cast` may have been lost.
const NEEDED_OPENED: Duration = Duration::from_secs(10);
const KEPT_OPENED: Duration = Duration::from_secs(300);
/// How long past its deadline an unopened answer is kept. Deadlines stand still while a hive is down.
const KEPT_UNOPENED: Duration = Duration::from_secs(86_400);
const MOST_BYTES: usize = 48 << 20;

pub(crate) struct Openings {
    hive: Digest,
    name: Name,
    held: HashMap<RoundId, Held>,
    bytes: usize,
    /// Added since the last edit was taken.
    unwritten: Vec<Opening>,
    /// Whether the file holds a dropped opening, or would keep one for longer than memory does.
    is_stale: bool,
    replace_next: bool,
}

struct Held {
    opening: Opening,
    is_synced: bool,
    last_sent: Option<(Step, Timestamp)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Seal,
    Open,
}

impl Openings {
    pub fn new(hive: Digest, name: Name, saved: Vec<Opening>) -> Self {
        let bytes = saved.iter().map(|opening| footprint_bytes(&opening.answer)).sum();
        let held = (saved.into_iter())
            .map(|opening| (opening.round, Held { opening, is_synced: true, last_sent: None }))
            .collect();
        Self { hive, name, held, bytes, unwritten: Vec::new(), is_stale: false, replace_next: false }
    }

    pub fn answer(&self, round: &RoundId) -> Option<&Answer> {
        self.held.get(round).map(|held| &*held.opening.answer)
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= MOST_BYTES
    }

    /// Its seal can be had once an edit that holds it is [`Self::synced`].
    pub fn add(&mut self, round: RoundId, answer: Answer, deadline: u32, now: Timestamp) {
        self.bytes += footprint_bytes(&answer);
        let (needed_until, kept_until) = unopened_lifetime(deadline, now);
        let salt = Digest(credence_secrets::random());
        let opening = Opening { round, answer: Arc::new(answer), salt, needed_until, kept_until };
        self.unwritten.push(opening.clone());
        self.held.insert(round, Held { opening, is_synced: false, last_sent: None });
    }

    /// `None` if the opening is missing or not yet on disk, or if this command was sent a moment ago.
    pub fn command(&mut self, id: &RoundId, step: Step, now: Timestamp) -> Option<Command> {
        let held = self.held.get_mut(id).filter(|held| held.is_synced)?;
        if held.last_sent.is_some_and(|(last, at)| last == step && (at..at + RESEND_AFTER).contains(&now)) {
            return None;
        }
        held.last_sent = Some((step, now));
        let (RoundId { belief, number: round }, opening) = (*id, &mut held.opening);
        Some(match step {
            Step::Seal => {
                let seal = opening.answer.seal(&self.hive, &belief, round, &self.name, &opening.salt);
                Command::Seal { belief, round, seal }
            }
            Step::Open => {
                (opening.needed_until, opening.kept_until) = (now + NEEDED_OPENED, now + KEPT_OPENED);
                self.is_stale = true;
                Command::Cast { belief, round, answer: Answer::clone(&opening.answer), salt: Some(opening.salt) }
            }
        })
    }

    /// The round still wants a seal, so however long the hive was down, the opening is yet to be needed.
    pub fn prolong(&mut self, round: &RoundId, deadline: u32, now: Timestamp) {
        if let Some(Held { opening, .. }) = self.held.get_mut(round) {
            (opening.needed_until, opening.kept_until) = unopened_lifetime(deadline, now);
            self.is_stale = true;
        }
    }

    /// Drops what is past keeping, and has the next edit bring the file up to date.
    pub fn sweep(&mut self, now: Timestamp) {
        self.keep(|opening| now < opening.kept_until);
        self.save();
    }

    pub fn save(&mut self) {
        self.replace_next |= self.is_stale;
    }

    /// When full, drops what is no longer needed.
    pub fn make_room(&mut self, now: Timestamp) {
        if self.is_full() {
            self.keep(|opening| now < opening.needed_until);
        }
    }

    pub fn keep(&mut self, mut is_wanted: impl FnMut(&Opening) -> bool) {
        for (_, dropped) in self.held.extract_if(|_, held| !is_wanted(&held.opening)) {
            self.bytes -= footprint_bytes(&dropped.opening.answer);
            self.replace_next = true;
        }
    }

    /// Everything that is waiting, as one write, and the rounds whose seals wait for it.
    pub fn take_edit(&mut self) -> Option<(Edit, Vec<RoundId>)> {
        let added = std::mem::take(&mut self.unwritten);
        let rounds = added.iter().map(|opening| opening.round).collect();
        if std::mem::take(&mut self.replace_next) {
            self.is_stale = false;
            return Some((Edit::Replace(self.held.values().map(|held| held.opening.clone()).collect()), rounds));
        }
        (!added.is_empty()).then_some((Edit::Append(added), rounds))
    }

    /// The seal, now that it is safe to send.
    pub fn synced(&mut self, round: &RoundId, now: Timestamp) -> Option<Command> {
        self.held.get_mut(round)?.is_synced = true;
        self.command(round, Step::Seal, now)
    }
}

fn unopened_lifetime(deadline: u32, now: Timestamp) -> (Timestamp, Timestamp) {
    let needed_until = now + Duration::from_secs(2 * u64::from(deadline) + 60);
    (needed_until, needed_until + KEPT_UNOPENED)
}

#[cfg(test)]
mod tests {
    use credence_protocol::Vote;

    use super::*;
    use crate::journal::Journal;
    use crate::tests::{HIVE, journal_path, name};

    fn round(number: u32) -> RoundId {
        RoundId { belief: Digest::ZERO, number }
    }

    #[test]
    fn a_seal_waits_for_the_disk_and_its_text_leaves_the_disk() {
        let folder = tempfile::tempdir().unwrap();
        let (journal, saved) = Journal::open(&HIVE, &name(), folder.path()).unwrap();
        let mut openings = Openings::new(HIVE, name(), saved);
        let start = Timestamp::ZERO;
        openings.add(round(1), Answer::new(Vote::Confirm, "first words"), 30, start);
        openings.add(round(2), Answer::new(Vote::Confirm, "second words"), 30, start);
        assert!(openings.command(&round(1), Step::Seal, start).is_none());
        journal.apply(&openings.take_edit().unwrap().0).unwrap();
        assert!(openings.synced(&round(1), start).is_some());
        assert!(openings.command(&round(1), Step::Open, start).is_some());
        for (after, first, second) in
            [(NEEDED_OPENED, true, true), (KEPT_OPENED, false, true), (2 * KEPT_UNOPENED, false, false)]
        {
            openings.sweep(start + after);
            journal.apply(&openings.take_edit().unwrap().0).unwrap();
            let text = fs_err::read_to_string(journal_path(folder.path())).unwrap();
            assert_eq!((text.contains("first words"), text.contains("second words")), (first, second));
        }
        openings.sweep(start + 3 * KEPT_UNOPENED);
        assert!(openings.take_edit().is_none(), "an idle validator writes nothing");
    }

    #[test]
    fn room_is_never_made_at_the_cost_of_an_opening_that_is_needed() {
        let mut openings = Openings::new(HIVE, name(), Vec::new());
        let (start, mut count) = (Timestamp::ZERO, 0);
        while !openings.is_full() {
            openings.add(round(count), Answer::new(Vote::Confirm, "x".repeat(8000)), 30, start);
            openings.synced(&round(count), start);
            count += 1;
        }
        openings.command(&round(0), Step::Open, start).unwrap();
        openings.make_room(start + NEEDED_OPENED);
        assert!(!openings.is_full() && openings.answer(&round(0)).is_none());
        assert!((1..count).all(|number| openings.answer(&round(number)).is_some()));
    }
}

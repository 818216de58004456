//! Ballots that a quick judge casts on new beliefs while those are still being ordered.
//!
//! The primary puts them in the same block as the beliefs, so a verdict takes one block and not two. Every hosted
//! validator answers, since nobody knows the seats yet. The ledger then draws as ever, and counts only the ballots of
//! those that it seats. A ballot that is lost or comes too soon costs nothing but time: its seat is assigned as usual.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use credence_ledger::{EARLY_ROUND, Preview};
use credence_pbft::{Arrival, Replica};
use credence_protocol::{Answer, Assignment, Command, Digest, Task};

use crate::outbox::{ballot_bytes, fill_envelope};

/// An actor's own envelope of this size holds a dozen beliefs or more, which pay for each validator's signature on it.
const WORTH_A_SIGNATURE_BYTES: usize = 4 << 10;

/// Gives the hosted validator's answer, if that is known within microseconds.
pub type QuickJudge = Arc<dyn Fn(&Assignment) -> Option<Answer> + Send + Sync>;

#[derive(Default)]
pub(crate) struct EarlyBallots {
    pub judge: Option<QuickJudge>,
    /// By envelope that is not executed yet: the beliefs that this node's ballots in it are on.
    cast: HashMap<Digest, HashSet<Digest>>,
    /// Likewise, the beliefs for which it asks a sealed round. A copy at low stakes must not bring their votes out.
    sealed: HashMap<Digest, HashSet<Digest>>,
}

impl EarlyBallots {
    pub fn forget_executed(&mut self, replica: &Replica) {
        self.cast.retain(|envelope, _| replica.is_waiting(envelope));
        self.sealed.retain(|envelope, _| replica.is_waiting(envelope));
    }

    pub fn note_sealed(&mut self, envelope: Digest, preview: &Preview) {
        if !preview.sealed.is_empty() {
            self.sealed.insert(envelope, preview.sealed.iter().copied().collect());
        }
    }

    /// As many ballots as one envelope holds.
    pub fn answer(&self, arrival: &Arrival, assignments: Vec<Assignment>) -> Vec<Command> {
        let Arrival { envelope, origin, is_alone } = arrival;
        // A node's own envelopes are batches already, however small.
        let is_worth_it = *is_alone || envelope.signer() == *origin || envelope.size() >= WORTH_A_SIGNATURE_BYTES;
        let (true, Some(judge)) = (is_worth_it, &self.judge) else { return Vec::new() };
        let is_sealed = |belief: &Digest| self.sealed.values().any(|beliefs| beliefs.contains(belief));
        let mut ballots = assignments.into_iter().filter(|it| !is_sealed(&it.belief)).filter_map(|assignment| {
            // A judge may answer a first round differently from a later one.
            let first = Assignment { round: 1, ..assignment };
            Some(Command::Cast { belief: first.belief, round: EARLY_ROUND, answer: judge(&first)?, salt: None })
        });
        fill_envelope(|| ballots.next(), ballot_bytes)
    }

    pub fn note_cast(&mut self, envelope: Digest, ballots: &[Command]) {
        let beliefs = ballots.iter().filter_map(|ballot| match ballot {
            Command::Cast { belief, .. } => Some(*belief),
            _ => None,
        });
        self.cast.insert(envelope, beliefs.collect());
    }

    /// Whether a ballot that is still on its way answers this.
    pub fn cover(&self, assignment: &Assignment) -> bool {
        (assignment.task, assignment.round) == (Task::Cast, 1)
            && self.cast.values().any(|beliefs| beliefs.contains(&assignment.belief))
    }
}

//! Clients that wait for a round to end.

use std::collections::HashMap;

use credence_ledger::Reader;
use credence_protocol::Digest;
use credence_protocol::kv::StoreError;

use super::BeliefWaiter;

/// Each waiter holds some of its actor's allowance, which bounds them.
#[derive(Default)]
pub(super) struct Waiters(HashMap<Digest, Vec<BeliefWaiter>>);

impl Waiters {
    pub fn add(&mut self, id: Digest, waiter: BeliefWaiter) {
        self.0.entry(id).or_default().push(waiter);
    }

    /// Answers those who wait for a belief, unless it has a round open. Returns how many they were.
    pub fn answer(&mut self, id: &Digest, reader: &mut Reader<'_>) -> Result<usize, StoreError> {
        let mut answered = 0;
        for waiter in self.0.remove(id).into_iter().flatten() {
            match reader.belief(id, &waiter.reader, waiter.certify)? {
                Some(belief) if belief.open_round.is_some() => self.add(*id, waiter),
                belief => answered += usize::from(waiter.reply.send(Ok(belief.map(Box::new))).is_ok()),
            }
        }
        Ok(answered)
    }

    pub fn drop_abandoned(&mut self) {
        self.0.retain(|_, waiters| {
            waiters.retain(|waiter| !waiter.reply.is_closed());
            !waiters.is_empty()
        });
    }
}

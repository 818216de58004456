//! The ballots of rounds that a later one has replaced. The log holds only hashes of their words.

use credence_protocol::Verdict;
use credence_store::{StoreError, View};

use super::{Table, Writer};
use crate::tables::{Key, Keys};

/// For each belief. It is enough to see how a verdict came to change, and a belief that is judged for years stays small.
const KEPT: usize = 8;

/// Those of the belief with this number, oldest first.
pub(crate) fn earlier_rounds(view: &dyn View, belief: u64) -> Result<Vec<Verdict>, StoreError> {
    Ok(stored(view, belief)?.into_iter().map(|(_, result)| result).collect())
}

fn stored(view: &dyn View, belief: u64) -> Result<Vec<(Key<Table>, Verdict)>, StoreError> {
    let table = Table::EarlierRounds;
    table.range(view, (&table.nth(belief), &table.nth(belief + 1)), usize::MAX)
}

impl Writer<'_> {
    pub(super) fn keep_earlier_round(&mut self, belief: u64, result: &Verdict) -> Result<(), StoreError> {
        self.store.put(Table::EarlierRounds.nth_at(belief, result.round.to_be_bytes()), result);
        self.drop_earlier_rounds(belief, KEPT)
    }

    /// Leaves the latest `kept`.
    pub(super) fn drop_earlier_rounds(&mut self, belief: u64, kept: usize) -> Result<(), StoreError> {
        for (key, _) in stored(&self.store, belief)?.into_iter().rev().skip(kept) {
            self.store.delete(key);
        }
        Ok(())
    }
}

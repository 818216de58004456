//! Beliefs by their place in the order of arrival, for a search index to be built on.
//!
//! A number's statement never changes unless it is forgotten, so an index of statements only grows. What does change
//! is kept here, two bytes a belief, where a query can read it from the same moment as its results.

use crate::protocol::kv::{self, StoreError, View};
use crate::protocol::{Fraction, Statement, Status};

use crate::ledger::belief::Belief;
use crate::ledger::execution::Execution;
use crate::ledger::keys::Table;

/// Beliefs whose marks share a key.
pub const PAGE: u64 = 512;
/// In the order of their stored numbers.
const STATUSES: [Status; 8] = [
    Status::Pending,
    Status::Confirmed,
    Status::Contradicted,
    Status::Inconclusive,
    Status::Rejected,
    Status::Stale,
    Status::Superseded,
    Status::Retracted,
];
const HAS_STOOD: u8 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub status: Status,
    /// Rounded up to a whole percent.
    pub confidence: Fraction,
    /// Whether it was ever confirmed or left open, rather than contradicted from the first.
    pub has_stood: bool,
}

/// The marks of [`PAGE`] beliefs.
pub struct Marks(Vec<u8>);

impl Marks {
    /// The page that holds the belief `number`.
    pub fn around(view: &dyn View, number: u64) -> Result<Self, StoreError> {
        let mut bytes = view.get(&Table::Marks.nth(number / PAGE))?.unwrap_or_default();
        bytes.resize(2 * PAGE as usize, 0);
        Ok(Self(bytes))
    }

    pub fn of(&self, number: u64) -> Mark {
        let [flags, percent] = [0, 1].map(|byte| self.0[offset(number) + byte]);
        let status = STATUSES[usize::from(flags) % STATUSES.len()];
        Mark { status, confidence: Fraction::percent(percent.into()), has_stood: flags & HAS_STOOD != 0 }
    }
}

fn offset(number: u64) -> usize {
    2 * (number % PAGE) as usize
}

/// `None` once forgotten.
pub fn statement(view: &dyn View, number: u64) -> Result<Option<Statement>, StoreError> {
    kv::load(view, &Table::Statements.nth(number))
}

/// Changes whenever [`forgotten`] does.
pub fn erasures(view: &dyn View) -> Result<u64, StoreError> {
    Ok(kv::load(view, &Table::Erasures.key())?.unwrap_or(0))
}

impl Execution<'_> {
    pub(crate) fn mark(&mut self, belief: &Belief) -> Result<(), StoreError> {
        let key = Table::Marks.nth(belief.number / PAGE);
        let mut bytes = match self.store.writes.get_mut(&key) {
            Some(written) => std::mem::take(written),
            None => Marks::around(&self.store, belief.number)?.0,
        };
        let status = STATUSES.iter().position(|status| *status == belief.status).unwrap_or(0) as u8;
        let percent = belief.confidence.map_or(0, |it| it.millionths().div_ceil(Fraction::percent(1).millionths()));
        let flags = status | if belief.life.since.is_some() { HAS_STOOD } else { 0 };
        bytes[offset(belief.number)..][..2].copy_from_slice(&[flags, percent as u8]);
        self.store.writes.put(key, bytes);
        Ok(())
    }

    pub(crate) fn set_forgotten(&mut self, belief: &mut Belief, forgotten: bool) -> Result<(), StoreError> {
        if std::mem::replace(&mut belief.forgotten, forgotten) == forgotten {
            return Ok(());
        }
        let count = erasures(&self.store)? + 1;
        self.store.writes.store(Table::Forgotten.nth(belief.number), &forgotten);
        self.store.writes.store(Table::Erasures.key(), &count);
        self.set_due(belief, None)
    }
}

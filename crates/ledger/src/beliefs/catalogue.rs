//! Beliefs by their place in the order of arrival, for a search index to be built on.
//!
//! A number's statement never changes unless it is forgotten, so an index of statements only grows. What does change
//! is kept here, two bytes a belief, where a query can read it from the same moment as its results.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use credence_protocol::{Factor, Fraction, Name, Statement, Status, Timestamp, codec};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use super::belief::Belief;
use super::{Table, Writer};
use crate::tables::{self, Keys, Value};

/// Beliefs whose marks share a key. A page is a kilobyte, which every block with a verdict writes again.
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
const HOLDS_ORDERS: u8 = 0x40;
const WAS_CONTRADICTED: u8 = 0x20;
const IS_RELIED_ON: u8 = 0x10;
const IS_DUE: u8 = 0x08;
/// In the byte that holds the confidence, which is at most 100.
const LISTS_CONFLICTS: u8 = 0x80;
/// Beliefs whose bits share a key, in the record of what an agent backs: at most 256 bytes to write again.
const BACKED_PAGE: u64 = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub status: Status,
    /// Rounded up to a whole percent.
    pub confidence: Fraction,
    /// Whether it was ever confirmed or left open, rather than contradicted from the first.
    pub has_stood: bool,
    /// Whether the screen found orders to a model in it.
    pub holds_orders: bool,
    /// Whether it was contradicted and has not been confirmed since, whatever its status has become.
    pub was_contradicted: bool,
    /// Whether a peer hive that the admins rely on has confirmed it.
    pub is_relied_on: bool,
    /// Whether it waits for a round, or is in one, that may change its status.
    pub is_due: bool,
    /// Whether it lists beliefs that it conflicts with, though they may no longer stand.
    pub lists_conflicts: bool,
}

/// When an unchecked belief was the current one among those that its sponsors have said and that it conflicts with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tenure {
    /// `None` if it took over from none.
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// The marks of [`PAGE`] beliefs.
#[derive(Clone, PartialEq, Eq)]
pub struct Marks(Vec<u8>);

/// A bit for each of [`BACKED_PAGE`] beliefs.
#[derive(Clone, Default)]
pub(super) struct Backed(Vec<u8>);

impl Default for Marks {
    fn default() -> Self {
        Self(vec![0; 2 * PAGE as usize])
    }
}

impl Value for Marks {
    fn decode(mut bytes: Vec<u8>) -> Result<Self, StoreError> {
        bytes.resize(2 * PAGE as usize, 0);
        Ok(Self(bytes))
    }

    fn encode(&self) -> Vec<u8> {
        self.0.clone()
    }
}

impl Value for Backed {
    fn decode(bytes: Vec<u8>) -> Result<Self, StoreError> {
        Ok(Self(bytes))
    }

    fn encode(&self) -> Vec<u8> {
        self.0.clone()
    }
}

impl Marks {
    /// The page that holds the belief `number`.
    pub fn around(view: &dyn View, number: u64) -> Result<Self, StoreError> {
        Self::decode(view.get(&Table::Marks.nth(number / PAGE))?.unwrap_or_default())
    }

    pub fn of(&self, number: u64) -> Mark {
        let [flags, percent] = [0, 1].map(|byte| self.0[offset(number) + byte]);
        let status = STATUSES[usize::from(flags) % STATUSES.len()];
        Mark {
            status,
            confidence: Fraction::percent((percent & !LISTS_CONFLICTS).into()),
            has_stood: flags & HAS_STOOD != 0,
            holds_orders: flags & HOLDS_ORDERS != 0,
            was_contradicted: flags & WAS_CONTRADICTED != 0,
            is_relied_on: flags & IS_RELIED_ON != 0,
            is_due: flags & IS_DUE != 0,
            lists_conflicts: percent & LISTS_CONFLICTS != 0,
        }
    }

    /// Cuts `numbers`, which must be on this page, into stretches of neighbours that have the same mark.
    pub fn stretches(&self, numbers: Range<u64>) -> impl Iterator<Item = (Mark, Range<u64>)> {
        let (pairs, _) = self.0[offset(numbers.start)..].as_chunks::<2>();
        let mut end = numbers.start;
        pairs[..(numbers.end - numbers.start) as usize].chunk_by(|a, b| a == b).map(move |alike| {
            let start = end;
            end += alike.len() as u64;
            (self.of(start), start..end)
        })
    }
}

fn offset(number: u64) -> usize {
    2 * (number % PAGE) as usize
}

/// Of those among the beliefs `numbers` that have one.
pub fn tenures(view: &dyn View, numbers: &Range<u64>) -> Result<Vec<(u64, Tenure)>, StoreError> {
    let rows = kv::load_range(view, &Table::Tenures.nth(numbers.start), &Table::Tenures.nth(numbers.end), usize::MAX)?;
    rows.into_iter().map(|(key, tenure)| Ok((tables::number(&key)?, tenure))).collect()
}

/// Visits those of the beliefs `numbers` that `agent` sponsors, and that the screen let through.
pub fn backed_by(
    view: &dyn View,
    agent: &Name,
    numbers: &Range<u64>,
    mut visit: impl FnMut(u64),
) -> Result<(), StoreError> {
    for page in numbers.start / BACKED_PAGE..numbers.end.div_ceil(BACKED_PAGE) {
        let Some(bits) = view.get(&Table::Backed.nth_at(page, agent))? else { continue };
        for number in numbers.start.max(page * BACKED_PAGE)..numbers.end.min((page + 1) * BACKED_PAGE) {
            let (byte, bit) = backed_bit(number);
            if bits.get(byte).is_some_and(|byte| byte & bit != 0) {
                visit(number);
            }
        }
    }
    Ok(())
}

fn backed_bit(number: u64) -> (usize, u8) {
    ((number % BACKED_PAGE / 8) as usize, 1 << (number % 8))
}

/// Visits the statements in `numbers` that are not forgotten, in order, until `visit` breaks.
pub fn statements(
    view: &dyn View,
    numbers: Range<u64>,
    mut visit: impl FnMut(u64, Statement) -> ControlFlow<()>,
) -> Result<(), StoreError> {
    let mut result = Ok(());
    view.scan(&Table::Statements.nth(numbers.start), &Table::Statements.nth(numbers.end), &mut |key, value| {
        match tables::number(key).and_then(|number| Ok((number, codec::decode(value)?))) {
            Ok((number, statement)) => visit(number, statement),
            Err(error) => {
                result = Err(error);
                ControlFlow::Break(())
            }
        }
    })?;
    result
}

/// `None` once forgotten.
pub fn statement(view: &dyn View, number: u64) -> Result<Option<Statement>, StoreError> {
    kv::load(view, &Table::Statements.nth(number))
}

/// Every belief that was ever forgotten, and whether it still is: an agent may have sent it again.
pub fn forgotten(view: &dyn View) -> Result<BTreeMap<u64, bool>, StoreError> {
    Table::Forgotten.rows(view)?.iter().map(|(key, still)| Ok((tables::number(key)?, *still))).collect()
}

/// Changes whenever [`forgotten`] does.
pub fn erasures(view: &dyn View) -> Result<u64, StoreError> {
    Ok(kv::load(view, &Table::Erasures.key())?.unwrap_or(0))
}

impl Belief {
    pub(crate) fn holds_orders(&self) -> bool {
        self.screening.factors.contains(&Factor::EmbeddedInstructions)
    }

    /// The bits of its mark that can change while its status and confidence do not.
    pub(super) fn attention(&self) -> [u8; 2] {
        [flag(self.check_due().is_some(), IS_DUE), flag(!self.life.conflicts.is_empty(), LISTS_CONFLICTS)]
    }
}

impl Writer<'_> {
    /// Follows every change of a belief's status or confidence.
    pub(crate) fn mark(&mut self, belief: &Belief) -> Result<(), StoreError> {
        self.state.unsettled.notice(belief);
        let status = STATUSES.iter().position(|status| *status == belief.status).unwrap_or(0) as u8;
        let percent = belief.confidence.map_or(0, |it| it.millionths().div_ceil(Fraction::percent(1).millionths()));

        let flags = status
            | flag(belief.life.since.is_some(), HAS_STOOD)
            | flag(belief.holds_orders(), HOLDS_ORDERS)
            | flag(belief.is_relied_on, IS_RELIED_ON)
            | flag(belief.status == Status::Contradicted || belief.life.is_disputed, WAS_CONTRADICTED);
        let kept = IS_DUE | flag(belief.status != Status::Confirmed, WAS_CONTRADICTED);
        self.change_mark(belief.number, |[old, second]| {
            [flags | (old & kept), percent as u8 | (second & LISTS_CONFLICTS)]
        })
    }

    pub(super) fn mark_attention(&mut self, belief: &Belief) -> Result<(), StoreError> {
        let [due, conflicts] = belief.attention();
        self.change_mark(belief.number, |[flags, percent]| {
            [flags & !IS_DUE | due, percent & !LISTS_CONFLICTS | conflicts]
        })
    }

    pub(super) fn mark_contradicted(&mut self, number: u64) -> Result<(), StoreError> {
        self.change_mark(number, |[flags, percent]| [flags | WAS_CONTRADICTED, percent])
    }

    pub(super) fn mark_of(&self, number: u64) -> Result<Mark, StoreError> {
        Ok(self.state.marks.get(&self.store, &Table::Marks.nth(number / PAGE))?.unwrap_or_default().of(number))
    }

    fn change_mark(&mut self, number: u64, change: impl FnOnce([u8; 2]) -> [u8; 2]) -> Result<(), StoreError> {
        let Marks(bytes) =
            self.state.marks.change(&self.store, Table::Marks.nth(number / PAGE))?.get_or_insert_default();
        let mark = &mut bytes[offset(number)..][..2];
        mark.copy_from_slice(&change([mark[0], mark[1]]));
        Ok(())
    }

    /// Follows `agent` sending a belief, or retracting it.
    pub(crate) fn note_sponsor(&mut self, belief: &Belief, agent: &Name) -> Result<(), StoreError> {
        self.state.unsettled.notice(belief);
        // The screen may have changed its mind and left the status alone. A first, clean round needs no write.
        if belief.rounds > 1 || belief.holds_orders() {
            self.mark(belief)?;
        }
        self.set_backed(belief.number, agent, belief.sponsor(agent).is_some_and(|sponsor| !sponsor.rejected))
    }

    pub(super) fn set_backed(&mut self, number: u64, agent: &Name, is_backed: bool) -> Result<(), StoreError> {
        let (key, (byte, bit)) = (Table::Backed.nth_at(number / BACKED_PAGE, agent), backed_bit(number));
        let Backed(bits) = self.state.backed.change(&self.store, key)?.get_or_insert_default();
        bits.resize(bits.len().max(byte + 1), 0);
        bits[byte] = if is_backed { bits[byte] | bit } else { bits[byte] & !bit };

        Ok(())
    }

    pub(crate) fn set_forgotten(&mut self, belief: &mut Belief, forgotten: bool) -> Result<(), StoreError> {
        if std::mem::replace(&mut belief.forgotten, forgotten) == forgotten {
            return Ok(());
        }
        self.state.unsettled.notice(belief);
        let count = erasures(&self.store)? + 1;
        self.store.put(Table::Forgotten.nth(belief.number), &forgotten);
        self.store.put(Table::Erasures.key(), &count);
        self.set_due(belief, None)
    }
}

fn flag(is_set: bool, flag: u8) -> u8 {
    if is_set { flag } else { 0 }
}

//! Beliefs by their place in the order of arrival, for a search index to be built on.
//!
//! A number's statement never changes unless it is forgotten, so an index of statements only grows. What does change
//! is kept here, two bytes a belief, where a query can read it from the same moment as its results.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use credence_protocol::kv::{self, StoreError, View};
use credence_protocol::{EventKind, Factor, Fraction, Name, Statement, Status, Timestamp, codec};
use serde::{Deserialize, Serialize};

use crate::Reader;
use crate::belief::Belief;
use crate::execution::Execution;
use crate::keys::{self, Table};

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
const HOLDS_ORDERS: u8 = 0x40;
const WAS_CONTRADICTED: u8 = 0x20;
const IS_RELIED_ON: u8 = 0x10;
/// Beliefs whose bits share a key, in the record of what an agent backs.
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
}

/// When an unchecked belief was the current one among those that its sponsors have said and that it conflicts with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tenure {
    /// `None` if it took over from none.
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// The marks of [`PAGE`] beliefs.
#[derive(PartialEq, Eq)]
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
        Mark {
            status,
            confidence: Fraction::percent(percent.into()),
            has_stood: flags & HAS_STOOD != 0,
            holds_orders: flags & HOLDS_ORDERS != 0,
            was_contradicted: flags & WAS_CONTRADICTED != 0,
            is_relied_on: flags & IS_RELIED_ON != 0,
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
    rows.into_iter().map(|(key, tenure)| Ok((keys::number(&key)?, tenure))).collect()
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
        match keys::number(key).and_then(|number| Ok((number, codec::decode(value)?))) {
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
    Table::Forgotten.rows(view)?.iter().map(|(key, still)| Ok((keys::number(key)?, *still))).collect()
}

/// Changes whenever [`forgotten`] does.
pub fn erasures(view: &dyn View) -> Result<u64, StoreError> {
    Ok(kv::load(view, &Table::Erasures.key())?.unwrap_or(0))
}

impl Belief {
    pub(crate) fn holds_orders(&self) -> bool {
        self.screening.factors.contains(&Factor::EmbeddedInstructions)
    }
}

impl Execution<'_> {
    /// Follows every change of a belief's status or confidence.
    pub(crate) fn mark(&mut self, belief: &Belief) -> Result<(), StoreError> {
        self.unsettled.notice(belief);
        let status = STATUSES.iter().position(|status| *status == belief.status).unwrap_or(0) as u8;
        let percent = belief.confidence.map_or(0, |it| it.millionths().div_ceil(Fraction::percent(1).millionths()));
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        let flags = status
            | flag(belief.life.since.is_some(), HAS_STOOD)
            | flag(belief.holds_orders(), HOLDS_ORDERS)
            | flag(belief.is_relied_on, IS_RELIED_ON)
            | flag(belief.status == Status::Contradicted || belief.life.is_disputed, WAS_CONTRADICTED);
        let kept = flag(belief.status != Status::Confirmed, WAS_CONTRADICTED);
        self.change_mark(belief.number, |[old, _]| [flags | (old & kept), percent as u8])
    }

    fn change_mark(&mut self, number: u64, change: impl FnOnce([u8; 2]) -> [u8; 2]) -> Result<(), StoreError> {
        let key = Table::Marks.nth(number / PAGE);
        let mut bytes = match self.store.writes.get_mut(&key) {
            Some(written) => std::mem::take(written),
            None => Marks::around(&self.store, number)?.0,
        };
        let mark = &mut bytes[offset(number)..][..2];
        mark.copy_from_slice(&change([mark[0], mark[1]]));
        self.store.writes.put(key, bytes);
        Ok(())
    }

    /// Follows `agent` sending a belief, or retracting it.
    pub(crate) fn note_sponsor(&mut self, belief: &Belief, agent: &Name) -> Result<(), StoreError> {
        self.unsettled.notice(belief);
        // The screen may have changed its mind and left the status alone. A first, clean round needs no write.
        if belief.rounds > 1 || belief.holds_orders() {
            self.mark(belief)?;
        }
        self.set_backed(belief.number, agent, belief.sponsor(agent).is_some_and(|sponsor| !sponsor.rejected))
    }

    fn set_backed(&mut self, number: u64, agent: &Name, is_backed: bool) -> Result<(), StoreError> {
        let (key, (byte, bit)) = (Table::Backed.nth_at(number / BACKED_PAGE, agent), backed_bit(number));
        let mut bits = match self.store.writes.get_mut(&key) {
            Some(written) => std::mem::take(written),
            None => self.store.get(&key)?.unwrap_or_default(),
        };
        bits.resize(bits.len().max(byte + 1), 0);
        bits[byte] = if is_backed { bits[byte] | bit } else { bits[byte] & !bit };
        self.store.writes.put(key, bits);
        Ok(())
    }

    /// Version 1 of the rules kept neither who backs a belief, nor the marks of orders and of a past contradiction.
    pub(crate) fn upgrade_catalogue(&mut self) -> Result<(), StoreError> {
        for number in 0..self.ledger.head.beliefs {
            let (belief, _) = Belief::load(&self.store, number)?;
            for backer in belief.backers() {
                self.set_backed(number, &backer.agent, true)?;
            }
            if belief.holds_orders() {
                self.mark(&belief)?;
            }
            if !matches!(belief.status, Status::Inconclusive | Status::Pending) {
                continue;
            }
            if belief.rounds > 1 && self.was_last_contradicted(&belief)? {
                self.change_mark(number, |[flags, percent]| [flags | WAS_CONTRADICTED, percent])?;
            }
            self.date_old_sayings(&belief.id)?;
        }
        Ok(())
    }

    fn was_last_contradicted(&self, belief: &Belief) -> Result<bool, StoreError> {
        let mut next = belief.last_event;
        while let Some(index) = next {
            let event = Reader::new(&self.store).event(index)?;
            if let EventKind::Verdict(verdict) = event.what
                && let Some(is_true) = verdict.status.side()
            {
                return Ok(!is_true);
            }
            next = event.previous;
        }
        Ok(false)
    }

    pub(crate) fn set_forgotten(&mut self, belief: &mut Belief, forgotten: bool) -> Result<(), StoreError> {
        if std::mem::replace(&mut belief.forgotten, forgotten) == forgotten {
            return Ok(());
        }
        self.unsettled.notice(belief);
        let count = erasures(&self.store)? + 1;
        self.store.writes.store(Table::Forgotten.nth(belief.number), &forgotten);
        self.store.writes.store(Table::Erasures.key(), &count);
        self.set_due(belief, None)
    }
}

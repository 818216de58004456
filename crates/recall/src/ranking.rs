//! Keeping the best few matches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use credence_ledger::catalogue::{Marks, PAGE};
use credence_protocol::kv::{StoreError, View};

use crate::Query;

/// The higher score wins, then the shorter text, then the newer belief.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Match {
    pub score: u32,
    pub length: Reverse<u8>,
    pub number: u64,
}

pub(crate) struct Ranking<'a> {
    view: &'a dyn View,
    query: &'a Query<'a>,
    best: BinaryHeap<Reverse<Match>>,
    /// The one to beat, once there are enough.
    pub worst: Option<Match>,
    /// Matches come in order of number, so each page is read once.
    page: Option<(u64, Marks)>,
}

impl<'a> Ranking<'a> {
    pub fn new(view: &'a dyn View, query: &'a Query<'a>) -> Self {
        Self { view, query, best: BinaryHeap::new(), worst: None, page: None }
    }

    pub fn could_take(&self, score: u32) -> bool {
        self.worst.is_none_or(|worst| worst.score <= score)
    }

    #[inline]
    pub fn offer(&mut self, found: Match) -> Result<(), StoreError> {
        if Some(found) > self.worst { self.admit(found) } else { Ok(()) }
    }

    pub fn numbers(self) -> Vec<u64> {
        self.best.into_sorted_vec().into_iter().map(|Reverse(found)| found.number).collect()
    }

    fn admit(&mut self, found: Match) -> Result<(), StoreError> {
        let (_, marks) = match self.page.take().filter(|(page, _)| *page == found.number / PAGE) {
            Some(known) => self.page.insert(known),
            None => self.page.insert((found.number / PAGE, Marks::around(self.view, found.number)?)),
        };
        if !(self.query.admits)(marks.of(found.number)) {
            return Ok(());
        }
        self.best.push(Reverse(found));
        if self.best.len() > self.query.limit {
            self.best.pop();
        }
        self.worst = self.best.peek().map(|worst| worst.0).filter(|_| self.best.len() == self.query.limit);
        Ok(())
    }
}

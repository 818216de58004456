//! What lists of cases are filtered and sorted by, in memory, so that a page with its total reads only its own rows.
//! It is derived from the ledger, and brought up to date by the request that needs it.

use std::cmp::Reverse;

use credence_ledger::Reader;
use credence_protocol::oversight::{CaseList, CaseQuery, CaseSummary, Tier};
use credence_protocol::{Actor, Digest, Invalid, Name, Timestamp};
use credence_store::StoreError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::unrestricted;

/// A screenful, and as many as the ledger gives at once.
const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 200;
/// Reading one case again costs about as much as looking over this many events for those that changed.
const EVENTS_A_CASE: u64 = 4;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct CaseFilter {
    pub list: CaseList,
    /// Only for the queue.
    pub order: Option<CaseOrder>,
    pub tier: Option<Tier>,
    /// Every scope that the caller holds, if absent.
    pub scope: Option<Name>,
    pub delegated_to: Option<Name>,
    /// The `next` of the page before.
    pub from: Option<u64>,
    /// How many cases to skip.
    pub offset: usize,
    /// 50 if absent, and at most 200.
    pub limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum CaseOrder {
    /// Those that still await a decision come first, then the higher tier, then the nearer deadline.
    Urgent,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CasePage {
    pub cases: Vec<CaseSummary>,
    /// Pass it as `from` for more.
    pub next: Option<u64>,
    /// How many cases are in the caller's queue, whatever the filter.
    pub waiting: u64,
    /// How many cases match, on all pages.
    pub total: u64,
}

#[derive(Default)]
pub(super) struct CaseIndex {
    /// By the case's number.
    rows: Vec<Row>,
    /// How much of the log the rows reflect.
    log_size: u64,
}

struct Row {
    scope: Name,
    agent: Option<Name>,
    tier: Tier,
    delegated_to: Option<Name>,
    is_queued: bool,
    is_pending: bool,
    /// When it approves itself or expires.
    deadline: Option<Timestamp>,
}

/// Every change to a case is logged with this field.
#[derive(Deserialize)]
struct Changed {
    case: Digest,
}

impl CaseFilter {
    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.order.is_none() || self.list == CaseList::Queue, || {
            "only the queue can be ordered by urgency: leave out `order` or `list`".into()
        })
    }

    fn admits(&self, row: &Row) -> bool {
        (row.is_queued || self.list == CaseList::All)
            && self.tier.is_none_or(|tier| tier == row.tier)
            && self.scope.as_ref().is_none_or(|scope| *scope == row.scope)
            && (self.delegated_to.is_none() || self.delegated_to == row.delegated_to)
    }
}

impl CaseIndex {
    pub fn page(&mut self, reader: &Reader<'_>, filter: &CaseFilter, actor: &Actor) -> Result<CasePage, StoreError> {
        self.update(reader)?;
        let oversees = actor.oversees();
        let (mut matching, mut waiting) = (Vec::new(), 0);
        for (number, row) in (0..).zip(&self.rows) {
            if actor.scopes.covers(&row.scope) && (oversees || row.agent.as_ref() == Some(&actor.name)) {
                waiting += u64::from(row.is_queued);
                if filter.admits(row) {
                    matching.push((number, row));
                }
            }
        }
        // A cursor is a case's number where the order allows it, so that it holds while other cases come and go.
        let first = match (filter.order, filter.list) {
            (Some(CaseOrder::Urgent), _) => {
                matching.sort_by_key(|(_, row)| (!row.is_pending, Reverse(row.tier), row.deadline));
                usize::try_from(filter.from.unwrap_or(0)).unwrap_or(usize::MAX)
            }
            (None, CaseList::Queue) => matching.partition_point(|(number, _)| *number < filter.from.unwrap_or(0)),
            (None, CaseList::All) => {
                matching.reverse();
                matching.partition_point(|(number, _)| *number > filter.from.unwrap_or(u64::MAX))
            }
        };
        let (first, limit) = (first.saturating_add(filter.offset), filter.limit.unwrap_or(USUAL_PAGE));
        let end = first.saturating_add(limit.clamp(1, LARGEST_PAGE));
        let mut cases = Vec::new();
        for (number, _) in matching.iter().take(end).skip(first) {
            cases.extend(summary(reader, *number)?);
        }
        let next = matching.get(end).map(|(number, _)| if filter.order.is_some() { end as u64 } else { *number });
        Ok(CasePage { cases, next, waiting, total: matching.len() as u64 })
    }

    fn update(&mut self, reader: &Reader<'_>) -> Result<(), StoreError> {
        let log_size = reader.head()?.log.size();
        // Another request may have come with a later view.
        if log_size <= self.log_size {
            return Ok(());
        }
        if log_size - self.log_size > EVENTS_A_CASE * self.rows.len() as u64 {
            self.rows.clear();
        } else {
            let mut changed = Vec::new();
            reader.visit_events(self.log_size..log_size, &["case"], |_, Changed { case }| changed.push(case))?;
            changed.dedup();
            for id in changed {
                if let Some(number) = reader.case_number(&id)?
                    && let Some(row) = self.rows.get_mut(number as usize)
                    && let Some(case) = summary(reader, number)?
                {
                    *row = case.into();
                }
            }
        }
        self.add_new_cases(reader)?;
        self.log_size = log_size;
        Ok(())
    }

    fn add_new_cases(&mut self, reader: &Reader<'_>) -> Result<(), StoreError> {
        let Some(newest) = newest_first(reader, None, 1)?.pop() else { return Ok(()) };
        while self.rows.len() as u64 <= newest.number {
            let known = self.rows.len() as u64;
            let last = newest.number.min(known + LARGEST_PAGE as u64 - 1);
            let cases = newest_first(reader, Some(last), (last - known + 1) as usize)?;
            self.rows.extend(cases.into_iter().rev().map(Row::from));
        }
        Ok(())
    }
}

/// `None` if the case is newer than the reader's view.
fn summary(reader: &Reader<'_>, number: u64) -> Result<Option<CaseSummary>, StoreError> {
    Ok(newest_first(reader, Some(number), 1)?.into_iter().find(|case| case.number == number))
}

fn newest_first(reader: &Reader<'_>, from: Option<u64>, limit: usize) -> Result<Vec<CaseSummary>, StoreError> {
    Ok(reader.cases(&CaseQuery { list: CaseList::All, from, limit: Some(limit) }, &unrestricted::reader())?.cases)
}

impl From<CaseSummary> for Row {
    fn from(case: CaseSummary) -> Self {
        Self {
            is_queued: case.queued,
            is_pending: case.state.is_pending(),
            deadline: case.self_approves_at.into_iter().chain(case.expires_at).min(),
            scope: case.scope,
            agent: case.agent,
            tier: case.tier,
            delegated_to: case.delegated_to,
        }
    }
}

//! Finding things in the store: beliefs a page at a time, ids by their start, and events by their type.

use std::ops::{ControlFlow, Range};

use credence_protocol::api::{BeliefPage, ListQuery};
use credence_protocol::{Actor, Digest, IdPrefix};
use credence_store::StoreError;
use serde::de::DeserializeOwned;

use crate::beliefs::{self, catalogue};
use crate::reader::Reader;
use crate::{log, oversight};

/// A page of usual beliefs is then a few hundred kilobytes.
const MOST_RESULTS: usize = 256;
/// Bounds the work of one request, however few beliefs it admits.
const MOST_SCANNED: u64 = 16_384;
/// A page ends once it holds this much free text.
const TEXT_BYTES: usize = 1 << 20;
/// About a megabyte, however long the range.
const LEAVES_AT_ONCE: u64 = 1024;

impl Reader<'_> {
    /// Forgotten beliefs are left out.
    pub fn list(&mut self, query: &ListQuery, reader: &Actor) -> Result<BeliefPage, StoreError> {
        let count = self.head()?.beliefs;
        let mut end = count.min(query.start.saturating_add(MOST_SCANNED));
        let mut numbers = Vec::new();
        catalogue::statements(self.view(), query.start.min(end)..end, |number, statement| {
            if reader.scopes.covers(&statement.scope) && query.admits(&statement) {
                numbers.push(number);
            }
            if numbers.len() > MOST_RESULTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let (mut results, mut bytes) = (Vec::new(), 0);
        for number in numbers {
            if results.len() == MOST_RESULTS || bytes >= TEXT_BYTES {
                end = number;
                break;
            }
            if let Some(belief) = self.nth_belief(number, reader, query.certificate)? {
                let evidence = belief.sponsors.iter().flat_map(|sponsor| &sponsor.evidence);
                let reasons = belief.verdict.iter().flat_map(|it| &it.ballots).map(|ballot| &ballot.reasoning);
                let texts = belief.content.iter().chain(belief.context.values()).chain(evidence).chain(reasons);
                bytes += texts.map(String::len).sum::<usize>();
                results.push(belief);
            }
        }
        Ok(BeliefPage { results, next: (end < count).then_some(end) })
    }

    /// The first `most` ids that start with `prefix`, of the beliefs in the reader's scopes.
    pub fn belief_ids(&self, prefix: &IdPrefix, reader: &Actor, most: usize) -> Result<Vec<Digest>, StoreError> {
        first_visible(beliefs::ids_starting(self.view(), prefix)?, most, |id| {
            Ok(self.visible_belief(id, reader)?.is_some())
        })
    }

    /// The same for the cases that the reader may see.
    pub fn case_ids(&self, prefix: &IdPrefix, reader: &Actor, most: usize) -> Result<Vec<Digest>, StoreError> {
        first_visible(oversight::ids_starting(self.view(), prefix)?, most, |id| {
            Ok(self.case_state(id, reader)?.is_some())
        })
    }

    /// A case's place in the order of arrival.
    pub fn case_number(&self, id: &Digest) -> Result<Option<u64>, StoreError> {
        oversight::case_number(self.view(), id)
    }

    /// Visits the events in `range` whose `type` is one of `types`, in every scope, each read as a `T`. Other events are
    /// not parsed, which is nearly all the cost of following the log.
    pub fn visit_events<T: DeserializeOwned>(
        &self,
        range: Range<u64>,
        types: &[&str],
        mut visit: impl FnMut(u64, T),
    ) -> Result<(), StoreError> {
        let starts: Vec<_> = types.iter().map(|name| format!(r#"{{"type":"{name}""#)).collect();
        for first in range.clone().step_by(LEAVES_AT_ONCE as usize) {
            let leaves = log::leaves(self.view(), first..range.end.min(first + LEAVES_AT_ONCE))?;
            for (index, leaf) in (first..).zip(leaves) {
                if starts.iter().any(|start| leaf.starts_with(start)) {
                    let damaged = |error| StoreError::Damaged(format!("leaf {index} of the log is damaged: {error}"));
                    visit(index, serde_json::from_str(&leaf).map_err(damaged)?);
                }
            }
        }
        Ok(())
    }
}

fn first_visible(
    matching: Vec<Digest>,
    most: usize,
    is_visible: impl Fn(&Digest) -> Result<bool, StoreError>,
) -> Result<Vec<Digest>, StoreError> {
    let mut visible = Vec::new();
    for id in matching {
        if visible.len() < most && is_visible(&id)? {
            visible.push(id);
        }
    }
    Ok(visible)
}

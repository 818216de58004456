//! Every belief that a reader may see, a page at a time.

use std::ops::ControlFlow;

use credence_protocol::Actor;
use credence_protocol::api::{BeliefPage, ListQuery};
use credence_protocol::kv::StoreError;

use crate::{Reader, catalogue};

const MOST_RESULTS: usize = 256;
/// Bounds the work of one request, however few beliefs it admits.
const MOST_SCANNED: u64 = 16_384;
/// A page ends once it holds this much free text.
const TEXT_BYTES: usize = 1 << 20;

impl Reader<'_> {
    /// Forgotten beliefs are left out.
    pub fn list(&mut self, query: &ListQuery, reader: &Actor) -> Result<BeliefPage, StoreError> {
        let count = self.head()?.beliefs;
        let mut end = count.min(query.start.saturating_add(MOST_SCANNED));
        let mut numbers = Vec::new();
        catalogue::statements(self.view(), query.start.min(end)..end, |number, statement| {
            numbers.extend((reader.scopes.covers(&statement.scope) && query.admits(&statement)).then_some(number));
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
}

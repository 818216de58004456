//! Oracles' reports that are no outcome yet, and what each outcome taught.

use std::collections::BTreeMap;

use credence_protocol::Name;
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use super::grading::{Grades, Proof};
use super::{Table, Writer};
use crate::tables::{self, Key, Keys};

/// Opened by a belief's first report.
#[derive(Serialize, Deserialize)]
pub(crate) struct Inquiry {
    /// Each oracle's latest word, until there is an outcome.
    pub reports: BTreeMap<Name, bool>,
    /// Fixed at the first report: whoever speaks after it may have read the answer.
    pub grades: Grades,
}

/// The inquiry that earlier reports opened about the belief with this number.
pub(crate) fn open_inquiry(view: &dyn View, belief: u64) -> Result<Option<Inquiry>, StoreError> {
    if let Some(open) = kv::load(view, &open_key(belief))? {
        return Ok(Some(open));
    }
    // Version 1 of the rules kept an open inquiry under the plain key.
    let stored = kv::load::<Inquiry>(view, &Table::Inquiries.nth(belief))?;
    Ok(stored.filter(|inquiry| !inquiry.grades.has_taught()))
}

fn open_key(belief: u64) -> Key<Table> {
    Table::Inquiries.nth_at(belief, "open")
}

impl Writer<'_> {
    pub fn keep_inquiry(&mut self, belief: u64, inquiry: &Inquiry) {
        self.store.put(open_key(belief), inquiry);
    }

    pub fn drop_inquiry(&mut self, belief: u64) {
        self.store.delete(open_key(belief));
    }

    /// What an outcome taught is kept, so that it can be corrected.
    pub fn learn(&mut self, Proof { belief, domain, mut grades, truth, is_outcome }: Proof) -> Result<(), StoreError> {
        self.teach(&mut grades, &domain, truth)?;
        if is_outcome {
            self.drop_inquiry(belief);
            self.store.put(Table::Inquiries.nth(belief), &Inquiry { reports: BTreeMap::new(), grades });
        }
        Ok(())
    }

    /// Turns all that a belief's outcome taught into the opposite, which is `truth`.
    pub fn correct(&mut self, belief: u64, domain: &Name, truth: bool) -> Result<(), StoreError> {
        let Inquiry { grades, .. } = tables::required(&self.store, &Table::Inquiries.nth(belief))?;
        self.learn(Proof { belief, domain: domain.clone(), grades, truth, is_outcome: true })
    }
}

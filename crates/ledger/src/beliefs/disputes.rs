//! Which texts stand contradicted, so that rewording a context cannot hide a verdict.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use credence_protocol::{Digest, Statement};
use credence_store::{self as kv, StoreError, View};

use super::belief::Belief;
use super::{Beliefs, Lookup, Table, Writer, catalogue};
use crate::tables::Keys;

/// For each text. The earliest are kept, so that later ones cannot push a dispute out. It bounds a
/// submission's work.
const REMEMBERED: usize = 64;

/// The first bytes of the text ids that have a row, and of some that once had. Nearly every new text is in no dispute,
/// and this says so without a read of the store.
pub(super) struct DisputedTexts(BTreeSet<[u8; 4]>);

impl DisputedTexts {
    pub fn load(view: &dyn View) -> Result<Self, StoreError> {
        let mut starts = BTreeSet::new();
        view.scan(&Table::Disputes.key(), &Table::Disputes.end(), &mut |key, _| {
            starts.extend(start(key));
            ControlFlow::Continue(())
        })?;
        Ok(Self(starts))
    }
}

fn start(key: &[u8]) -> Option<[u8; 4]> {
    key.get(1..)?.first_chunk().copied()
}

/// The contradicted beliefs that say the same as `statement`, where it also holds.
pub(crate) fn disputed_by(view: &dyn View, statement: &Statement) -> Result<Vec<Digest>, StoreError> {
    overlapping(view, &Table::Disputes.at(statement.text_id()), statement)
}

fn overlapping(view: &dyn View, key: &[u8], statement: &Statement) -> Result<Vec<Digest>, StoreError> {
    let mut found = Vec::new();
    for number in kv::load::<Vec<u64>>(view, key)?.unwrap_or_default() {
        if let Some(theirs) = catalogue::statement(view, number)?
            && theirs.overlaps(statement)
        {
            found.push(theirs.id());
        }
    }
    Ok(found)
}

impl Beliefs {
    /// False only if no text stands contradicted.
    pub fn may_have_disputes(&self) -> bool {
        !self.disputed.0.is_empty()
    }
}

impl Lookup<'_> {
    /// Whether [`disputed_by`] would find any.
    pub(super) fn is_disputed(&self, statement: &Statement) -> Result<bool, StoreError> {
        if !self.beliefs.may_have_disputes() {
            return Ok(false);
        }
        let key = Table::Disputes.at(statement.text_id());
        let may_have_row = start(&key).is_some_and(|start| self.beliefs.disputed.0.contains(&start));
        Ok(may_have_row && !overlapping(self.view, &key, statement)?.is_empty())
    }
}

impl Writer<'_> {
    /// Lists or unlists `belief` among the contradicted ones with its text.
    pub(crate) fn set_disputed(&mut self, belief: &mut Belief, disputed: bool) -> Result<(), StoreError> {
        if std::mem::replace(&mut belief.life.is_disputed, disputed) == disputed {
            return Ok(());
        }
        let Some(statement) = belief.statement(&self.store)? else { return Ok(()) };
        let key = Table::Disputes.at(statement.text_id());
        let mut numbers: Vec<u64> = kv::load(&self.store, &key)?.unwrap_or_default();
        numbers.retain(|number| *number != belief.number);
        numbers.extend((disputed && numbers.len() < REMEMBERED).then_some(belief.number));
        if numbers.is_empty() {
            self.store.delete(key)
        } else {
            self.state.disputed.0.extend(start(&key));
            self.store.put(key, &numbers)
        }
        Ok(())
    }
}

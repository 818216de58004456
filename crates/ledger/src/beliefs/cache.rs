//! The beliefs that are in memory: those that this block has changed, and those that a round is judging.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::sync::Arc;

use credence_protocol::{Digest, Statement};
use credence_store::{StoreError, View};

use super::Table;
use super::belief::Belief;
use crate::tables::{Keys, Store};

/// An open round's statement stays in memory if its text and context are no longer than this. Most are far shorter,
/// and the longest would take gigabytes in a hive that is full of rounds.
const STATEMENT_KEPT_BYTES: usize = 2048;
/// More than wait to be ordered on a busy node. One that is dropped is only looked up again.
const ABSENCES_KEPT: usize = 8192;

/// Between blocks it holds only what the store does, so an empty one gives the same results.
#[derive(Default)]
pub(super) struct BeliefCache {
    slots: BTreeMap<Digest, Slot>,
    /// Both are empty between blocks.
    unsaved: Vec<Digest>,
    /// The number of each belief that is not in the store yet, in order.
    new: Vec<(u64, Digest)>,
    /// Ids that the store is known not to have.
    absent: BTreeSet<Digest>,
}

#[derive(Default)]
struct Slot {
    /// `None` while it is being changed.
    belief: Option<Arc<Belief>>,
    is_unsaved: bool,
}

impl BeliefCache {
    pub fn get(&self, view: &dyn View, id: &Digest) -> Result<Option<Arc<Belief>>, StoreError> {
        match self.held(id) {
            Some(belief) => Ok(Some(belief)),
            None if self.absent.contains(id) => Ok(None),
            None => Ok(Belief::find(view, id)?.map(Arc::new)),
        }
    }

    /// Spares the store the next [`Self::get`] of an id for which the last one found nothing.
    pub fn note_absent(&mut self, id: Digest) {
        if self.absent.len() >= ABSENCES_KEPT {
            self.absent.clear();
        }
        self.absent.insert(id);
    }

    /// The belief with a number that has been given out.
    pub fn nth(&self, view: &dyn View, number: u64) -> Result<Arc<Belief>, StoreError> {
        let new = self.new.binary_search_by_key(&number, |(number, _)| *number).ok();
        if let Some(belief) = new.and_then(|place| self.held(&self.new[place].1)) {
            return Ok(belief);
        }
        let stored = Belief::load(view, number)?;
        Ok(self.held(&stored.id).unwrap_or_else(|| Arc::new(stored)))
    }

    /// Whether this block began the belief with this number.
    pub fn is_new(&self, number: u64) -> bool {
        self.new.first().is_some_and(|(first, _)| number >= *first)
    }

    /// Notes a belief that is about to be [`Self::put`] for the first time.
    pub fn begin(&mut self, belief: &Belief) {
        self.absent.remove(&belief.id);
        self.new.push((belief.number, belief.id));
    }

    pub fn take(&mut self, view: &dyn View, id: &Digest) -> Result<Arc<Belief>, StoreError> {
        if let Some(belief) = self.slots.get_mut(id).and_then(|slot| slot.belief.take()) {
            return Ok(belief);
        }
        let stored = Belief::find(view, id)?.map(Arc::new);
        stored.ok_or_else(|| StoreError::Damaged(format!("the belief {id} is missing")))
    }

    pub fn put(&mut self, belief: Arc<Belief>) {
        let slot = self.slots.entry(belief.id).or_default();
        if !std::mem::replace(&mut slot.is_unsaved, true) {
            self.unsaved.push(belief.id);
        }
        slot.belief = Some(belief);
    }

    /// See [`super::Writer::save`].
    pub fn save(&mut self, store: &mut Store<'_, Table>) -> Vec<(Digest, Option<Arc<Belief>>)> {
        for (number, id) in self.new.drain(..) {
            store.put(Table::Numbers.at(id), &number);
        }
        let mut changed = Vec::with_capacity(self.unsaved.len());
        for id in self.unsaved.drain(..) {
            let btree_map::Entry::Occupied(mut entry) = self.slots.entry(id) else { continue };
            let Slot { belief: Some(belief), is_unsaved } = entry.get_mut() else { continue };
            store.put(Table::Beliefs.nth(belief.number), belief);
            *is_unsaved = false;
            if !belief.is_open {
                changed.push((id, entry.remove().belief));
                continue;
            }
            if belief.kept_statement.as_ref().is_some_and(|statement| size(statement) > STATEMENT_KEPT_BYTES) {
                Arc::make_mut(belief).kept_statement = None;
            }
            changed.push((id, None));
        }
        changed
    }

    fn held(&self, id: &Digest) -> Option<Arc<Belief>> {
        self.slots.get(id)?.belief.clone()
    }
}

fn size(statement: &Statement) -> usize {
    let context = statement.context.iter().map(|(key, value)| key.as_str().len() + value.len());
    statement.content.len() + context.sum::<usize>()
}

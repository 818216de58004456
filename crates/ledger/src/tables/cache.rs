//! Rows that a block changes many times are kept decoded, and are encoded once when it ends.

use std::borrow::Cow;
use std::collections::{BTreeMap, btree_map};
use std::marker::PhantomData;

use credence_protocol::codec;
use credence_store::{self as kv, StoreError, View};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Key, Keys, Store};

/// A row stays in memory for this many blocks after its last change. A round takes two to four, so what its first
/// block changed is still there for the next round's.
const BLOCKS_KEPT: u8 = 8;

/// What a row holds.
pub(crate) trait Value: Clone {
    fn decode(bytes: Vec<u8>) -> Result<Self, StoreError>;

    fn encode(&self) -> Vec<u8>;
}

impl<V: Serialize + DeserializeOwned + Clone> Value for V {
    fn decode(bytes: Vec<u8>) -> Result<Self, StoreError> {
        Ok(codec::decode(&bytes)?)
    }

    fn encode(&self) -> Vec<u8> {
        codec::encode(self)
    }
}

/// A write-back cache of rows in the tables `T`. Every change to those rows must go through it. Between blocks it then
/// holds only what the store does, so an empty one gives the same results.
pub(crate) struct Cache<T, V> {
    slots: BTreeMap<kv::Key, Slot<V>>,
    tables: PhantomData<T>,
}

struct Slot<V> {
    /// `None` if there is no such row.
    value: Option<V>,
    is_unsaved: bool,
    idle_blocks: u8,
}

impl<T, V> Default for Cache<T, V> {
    fn default() -> Self {
        Self { slots: BTreeMap::new(), tables: PhantomData }
    }
}

impl<T: Keys, V: Value> Cache<T, V> {
    pub fn get(&self, view: &dyn View, key: &Key<T>) -> Result<Option<Cow<'_, V>>, StoreError> {
        match self.slots.get(&key.0) {
            Some(slot) => Ok(slot.value.as_ref().map(Cow::Borrowed)),
            None => Ok(view.get(key)?.map(V::decode).transpose()?.map(Cow::Owned)),
        }
    }

    /// The row, to be changed in place. Setting it to `None` deletes it.
    pub fn change(&mut self, view: &dyn View, key: Key<T>) -> Result<&mut Option<V>, StoreError> {
        let slot = match self.slots.entry(key.0) {
            btree_map::Entry::Occupied(slot) => slot.into_mut(),
            btree_map::Entry::Vacant(place) => {
                let value = view.get(place.key())?.map(V::decode).transpose()?;
                place.insert(Slot { value, is_unsaved: false, idle_blocks: 0 })
            }
        };
        (slot.is_unsaved, slot.idle_blocks) = (true, 0);
        Ok(&mut slot.value)
    }

    /// Brings the store up to date, so that it can be scanned.
    pub fn flush(&mut self, store: &mut Store<'_, T>) {
        for (key, slot) in &mut self.slots {
            if std::mem::take(&mut slot.is_unsaved) {
                match &slot.value {
                    Some(value) => store.0.writes.put(key, value.encode()),
                    None => store.0.writes.delete(key),
                }
            }
        }
    }

    /// Ends a block.
    pub fn save(&mut self, store: &mut Store<'_, T>) {
        self.flush(store);
        self.slots.retain(|_, slot| {
            slot.idle_blocks += 1;
            slot.idle_blocks <= BLOCKS_KEPT
        });
    }
}

#[cfg(test)]
mod tests {
    use credence_store::{Memory, Writes};
    use proptest::prelude::*;

    use super::*;
    use crate::tables::{Rows, are_distinct, tables};

    tables! {
        Counts = 1,
    }

    #[test]
    fn two_tables_cannot_share_a_number() {
        assert!(are_distinct(&[PREFIXES, &[0, 2]]));
        assert!(!are_distinct(&[PREFIXES, &[0, 1]]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_cache_that_is_kept_writes_what_an_empty_one_does(
            blocks in prop::collection::vec(prop::collection::vec((0..6u64, any::<Option<u8>>()), 0..4), 0..30),
        ) {
            let (mut base, mut kept) = (Memory::default(), Cache::<Table, u64>::default());
            for block in blocks {
                let [with_kept, with_empty] = [&mut kept, &mut Cache::default()].map(|cache| {
                    let mut writes = Writes::default();
                    let mut store = Store::new(Rows::new(&base, &mut writes));
                    for (number, added) in &block {
                        let row = cache.change(&store, Table::Counts.nth(*number)).unwrap();
                        *row = added.map(|added| row.unwrap_or(0) + u64::from(added));
                    }
                    cache.save(&mut store);
                    writes
                });
                prop_assert_eq!(&with_kept, &with_empty);
                base.apply(&with_kept);
            }
        }
    }
}

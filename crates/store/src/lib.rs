//! The ordered key-value store that the replica and the ledger see. The node backs it with RocksDB, the simulator
//! with [`Memory`].

use std::collections::BTreeMap;
use std::ops::{Bound, ControlFlow};

use credence_protocol::codec;
use serde::Serialize;
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

/// Nearly every key is short enough to need no allocation, and a verdict makes about twenty.
pub type Key = SmallVec<[u8; 40]>;

/// The key that is `parts`, one after another.
#[inline]
pub fn key(parts: &[&[u8]]) -> Key {
    let mut key = Key::new();
    parts.iter().for_each(|part| key.extend_from_slice(part));
    key
}

/// Called with each key and value of a scan, in key order.
pub type Visit<'a> = dyn FnMut(&[u8], &[u8]) -> ControlFlow<()> + 'a;

pub trait View {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError>;

    /// Visits the keys in `from..to` until `visit` breaks.
    fn scan(&self, from: &[u8], to: &[u8], visit: &mut Visit<'_>) -> Result<(), StoreError>;
}

/// Reads and decodes one value.
pub fn load<T: DeserializeOwned>(view: &(impl View + ?Sized), key: &[u8]) -> Result<Option<T>, StoreError> {
    Ok(view.get(key)?.map(|bytes| codec::decode(&bytes)).transpose()?)
}

/// Reads and decodes the first `limit` values in `from..to`, with their keys.
pub fn load_range<T: DeserializeOwned>(
    view: &(impl View + ?Sized),
    from: &[u8],
    to: &[u8],
    limit: usize,
) -> Result<Vec<(Vec<u8>, T)>, StoreError> {
    let mut found = Vec::new();
    view.scan(from, to, &mut |key, value| {
        found.push(codec::decode(value).map(|value| (key.to_vec(), value)));
        if found.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(found.into_iter().take(limit).collect::<Result<_, _>>()?)
}

/// The store failed or is damaged. A node stops on it: going on could sign a wrong state.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// What was read is not what was written: it fails its checksum, is cut short, is missing or does not decode.
    #[error("{0}")]
    Damaged(String),
    /// The disk has no room for a write.
    #[error("{0}")]
    Full(String),
    /// The store could not be read or written, and its data may well be sound.
    #[error("{0}")]
    Failed(String),
}

impl StoreError {
    /// The same kind of error, with what was being done in front of its message.
    pub fn during(mut self, task: impl std::fmt::Display) -> Self {
        let (Self::Damaged(message) | Self::Full(message) | Self::Failed(message)) = &mut self;
        *message = format!("{task}: {message}");
        self
    }
}

impl From<codec::DecodeError> for StoreError {
    fn from(error: codec::DecodeError) -> Self {
        Self::Damaged(format!("a stored value is damaged: {error}"))
    }
}

/// Changes that are applied atomically. The last one made to a key wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Writes(BTreeMap<Key, Option<Vec<u8>>>);

impl Writes {
    pub fn put(&mut self, key: impl AsRef<[u8]>, value: Vec<u8>) {
        self.0.insert(Key::from_slice(key.as_ref()), Some(value));
    }

    /// Encodes and puts one value.
    pub fn store<T: Serialize + ?Sized>(&mut self, key: impl AsRef<[u8]>, value: &T) {
        self.put(key, codec::encode(value));
    }

    pub fn delete(&mut self, key: impl AsRef<[u8]>) {
        self.0.insert(Key::from_slice(key.as_ref()), None);
    }

    /// The value that was put under `key`, to be changed in place.
    pub fn get_mut(&mut self, key: &[u8]) -> Option<&mut Vec<u8>> {
        self.0.get_mut(key)?.as_mut()
    }

    /// Adds changes made after these.
    pub fn extend(&mut self, mut later: Self) {
        if later.0.len() < self.0.len() / 8 {
            self.0.extend(later.0);
        } else {
            self.0.append(&mut later.0);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each key in order, with its new value, or `None` if it is deleted.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        self.0.iter().map(|(key, value)| (key.as_slice(), value.as_deref()))
    }
}

/// A store as it will be once `writes` are applied.
pub struct Overlay<'a> {
    pub base: &'a dyn View,
    pub writes: &'a Writes,
}

impl View for Overlay<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        self.writes.0.get(key).map_or_else(|| self.base.get(key), |value| Ok(value.clone()))
    }

    fn scan(&self, from: &[u8], to: &[u8], visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let mut changes = between(&self.writes.0, from, to).peekable();
        let mut flow = ControlFlow::Continue(());
        self.base.scan(from, to, &mut |key, value| {
            let mut replaced = false;
            while let Some((changed, new)) = changes.next_if(|(changed, _)| changed.as_slice() <= key) {
                replaced = changed.as_slice() == key;
                if let Some(new) = new {
                    flow = visit(changed, new);
                    flow?;
                }
            }
            if !replaced {
                flow = visit(key, value);
            }
            flow
        })?;
        if flow.is_continue() {
            let _ = changes.try_for_each(|(key, new)| new.as_ref().map_or(flow, |new| visit(key, new)));
        }
        Ok(())
    }
}

/// A store in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory(BTreeMap<Key, Vec<u8>>);

impl Memory {
    pub fn apply(&mut self, writes: &Writes) {
        for (key, value) in writes.iter() {
            match value {
                Some(value) => self.0.insert(Key::from_slice(key), value.to_vec()),
                None => self.0.remove(key),
            };
        }
    }
}

impl View for Memory {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.0.get(key).cloned())
    }

    fn scan(&self, from: &[u8], to: &[u8], visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let _ = between(&self.0, from, to).try_for_each(|(key, value)| visit(key, value));
        Ok(())
    }
}

fn between<'a, V>(map: &'a BTreeMap<Key, V>, from: &[u8], to: &[u8]) -> std::collections::btree_map::Range<'a, Key, V> {
    map.range::<[u8], _>((Bound::Included(from), Bound::Excluded(to.max(from))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn writes(changes: &[(u8, Option<u8>)]) -> Writes {
        Writes(changes.iter().map(|(byte, value)| (key(&[&[*byte]]), value.map(|value| vec![value]))).collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn an_overlay_reads_like_the_applied_writes(
            old in prop::collection::vec((0..12u8, any::<Option<u8>>()), 0..12),
            new in prop::collection::vec((0..12u8, any::<Option<u8>>()), 0..12),
            (from, to, limit) in (0..12u8, 0..13u8, 0..12usize),
        ) {
            let mut base = Memory::default();
            base.apply(&writes(&old));
            let mut applied = base.clone();
            applied.apply(&writes(&new));
            let overlay = Overlay { base: &base, writes: &writes(&new) };
            prop_assert_eq!(overlay.get(&[from])?, applied.get(&[from])?);
            prop_assert_eq!(
                load_range::<u8>(&overlay, &[from], &[to], limit)?,
                load_range::<u8>(&applied, &[from], &[to], limit)?
            );
        }
    }
}

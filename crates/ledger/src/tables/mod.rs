//! The layout of the store: one byte names a table, and the rest is the key within it. Numbers are big-endian, so
//! that they sort.
//!
//! Each subject declares its tables with [`tables!`], as an enum that is private to its module. Only that enum makes
//! the keys that a [`Store`] writes under, so no subject can write another's rows.

mod cache;

use std::marker::PhantomData;
use std::ops::{ControlFlow, Deref};

use credence_protocol::{Digest, IdPrefix, codec};
use credence_store::{self as kv, Overlay, StoreError, View, Visit, Writes};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::cache::{Cache, Value};

/// Declares a module's `Table`. The numbers are stored, so they never change. [`are_distinct`] checks them.
macro_rules! tables {
    ($($(#[$doc:meta])* $table:ident = $prefix:literal,)+) => {
        #[derive(Clone, Copy)]
        #[repr(u8)]
        enum Table {
            $($(#[$doc])* $table = $prefix,)+
        }

        impl $crate::tables::Keys for Table {
            fn prefix(self) -> u8 {
                self as u8
            }
        }

        pub(crate) const PREFIXES: &[u8] = &[$($prefix),+];
    };
}

pub(crate) use tables;

/// Whether no two tables of these modules have the same number.
pub(crate) const fn are_distinct(mut modules: &[&[u8]]) -> bool {
    let mut is_taken = [false; 256];
    while let [prefixes, later @ ..] = modules {
        let mut prefixes = *prefixes;
        while let [prefix, rest @ ..] = prefixes {
            if is_taken[*prefix as usize] {
                return false;
            }
            is_taken[*prefix as usize] = true;
            prefixes = rest;
        }
        modules = later;
    }
    true
}

/// A key in one of the tables `T`.
#[derive(Clone)]
pub(crate) struct Key<T>(kv::Key, PhantomData<T>);

impl<T> Deref for Key<T> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl<T> AsRef<[u8]> for Key<T> {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// What a subject's `Table` can do.
pub(crate) trait Keys: Copy {
    fn prefix(self) -> u8;

    /// The key that is `parts`, one after another.
    fn join(self, parts: &[&[u8]]) -> Key<Self> {
        let mut key = kv::Key::new();
        key.push(self.prefix());
        for part in parts {
            key.extend_from_slice(part);
        }
        Key(key, PhantomData)
    }

    /// The key of a table that has one value, which is also where any table starts.
    fn key(self) -> Key<Self> {
        self.join(&[])
    }

    /// The first key after the table.
    fn end(self) -> [u8; 1] {
        [self.prefix() + 1]
    }

    fn at(self, key: impl AsRef<[u8]>) -> Key<Self> {
        self.join(&[key.as_ref()])
    }

    fn nth(self, number: u64) -> Key<Self> {
        self.at(number.to_be_bytes())
    }

    fn nth_at(self, number: u64, key: impl AsRef<[u8]>) -> Key<Self> {
        self.join(&[&number.to_be_bytes(), key.as_ref()])
    }

    /// The first `limit` rows in `from..to`.
    fn range<V: DeserializeOwned>(
        self,
        view: &dyn View,
        (from, to): (&[u8], &[u8]),
        limit: usize,
    ) -> Result<Vec<(Key<Self>, V)>, StoreError> {
        let rows = kv::load_range(view, from, to, limit)?;
        Ok(rows.into_iter().map(|(key, value)| (self.at(&key[1..]), value)).collect())
    }

    /// Every row, for tables of bounded size.
    fn rows<V: DeserializeOwned>(self, view: &dyn View) -> Result<Vec<(Key<Self>, V)>, StoreError> {
        self.range(view, (&self.key(), &self.end()), usize::MAX)
    }

    fn values<V: DeserializeOwned>(self, view: &dyn View) -> Result<Vec<V>, StoreError> {
        Ok(self.rows(view)?.into_iter().map(|(_, value)| value).collect())
    }
}

/// The store with a block's writes so far. It is of no use until it becomes a subject's [`Store`].
pub(crate) struct Rows<'a> {
    base: &'a dyn View,
    writes: &'a mut Writes,
}

impl<'a> Rows<'a> {
    pub fn new(base: &'a dyn View, writes: &'a mut Writes) -> Self {
        Self { base, writes }
    }
}

/// Reads every table, and writes those of `T`.
pub(crate) struct Store<'a, T>(Rows<'a>, PhantomData<T>);

impl<'a, T: Keys> Store<'a, T> {
    pub fn new(rows: Rows<'a>) -> Self {
        Self(rows, PhantomData)
    }

    pub fn put<V: Serialize + ?Sized>(&mut self, key: Key<T>, value: &V) {
        self.0.writes.store(key, value);
    }

    pub fn delete(&mut self, key: Key<T>) {
        self.0.writes.delete(key);
    }

    fn overlay(&self) -> Overlay<'_> {
        Overlay { base: self.0.base, writes: self.0.writes }
    }
}

impl<T: Keys> View for Store<'_, T> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        self.overlay().get(key)
    }

    fn scan(&self, from: &[u8], to: &[u8], visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.overlay().scan(from, to, visit)
    }
}

/// Which type a table's rows have, so that they can be carried from one version of the rules to the next. Tables of
/// plain numbers, hashes and log leaves have no layout to change.
pub(crate) struct Layout {
    pub prefix: u8,
    pub encode: Encode,
}

/// From a row with its fields and variants named, in MessagePack, to the row as it is stored.
type Encode = fn(&[u8]) -> Result<Vec<u8>, rmp_serde::decode::Error>;

impl Layout {
    pub fn of<V: Serialize + DeserializeOwned>(table: impl Keys) -> Self {
        Self { prefix: table.prefix(), encode: |named| Ok(codec::encode(&rmp_serde::from_slice::<V>(named)?)) }
    }
}

/// The number in a key made by [`Keys::nth`] or [`Keys::nth_at`].
pub(crate) fn number(key: &[u8]) -> Result<u64, StoreError> {
    let bytes = key.get(1..).and_then(<[u8]>::first_chunk);
    Ok(u64::from_be_bytes(*bytes.ok_or_else(|| StoreError::Damaged("a key is cut short".into()))?))
}

/// Reads a value that another one refers to.
pub(crate) fn required<V: DeserializeOwned>(view: &dyn View, key: &[u8]) -> Result<V, StoreError> {
    kv::load(view, key)?.ok_or_else(|| StoreError::Damaged(format!("the value at key {key:02x?} is missing")))
}

/// The ids that start with `prefix`, in a table that is keyed by id.
pub(crate) fn ids_starting(table: impl Keys, view: &dyn View, prefix: &IdPrefix) -> Result<Vec<Digest>, StoreError> {
    let mut matching = Vec::new();
    view.scan(&table.at(prefix.lowest()), &table.end(), &mut |key, _| {
        match key.last_chunk().copied().map(Digest) {
            Some(id) if prefix.matches(&id) => matching.push(id),
            _ => return ControlFlow::Break(()),
        }
        ControlFlow::Continue(())
    })?;
    Ok(matching)
}

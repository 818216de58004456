//! Version 1 of the rules kept an open round in its belief's row.

use credence_protocol::Name;
use credence_store::{StoreError, View};

use super::attendance::Absence;
use super::{Table, Writer};
use crate::tables::{self, Keys, Layout};

/// The numbers of the beliefs whose rows hold one.
pub(crate) fn beliefs_with_old_rounds(view: &dyn View) -> Result<Vec<u64>, StoreError> {
    let mut numbers = Vec::new();
    for (key, bits) in Table::OldOpen.rows::<u64>(view)? {
        let page = tables::number(&key)?;
        numbers.extend((0..64).filter(|bit| bits >> bit & 1 == 1).map(|bit| page * 64 + bit));
    }
    Ok(numbers)
}

impl Writer<'_> {
    pub fn drop_old_index(&mut self) -> Result<(), StoreError> {
        for (key, _) in Table::OldOpen.rows::<u64>(&self.store)? {
            self.store.delete(key);
        }
        Ok(())
    }
}

pub(crate) fn layouts() -> Vec<Layout> {
    vec![Layout::of::<(Name, Absence)>(Table::Absences)]
}

//! Which type each table's rows have, so that a later version of the rules can read them by name.

use crate::protocol::api::{Equivocation, Proposal};
use crate::protocol::kv::StoreError;
use crate::protocol::{Actor, Meter, Policy, Statement, codec};
use crate::screen::Spread;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::ledger::belief::{Attachments, Row};
use crate::ledger::keys::Table;
use crate::ledger::{federation, life, oversight, rounds, standing};

/// Tables of plain numbers, hashes and log leaves have no layout to change, and are in none of these lists.
const GENERAL: &[Layout] = &[
    Layout::of::<Policy>(Table::Policy),
    Layout::of::<Actor>(Table::Actors),
    Layout::of::<Proposal>(Table::Proposals),
    Layout::of::<Equivocation>(Table::Equivocations),
    Layout::of::<Meter>(Table::Usage),
    Layout::of::<Row>(Table::Beliefs),
    Layout::of::<Statement>(Table::Statements),
    Layout::of::<Attachments>(Table::Attachments),
    Layout::of::<Spread>(Table::Spreads),
];

pub(crate) struct Layout {
    pub table: Table,
    /// From a row as it is stored to the row with its fields and variants named, in MessagePack.
    pub describe: fn(&[u8]) -> Result<Vec<u8>, StoreError>,
}

impl Layout {
    pub const fn of<T: Serialize + DeserializeOwned>(table: Table) -> Self {
        Self {
            table,
            describe: |row| {
                rmp_serde::to_vec_named(&codec::decode::<T>(row)?).map_err(|error| StoreError(error.to_string()))
            },
        }
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        let subjects = [
            GENERAL,
            rounds::layouts::LAYOUTS,
            life::layouts::LAYOUTS,
            standing::layouts::LAYOUTS,
            federation::layouts::LAYOUTS,
            oversight::layouts::LAYOUTS,
        ];
        subjects.into_iter().flatten()
    }
}

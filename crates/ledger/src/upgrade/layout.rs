//! Which type each table's rows have, so that rows can be carried from one version of the rules to the next.

use credence_protocol::api::{Equivocation, Proposal};
use credence_protocol::{Actor, Meter, Policy, Statement, codec};
use credence_screen::Spread;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::belief::{Attachments, Row};
use crate::keys::Table;
use crate::{federation, life, oversight, rounds, standing};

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
    /// From a row with its fields and variants named, in MessagePack, to the row as it is stored.
    pub encode: fn(&[u8]) -> Result<Vec<u8>, rmp_serde::decode::Error>,
}

impl Layout {
    pub const fn of<T: Serialize + DeserializeOwned>(table: Table) -> Self {
        Self { table, encode: |named| Ok(codec::encode(&rmp_serde::from_slice::<T>(named)?)) }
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

//! Where the ledger stands, and which version of the rules wrote it.

use credence_protocol::merkle::Frontier;
use credence_protocol::{Digest, RULES, Timestamp};
use credence_store::{self as kv, StoreError, View, Writes};
use serde::{Deserialize, Serialize};

use crate::fault::Error;
use crate::tables::{self, Keys, tables};

tables! {
    Format = 0,
    Head = 1,
}

/// Where the ledger stands. It is written with every block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub hive: Digest,
    pub height: u64,
    pub time: Timestamp,
    pub log: Frontier,
    /// The hash chain over every change so far.
    pub state: Digest,
    pub beliefs: u64,
    pub verdicts: u64,
    /// The latest height at which text was erased; 0 if none ever was.
    pub erased: u64,
    /// Bytes of envelopes ordered: in all, and when the last snapshot was due.
    pub(crate) ordered_bytes: u64,
    pub(crate) snapshot_bytes: u64,
    /// Envelopes that expired before this are no longer remembered.
    pub(crate) swept: Timestamp,
}

impl Head {
    pub(crate) fn at_genesis(hive: Digest) -> Self {
        Self {
            hive,
            height: 0,
            time: Timestamp::ZERO,
            log: Frontier::default(),
            state: hive,
            beliefs: 0,
            verdicts: 0,
            erased: 0,
            ordered_bytes: 0,
            snapshot_bytes: 0,
            swept: Timestamp::ZERO,
        }
    }

    pub(crate) fn load(view: &dyn View) -> Result<Self, StoreError> {
        tables::required(view, &Table::Head.key())
    }

    pub(crate) fn save(&self, writes: &mut Writes) {
        writes.store(Table::Head.key(), self);
    }
}

/// The version of the rules whose rows `view` holds; `None` if it holds no ledger. A later release's is refused.
pub fn stored_rules(view: &dyn View) -> Result<Option<u32>, Error> {
    let Some(format) = kv::load(view, &Table::Format.key())? else { return Ok(None) };
    credence_protocol::rules::check_data_format("the node's data", format)?;
    Ok(Some(format))
}

/// Says that the rows are in today's layout.
pub(crate) fn save_rules(writes: &mut Writes) {
    writes.store(Table::Format.key(), &RULES);
}

//! What a treaty allows, and the steps by which two hives agree on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::protocol::hex::hex_bytes;
use crate::protocol::{Fraction, Grant, Invalid, Timestamp, limits};

hex_bytes!(
    /// Chosen at random by the hive that proposes.
    TreatyId, 16, "a treaty's id"
);

/// They bind both hives alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    pub domains: Grant,
    /// Each with the trust that a hive must have in the other to send or accept it.
    pub operations: BTreeMap<Operation, Fraction>,
    /// For each operation, in each direction.
    pub rate_per_minute: u32,
    pub expires: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    Validate,
    ShareBeliefs,
    ShareTrust,
    RequestAuthority,
}

crate::protocol::words!(Operation);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum TreatyAction {
    Propose(Terms),
    /// Offers other terms, or after a suspension the same ones.
    Modify(Terms),
    /// Names the offer, so that a later one cannot take its place.
    Accept {
        revision: u32,
    },
    Suspend,
    Terminate,
}

impl Terms {
    pub const RATE_AT_MOST: u32 = 1_000_000;

    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(!self.operations.is_empty(), || "the terms allow no operation: name at least one".into())?;
        Invalid::unless((1..=Self::RATE_AT_MOST).contains(&self.rate_per_minute), || {
            format!("a treaty's rate is 1 to {} a minute, not {}", Self::RATE_AT_MOST, self.rate_per_minute)
        })?;
        let Grant::Only(domains) = &self.domains else { return Ok(()) };
        Invalid::unless((1..=limits::LIST_ITEMS).contains(&domains.len()), || {
            format!("a treaty names 1 to {} domains, not {}", limits::LIST_ITEMS, domains.len())
        })?;
        Invalid::unless(domains.iter().all(|domain| domain.lower_case() == *domain), || {
            "write a treaty's domains in lower case".into()
        })
    }
}

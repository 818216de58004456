//! The bodies of `GET /v1/actors`: each number, with the evidence behind it.

use serde::{Deserialize, Serialize};

use crate::protocol::{Fraction, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReputationPoint {
    pub time: Timestamp,
    pub score: Fraction,
}

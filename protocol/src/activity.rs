//! The body of `GET /v1/activity`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Status, Timestamp};

/// How fast the hive is working.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    /// One a second for the last five minutes, oldest first. There are none for times when the node was catching up.
    pub samples: Vec<Sample>,
    /// Up to 64 of the latest rounds in the reader's scopes, oldest first.
    pub rounds: Vec<RoundTime>,
}

impl Activity {
    pub const SAMPLES: usize = 301;
    pub const ROUNDS: usize = 64;
}

/// How many verdicts the hive had given by a time on the node's clock.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    pub time: Timestamp,
    pub verdicts: u64,
}

/// How long one round took.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RoundTime {
    pub belief: Digest,
    pub status: Status,
    pub decided_at: Timestamp,
    /// From the block that opened it to the block that holds its verdict.
    pub millis: u64,
}

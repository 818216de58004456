//! The body of `GET /v1/vitals`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Name, Timestamp};

/// What can go wrong slowly. It is one node's word. A node of the first release gives only the first three fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Vitals {
    pub disk: Disk,
    /// When the certificate that the API serves expires; `None` without TLS.
    pub tls_expires: Option<Timestamp>,
    /// Those that have let a whole deadline pass, with the time since which each has owed a ballot. One whose node has
    /// come back is left out until it misses another round.
    pub silent_validators: BTreeMap<Name, Timestamp>,
    /// Those whose latest ballot, cast in the last 15 minutes, said that a judge is broken, each with the node that hosts
    /// it, if one does.
    #[serde(default)]
    pub failing_validators: BTreeMap<Name, Option<Name>>,
    /// By validator.
    #[serde(default)]
    pub recent_votes: BTreeMap<Name, RecentVotes>,
    #[serde(default)]
    pub recent_rounds: RecentRounds,
    /// When the round opened of the belief that has waited longest for its first verdict.
    #[serde(default)]
    pub waiting_since: Option<Timestamp>,
    /// How many beliefs were due to be judged again over ten minutes ago, and still have no round.
    #[serde(default)]
    pub overdue_checks: u64,
    #[serde(default)]
    pub failing_webhooks: Vec<FailingWebhook>,
}

/// The disk that holds a node's data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Disk {
    pub free_bytes: u64,
    pub size_bytes: u64,
}

/// How a validator voted in the last day, in about the latest 500 rounds. It needs no outcome, so it shows a liar early.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RecentVotes {
    /// Its ballots that took a side, in rounds that had a winner.
    pub ballots: u32,
    /// Those of them that took the losing side.
    pub outvoted: u32,
    /// Whether it was outvoted at least five times, and in at least a quarter of those rounds.
    pub stands_alone: bool,
}

/// The rounds that ended in the last 15 minutes, up to about 500.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RecentRounds {
    pub ended: u32,
    /// Those left undecided because validators were silent or had a broken judge.
    pub failed: u32,
}

/// A webhook of this node whose receiver does not take its messages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailingWebhook {
    /// Which `[[webhooks]]` table of the node's settings, from 1.
    pub number: usize,
    pub since: Timestamp,
    /// It never holds the address, which may be a secret.
    pub cause: String,
}

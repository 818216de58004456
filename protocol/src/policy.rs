//! The numbers that a hive's admins choose.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Invalid, Membership, Name, limits};

const CONTEXT_KEYS: [&str; 12] = [
    "component",
    "domain",
    "environment",
    "language",
    "os",
    "platform",
    "project",
    "region",
    "scale",
    "service",
    "source",
    "version",
];
const NAMES_IN_A_LIST: usize = 1024;

/// Only whole numbers and names, so that a genesis hashes the same after any JSON tool has rewritten it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// f: how many faulty owners the hive tolerates, across all roles.
    pub faults: u32,
    /// How many distinct owners must agree to an outcome, or to a change of members, privileged actors or policy.
    pub approvals: u32,
    /// Those of the two above that the admins have set. The others follow the membership.
    #[serde(default)]
    pub fixed: BTreeSet<Threshold>,
    /// How long a phase of a round waits for its seats.
    pub deadline_seconds: u32,
    /// How long a round waits for ballots that can no longer change its winner.
    pub grace_millis: u32,
    /// The wait before a belief's second round. It doubles with each round, up to `backoff_most_seconds`.
    pub backoff_seconds: u32,
    pub backoff_most_seconds: u32,
    /// How often validators are scored.
    pub season_seconds: u32,
    pub open_rounds: u32,
    pub open_rounds_per_agent: u32,
    /// The least ordered data between automatic snapshots.
    pub snapshot_mebibytes: u32,
    /// How long the surest beliefs go unchecked. The lower bands wait two and three times as long.
    pub revalidation_seconds: u32,
    pub revalidations_at_once: u32,
    /// The predicates that hold one value at a time, in lower case.
    pub single_valued: BTreeSet<Name>,
    /// The context keys that the screen counts as saying where a belief holds.
    pub context_keys: BTreeSet<Name>,
}

/// A number in the policy that follows the membership, unless the admins set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Threshold {
    Faults,
    Approvals,
}

crate::words!(Threshold);

impl Policy {
    /// The defaults for a hive of `nodes` nodes.
    pub fn for_nodes(nodes: usize) -> Self {
        let faults = Membership::tolerated_of(nodes) as u32;
        Self {
            faults,
            approvals: faults + 1,
            fixed: BTreeSet::new(),
            deadline_seconds: 30,
            grace_millis: 250,
            backoff_seconds: 60,
            backoff_most_seconds: 86_400,
            season_seconds: 86_400,
            open_rounds: 32_768,
            open_rounds_per_agent: 4096,
            snapshot_mebibytes: 1024,
            revalidation_seconds: 30 * 86_400,
            revalidations_at_once: 3,
            single_valued: BTreeSet::new(),
            context_keys: CONTEXT_KEYS.into_iter().flat_map(Name::new).collect(),
        }
    }

    /// The same policy, with `approvals` set for good.
    pub fn with_approvals(mut self, approvals: u32) -> Self {
        self.approvals = approvals;
        self.fixed.insert(Threshold::Approvals);
        self
    }

    /// How many validators of different owners any round needs.
    pub fn least_validators(&self) -> usize {
        2 * self.faults as usize + 1
    }

    pub fn check(&self) -> Result<(), Invalid> {
        for (field, names) in [("single_valued", &self.single_valued), ("context_keys", &self.context_keys)] {
            Invalid::unless(names.len() <= NAMES_IN_A_LIST && names.iter().all(|it| it.lower_case() == *it), || {
                format!("the policy's {field} takes up to {NAMES_IN_A_LIST} names, each in lower case")
            })?;
        }
        let ranges = [
            ("faults", self.faults, 0..=Membership::tolerated_of(limits::NODES) as u32),
            ("approvals", self.approvals, 1..=limits::NODES as u32),
            ("deadline_seconds", self.deadline_seconds, 1..=limits::DEADLINE_SECONDS),
            ("grace_millis", self.grace_millis, 0..=60_000),
            ("backoff_seconds", self.backoff_seconds, 1..=self.backoff_most_seconds.max(1)),
            ("backoff_most_seconds", self.backoff_most_seconds, 1..=30 * 86_400),
            ("season_seconds", self.season_seconds, 1..=366 * 86_400),
            ("open_rounds", self.open_rounds, 1..=1 << 20),
            ("open_rounds_per_agent", self.open_rounds_per_agent, 1..=self.open_rounds.max(1)),
            ("snapshot_mebibytes", self.snapshot_mebibytes, 1..=1 << 20),
            ("revalidation_seconds", self.revalidation_seconds, 1..=366 * 86_400),
            ("revalidations_at_once", self.revalidations_at_once, 1..=1024),
        ];
        ranges.into_iter().try_for_each(|(field, value, range)| {
            Invalid::unless(range.contains(&value), || {
                format!("the policy's {field} is {value}: it must be from {} to {}", range.start(), range.end())
            })
        })
    }
}

//! What admins lay down for one kind of action.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AuthorityLevel, Tier};
use crate::{Fraction, Invalid, Name, limits};

const LONGEST_WAIT_SECONDS: u32 = 366 * 86_400;

/// Every field has a default, and the defaults wait for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Panel {
    /// The kind of action, in lower case. The kind `belief` governs cases about beliefs.
    pub kind: Name,
    pub verifiability: Verifiability,
    pub reversibility: Reversibility,
    pub impact: Impact,
    /// The least tier.
    pub tier: Tier,
    pub level: AuthorityLevel,
    /// Trust above this, held with confidence, lowers the level one step.
    pub trust_to_lower: Fraction,
    /// The domain whose trust counts; `general` if absent. A request cannot choose another.
    pub domain: Option<Name>,
    /// The capacity that an agent must have been granted.
    pub capacity: Option<Name>,
    /// How many supporting beliefs a request must name.
    pub beliefs: u32,
    /// The node that picks cases for review. Without one, or once it has left, the hive's first member does.
    pub sampler: Option<Name>,
    /// The share that it picks.
    pub sample: Fraction,
    /// How long a `recommended` action waits for an objection: usually, and when trust is 0.5 or more.
    pub objection_seconds: u32,
    pub trusted_objection_seconds: u32,
    pub escalate_seconds: u32,
    pub expire_seconds: u32,
    /// How long an approval can be used, if that is less than `expire_seconds`.
    pub approval_seconds: u32,
    /// How long a person would take to do one such action. The audit counts it as time saved.
    pub by_hand_seconds: Option<u32>,
}

/// What a request may not loosen. Each is `None` where neither a panel nor the request gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Properties {
    pub verifiability: Option<Verifiability>,
    pub reversibility: Option<Reversibility>,
    pub impact: Option<Impact>,
}

/// Each of these three runs from the loosest to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verifiability {
    Inspectable,
    Partial,
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reversibility {
    Reversible,
    Compensable,
    Irreversible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Impact {
    Bounded,
    Significant,
    Critical,
}

crate::words!(Verifiability, Reversibility, Impact);

/// `GET /v1/panels`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PanelList {
    pub panels: Vec<Panel>,
}

impl Default for Panel {
    fn default() -> Self {
        Self {
            kind: Name::GENERAL,
            verifiability: Verifiability::Partial,
            reversibility: Reversibility::Compensable,
            impact: Impact::Significant,
            tier: Tier::Medium,
            level: AuthorityLevel::Required,
            trust_to_lower: Fraction::percent(80),
            domain: None,
            capacity: None,
            beliefs: 0,
            sampler: None,
            sample: Fraction::percent(10),
            objection_seconds: 15 * 60,
            trusted_objection_seconds: 5 * 60,
            escalate_seconds: 72 * 3600,
            expire_seconds: 14 * 86_400,
            // Long enough for a nightly job, and short enough that the reviewer's reasons still hold.
            approval_seconds: 86_400,
            by_hand_seconds: None,
        }
    }
}

impl Panel {
    /// The kind whose panel governs cases about beliefs, and sets the share of verdicts that is sampled.
    pub const BELIEFS: Name = Name::fixed("belief");

    pub fn properties(&self) -> Properties {
        Properties {
            verifiability: Some(self.verifiability),
            reversibility: Some(self.reversibility),
            impact: Some(self.impact),
        }
    }

    /// How long an approval lasts.
    pub fn approval_lifetime(&self) -> Duration {
        Duration::from_secs(self.approval_seconds.min(self.expire_seconds).into())
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let mut names = [&self.kind].into_iter().chain(&self.domain).chain(&self.capacity);
        Invalid::unless(names.all(|name| name.lower_case() == *name), || {
            "write a panel's kind, domain and capacity in lower case".into()
        })?;
        let ranges = [
            ("beliefs", self.beliefs, 0..=limits::LIST_ITEMS as u32),
            ("expire_seconds", self.expire_seconds, 1..=LONGEST_WAIT_SECONDS),
            ("approval_seconds", self.approval_seconds, 1..=LONGEST_WAIT_SECONDS),
            ("escalate_seconds", self.escalate_seconds, 1..=LONGEST_WAIT_SECONDS),
            ("objection_seconds", self.objection_seconds, 1..=LONGEST_WAIT_SECONDS),
            ("trusted_objection_seconds", self.trusted_objection_seconds, 1..=self.objection_seconds.max(1)),
        ];
        ranges.into_iter().try_for_each(|(field, value, range)| {
            Invalid::unless(range.contains(&value), || {
                format!("the panel's {field} is {value}: it must be from {} to {}", range.start(), range.end())
            })
        })
    }
}

//! A belief as a row that `import` reads back.

use credence_protocol::api::Belief;
use credence_protocol::{FORMAT, Name};
use serde_json::{Value, json};

use crate::EXPORT_MARK;

pub const EXPORT_COLUMNS: [&str; 14] = [
    "content",
    "status",
    "confidence",
    "scope",
    "context",
    "claim",
    "valid_from",
    "valid_until",
    "tags",
    "evidence",
    "claimed_confidence",
    "id",
    EXPORT_MARK,
    "said_at",
];

/// What a sponsor sent with the belief is `agent`'s if that is a sponsor, and otherwise the first one's.
pub fn export_row(belief: &Belief, agent: &Name) -> [Value; EXPORT_COLUMNS.len()] {
    let sponsor = belief.sponsors.iter().find(|sponsor| sponsor.agent == *agent).or(belief.sponsors.first());
    [
        json!(belief.content),
        json!(belief.status),
        json!(belief.confidence),
        json!(belief.scope),
        json!(belief.context),
        json!(belief.claim),
        json!(belief.valid_from),
        json!(belief.valid_until),
        json!(sponsor.map(|sponsor| &sponsor.tags)),
        json!(sponsor.map(|sponsor| &sponsor.evidence)),
        json!(sponsor.map(|sponsor| sponsor.confidence)),
        json!(belief.id),
        json!(FORMAT),
        json!(sponsor.and_then(|sponsor| sponsor.said_at)),
    ]
}

//! The body of `GET /v1/beliefs/{id}/explanation`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::Belief;
use crate::{Digest, Name, Status, Timestamp, Verdict};

/// What a person needs besides the belief itself to understand it. It is the node's word, and carries no proof.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    pub id: Digest,
    /// `None` if it is pending, or if its validators confirmed or contradicted it and nothing has happened since.
    pub reason: Option<Reason>,
    /// Oldest first.
    pub corrections: Vec<Correction>,
    /// The other beliefs that it, its ballots or its history name, as far as the caller may see them.
    pub named: BTreeMap<Digest, Brief>,
    /// Its latest finished rounds, newest first.
    pub rounds: Vec<PastRound>,
}

/// Why a belief has its status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    pub cause: StatusCause,
    /// In whole sentences, for people.
    pub detail: String,
    /// The sponsors, oracles, admins or peer hives that brought it about.
    pub by: Vec<Name>,
    pub at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StatusCause {
    Stale,
    Retracted,
    Superseded,
    PeerDisagrees,
    Outcome,
    Corrected,
    Rejected,
    Undecided,
}

/// The admins turned an outcome into its opposite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Correction {
    /// That of the `outcome` event in the belief's history.
    pub index: u64,
    pub at: Timestamp,
    /// The outcome after the correction.
    pub truth: bool,
    pub admins: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastRound {
    pub verdict: Verdict,
    /// False if it had no winner, and so left an earlier verdict standing.
    pub counted: bool,
    /// False if the hive no longer holds its ballots' reasoning and evidence.
    pub has_words: bool,
}

/// Enough of a belief to name it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    pub id: Digest,
    /// Its first 500 characters, then `…` if there are more. `None` once forgotten.
    pub content: Option<String>,
    pub status: Status,
    pub scope: Name,
}

impl Brief {
    /// A few lines of a page. A belief can be a hundred times as long, and one answer names many.
    const CHARACTERS: usize = 500;
}

impl From<Belief> for Brief {
    fn from(Belief { id, mut content, status, scope, .. }: Belief) -> Self {
        if let Some(text) = &mut content
            && let Some((end, _)) = text.char_indices().nth(Self::CHARACTERS)
        {
            text.replace_range(end.., "…");
        }
        Self { id, content, status, scope }
    }
}

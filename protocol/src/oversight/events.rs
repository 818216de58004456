//! What the log holds about cases: names, numbers and hashes, never free text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AuthorityLevel, Choice, Stage, Subject, Tier};
use crate::{Actor, Digest, Name, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseEvent {
    pub case: Digest,
    /// The agent that asked, if one did.
    pub agent: Option<Name>,
    #[serde(flatten)]
    pub step: CaseStep,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "step", rename_all = "kebab-case")]
pub enum CaseStep {
    /// `request` covers the whole request, or is the id of the belief under review.
    Opened {
        subject: Subject,
        kind: Name,
        tier: Tier,
        level: AuthorityLevel,
        request: Digest,
    },
    Decided {
        number: u32,
        /// `None` for the machine's decision.
        by: Option<Name>,
        choice: Choice,
        /// The digest of the action that this approves: see [`super::Action::digest`].
        approves: Option<Digest>,
        /// When that approval can no longer be used. Version 1 of the rules logged none.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        expires_at: Option<Timestamp>,
        to: Option<Name>,
        /// Covers the reviewer's whole command.
        words: Option<Digest>,
    },
    /// It was about to approve itself, and now waits for a person: a belief or its agent no longer stands.
    Held,
    Sampled,
    EscalatedOnAge,
    /// It left the queue with no person's decision.
    Expired,
    /// Its approval was not used in time.
    ApprovalExpired,
    /// Its belief was settled some other way.
    Settled,
    Receipt {
        stage: Stage,
        by: Name,
        intent_match: Option<bool>,
        words: Digest,
    },
    Repaired {
        by: Name,
        seconds: u32,
        words: Digest,
    },
    /// `stage` is the one that the refused command would have reached. A request has none.
    Refused {
        by: Name,
        stage: Option<Stage>,
        reason: Obstacle,
    },
    DecoyOpened {
        planter: Name,
        salt: Digest,
    },
    Forgotten,
}

/// Why a command about a case was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    LoosensPanel,
    /// The agent lacks the capacity, or the trust for it.
    Gate,
    /// Too few supporting beliefs, or one that reviewers could not see.
    Beliefs,
    KeyReused,
    QueueFull,
    /// The sender lacks the role, or used a token.
    NoAuthority,
    OwnRequest,
    NotDelegated,
    ShortRationale,
    /// It would replace a decision that it does not name.
    AlreadyDecided,
    /// The case does not take that choice or report, or no longer takes any.
    NotPossible,
    Backwards,
    /// It does not say what was done.
    Incomplete,
    NotApproved,
    /// It is bound to something other than what was approved.
    ChangedAction,
    Decoy,
    /// The amendment would leave the action as it is.
    Unchanged,
}

crate::words!(Obstacle);

impl CaseEvent {
    /// Within its scope, a case is seen by its agent and by those who oversee.
    pub fn is_visible_to(&self, actor: &Actor) -> bool {
        actor.oversees() || self.agent.as_ref() == Some(&actor.name)
    }
}

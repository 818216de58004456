//! The leaves of the Merkle log. They hold hashes of free text, never the text.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
use crate::federation::FederationEvent;
use crate::oversight::CaseEvent;
use crate::standing::{Experience, Outcome, Points, Violation};
use crate::{
    Actor, Change, Digest, Fraction, LoggedBallot, Name, Reach, RefusalCode, Restatement, Screening, Status, Timestamp,
    Trigger, Verdict,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    #[serde(flatten)]
    pub what: EventKind,
    pub time: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub belief: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Name>,
    /// The index of the belief's event before this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum EventKind {
    /// An agent became a sponsor, changed what it claims, or opened a round.
    Submitted {
        sponsor: Name,
        confidence: Fraction,
        /// Covers the sponsor's tags and evidence.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        attachments: Option<Digest>,
        /// The round that this opened.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        round: Option<u32>,
    },
    /// The screen quarantined or rejected a submission.
    Screened {
        sponsor: Name,
        screening: Screening,
    },
    Verdict(Verdict<LoggedBallot>),
    /// A round ended without a winner, and the belief's earlier verdict stands.
    Attempt(Verdict<LoggedBallot>),
    Restated(Restatement),
    Retracted {
        sponsor: Name,
    },
    Conflict {
        with: Digest,
    },
    /// The scheduler opened a round.
    Reopened {
        round: u32,
        trigger: Trigger,
    },
    ChallengeSurvived {
        round: u32,
    },
    /// The end of a round that asked whether the belief holds elsewhere too.
    Varied {
        round: u32,
        reach: Option<Reach>,
    },
    /// A ballot that was ordered after its round's verdict, or cast from a trial seat.
    LateBallot {
        round: u32,
        ballot: LoggedBallot,
    },
    /// An oracle reported an outcome that needs more oracles.
    OutcomeReported {
        oracle: Name,
        /// The round that this opened.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        round: Option<u32>,
    },
    Outcome(Outcome),
    /// Validators of kind `reality` found this, and the round's other ballots were graded by it.
    Checked {
        round: u32,
        truth: bool,
        by: Vec<Name>,
    },
    Forgotten,
    /// A reviewer or an agent reported its experience of an actor.
    Reported {
        by: Name,
        about: Name,
        experience: Experience,
    },
    Violation {
        validator: Name,
        violation: Violation,
    },
    /// With the new score of each validator that was scored.
    SeasonClosed {
        season: u64,
        scores: BTreeMap<Name, Points>,
    },
    /// An admin agreed to a change that needs more approvals.
    Approved {
        proposal: Digest,
        admin: Name,
    },
    Changed {
        proposal: Digest,
        admins: Vec<Name>,
        change: Box<Change>,
    },
    Federation(FederationEvent),
    Case(Box<CaseEvent>),
    /// A planter committed to a decoy.
    DecoySealed {
        planter: Name,
        seal: Digest,
    },
    /// A node is proven to have signed two conflicting messages.
    Equivocation {
        node: Name,
        evidence: Box<Evidence>,
    },
    /// Commands of one envelope were refused: each by its position, or the whole envelope if it has none.
    Refused {
        envelope: Digest,
        signer: Option<Name>,
        refusals: Vec<(Option<u32>, RefusalCode)>,
    },
}

impl Event {
    /// The status that this event gave its belief.
    pub fn status(&self) -> Option<Status> {
        match &self.what {
            EventKind::Verdict(verdict) => Some(verdict.status),
            EventKind::Restated(restated) => Some(restated.status),
            EventKind::Outcome(outcome) => Some(outcome.status()),
            _ => None,
        }
    }

    /// A belief's events go to those who hold its scope. The hive's own name scopes, so they go to admins who hold
    /// them all.
    pub fn is_visible_to(&self, actor: &Actor) -> bool {
        match (&self.scope, &self.what) {
            (Some(scope), EventKind::Case(case)) => actor.scopes.covers(scope) && case.is_visible_to(actor),
            (Some(scope), _) => actor.scopes.covers(scope),
            (None, EventKind::Equivocation { .. }) => true,
            (None, EventKind::Refused { signer: Some(signer), .. }) if *signer == actor.name => true,
            (None, _) => actor.administers_hive(),
        }
    }
}

//! Everything that can be asked of the ledger. Sending any of these twice does no harm.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
use crate::federation::{Federate, PeerChange};
use crate::oversight::{Oversee, Panel};
use crate::standing::{Report, Ruling};
use crate::{Actor, Answer, Digest, Hasher, Member, Name, Policy, PublicKey, Stakes, Submission, Token, codec};

/// In JSON, an object with one key: `{"submit": {"content": "..."}}`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Command {
    /// An agent sponsors a belief.
    Submit(Box<Submission>),
    /// An agent withdraws its sponsorship.
    Retract { belief: Digest },
    /// An agent has relied on a belief, or is about to in an action of these stakes. `key` tells apart separate uses.
    Use {
        belief: Digest,
        key: Name,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stakes: Option<Stakes>,
        /// Whether it proved true in use, if the agent found out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        held: Option<bool>,
    },
    /// Asks for a belief to be judged again after its back-off. From a validator, it says that a source has changed,
    /// which does not wait.
    Revalidate {
        belief: Digest,
        #[serde(default)]
        challenge: bool,
    },
    /// The same for every standing belief in the sender's scopes.
    RevalidateAll,
    /// A validator commits to its first ballot: see [`Answer::seal`].
    Seal { belief: Digest, round: u32, seal: Digest },
    /// A validator's first ballot. In a sealed round, `salt` opens the seal.
    Cast {
        belief: Digest,
        round: u32,
        answer: Answer,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        salt: Option<Digest>,
    },
    /// A validator's second ballot, in `pbft` mode.
    Recast { belief: Digest, round: u32, answer: Answer },
    /// An oracle reports what proved true of a belief.
    Resolve { belief: Digest, truth: bool },
    /// A reviewer or an agent reports its experience of an actor.
    Report(Box<Report>),
    /// An agent asks something of another hive, or a node passes on what one has sent.
    Federate(Box<Federate>),
    /// Something about a case that people oversee.
    Oversee(Box<Oversee>),
    /// An admin proposes a change, or agrees to it. `key` tells apart separate wishes for the same change.
    Approve { key: Name, change: Box<Change> },
    /// A node sends an agent's command, having checked that agent's token.
    OnBehalf { agent: Name, command: Box<Command> },
    /// A node saw these phases pass their deadline while the hive was working.
    Timeout(Vec<PhaseId>),
    /// A node asks for a block because something is due.
    Tick,
    /// A node reports that another signed two conflicting messages.
    Accuse(Box<Evidence>),
    /// A validator's judge works again. Those of these beliefs that wait to be tried again are tried now.
    Mended { beliefs: Vec<Digest> },
}

impl Command {
    /// Whether open rounds wait for it, so that it must not queue behind new beliefs.
    pub fn is_urgent(&self) -> bool {
        if let Self::Oversee(command) = self {
            // An objection races a timer.
            return matches!(**command, Oversee::Decide(_));
        }
        !matches!(
            self,
            Self::Submit(_)
                | Self::Retract { .. }
                | Self::Use { .. }
                | Self::Revalidate { .. }
                | Self::RevalidateAll
                | Self::Mended { .. }
                | Self::Resolve { .. }
                | Self::Report(_)
                | Self::Federate(_)
                | Self::OnBehalf { .. }
        )
    }
}

/// One phase of one round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PhaseId {
    pub belief: Digest,
    pub round: u32,
    /// Counts the round's phases.
    pub step: u32,
}

/// What admins can do. Changes to plain agents, and snapshots, need one admin; the rest need the policy's `approvals`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Change {
    AddActor(Actor),
    /// Replaces the record of the actor with this name: its key, scopes, roles and so on.
    UpdateActor(Actor),
    RevokeActor {
        name: Name,
    },
    /// Replaces an agent's token, or with `None` revokes it.
    SetToken {
        name: Name,
        token: Option<Token>,
    },
    AddNode {
        member: Member,
        validator: Option<Actor>,
    },
    /// Also revokes the validators that the node hosts.
    RetireNode {
        name: Name,
    },
    /// Gives a node a new key, and optionally a new address and a new key for its hosted validator.
    RotateNode {
        name: Name,
        key: PublicKey,
        address: Option<Name>,
        validator_key: Option<PublicKey>,
    },
    SetPolicy(Policy),
    SetRules {
        version: u32,
    },
    /// Has every node dump its state and prune the consensus log before it.
    Snapshot,
    /// Erases a belief's text, and all free text about it.
    Forget {
        belief: Digest,
    },
    /// Decides something about an actor's trust or merit.
    Rule {
        name: Name,
        ruling: Ruling,
    },
    /// Replaces a belief's outcome, and all that it taught.
    CorrectOutcome {
        belief: Digest,
        truth: bool,
    },
    /// Decides something about another hive.
    Federation {
        peer: Name,
        change: PeerChange,
    },
    /// Defines or replaces the panel of a kind of action. Open cases keep the terms that they began with.
    SetPanel(Panel),
    RemovePanel {
        kind: Name,
    },
    /// Erases all free text in a case.
    ForgetCase {
        case: Digest,
    },
    /// The same as `forget`, for 1 to 1,024 beliefs. One that is unknown refuses the whole change.
    ForgetMany {
        beliefs: Vec<Digest>,
    },
}

impl Change {
    /// Beliefs in one `forget-many`. Their ids take half of the bytes that a command may have.
    pub const MOST_FORGOTTEN: usize = 1024;

    /// The id under which approvals of this change are counted.
    pub fn proposal_id(&self, key: &Name) -> Digest {
        Hasher::new("credence proposal v1").bytes(key).bytes(codec::encode(self)).finish()
    }
}

//! What agents, nodes and admins ask of the ledger about other hives.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Invitation, TreatyAction, TreatyId};
use crate::{Fraction, Grant, Name, Submission};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Federate {
    /// An agent sponsors a belief, and asks that a peer judge it too.
    Validate { peer: Name, submission: Box<Submission> },
    /// An agent asks a peer for authority to act.
    RequestAuthority { peer: Name, request: AuthorityRequest },
    /// A node passes on an EGIP envelope, as JSON. The ledger checks all of it.
    Inbound(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuthorityRequest {
    /// Tells apart one agent's requests, so that sending one again does not ask twice.
    pub key: Name,
    pub action: Name,
    pub domain: Name,
    pub level: AuthorityLevel,
    pub justification: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AuthorityLevel {
    Required,
    Recommended,
    Notification,
}

crate::words!(AuthorityLevel);

/// Each needs the policy's `approvals`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum PeerChange {
    /// Pins a hive. For one already pinned, it renews the members and addresses, and lifts trust to at least `trust`.
    Add {
        invitation: Invitation,
        trust: Fraction,
        /// Keeps it out of the answers to other peers' discovery.
        unlisted: bool,
    },
    /// Closes the link. What is queued stays, and goes if the peer is added again.
    Remove,
    Treaty {
        treaty: TreatyId,
        action: TreatyAction,
        /// A label such as `audit-pending`. It is logged by both hives.
        reason: Option<Name>,
    },
    /// Certifies to the peer how far this hive trusts one of its own actors.
    Vouch { actor: Name, domain: Name },
    /// In these domains, takes the peer's word for a belief that no validator here can check. With none, ends that.
    Rely { domains: Option<Grant> },
}

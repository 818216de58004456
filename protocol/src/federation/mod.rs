//! What a hive records and shows of its dealings with other hives. The messages between them are in `credence-egip`.

mod commands;
mod dispatch;
mod invitation;
mod reports;
mod terms;

pub use commands::{AuthorityLevel, AuthorityRequest, Federate, PeerChange};
pub use dispatch::{Dispatch, Enclosure, FederationEvent, Reference};
pub use invitation::{Invitation, usual_address};
pub use reports::{
    Abroad, Disagreement, Discovery, Found, LinkReport, LinkState, Offer, Opinion, Origin, PeerDetail, PeerList,
    PeerReport, Petition, ProofReport, ProvenLeaf, Reliance, TreatyReport, TreatyState, TrustStatement,
};
pub use terms::{Operation, Terms, TreatyAction, TreatyId};

use crate::Digest;

/// Peers of one hive, removed ones included.
pub const PEERS: usize = 64;
/// Treaties with one peer that are not terminated.
pub const TREATIES: usize = 16;
/// Requests for one peer's opinion that it has not answered.
pub const AWAITED: u32 = 2048;
/// A belief's text and context, on their way to a peer.
pub const ENCLOSURE_BYTES: usize = 56 << 10;
/// A reason or a justification.
pub const WORDS_BYTES: usize = 2 << 10;
/// Hives that a shared belief may pass through.
pub const HOPS: usize = 8;

/// How EGIP names a hive.
pub fn uri(hive: &Digest) -> String {
    format!("eg://{hive}")
}

//! What every part of a hive agrees on: types, signed envelopes, the codec, and certificates with their offline check.
//!
//! Nothing here reads a clock, a socket or a disk. People and programs exchange these types as JSON; nodes exchange
//! and store them through [`codec`].

pub mod activity;
mod actor;
pub mod api;
mod ballot;
mod certificate;
mod checkpoint;
pub mod codec;
mod command;
mod digest;
mod envelope;
mod event;
pub mod evidence;
pub mod explanation;
pub mod federation;
mod fixed;
mod hex;
pub mod judges;
mod keys;
mod life;
pub mod limits;
mod listing;
mod membership;
pub mod merkle;
mod meter;
mod name;
mod network;
pub mod oversight;
mod policy;
mod prefix;
mod recall;
mod refusal;
pub mod rules;
mod schema;
mod screening;
mod signed_read;
pub mod snapshot;
pub mod standing;
mod statement;
mod submission;
#[cfg(test)]
mod testing;
mod time;
mod verdict;
mod vitals;

pub use actor::{Actor, Grant, Role, Token, ValidatorKind, ValidatorProfile};
pub use ballot::{Answer, Assignment, Ballot, LoggedBallot, Task, Vote};
pub use certificate::{Certificate, CertificateError, Proven, Verifier};
pub use checkpoint::{Certified, Checkpoint, Endorsement, OrderedBlock, QuorumError};
pub use command::{Change, Command, PhaseId};
pub use digest::{Digest, Hasher};
pub use envelope::{Contents, Dsse, Envelope, EnvelopeError};
pub use event::{Event, EventKind};
pub use fixed::{Fraction, Weight};
pub use keys::{PublicKey, SecretKey, Signature};
pub use life::{Grounds, Reach, Restatement, Trigger};
pub use membership::{Member, Membership};
pub use meter::Meter;
pub use name::Name;
pub use network::{Genesis, Network, NetworkError, parse_versioned};
pub use policy::{Policy, Threshold};
pub use prefix::IdPrefix;
pub use refusal::{Invalid, Refusal, RefusalCode, from_json};
pub use rules::RULES;
pub use screening::{Factor, Recommendation, Risk, Screening};
pub use signed_read::SignedRead;
pub use statement::{Claim, Statement, normalise};
pub use submission::Submission;
pub use time::Timestamp;
pub use verdict::{Doubt, Mode, Stakes, Status, Verdict};

/// The version of every file and message that is not a node's own data, which follows [`RULES`].
pub const FORMAT: u32 = 1;

/// Refuses data that a later release wrote.
pub fn check_format(what: &str, format: u32) -> Result<(), Invalid> {
    check_format_up_to(FORMAT, what, format)
}

fn check_format_up_to(newest: u32, what: &str, format: u32) -> Result<(), Invalid> {
    match format {
        0 => Err(Invalid::new(format!("{what} has format 0, which no release wrote"))),
        _ if format <= newest => Ok(()),
        _ => Err(Invalid::new(format!(
            "{what} has format {format}, and this build reads up to format {newest}: upgrade credence"
        ))),
    }
}

//! What every part of a hive agrees on: types, signed envelopes, the codec, and certificates with their offline check.
//!
//! Nothing here reads a clock, a socket or a disk. People and programs exchange these types as JSON; nodes exchange
//! and store them through [`codec`].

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
pub mod federation;
mod fixed;
mod hex;
mod keys;
pub mod kv;
mod life;
pub mod limits;
mod membership;
pub mod merkle;
mod meter;
mod name;
mod network;
pub mod oversight;
mod policy;
mod refusal;
mod screening;
pub mod standing;
mod statement;
mod submission;
mod time;
mod verdict;

pub use actor::{Actor, Grant, Role, Token, ValidatorKind};
pub use ballot::{Answer, Ballot, LoggedBallot, Task, Vote};
pub use certificate::Certificate;
pub use checkpoint::{Certified, Checkpoint, OrderedBlock, QuorumError};
pub use command::{Change, Command, PhaseId};
pub use digest::{Digest, Hasher};
pub use envelope::Envelope;
pub use event::{Event, Happening};
pub use fixed::{Fraction, Weight};
pub use keys::{PublicKey, Signature};
pub use life::{Grounds, Reach, Restatement, Trigger};
pub use membership::{Member, Membership};
pub use meter::Meter;
pub use name::Name;
pub(crate) use name::words;
pub use network::{Genesis, Network, NetworkError};
pub use policy::Policy;
pub use refusal::{Invalid, Refusal, RefusalCode, from_json};
pub use screening::{Factor, Recommendation, Risk, Screening};
pub use statement::{Claim, Statement, normalise};
pub use submission::Submission;
pub use time::Timestamp;
pub use verdict::{Doubt, Mode, Stakes, Status, Verdict};

/// The version of every stored and exchanged format. Anything newer is refused.
pub const FORMAT: u32 = 1;

/// The newest version of the ledger's rules that this build can execute.
pub const RULES: u32 = 1;

/// Refuses data that a later release wrote.
pub fn check_format(what: &str, format: u32) -> Result<(), Invalid> {
    match format {
        1..=FORMAT => Ok(()),
        0 => Err(Invalid::new(format!("{what} has format 0, which no release wrote"))),
        _ => Err(Invalid::new(format!(
            "{what} has format {format}, and this build reads up to format {FORMAT}: upgrade credence"
        ))),
    }
}

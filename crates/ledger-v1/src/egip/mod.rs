//! What hives say to each other: EGIP envelopes, treaties, and proofs about a log. Nothing here does I/O.
//!
//! EGIP gives a system one key, and one node must not speak for a hive. So a node signs the [`Envelope`], and whatever
//! binds the hive travels inside it as a [`Proof`]: leaves of the hive's log, under a checkpoint that its quorum signed.

mod canonical;
mod envelope;
mod fork;
pub mod payload;
mod proof;
mod treaty;

pub use envelope::{Envelope, Id, Kind, VERSION};
pub use fork::ForkEvidence;
pub use proof::{Examined, Flaw, Leaf, Proof};
pub use treaty::{Party, Treaty};

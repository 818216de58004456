//! Runs whole hives, with the real replica, ledger and deadline watch, on a simulated clock, network and disk.
//!
//! A seed decides everything, so it replays any failure. A run has a phase of faults, then a calm one in which only
//! the faulty nodes keep misbehaving and the hive must finish all its work. `docs/consensus.md` has more.

mod adversary;
mod auditor;
pub mod cast;
mod clients;
mod dice;
mod disk;
mod host;
mod neighbour;
mod network;
mod scenario;
mod signer;
#[cfg(test)]
mod tests;
mod world;

use std::fmt;
use std::time::Duration;

use credence_protocol::{Digest, PublicKey, Refusal, api};

pub use crate::adversary::{Adversary, Attack};
pub use crate::dice::Dice;
pub use crate::host::Host;
pub use crate::network::{Packet, Payload};
pub use crate::scenario::{Flaw, Scenario};
use crate::world::World;

/// Runs one schedule.
pub fn run<'a>(scenario: &'a Scenario, trace: Option<&'a mut Trace<'a>>) -> Result<Report, Violation> {
    // Every simulated node checks the same signatures.
    PublicKey::remember_checks();
    World::new(scenario, trace).run()
}

/// Is told what happens in a run, and when.
pub type Trace<'a> = dyn FnMut(Duration, Sighting<'_>) + 'a;

pub enum Sighting<'a> {
    Delivery(&'a Packet),
    /// A step of the plan, a start, a crash or a certificate.
    Note(String),
}

impl fmt::Display for Sighting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Delivery(Packet { from, to, payload }) => write!(f, "{from} -> {to} {payload:?}"),
            Self::Note(note) => f.write_str(note),
        }
    }
}

/// What a run that passed went through.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub simulated: Duration,
    pub messages: u64,
    pub blocks: u64,
    pub verdicts: u64,
    /// Commands that a node signed for a token's holder.
    pub token_commands: u64,
    pub cases: u64,
    /// Verdicts that another hive gave.
    pub opinions: u64,
    /// Views after an epoch's first in which an honest node voted.
    pub view_changes: u64,
    pub epoch_changes: u64,
    pub crashes: u64,
    pub snapshots_installed: u64,
    /// Proofs of equivocation that honest nodes put forward.
    pub proofs: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum Violation {
    #[error("agreement: honest nodes hold different checkpoints for height {height}")]
    Fork { height: u64 },
    #[error("agreement: height {height} was taken as certified with only {signers} signers")]
    WeakCertificate { height: u64, signers: usize },
    #[error("voting: the honest node {node:.12} voted for two blocks at height {height} of view {view}")]
    DoubleVote { node: PublicKey, view: u64, height: u64 },
    #[error("voting: the honest node {node:.12} voted in view {view} after leaving it")]
    BrokenPromise { node: PublicKey, view: u64 },
    #[error("voting: the view change of the honest node {node:.12} leaves out its commit at height {height}")]
    ForgottenCommit { node: PublicKey, height: u64 },
    #[error("evidence: it accuses the honest node {0:.12}")]
    Framed(PublicKey),
    #[error("proof: {0}")]
    Unproven(String),
    #[error("verdicts: {:?} is {}, by {:?}", .0.content, .0.status, .0.verdict)]
    WrongVerdict(Box<api::Belief>),
    #[error("verdicts: host {0} reported a timeout, though every ballot was sent in time")]
    UnfairTimeout(usize),
    #[error("durability: host {host} lacks the verdict that was given on the belief {belief:.12}")]
    LostVerdict { host: usize, belief: Digest },
    #[error("commands: a sound one was refused: {0}")]
    Refused(Refusal),
    #[error("oversight: on host {host}, the case {case:.12} does not have its one approval and its report")]
    WrongCase { host: usize, case: Digest },
    #[error("federation: {0}")]
    Neighbour(String),
    #[error("host {host} stopped: {cause}")]
    Stopped { host: usize, cause: String },
    #[error("progress: long after the faults stopped, {0}")]
    Stuck(String),
}

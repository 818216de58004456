//! The state machine that every node runs: ordered commands in, changes to a key-value store and a checkpoint out.
//!
//! It reads no clock but the block's and does no I/O. A bad command gets a recorded refusal and never stops a block,
//! so each command makes all its checks before it changes anything.
//!
//! What is needed for every command (actors, policy, open rounds) is also kept in memory. All of it can be rebuilt
//! from the store, so a restart changes no result.

#![deny(clippy::float_arithmetic)]

mod accusations;
mod belief;
pub mod catalogue;
pub mod certified;
mod changes;
mod directory;
mod dispatch;
mod disputes;
mod execution;
pub mod federation;
mod genesis;
mod inbox;
mod jurisdiction;
mod keys;
mod life;
mod listing;
mod log;
mod oversight;
mod proposals;
mod read;
mod replay_guard;
pub mod review;
mod round_times;
mod rounds;
mod screening;
mod sponsorship;
mod standing;
mod succession;
#[cfg(test)]
mod tests;
mod thresholds;
mod upgrade;

use credence_protocol::kv::{StoreError, View, Writes};
use credence_protocol::merkle::Frontier;
use credence_protocol::{Digest, Invalid, Membership, Network, OrderedBlock, Policy, Timestamp};
use serde::{Deserialize, Serialize};

pub use crate::directory::Directory;
pub use crate::execution::{Effects, Executed, Receipts};
pub use crate::genesis::genesis;
pub use crate::keys::REPLICATED;
use crate::keys::Table;
use crate::life::Schedule;
pub use crate::read::Reader;
use crate::rounds::Rounds;
use crate::standing::Standings;
pub use crate::upgrade::{Describe, stored_rules};

pub struct Ledger {
    head: Head,
    policy: Policy,
    membership: Membership,
    directory: Directory,
    rounds: Rounds,
    schedule: Schedule,
    standing: Standings,
    federation: federation::Federation,
    oversight: oversight::Oversight,
}

/// Where the ledger stands. It is written with every block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub hive: Digest,
    pub height: u64,
    pub time: Timestamp,
    pub log: Frontier,
    /// The hash chain over every change so far.
    pub state: Digest,
    pub beliefs: u64,
    pub verdicts: u64,
    /// The latest height at which text was erased; 0 if none ever was.
    pub erased: u64,
    /// Bytes of envelopes ordered: in all, and when the last snapshot was due.
    ordered_bytes: u64,
    snapshot_bytes: u64,
    /// Envelopes that expired before this are no longer remembered.
    swept: Timestamp,
}

/// A reason to stop the node.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(
        "this node's data belongs to the hive {stored:.12}, and its network.json describes {given:.12}: \
         put back the right network.json, or run `credence node init` in a new folder"
    )]
    OtherHive { stored: Digest, given: Digest },
    #[error("the hive runs version {0} of the rules, and this build knows up to {known}: upgrade credence", known = credence_protocol::RULES)]
    UnknownRules(u32),
}

impl Ledger {
    /// Opens the ledger that `view` holds; `None` if it holds none, and needs [`genesis`] written first.
    pub fn open(view: &dyn View, hive: Digest) -> Result<Option<Self>, Error> {
        match stored_rules(view)? {
            None => Ok(None),
            Some(credence_protocol::RULES) => Self::load(view, hive).map(Some),
            Some(old) => Err(Invalid::new(format!("the node's data has format {old}, and is not upgraded yet")).into()),
        }
    }

    fn load(view: &dyn View, hive: Digest) -> Result<Self, Error> {
        let head: Head = keys::required(view, &Table::Head.key())?;
        if head.hive != hive {
            return Err(Error::OtherHive { stored: head.hive, given: hive });
        }
        let directory = Directory::load(view)?;
        Ok(Self {
            head,
            policy: keys::required(view, &Table::Policy.key())?,
            membership: keys::required(view, &Table::Membership.key())?,
            rounds: Rounds::load(view)?,
            schedule: Schedule::load(view)?,
            standing: Standings::load(view, &directory)?,
            federation: federation::Federation::load(view)?,
            oversight: oversight::Oversight::load(view)?,
            directory,
        })
    }

    /// Executes the next block. `view` holds the writes of every block before it, and `network` exactly the
    /// membership changes before it. After an error the ledger must be dropped.
    pub fn execute(&mut self, view: &dyn View, network: &Network, block: &OrderedBlock) -> Result<Executed, Error> {
        self.check_next(block)?;
        Ok(execution::Execution::begin(self, view, network, block).run(block)?)
    }

    fn check_next(&self, block: &OrderedBlock) -> Result<(), Error> {
        if self.membership.rules > credence_protocol::RULES {
            return Err(Error::UnknownRules(self.membership.rules));
        }
        if block.height != self.head.height + 1 {
            return Err(
                StoreError::Failed(format!("block {} cannot follow block {}", block.height, self.head.height)).into()
            );
        }
        Ok(())
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The members who order the next block.
    pub fn membership(&self) -> &Membership {
        &self.membership
    }

    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    fn save_settings(&self, writes: &mut Writes) {
        writes.store(Table::Policy.key(), &self.policy);
        writes.store(Table::Membership.key(), &self.membership);
    }
}

//! The state machine that every node runs: ordered commands in, changes to a key-value store and a checkpoint out.
//!
//! It reads no clock but the block's and does no I/O. A bad command gets a recorded refusal and never stops a block,
//! so each command makes all its checks before it changes anything.
//!
//! The state is divided among subjects. Each may read those before it in this list, and knows nothing of the later ones.
//!
//! | Subject | Owns |
//! |---|---|
//! | `registry` | Actors, members, the policy, rates, and which envelopes have taken effect |
//! | `standing` | Weight, trust and merit, and what each outcome taught |
//! | `rounds` | Open rounds, and which validators are at work |
//! | `beliefs` | Beliefs, their verdicts and outcomes, and when each is judged again |
//! | `federation` | Peers, and what each has to do with a belief |
//! | `oversight` | Panels and cases |
//! | `governance` | The admins' proposals |
//!
//! A subject changes only through its `Writer`, which holds its own state and tables, and shared references to the
//! subjects that it reads. It tells the others what happened with typed events, which `machine` delivers after each
//! step. What is kept in memory is saved once, at the end of a block, and can be rebuilt from the store, so a restart
//! changes no result.

#![deny(clippy::float_arithmetic)]

mod answers;
mod beliefs;
pub mod certified;
mod fault;
pub mod federation;
mod governance;
mod head;
mod listing;
mod log;
mod machine;
mod oversight;
mod reader;
mod registry;
mod rounds;
mod standing;
mod subject;
mod tables;
#[cfg(test)]
mod tests;
mod upgrade;

pub use crate::beliefs::{catalogue, review};
pub use crate::certified::REPLICATED;
pub use crate::fault::Error;
pub use crate::head::{Head, stored_rules};
pub use crate::machine::{Effects, Executed, Ledger, Preview, Receipts, WrittenRows, genesis};
pub use crate::reader::Reader;
pub use crate::registry::Directory;
pub use crate::rounds::EARLY_ROUND;
pub use crate::upgrade::Describe;

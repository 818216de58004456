//! Castro and Liskov's PBFT with signatures, as a core without I/O. `docs/consensus.md` describes the protocol.
//!
//! The caller owns the clock, the disk and the network, and drives a [`Replica`] in a loop:
//!
//! 1. Hand it what has arrived: [`Replica::submit`], [`Replica::gossiped`], [`Replica::receive`].
//! 2. While [`Replica::next_block`] gives a block, execute it and answer with [`Replica::executed`].
//! 3. Call [`Replica::poll`], and [`Batch::persist`] what it returns. Only that yields the messages to send.
//! 4. Wait for input, or until [`Output::wake`].
//!
//! The transport must authenticate senders. It may lose, repeat and reorder messages. The journal must apply each
//! batch atomically and in order, so that a sync also makes every earlier batch durable.

mod batch;
mod batcher;
mod config;
mod distance;
mod journal;
pub mod limits;
pub mod message;
mod notary;
mod peers;
mod plan;
mod pool;
mod replica;
mod slot;
mod tally;
#[cfg(test)]
mod tests;

pub use batch::{Batch, Halt, Output, To};
pub use config::{Config, Now, Signer, Timing};
pub use message::{Gossip, Lane, Message};
pub use replica::{Arrival, BallotsOwed, NotAdmitted, PeerStatus, Replica, Status};

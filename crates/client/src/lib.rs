//! The Rust client of a hive.
//!
//! It trusts the pinned `network.json` and no single node: each verdict is checked against its certificate, and a node
//! that is down, stalled or caught lying is passed over for the next.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use credence_client::{DEFAULT_WAIT, Folder};
//! use credence_protocol::Submission;
//!
//! let client = Folder::open(".credence")?.client(None)?;
//! let outcome = client.validate(&Submission::text("The billing queue is Kafka"), DEFAULT_WAIT).await?;
//! println!("{}", outcome.status());
//! # Ok(()) }
//! ```

mod admin;
mod batcher;
mod beliefs;
mod checks;
mod client;
mod commands;
mod credential;
mod error;
mod events;
mod failover;
mod federation;
mod folder;
mod inbox;
mod last_node;
mod life;
mod listing;
mod node;
mod oversight;
mod reads;
mod request;
mod submitting;
#[cfg(test)]
mod tests;
mod time;

pub use beliefs::Outcome;
pub use client::{Client, Target};
pub use commands::Approval;
pub use credential::Credential;
pub use error::Error;
pub use folder::{Folder, read_network};
pub use time::{DEFAULT_WAIT, now};
pub use url::Url;

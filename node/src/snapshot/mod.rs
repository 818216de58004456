//! The tasks that make snapshots, trade them with peers, and erase what they make needless.

pub(crate) mod fetch;
pub(crate) mod serve;
pub(crate) mod upkeep;

pub use crate::store::snapshots::{Draft, Dump};

//! The ordered key-value store that the replica and the ledger see.

pub use credence_protocol::kv::*;

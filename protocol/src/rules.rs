//! The version of the ledger's rules, and the constants that several of its parts share.
//!
//! A build executes one version. Anything that changes what a block does, or how a row is laid out, makes a new one,
//! and the hive moves to it in a single block: see `docs/upgrading.md`.

use crate::Invalid;

/// The version of the rules that this build runs. It is also the format of a node's state, journal and snapshots.
pub const RULES: u32 = 2;

/// Where a wrong belief harms people or money.
const SENSITIVE_DOMAINS: [&str; 5] = ["security", "safety", "medical", "legal", "financial"];

/// Whether beliefs in this lower-case domain get high stakes, a closer screening and the first turn at revalidation.
pub fn is_sensitive(domain: &str) -> bool {
    SENSITIVE_DOMAINS.contains(&domain)
}

/// Refuses a state, journal or snapshot that a later release wrote.
pub fn check_data_format(what: &str, format: u32) -> Result<(), Invalid> {
    crate::check_format_up_to(RULES, what, format)
}

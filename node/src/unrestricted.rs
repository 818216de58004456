//! The node as a reader of its own ledger.

use credence_protocol::{Actor, Grant, Name, Role};

/// A reader that sees every scope and every case. What it reads must be narrowed before a caller gets it.
pub(crate) fn reader() -> Actor {
    Actor { scopes: Grant::All, ..Actor::new(Name::GENERAL, Role::Admin) }
}

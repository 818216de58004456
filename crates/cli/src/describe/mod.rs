//! The hive's records in words. [`crate::output`] escapes them.

mod abroad;
mod belief;
mod event;
mod round;
mod words;

pub use abroad::abroad;
pub use belief::{FORGOTTEN, belief, check_due, circumstances, disputes, headline, outcome};
pub use event::entry;
pub use round::{ballots, places, screening, terms, votes};
pub use words::{Detail, UNDECIDED, approval, field, list, mebibytes, parse_status, span, status};

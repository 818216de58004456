//! The one place that reads and writes users' files: JSON Lines, JSON and CSV.
//!
//! Every reader streams, holding one row at a time. A bad row is an [`Error`] that names its line, and reading goes on
//! with the next. The path `-` is standard input.

mod beliefs;
mod cell;
mod error;
mod export;
mod json;
mod memories;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod votes;
mod writer;

use std::path::Path;

use serde::de::DeserializeOwned;

pub use beliefs::{Fact, facts, submissions};
pub use error::Error;
pub use export::{EXPORT_COLUMNS, export_row};
pub use memories::{Aside, Memory, Record, memories};
pub use votes::{RecordedTruth, RecordedVote, Truths, Votes};
pub use writer::{Format, Writer};

/// The field of an exported row that holds its format's version.
const EXPORT_MARK: &str = "credence_export";

/// The longest row. A longer one ends the reading, since where it stops cannot be found in bounded time.
pub const ROW_BYTES: usize = 1 << 20;

/// A value, and the line on which it starts, from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row<T> {
    pub line: u64,
    pub value: T,
}

/// A file's rows, in order. Reading them blocks.
pub type Rows<T> = Box<dyn Iterator<Item = Result<Row<T>, Error>> + Send>;

/// Reads objects of any type from JSON Lines, a JSON array or a single JSON object.
pub fn objects<T: DeserializeOwned + 'static>(path: &Path) -> Result<Rows<T>, Error> {
    Ok(json::rows(source::Source::open(path)?, Ok))
}

//! What the judge needs of a database, whichever kind it is.

use serde_json::Value;

use super::schema::Schema;
use crate::BoxFuture;

/// A query lists the values of one claim. More rows than this are a table, and would be read again every few seconds.
pub(super) const MOST_ROWS: usize = 1000;
/// No belief states a longer value.
pub(super) const VALUE_BYTES: usize = 4096;

/// Each call is read-only and has a time limit. An error goes on a ballot, so it quotes no data and no address.
pub(super) trait Database: Send + Sync {
    /// What a ballot cites.
    fn place(&self) -> &str;
    fn schema(&self) -> BoxFuture<'_, Result<Schema, String>>;
    /// The one column of at most [`MOST_ROWS`] rows, and of one more if there is one.
    fn column<'a>(&'a self, query: &'a str) -> BoxFuture<'a, Result<Vec<Value>, String>>;
}

pub(super) const NOT_ONE_COLUMN: &str = "a query must be one SELECT of one column";

//! A SQLite file. It is opened anew for each reading, since it may have been replaced.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use credence_protocol::Invalid;
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::database::{Database, MOST_ROWS, NOT_ONE_COLUMN, VALUE_BYTES};
use super::schema::{Column, Schema, Table};
use super::types::Dialect;
use crate::BoxFuture;

/// Steps of SQLite's virtual machine between two looks at the clock: some tens of microseconds.
const STEPS_A_LOOK: i32 = 10_000;
/// Readings at a time. Each takes one of the node's few blocking threads.
const AT_ONCE: usize = 2;

pub(super) struct Sqlite {
    path: PathBuf,
    place: String,
    timeout: Duration,
    turns: Semaphore,
}

enum Fault {
    Sqlite(rusqlite::Error),
    Other(&'static str),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl Sqlite {
    pub async fn open(path: PathBuf, timeout: Duration) -> Result<Self, Invalid> {
        Invalid::unless(path.is_file(), || {
            format!("{} is not a file: name a SQLite file, or a postgres:// URL", path.display())
        })?;
        let place = format!("sqlite:{}", path.file_name().unwrap_or_default().display());
        let sqlite = Self { path, place, timeout, turns: Semaphore::new(AT_ONCE) };
        match sqlite.schema().await {
            // Anything else, such as a writer's lock, may pass.
            Err(cause) if cause == NOT_A_DATABASE => Err(Invalid::new(format!("{}: {cause}", sqlite.path.display()))),
            _ => Ok(sqlite),
        }
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, String> {
        let _turn = self.turns.acquire().await;
        let (path, timeout) = (self.path.clone(), self.timeout);
        let reading = tokio::task::spawn_blocking(move || {
            let end = Instant::now() + timeout;
            let mut connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            connection.busy_timeout(timeout)?;
            connection.progress_handler(STEPS_A_LOOK, Some(move || Instant::now() >= end))?;
            connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
            // One transaction, so that a migration is seen whole or not at all.
            connection.execute_batch("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF; BEGIN")?;
            if connection.query_row("PRAGMA page_count", [], |row| row.get::<_, i64>(0))? == 0 {
                return Err(Fault::Other("the file is empty"));
            }
            read(&connection)
        });
        reading.await.map_err(|_| "the reading failed")?.map_err(|fault| self.describe(fault))
    }

    fn describe(&self, fault: Fault) -> String {
        let error = match fault {
            Fault::Sqlite(error) => error,
            Fault::Other(cause) => return cause.into(),
        };
        match error.sqlite_error_code() {
            Some(ErrorCode::CannotOpen) => "the file cannot be opened".into(),
            Some(ErrorCode::NotADatabase) => NOT_A_DATABASE.into(),
            Some(ErrorCode::DatabaseCorrupt) => "the file is damaged".into(),
            Some(ErrorCode::DatabaseBusy | ErrorCode::OperationInterrupted) => {
                format!("no answer in {} s", self.timeout.as_secs())
            }
            _ => {
                tracing::debug!("{}: {error}", self.place);
                "SQLite refused it; CREDENCE_LOG=credence_judges=debug shows why".into()
            }
        }
    }
}

const NOT_A_DATABASE: &str = "the file is not a database";

impl Database for Sqlite {
    fn place(&self) -> &str {
        &self.place
    }

    fn schema(&self) -> BoxFuture<'_, Result<Schema, String>> {
        Box::pin(self.read(|connection| {
            let mut listing =
                connection.prepare("SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY name")?;
            let mut describing = connection.prepare("SELECT name, type FROM pragma_table_xinfo(?1)")?;
            let mut tables = Vec::new();
            for name in listing.query_map([], |row| row.get::<_, String>(0))? {
                let name = name?;
                let columns = describing
                    .query_map([&name], |row| Ok(Column { name: row.get(0)?, declared: row.get(1)? }))
                    .and_then(Iterator::collect);
                // A view over a dropped table, or a virtual table whose module we lack, has no columns to show.
                let columns = columns.ok();
                tables.push(Table { schema: "main".into(), name, is_visible: true, columns });
            }
            Ok(Schema::new(Dialect::Sqlite, tables))
        }))
    }

    fn column<'a>(&'a self, query: &'a str) -> BoxFuture<'a, Result<Vec<Value>, String>> {
        let query = query.to_owned();
        Box::pin(self.read(move |connection| {
            let mut statement = connection.prepare(&query)?;
            if !statement.readonly() || statement.column_count() != 1 {
                return Err(Fault::Other(NOT_ONE_COLUMN));
            }
            let rows = statement.query_map([], |row| Ok(json(row.get_ref(0)?)))?;
            Ok(rows.take(MOST_ROWS + 1).collect::<Result<_, _>>()?)
        }))
    }
}

/// `null` stands for whatever cannot be compared.
fn json(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) if text.len() <= VALUE_BYTES => std::str::from_utf8(text).ok().into(),
        _ => Value::Null,
    }
}

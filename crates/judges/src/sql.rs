//! Answers from a live SQLite or PostgreSQL database: its tables, columns and types, and the operator's own queries.
//!
//! No text of a belief enters a query. The whole catalogue is read, and names are compared here.

mod claim;
mod database;
mod postgres;
mod schema;
mod settings;
mod sqlite;
#[cfg(test)]
mod tests;
mod types;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use credence_protocol::{Answer, Assignment, Ballot, Digest, Hasher, Invalid, Name, Statement, Vote};
use parking_lot::Mutex;
use serde_json::Value;

use crate::lookup::{self, Lookups, Poll, Reading, Values};
use crate::situation::{Fit, Situation, is_about_the_present};
use crate::{BoxFuture, Glance, Judge, broken, timeout_setting, unable, varied_key};
use claim::SchemaClaim;
use database::{Database, MOST_ROWS};
use postgres::Postgres;
use schema::Schema;
pub use settings::{QueryRule, SqlConfig};
use sqlite::Sqlite;

pub(crate) struct Sql {
    catalogue: Arc<Catalogue>,
    situation: Situation,
    poll: Poll,
    queries: Lookups,
}

type Catalogued = Result<Arc<Schema>, String>;

struct Catalogue {
    database: Arc<dyn Database>,
    /// With the time at which that reading began.
    latest: Mutex<Option<(Instant, Catalogued)>>,
    reading: tokio::sync::Mutex<()>,
}

impl Catalogue {
    /// The schema as it is now. Beliefs that come during one reading share the next.
    async fn read(&self) -> Catalogued {
        let asked = Instant::now();
        let _turn = self.reading.lock().await;
        if let Some((began, schema)) = &*self.latest.lock()
            && *began > asked
        {
            return schema.clone();
        }
        let began = Instant::now();
        let schema = self.database.schema().await.map(Arc::new);
        *self.latest.lock() = Some((began, schema.clone()));
        schema
    }

    fn latest(&self) -> Option<Catalogued> {
        self.latest.lock().as_ref().map(|(_, schema)| schema.clone())
    }
}

impl Sql {
    /// A server that is down does not stop the start, since it may be back before the first belief.
    pub async fn start(config: &SqlConfig, folder: &Path) -> Result<Self, Invalid> {
        let timeout = timeout_setting::checked(config.timeout_seconds)?;
        let database: Arc<dyn Database> = if config.is_url() {
            Arc::new(Postgres::new(config, folder, timeout)?)
        } else {
            Arc::new(Sqlite::open(folder.join(&config.database), timeout).await?)
        };
        let texts = config.queries.iter().map(|rule| rule.query.trim().trim_end_matches(';').into()).collect();
        let queries = Queries { database: database.clone(), texts };
        Ok(Self {
            catalogue: Arc::new(Catalogue { database, latest: Mutex::default(), reading: Default::default() }),
            situation: Situation::of_context(&config.context)?,
            poll: Poll::every(config.watch_seconds),
            queries: Lookups::new(config.topics(), queries, config.watch_seconds)?,
        })
    }

    /// What the belief says of this database's schema, or else the answer.
    fn claim(&self, belief: &Statement, varied: Option<&Name>) -> Result<SchemaClaim, Answer> {
        let claim = SchemaClaim::parse(&belief.content)
            .ok_or_else(|| unable("this is no plain statement about a table or column, and no query is set for it"))?;
        if !is_about_the_present(belief) {
            return Err(Answer::new(Vote::ContextMismatch, "a database shows only the present"));
        }
        let fits = self.situation.fit(belief) == Fit::Whole;
        if varied.is_some() && !(fits && self.situation.speaks_of(varied)) {
            return Err(unable("the database is not that other context's"));
        }
        if !fits {
            return Err(Answer::new(Vote::ContextMismatch, "the database is another context's"));
        }
        Ok(claim)
    }

    fn answer(&self, claim: &SchemaClaim, schema: Catalogued) -> Answer {
        let place = self.catalogue.database.place();
        match schema {
            Ok(schema) => Answer { evidence: vec![place.into()], ..schema.judge(claim) },
            Err(cause) => broken(format!("{place}: {cause}")),
        }
    }

    /// What it would say of the schema by the latest reading.
    fn recall(&self, belief: &Statement) -> Option<Answer> {
        let claim = self.claim(belief, None).ok()?;
        Some(self.answer(&claim, self.catalogue.latest()?))
    }
}

impl Judge for Sql {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        if self.queries.is_about(&assignment.statement) {
            return self.queries.judge(assignment);
        }
        Box::pin(async {
            match self.claim(&assignment.statement, varied_key(assignment)) {
                Ok(claim) => self.answer(&claim, self.catalogue.read().await),
                Err(answer) => answer,
            }
        })
    }

    fn at_once(&self, assignment: &Assignment) -> Option<Answer> {
        if self.queries.is_about(&assignment.statement) {
            return self.queries.at_once(assignment);
        }
        self.claim(&assignment.statement, varied_key(assignment)).err()
    }

    fn reads_context(&self) -> bool {
        true
    }

    fn is_reserved_for(&self, statement: &Statement) -> bool {
        self.queries.is_reserved_for(statement)
    }

    fn fault(&self) -> Option<String> {
        match self.catalogue.latest() {
            Some(Err(cause)) => Some(format!("{}: {cause}", self.catalogue.database.place())),
            _ => self.queries.fault(),
        }
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async {
            let catalogue = self.catalogue.clone();
            let reading = self.poll.when_due(async move { drop(catalogue.read().await) });
            let ((), values) = tokio::join!(reading, self.queries.edition());
            let schema = self.catalogue.latest().and_then(Result::ok).map_or(Digest::ZERO, |schema| schema.digest);
            Hasher::new("credence sql edition v1").bytes(schema).bytes(values).finish()
        })
    }

    fn still_holds<'a>(&'a self, statement: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        if self.queries.is_about(statement) {
            return self.queries.still_holds(statement, ballot);
        }
        Box::pin(std::future::ready(lookup::upholds(self.recall(statement), ballot)))
    }

    fn glance<'a>(&'a self, statement: &'a Statement) -> BoxFuture<'a, Glance> {
        if self.queries.is_about(statement) {
            return self.queries.glance(statement);
        }
        Box::pin(std::future::ready(self.recall(statement).map_or(Glance::Nothing, |answer| answer.vote.into())))
    }
}

struct Queries {
    database: Arc<dyn Database>,
    texts: Vec<String>,
}

impl Values for Queries {
    fn read(&self, rule: usize) -> BoxFuture<'_, Reading> {
        Box::pin(async move {
            match self.database.column(&self.texts[rule]).await {
                Err(cause) => Reading::Broken(cause),
                Ok(rows) if rows.len() > MOST_ROWS => Reading::Broken(format!("it gives over {MOST_ROWS} rows")),
                Ok(rows) if rows.is_empty() => Reading::Absent("the query gives no row".into()),
                Ok(mut rows) if rows.len() == 1 => Reading::Found(rows.remove(0)),
                Ok(mut rows) => {
                    // Rows come in any order, and another order is no change.
                    rows.sort_by_cached_key(Value::to_string);
                    Reading::Found(rows.into())
                }
            }
        })
    }

    fn place(&self, rule: usize) -> String {
        format!("{} query {}", self.database.place(), rule + 1)
    }

    fn noun(&self) -> &'static str {
        "the database"
    }
}

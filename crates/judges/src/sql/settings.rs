//! The settings of an `sql` judge.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use credence_protocol::Name;
use serde::{Deserialize, Serialize};

use super::claim;
use crate::lookup::{self, Topic, default_timeout, default_watch};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SqlConfig {
    /// A PostgreSQL URL, or the path of a SQLite file.
    pub database: String,
    /// Without one, the password is taken from the environment, if it is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password_file: Option<PathBuf>,
    /// Who vouches for the server's certificate, as PEM. Without it, the system's authorities do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<PathBuf>,
    #[serde(default = "default_timeout")]
    pub timeout_seconds: u32,
    /// How often a node reads the catalogue and runs every query, to notice changes. With 0 it never does.
    #[serde(default = "default_watch")]
    pub watch_seconds: u32,
    /// What a belief's context must hold for this database's tables to be the ones meant.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub context: BTreeMap<Name, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queries: Vec<QueryRule>,
}

/// The query that gives the value of one subject and predicate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueryRule {
    pub subject: String,
    pub predicate: String,
    /// A `SELECT` of one column.
    pub query: String,
    /// Without one, the rule serves the scopes that its judge does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Name>,
    /// Without one, its judge's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub context: BTreeMap<Name, String>,
}

impl SqlConfig {
    pub fn new(database: String) -> Self {
        Self {
            database,
            password_file: None,
            ca_file: None,
            timeout_seconds: default_timeout(),
            watch_seconds: default_watch(),
            context: BTreeMap::new(),
            queries: Vec::new(),
        }
    }

    pub(crate) fn anchor(&mut self, folder: &Path) {
        if !self.is_url() {
            self.database = folder.join(&self.database).display().to_string();
        }
        for path in self.password_file.iter_mut().chain(&mut self.ca_file) {
            *path = folder.join(&path);
        }
    }

    pub(crate) fn forms(&self, scope: &Name, is_served: bool) -> Vec<String> {
        let of_schema = if is_served { claim::FORMS } else { &[] };
        of_schema.iter().map(|form| (*form).into()).chain(lookup::forms(self.topics(), scope, is_served)).collect()
    }

    pub(super) fn is_url(&self) -> bool {
        self.database.contains("://")
    }

    pub(super) fn topics(&self) -> impl Iterator<Item = Topic<'_>> {
        self.queries.iter().map(|QueryRule { subject, predicate, scope, context, .. }| Topic {
            subject,
            predicate,
            scope: scope.as_ref(),
            context: if context.is_empty() { &self.context } else { context },
        })
    }
}

//! The `[[judges]]` tables of a node's settings.

use std::path::{Path, PathBuf};

use credence_language::Model;
use credence_protocol::{Grant, Invalid, Name, ValidatorKind};
use serde::{Deserialize, Serialize};

use crate::blocking::MODEL_CAPACITY;
use crate::command::{self, Subprocess};
use crate::docs::Docs;
use crate::facts::Facts;
use crate::llm::Llm;
use crate::memory::Conflicts;
use crate::repo::Repo;
use crate::scopes::Audience;
use crate::sql::Sql;
use crate::{
    CommandConfig, DocsConfig, FactsConfig, Host, Judge, LlmConfig, MemoryConfig, ProbeConfig, RepoConfig, Scopes,
    SqlConfig, probe,
};

/// One table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// Short for `scopes` with this one name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    scope: Option<Name>,
    /// Whose beliefs it may see.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Scopes>,
    #[serde(flatten)]
    pub source: Source,
}

/// What a judge answers from, with the settings of that type.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Source {
    Facts(FactsConfig),
    Probe(ProbeConfig),
    Command(CommandConfig),
    Docs(DocsConfig),
    Llm(LlmConfig),
    Memory(MemoryConfig),
    Sql(SqlConfig),
    Repo(RepoConfig),
}

#[derive(Debug, thiserror::Error)]
#[error("judge {number} cannot start: {cause}")]
pub struct StartError {
    /// Which `[[judges]]` table, from 1.
    pub number: usize,
    pub cause: Invalid,
}

impl From<Source> for Config {
    fn from(source: Source) -> Self {
        Self { scope: None, scopes: None, source }
    }
}

impl Config {
    pub fn facts(path: impl Into<PathBuf>) -> Self {
        Source::Facts(FactsConfig { path: path.into(), kind: None }).into()
    }

    pub fn docs(path: impl Into<PathBuf>) -> Self {
        Source::Docs(DocsConfig::new(path.into())).into()
    }

    pub fn repo(path: impl Into<PathBuf>) -> Self {
        Source::Repo(RepoConfig { path: path.into() }).into()
    }

    pub fn memory() -> Self {
        Source::Memory(MemoryConfig::default()).into()
    }

    /// `database` is a PostgreSQL URL, or the path of a SQLite file.
    pub fn sql(database: impl Into<String>) -> Self {
        Source::Sql(SqlConfig::new(database.into())).into()
    }

    /// Has it serve `scopes`, if it would otherwise be limited for want of a choice.
    pub fn or_serving(mut self, scopes: Option<&Scopes>) -> Self {
        if self.source.discloses() && self.scope.is_none() && self.scopes.is_none() {
            self.scopes = scopes.cloned();
        }
        self
    }

    /// Resolves its relative paths against `folder`, so that it means the same in settings that are kept elsewhere.
    pub fn anchored(mut self, folder: &Path) -> Self {
        match &mut self.source {
            Source::Facts(config) => config.path = folder.join(&config.path),
            Source::Probe(_) => {}
            Source::Command(config) => config.folder = Some(config.folder_from(folder)),
            Source::Docs(config) => config.anchor(folder),
            Source::Llm(config) => config.anchor(folder),
            Source::Memory(config) => config.anchor(folder),
            Source::Sql(config) => config.anchor(folder),
            Source::Repo(config) => config.path = folder.join(&config.path),
        }
        self
    }

    /// Its rank in a panel.
    pub fn kind(&self) -> ValidatorKind {
        match &self.source {
            Source::Facts(config) => config.kind.unwrap_or(ValidatorKind::Documentation),
            Source::Probe(_) | Source::Sql(_) | Source::Repo(_) => ValidatorKind::Reality,
            Source::Command(config) => config.kind.unwrap_or(ValidatorKind::Agent),
            Source::Docs(_) => ValidatorKind::Documentation,
            Source::Llm(_) | Source::Memory(_) => ValidatorKind::Agent,
        }
    }

    /// The model with which it embeds sentences, if it does.
    pub fn embedding_model(&self) -> Option<&Model> {
        match &self.source {
            Source::Docs(config) => Some(&config.embedding_model),
            Source::Memory(config) => Some(&config.embedding_model),
            _ => None,
        }
    }

    /// How many rounds a validator with these judges should hold, if one of them takes few beliefs at a time. A deadline
    /// starts at seating, so beliefs that wait for a seat cannot time out, while those that wait for the judge can.
    pub fn capacity(judges: &[Self]) -> Option<u32> {
        let limit = |judge: &Self| match &judge.source {
            Source::Docs(_) | Source::Memory(_) => Some(MODEL_CAPACITY),
            Source::Llm(config) => Some(config.parallel.get().into()),
            Source::Command(_) => Some(command::CAPACITY),
            _ => None,
        };
        judges.iter().filter_map(limit).min()
    }

    pub(crate) fn audience(&self, host: &Host) -> Result<Audience, Invalid> {
        match (&self.scope, &self.scopes) {
            (Some(_), Some(_)) => Err(Invalid::new("give `scope` or `scopes`, not both")),
            (Some(scope), None) => Ok(Audience::Chosen(Grant::Only([scope.clone()].into()))),
            (None, Some(scopes)) => Ok(Audience::Chosen(scopes.clone().into())),
            (None, None) if self.source.discloses() => Ok(Audience::Unchosen(host.tenants.clone())),
            (None, None) => Ok(Audience::Chosen(Grant::All)),
        }
    }

    pub(crate) async fn start(&self, folder: &Path, host: &Host) -> Result<Box<dyn Judge>, Invalid> {
        Ok(match &self.source {
            Source::Facts(config) => Box::new(Facts::start(folder.join(&config.path)).await?),
            Source::Probe(config) => Box::new(probe::start(config)?),
            Source::Command(config) => Box::new(Subprocess::start(config, folder)?),
            Source::Docs(config) => Box::new(Docs::start(config, folder).await?),
            Source::Llm(config) => Box::new(Llm::start(config, folder).await?),
            Source::Memory(config) => Box::new(Conflicts::start(config, folder, host).await?),
            Source::Sql(config) => Box::new(Sql::start(config, folder).await?),
            Source::Repo(config) => Box::new(Repo::start(config, folder).await?),
        })
    }
}

impl Source {
    /// Its `type`.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Facts(_) => "facts",
            Self::Probe(_) => "probe",
            Self::Command(_) => "command",
            Self::Docs(_) => "docs",
            Self::Llm(_) => "llm",
            Self::Memory(_) => "memory",
            Self::Sql(_) => "sql",
            Self::Repo(_) => "repo",
        }
    }

    /// What it can check, as agents are told. It names no path or address.
    pub(crate) fn summary(&self) -> &'static str {
        match self {
            Self::Facts(_) => "Statements that its operator has listed as true or false, word for word",
            Self::Probe(_) => "Values that live services report",
            Self::Command(_) => "Whatever its operator's own program knows",
            Self::Docs(_) => "English sentences that a folder of documents supports or contradicts",
            Self::Llm(_) => "Statements that a language model can settle",
            Self::Memory(_) => "Conflicts between beliefs",
            Self::Sql(_) => "Tables, columns, types and values of a live database",
            Self::Repo(_) => "Paths, commands, dependencies, names and values in a repository, best given in backticks",
        }
    }

    /// The forms of claim that it checks for `scope`. If it does not serve that scope, those set aside for it remain.
    pub(crate) fn claims(&self, scope: &Name, is_served: bool) -> Vec<String> {
        match self {
            Self::Probe(config) => crate::lookup::forms(config.topics(), scope, is_served),
            Self::Sql(config) => config.forms(scope, is_served),
            _ => Vec::new(),
        }
    }

    /// Whether it quotes a source, or sends beliefs away. The others keep scopes apart by their own means: a fact has
    /// its own `scope`, a program is told the belief's, and memory never leaves one.
    fn discloses(&self) -> bool {
        !matches!(self, Self::Facts(_) | Self::Command(_) | Self::Memory(_))
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::try_panel;

    #[tokio::test]
    async fn a_bad_table_is_refused_at_start() {
        let probe = |rest| format!("type = 'probe'\n[[judges.probes]]\nsubject = 'a'\npredicate = 'b'\n{rest}");
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("bad.jsonl"), "\n{\"content\": \"x\"}").unwrap();
        for name in ["empty", "notes"] {
            std::fs::create_dir(folder.path().join(name)).unwrap();
        }
        std::fs::write(folder.path().join("notes/a.md"), "Text.").unwrap();
        for (table, cause) in [
            ("type = 'inverted'".into(), "unknown variant `inverted`"),
            ("type = 'facts'\npath = 'x'\nlie = true".into(), "unknown field `lie`"),
            ("type = 'facts'\npath = 'gone.jsonl'".into(), "gone.jsonl: cannot be read"),
            ("type = 'facts'\npath = 'bad.jsonl'".into(), "bad.jsonl, line 2: missing field `true`"),
            ("type = 'command'\ncommand = []".into(), "`command` is empty"),
            ("type = 'command'\ncommand = ['./gone']".into(), "cannot run"),
            ("type = 'command'\ncommand = ['cat']\ntimeout_seconds = 0".into(), "must be from 1"),
            ("type = 'docs'\npath = 'gone'".into(), "gone is not a folder"),
            ("type = 'docs'\npath = 'empty'".into(), "has no text in .md"),
            ("type = 'docs'\npath = 'notes'\nentailment_model = 'gone'".into(), "there is no model at"),
            ("type = 'memory'".into(), "only a node can run it"),
            ("type = 'llm'\nurl = 'http://a:b@127.0.0.1/'\nmodel = 'm'".into(), "holds a credential"),
            ("type = 'llm'\nurl = 'http://127.0.0.1/'\nmodel = 'm'\nkey_file = 'gone'".into(), "gone"),
            ("type = 'facts'\npath = 'x'\nscopes = 'kim'".into(), "`scopes` must be"),
            ("type = 'facts'\npath = 'x'\nscopes = 'all'\nscope = 'kim'".into(), "not both"),
            ("type = 'sql'\ndatabase = 'gone.db'".into(), "gone.db"),
            ("type = 'sql'\ndatabase = 'notes/a.md'".into(), "not a database"),
            ("type = 'sql'\ndatabase = 'mysql://127.0.0.1/a'".into(), "postgres://"),
            ("type = 'sql'\ndatabase = 'postgres://a:b@127.0.0.1/a'".into(), "holds a password"),
            (probe("url = 'file:///a'\npointer = ''"), "http or https"),
            (probe("url = 'http://127.0.0.1/'"), "`pointer` or `pattern`"),
            (probe("url = 'http://127.0.0.1/'\npointer = 'a.b'"), "starts with /"),
            (probe("url = 'http://127.0.0.1/'\npattern = 'a'"), "one group"),
        ] {
            let error = try_panel(&format!("[[judges]]\n{table}"), folder.path()).await.err().unwrap();
            assert!(error.contains(cause), "{error}");
        }
    }
}

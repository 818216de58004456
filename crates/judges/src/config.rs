//! The `[[judges]]` tables of a node's settings.

use std::path::{Path, PathBuf};
use std::time::Duration;

use credence_protocol::{Invalid, ValidatorKind, limits};
use serde::{Deserialize, Serialize};

use crate::blocking::MODEL_CAPACITY;
use crate::command::Subprocess;
use crate::docs::Docs;
use crate::facts::Facts;
use crate::llm::Llm;
use crate::memory::Conflicts;
use crate::probe::watch::WatchedProbes;
use crate::{CommandConfig, DocsConfig, FactsConfig, Host, Judge, LlmConfig, MemoryConfig, ProbeConfig};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Config {
    Facts(FactsConfig),
    Probe(ProbeConfig),
    Command(CommandConfig),
    Docs(DocsConfig),
    Llm(LlmConfig),
    Memory(MemoryConfig),
}

#[derive(Debug, thiserror::Error)]
#[error("judge {number} cannot start: {cause}")]
pub struct StartError {
    /// Which `[[judges]]` table, from 1.
    pub number: usize,
    pub cause: Invalid,
}

impl Config {
    pub fn facts(path: impl Into<PathBuf>) -> Self {
        Self::Facts(FactsConfig { path: path.into(), kind: None })
    }

    pub fn docs(path: impl Into<PathBuf>) -> Self {
        Self::Docs(DocsConfig::new(path.into()))
    }

    pub fn memory() -> Self {
        Self::Memory(MemoryConfig::default())
    }

    /// Resolves its relative paths against `folder`, so that it means the same in settings that are kept elsewhere.
    pub fn anchored(mut self, folder: &Path) -> Self {
        match &mut self {
            Self::Facts(config) => config.path = folder.join(&config.path),
            Self::Probe(_) => {}
            Self::Command(config) => config.folder = Some(config.folder_from(folder)),
            Self::Docs(config) => config.anchor(folder),
            Self::Llm(config) => config.anchor(folder),
            Self::Memory(config) => config.anchor(folder),
        }
        self
    }

    /// Its rank in a panel.
    pub fn kind(&self) -> ValidatorKind {
        match self {
            Self::Facts(config) => config.kind.unwrap_or(ValidatorKind::Documentation),
            Self::Probe(_) => ValidatorKind::Reality,
            Self::Command(config) => config.kind.unwrap_or(ValidatorKind::Agent),
            Self::Docs(_) => ValidatorKind::Documentation,
            Self::Llm(_) | Self::Memory(_) => ValidatorKind::Agent,
        }
    }

    /// How many rounds a validator with these judges should hold, if a model makes that few. A deadline starts at
    /// seating, so beliefs that wait for a seat cannot time out, while those that wait for the model can.
    pub fn capacity(judges: &[Self]) -> Option<u32> {
        let limit = |judge: &Self| match judge {
            Self::Docs(_) | Self::Memory(_) => Some(MODEL_CAPACITY),
            Self::Llm(config) => Some(config.parallel.get().into()),
            Self::Facts(_) | Self::Probe(_) | Self::Command(_) => None,
        };
        judges.iter().filter_map(limit).min()
    }

    pub(crate) async fn start(&self, folder: &Path, host: &Host) -> Result<Box<dyn Judge>, Invalid> {
        Ok(match self {
            Self::Facts(config) => Box::new(Facts::start(folder.join(&config.path)).await?),
            Self::Probe(config) => Box::new(WatchedProbes::new(config)?),
            Self::Command(config) => Box::new(Subprocess::start(config, folder)?),
            Self::Docs(config) => Box::new(Docs::start(config, folder).await?),
            Self::Llm(config) => Box::new(Llm::start(config, folder).await?),
            Self::Memory(config) => Box::new(Conflicts::start(config, folder, host).await?),
        })
    }
}

pub(crate) fn timeout(seconds: u32) -> Result<Duration, Invalid> {
    let most = limits::DEADLINE_SECONDS;
    Invalid::unless((1..=most).contains(&seconds), || format!("`timeout_seconds` must be from 1 to {most}"))?;
    Ok(Duration::from_secs(seconds.into()))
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

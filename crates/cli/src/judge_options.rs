//! The options that choose judges, for a testnet's node, a real one and a remote validator alike.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use credence_judges::{Config, Panel};
use serde::Deserialize;

#[derive(clap::Args)]
#[command(next_help_heading = "Judges")]
pub struct JudgeOptions {
    /// Known facts, as JSON Lines of {"content": "...", "true": true}. It is read again when it changes
    #[arg(long, value_name = "FILE")]
    facts: Vec<PathBuf>,
    /// A TOML file of [[judges]] tables, for probe and command judges
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JudgesFile {
    judges: Vec<Config>,
}

impl JudgeOptions {
    pub fn is_given(&self) -> bool {
        !self.facts.is_empty() || !self.config.is_empty()
    }

    /// Every judge named, each started once to show that it can be.
    pub async fn checked(&self) -> Result<Vec<Config>> {
        let mut judges = Vec::new();
        for path in &self.facts {
            judges.push(checked_facts(path).await?);
        }
        for path in &self.config {
            judges.extend(checked_file(path).await?);
        }
        Ok(judges)
    }

    /// The judges of each of `nodes` nodes. An option given once serves them all; given for each node, one each.
    pub async fn checked_for_each(&self, nodes: usize) -> Result<Vec<Vec<Config>>> {
        for (option, given) in [("--facts", self.facts.len()), ("--config", self.config.len())] {
            ensure!(given <= 1 || given == nodes, "give {option} once, or once for each of the {nodes} nodes");
        }
        let mut each = vec![Vec::new(); nodes];
        for (index, path) in self.facts.iter().enumerate() {
            let judge = checked_facts(path).await?;
            each.iter_mut().skip(index).step_by(self.facts.len()).for_each(|judges| judges.push(judge.clone()));
        }
        for (index, path) in self.config.iter().enumerate() {
            let listed = checked_file(path).await?;
            each.iter_mut().skip(index).step_by(self.config.len()).for_each(|judges| judges.extend(listed.clone()));
        }
        Ok(each)
    }
}

async fn checked_facts(path: &Path) -> Result<Config> {
    let is_stream = path == "-" || path.metadata().is_ok_and(|file| !file.is_file());
    ensure!(!is_stream, "--facts needs a regular file, which is read again when it changes: {}", path.display());
    let judge = Config::facts(std::path::absolute(path)?);
    Panel::start(std::slice::from_ref(&judge), Path::new(".")).await.map_err(|error| error.cause)?;
    if path.metadata()?.len() == 0 {
        crate::output::note(format!("{} is empty, so its judge knows nothing until facts are added.", path.display()));
    }
    Ok(judge)
}

async fn checked_file(path: &Path) -> Result<Vec<Config>> {
    let in_file = || format!("in {}", path.display());
    let JudgesFile { judges } = toml::from_str(&fs_err::read_to_string(path)?).with_context(in_file)?;
    let folder = std::path::absolute(path)?.with_file_name("");
    let judges: Vec<_> = judges.into_iter().map(|judge| judge.anchored(&folder)).collect();
    Panel::start(&judges, &folder).await.with_context(in_file)?;
    Ok(judges)
}

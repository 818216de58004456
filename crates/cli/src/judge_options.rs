//! The options that choose judges, for a testnet's node, a real one and a remote validator alike.

use std::path::{Path, PathBuf, absolute};

use anyhow::{Context as _, Result, ensure};
use credence_judges::{Config, Judge, LlmConfig, Panel, Scopes, Source};
use credence_protocol::Name;
use serde::Deserialize;
use url::Url;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Judges")]
pub struct JudgeOptions {
    /// Known facts, as JSON Lines of {"content": "...", "true": true}. It is read again when it changes
    #[arg(long, value_name = "FILE")]
    facts: Vec<PathBuf>,
    /// A folder of Markdown, text and HTML to check beliefs against. First use downloads 1.1 GB of models
    #[arg(long, value_name = "DIR")]
    docs: Vec<PathBuf>,
    /// A repository's top folder, whose paths, commands, dependencies and names are checked
    #[arg(long, value_name = "DIR")]
    repo: Vec<PathBuf>,
    /// A SQLite file or a postgres:// URL, whose tables and columns are checked. A password goes in CREDENCE_SQL_PASSWORD
    #[arg(long, value_name = "DATABASE")]
    sql: Vec<String>,
    /// An OpenAI-compatible API, such as http://127.0.0.1:8080/v1. Its key, if any, goes in CREDENCE_LLM_KEY
    #[arg(long, value_name = "URL", requires = "model")]
    llm: Vec<Url>,
    /// The model that --llm asks
    #[arg(long, value_name = "NAME", requires = "llm")]
    model: Vec<String>,
    /// Also look for conflicts between beliefs in free text, as --docs does
    #[arg(long)]
    memory: bool,
    /// A TOML file of [[judges]] tables, for any judge and all its settings
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// A scope whose agents may learn what these judges' sources say, and whose beliefs may go to the model [default:
    /// every scope on a node whose agents all hold the same ones, and otherwise shared]
    #[arg(long, value_name = "SCOPE")]
    serve_scope: Vec<Name>,
    /// Let the judges serve every scope, however many tenants the hive has
    #[arg(long, conflicts_with = "serve_scope")]
    serve_all_scopes: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JudgesFile {
    judges: Vec<Config>,
}

impl JudgeOptions {
    pub fn is_given(&self) -> bool {
        self.memory || self.scopes().is_some() || self.counts().iter().any(|(_, given)| *given > 0)
    }

    /// Every judge named, for a node. Each is started once to show that it can be.
    pub async fn checked(&self) -> Result<Vec<Config>> {
        let mut judges = self.checked_without_node().await?;
        self.add_memory(&mut judges).await?;
        Ok(judges)
    }

    /// For a validator that has no node whose memory it could read.
    pub async fn checked_without_node(&self) -> Result<Vec<Config>> {
        let mut judges = Vec::new();
        for path in &self.facts {
            judges.push(checked_facts(path).await?);
        }
        for path in &self.docs {
            judges.push(checked_one(Config::docs(absolute(path)?)).await?);
        }
        for path in &self.repo {
            judges.push(checked_one(Config::repo(absolute(path)?)).await?);
        }
        for database in &self.sql {
            judges.push(checked_sql(database).await?);
        }
        let models = self.llm.len().max(self.model.len());
        ensure!(
            [self.llm.len(), self.model.len()].iter().all(|given| *given == 1 || *given == models),
            "give one --model for each --llm"
        );
        for index in 0..models {
            judges.push(self.checked_llm(index).await?);
        }
        for path in &self.config {
            judges.extend(checked_file(path).await?);
        }
        judges.extend(self.memory.then(Config::memory));
        let scopes = self.scopes();
        ensure!(
            scopes.is_none() || !judges.is_empty(),
            "name the judges too, since these options replace the old ones"
        );
        Ok(judges.into_iter().map(|judge| judge.or_serving(scopes.as_ref())).collect())
    }

    /// The judges of each of `nodes` nodes. An option given once serves them all; given for each node, one each.
    pub async fn checked_for_each(&self, nodes: usize) -> Result<Vec<Vec<Config>>> {
        for (option, given) in self.counts() {
            ensure!(given <= 1 || given == nodes, "give {option} once, or once for each of the {nodes} nodes");
        }
        if self.counts().iter().all(|(_, given)| *given <= 1) {
            return Ok(vec![self.checked().await?; nodes]);
        }
        let mut each = Vec::new();
        for node in 0..nodes {
            let own = Self {
                facts: share(&self.facts, node),
                docs: share(&self.docs, node),
                repo: share(&self.repo, node),
                sql: share(&self.sql, node),
                llm: share(&self.llm, node),
                model: share(&self.model, node),
                config: share(&self.config, node),
                ..self.clone()
            };
            each.push(own.checked().await?);
        }
        Ok(each)
    }

    fn scopes(&self) -> Option<Scopes> {
        if self.serve_all_scopes {
            return Some(Scopes::All);
        }
        (!self.serve_scope.is_empty()).then(|| Scopes::Only(self.serve_scope.iter().cloned().collect()))
    }

    fn counts(&self) -> [(&'static str, usize); 7] {
        let Self { facts, docs, repo, sql, llm, model, config, .. } = self;
        [
            ("--facts", facts.len()),
            ("--docs", docs.len()),
            ("--repo", repo.len()),
            ("--sql", sql.len()),
            ("--llm", llm.len()),
            ("--model", model.len()),
            ("--config", config.len()),
        ]
    }

    async fn checked_llm(&self, index: usize) -> Result<Config> {
        let (url, model) = (&self.llm[index % self.llm.len()], &self.model[index % self.model.len()]);
        let docs = share(&self.docs, index).first().map(absolute).transpose()?;
        checked_one(Source::Llm(LlmConfig::new(url.clone(), model.clone(), docs)).into()).await
    }

    async fn add_memory(&self, judges: &mut Vec<Config>) -> Result<()> {
        if self.memory {
            checked_one(Config::memory()).await?;
        } else if !self.docs.is_empty() && !judges.iter().any(|judge| matches!(judge.source, Source::Memory(_))) {
            judges.push(Config::memory());
        }
        Ok(())
    }
}

/// A judge's type and source, such as "facts facts.jsonl". Paths are given from the current folder.
pub fn describe(judge: &Config) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let shown = |path: &Path| match path.strip_prefix(&here) {
        Ok(within) if within.as_os_str().is_empty() => ".".into(),
        Ok(within) => within.display().to_string(),
        Err(_) => path.display().to_string(),
    };
    match &judge.source {
        Source::Facts(facts) => format!("facts {}", shown(&facts.path)),
        Source::Docs(docs) => format!("docs {}", shown(&docs.path)),
        Source::Repo(repo) => format!("repo {}", shown(&repo.path)),
        Source::Sql(sql) => format!("sql {}", shown(Path::new(&sql.database))),
        Source::Llm(llm) => format!("llm {}", llm.model),
        // Their arguments and addresses may hold secrets.
        Source::Command(_) => "command".into(),
        Source::Probe(_) => "probe".into(),
        Source::Memory(_) => "memory".into(),
    }
}

/// The one of `given` that falls to this place, if any is given.
fn share<T: Clone>(given: &[T], place: usize) -> Vec<T> {
    given.iter().cycle().skip(place).take(1).cloned().collect()
}

async fn checked_facts(path: &Path) -> Result<Config> {
    let is_stream = path == "-" || path.metadata().is_ok_and(|file| !file.is_file());
    ensure!(!is_stream, "--facts needs a regular file, which is read again when it changes: {}", path.display());
    if path.metadata().is_ok_and(|file| file.len() == 0) {
        crate::output::note(format!("{} is empty, so its judge knows nothing until facts are added.", path.display()));
    }
    checked_one(Config::facts(absolute(path)?)).await
}

async fn checked_sql(database: &str) -> Result<Config> {
    let judge = Config::sql(database).anchored(&std::env::current_dir()?);
    let panel = Panel::start(std::slice::from_ref(&judge), Path::new(".")).await.map_err(|error| error.cause)?;
    panel.edition().await;
    for fault in panel.broken().into_iter().filter_map(|judge| judge.cause) {
        crate::output::note(format!("The sql judge is broken until this is mended: {fault}."));
    }
    Ok(judge)
}

async fn checked_one(judge: Config) -> Result<Config> {
    Panel::check(std::slice::from_ref(&judge), Path::new(".")).await.map_err(|error| error.cause)?;
    Ok(judge)
}

async fn checked_file(path: &Path) -> Result<Vec<Config>> {
    let in_file = || format!("in {}", path.display());
    let JudgesFile { judges } = toml::from_str(&fs_err::read_to_string(path)?).with_context(in_file)?;
    let folder = absolute(path)?.with_file_name("");
    let judges: Vec<_> = judges.into_iter().map(|judge| judge.anchored(&folder)).collect();
    Panel::check(&judges, &folder).await.with_context(in_file)?;
    Ok(judges)
}

//! `credence validator`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use credence_client::Client;
use credence_judges::Panel;
use credence_protocol::{Name, Role};
use credence_validator::Validator;

use super::interruption;
use crate::context::Context;
use crate::exit::Exit;
use crate::judge_options::JudgeOptions;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Answer the inbox of the validator named by --as with these judges, until SIGTERM or Ctrl-C
    Run(JudgeOptions),
}

/// A validator whose key is in the folder.
pub struct Remote {
    pub name: Name,
    pub client: Client,
    /// The folder that keeps its sealed ballots until they are opened.
    pub openings: PathBuf,
}

impl Remote {
    pub async fn find(context: &Context) -> Result<Self> {
        let folder = context.folder()?;
        let name = context.actor_for(&folder, Role::Validator);
        let client = folder.client(Some(&name))?;
        ensure!(
            client.actor(&name).await?.is(Role::Validator),
            "{name} is not a validator: name one with --as, or add one with `credence actor add NAME --role validator`"
        );
        let openings = folder.actor_path(&name, "sealed");
        fs_err::create_dir_all(&openings)?;
        Ok(Self { name, client, openings })
    }
}

pub async fn run(context: &Context, Action::Run(judges): Action) -> Result<Exit> {
    ensure!(judges.is_given(), "a validator needs a judge: give --docs DIR, --llm URL, --facts FILE or --config FILE");
    let Remote { name, client, openings } = Remote::find(context).await?;
    let panel = Panel::start(&judges.checked_without_node().await?, Path::new(".")).await?;
    let validator = Validator::open(client.hive_id(), name.clone(), Arc::new(panel), &openings)?;
    output::note(format!("{name} is answering its inbox. Stop it with Ctrl-C."));
    tokio::select! {
        stopped = interruption() => stopped?,
        ended = client.serve(validator) => ended?,
    }
    Ok(Exit::Done)
}

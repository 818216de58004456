//! `credence validator`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use credence_judges::Panel;
use credence_remote::{RemoteBeliefs, RemoteValidator, serve};
use credence_validator::{Validator, watch};

use crate::context::Context;
use crate::exit::Exit;
use crate::judge_options::JudgeOptions;
use crate::output;
use crate::runtime::interruption;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Answer the inbox of the validator named by --as with these judges, until SIGTERM or Ctrl-C
    Run(JudgeOptions),
}

pub async fn run(context: &Context, Action::Run(judges): Action) -> Result<Exit> {
    ensure!(
        judges.is_given(),
        "a validator needs a judge: give --docs DIR, --repo DIR, --sql DATABASE, --llm URL, --facts FILE or --config FILE"
    );
    let remote = context.validator()?;
    remote.check().await?;
    let RemoteValidator { name, client, openings, .. } = remote;
    let panel = Arc::new(Panel::start(&judges.checked_without_node().await?, Path::new(".")).await?);
    let beliefs = RemoteBeliefs { client: client.clone(), validator: client.actor(&name).await? };
    let validator = Validator::open(client.hive_id(), name.clone(), panel.clone(), &openings)?;
    output::note(format!("{name} is answering its inbox. Stop it with Ctrl-C."));
    tokio::select! {
        stopped = interruption() => stopped?,
        ended = serve(&client, validator) => ended?,
        () = watch(beliefs, panel, openings.join("edition")) => {}
    }
    Ok(Exit::Done)
}

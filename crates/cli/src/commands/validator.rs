//! `credence validator`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use credence_client::{Desk, RemoteBeliefs};
use credence_judges::Panel;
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

/// The validator named by `--as`, once the hive has said that it is one.
pub async fn desk(context: &Context) -> Result<Desk> {
    let desk = context.desk()?;
    desk.check().await?;
    Ok(desk)
}

pub async fn run(context: &Context, Action::Run(judges): Action) -> Result<Exit> {
    ensure!(
        judges.is_given(),
        "a validator needs a judge: give --docs DIR, --repo DIR, --sql DATABASE, --llm URL, --facts FILE or --config FILE"
    );
    let Desk { name, client, openings, .. } = desk(context).await?;
    let panel = Arc::new(Panel::start(&judges.checked_without_node().await?, Path::new(".")).await?);
    let beliefs = RemoteBeliefs { client: client.clone(), validator: client.actor(&name).await? };
    let validator = Validator::open(client.hive_id(), name.clone(), panel.clone(), &openings)?;
    output::note(format!("{name} is answering its inbox. Stop it with Ctrl-C."));
    tokio::select! {
        stopped = interruption() => stopped?,
        ended = client.serve(validator) => ended?,
        () = watch(beliefs, panel, openings.join("edition")) => {}
    }
    Ok(Exit::Done)
}

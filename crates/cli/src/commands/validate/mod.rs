//! `credence validate`.

mod file;
pub mod screen;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use credence_client::{DEFAULT_WAIT, Outcome};
use credence_protocol::{Name, RefusalCode};

use crate::belief_options::{Options, Words};
use crate::certificates::{save_certificate, without_certificate};
use crate::context::Context;
use crate::exit::{Exit, FailOn};
use crate::{describe, output};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("belief").required(true))]
#[command(mut_arg("fail_on", |option| option.conflicts_with_all(["text", "claim"])))]
pub struct Arguments {
    #[command(flatten)]
    words: Words,
    /// Many beliefs: JSON Lines, JSON or CSV, or - for standard input. The options fill in what a row leaves out
    #[arg(long, group = "belief")]
    file: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Have this peer hive judge it too, and wait for both verdicts. It needs --shareable
    #[arg(long, value_name = "NAME")]
    hive: Option<Name>,
    /// Save the certificate here. With --file, a folder that gets ID.json for each verdict
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// How long to wait for a verdict before reporting the belief as pending
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_WAIT.as_secs() as u32)]
    wait: u32,
    #[command(flatten)]
    fail_on: FailOn,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Arguments { words, file, options, hive, certificate, wait, fail_on } = arguments;
    let wait = Duration::from_secs(wait.into());
    options.check()?;
    if let Some(path) = file {
        return file::run(context, &path, options, hive, certificate.as_deref(), wait, &fail_on).await;
    }
    let submission = options.fill(words.submission());
    let (client, spinner) = (context.client()?, output::spinner("waiting for the verdict"));
    let outcome = match &hive {
        None => client.validate(&submission, wait).await,
        Some(peer) => client.cross_validate(&submission, peer, wait).await,
    };
    drop(spinner);
    let outcome = match outcome {
        Err(error) if error.code() == Some(RefusalCode::Forbidden) && submission.scope.is_none() && hive.is_none() => {
            bail!("{error}\nA belief goes to the scope `shared`, unless you name another with --scope")
        }
        outcome => outcome?,
    };
    context.print(&without_certificate(&outcome), || describe::outcome(&outcome, context.detail()))?;
    if let Outcome::Decided(belief) = &outcome {
        certificate.map(|path| save_certificate(belief, &path)).transpose()?;
    }
    Ok(outcome.status().into())
}

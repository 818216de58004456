//! `credence screen`.

use anyhow::Result;
use credence_protocol::Recommendation;

use crate::belief_options::{Options, Words};
use crate::context::Context;
use crate::describe;
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("belief").required(true))]
pub struct Arguments {
    #[command(flatten)]
    words: Words,
    #[command(flatten)]
    options: Options,
}

pub async fn run(context: &Context, Arguments { words, options }: Arguments) -> Result<Exit> {
    options.check()?;
    let screening = context.client()?.screen(&options.fill(words.submission())).await?;
    context.print(&screening, || vec![describe::screening(&screening)])?;
    Ok(if screening.recommendation == Recommendation::Reject { Exit::Rejected } else { Exit::Done })
}

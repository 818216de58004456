//! `credence events`.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};

use crate::context::Context;
use crate::describe;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Arguments {
    /// Start after the entry with this index [default: from the start]
    #[arg(long, value_name = "INDEX")]
    after: Option<u64>,
    /// Stop after this many entries, waiting for new ones if the log has fewer [default: follow until Ctrl-C]
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
}

pub async fn run(context: &Context, Arguments { after, limit }: Arguments) -> Result<Exit> {
    let mut entries = std::pin::pin!(context.client()?.events(after).take(limit.unwrap_or(usize::MAX)));
    while let Some(entry) = entries.try_next().await? {
        context.print(&entry, || vec![describe::entry(&entry, context.detail())])?;
    }
    Ok(Exit::Done)
}

//! `credence show`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use credence_client::Client;
use credence_protocol::Digest;
use credence_protocol::api::{Belief, Entry};

use crate::certificates::save_certificate;
use crate::context::Context;
use crate::describe;
use crate::exit::Exit;
use crate::ids::{self, IdPrefix};

#[derive(clap::Args)]
pub struct Arguments {
    /// The belief's id, or its first digits
    id: IdPrefix,
    /// List everything that has happened to it, oldest first
    #[arg(long, conflicts_with_all = ["certificate", "wait"])]
    history: bool,
    /// Save its certificate here
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// How long to wait for an open round to end
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    wait: u32,
}

pub async fn run(context: &Context, Arguments { id, history, certificate, wait }: Arguments) -> Result<Exit> {
    if history {
        return self::history(context, id).await;
    }
    let client = context.client()?;
    let id = ids::belief(&client, &id).await?;
    let belief = client.belief(&id, Duration::from_secs(wait.into())).await?;
    context.print(&Belief { certificate: None, ..belief.clone() }, || describe::belief(&belief, context.detail()))?;
    certificate.map(|path| save_certificate(&belief, &path)).transpose()?;
    Ok(belief.status.into())
}

pub async fn history(context: &Context, id: IdPrefix) -> Result<Exit> {
    let client = context.client()?;
    let id = ids::belief(&client, &id).await?;
    for entry in whole_history(&client, &id).await? {
        context.print(&entry, || vec![describe::entry(&entry, context.detail())])?;
    }
    Ok(Exit::Done)
}

async fn whole_history(client: &Client, id: &Digest) -> Result<Vec<Entry>> {
    let (mut newest_first, mut before) = (Vec::new(), None);
    loop {
        let page = client.history(id, before).await?.events;
        let more = page.first().filter(|first| first.event.previous.is_some()).map(|first| first.index);
        newest_first.extend(page.into_iter().rev());
        // Each page must start earlier than the last, or a faulty node could keep this going.
        if more.is_none() || (before.is_some() && more >= before) {
            return Ok(newest_first.into_iter().rev().collect());
        }
        before = more;
    }
}

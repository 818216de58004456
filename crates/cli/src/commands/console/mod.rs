//! `credence console`.

mod handover;
mod seal;
mod socket_owner;

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use credence_client::{Client, Target, Url};
use credence_protocol::Role;
use serde_json::json;

use self::handover::Handover;
use crate::context::Context;
use crate::exit::Exit;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// The node whose console to open. Its page can sign as you, so choose one that you trust [default: the folder's
    /// first]
    #[arg(long, value_name = "URL")]
    node: Option<Url>,
    /// Print the sign-in link and wait for a browser on this machine to follow it
    #[arg(long)]
    link: bool,
}

pub async fn run(context: &Context, Arguments { node, link }: Arguments) -> Result<Exit> {
    let folder = context.folder()?;
    let actor = context.actor_for(&folder, Role::Reviewer);
    let credential = folder.credential(&actor)?;
    // No failing over: the person has not chosen to trust the other nodes' pages.
    let nodes = node.or_else(|| folder.target().nodes.first().cloned()).into_iter().collect();
    let client = Client::new(&Target { nodes, ..folder.target().clone() }, credential.clone())?;
    let (node, status) = client.statuses(Duration::from_secs(5)).await.pop().context("no node is listed")?;
    match status {
        Ok(status) => ensure!(status.hive == client.hive_id(), "{node} serves another hive: give --node URL"),
        Err(cause) => bail!("{node} cannot show {actor} the console ({cause}): see `credence status`, and give --node"),
    }

    let browser = if link { None } else { browser() };
    if browser.is_none() && !link {
        let file = [folder.key_path(&actor), folder.token_path(&actor)].into_iter().find(|path| path.exists());
        let file = std::path::absolute(file.unwrap_or_default())?;
        context.print(&json!({"url": node, "actor": actor, "file": file}), || {
            vec![
                format!("The console is at {node}"),
                format!("There is no desktop here to open it on. To sign in as {actor}, choose {}", file.display()),
                "on its first page, or run `credence console --link`.".into(),
            ]
        })?;
        return Ok(Exit::Done);
    }

    let handover = Handover::offer(&node, credential).await?;
    context.print(&json!({"url": node, "actor": actor, "link": handover.link()}), || {
        let lead = if link { "Open this link" } else { "Opening the console. If no browser appears, open this link" };
        vec![format!("{lead} to sign in as {actor}. It works once, for you, on this machine:"), handover.link().into()]
    })?;
    if let Some(browser) = browser {
        let mut command = tokio::process::Command::new(&browser);
        // In a group of its own, so that Ctrl-C here does not close the person's browser.
        command.arg(handover.link()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        if let Err(error) = command.spawn() {
            output::note(format!("Cannot run {browser} ({error}): open the link yourself, or set BROWSER."));
        }
    }
    handover.wait().await?;
    output::note(format!("The browser now has the credential of {actor}. The console is at {node}"));
    Ok(Exit::Done)
}

/// The program that opens links, if the person is at a desktop or has named one.
fn browser() -> Option<String> {
    let setting = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let named = setting("BROWSER").and_then(|list| list.split(':').next().map(String::from));
    named.or_else(|| setting("DISPLAY").or_else(|| setting("WAYLAND_DISPLAY")).map(|_| "xdg-open".into()))
}

//! `credence snapshot` and `credence forget`: changes that each node then carries out on its own files.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use credence_client::Client;
use credence_protocol::api::NodeStatus;
use credence_protocol::{Change, Digest, Name, Role};
use serde::Serialize;

use crate::context::Context;
use crate::exit::Exit;
use crate::{describe, output};

const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Wait {
    /// How long to wait for the nodes that are up to finish
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    pub wait: u32,
}

#[derive(clap::Args)]
pub struct Forget {
    /// The belief's id
    id: Digest,
    #[command(flatten)]
    wait: Wait,
}

#[derive(Serialize)]
struct Progress {
    done: BTreeSet<Name>,
    /// Members that are down, still at work, or not listed in the folder.
    not_confirmed: Vec<Name>,
}

pub async fn snapshot(context: &Context, wait: Wait) -> Result<Exit> {
    let client = context.client_for(Role::Admin)?;
    let before = client.status().await?.height;
    context.propose(Change::Snapshot).await?;
    follow(context, &client, wait, "Made a snapshot", |status| status.snapshot > before).await
}

pub async fn forget(context: &Context, Forget { id, wait }: Forget) -> Result<Exit> {
    erase(context, Change::Forget { belief: id }, wait).await
}

/// Proposes a change that erases text, and waits for the nodes to rewrite their files.
pub async fn erase(context: &Context, change: Change, wait: Wait) -> Result<Exit> {
    let approval = context.propose(change).await?;
    if approval.missing > 0 {
        context.print(&approval, || vec![describe::approval(&approval, String::new())])?;
        return Ok(Exit::Pending);
    }
    let client = context.client_for(Role::Admin)?;
    // The node that answered the approval has stored it.
    let statuses = client.statuses(Duration::from_secs(2)).await;
    let height = statuses.iter().flat_map(|(_, status)| status).map(|status| status.height).max().unwrap_or(u64::MAX);
    follow(context, &client, wait, "Erased its text", |status| status.height >= height && !status.erasing).await
}

/// Waits until every member that answers has finished, and says which members have.
async fn follow(
    context: &Context,
    client: &Client,
    Wait { wait }: Wait,
    did: &str,
    has_finished: impl Fn(&NodeStatus) -> bool,
) -> Result<Exit> {
    let (spinner, started) = (output::spinner("waiting for the nodes"), Instant::now());
    let network = client.network_when(|_| true).await?;
    let done: BTreeSet<_> = loop {
        let statuses = client.statuses(Duration::from_secs(2)).await.into_iter().flat_map(|(_, status)| status);
        let members = statuses.filter(|status| network.latest().by_name(&status.node).is_some());
        let (done, working): (Vec<_>, Vec<_>) = members.partition(&has_finished);
        if working.is_empty() || started.elapsed().as_secs() >= wait.into() {
            break done.into_iter().map(|status| status.node).collect();
        }
        tokio::time::sleep(POLL).await;
    };
    drop(spinner);
    let names = network.latest().members.iter().map(|member| member.name.clone());
    let progress = Progress { not_confirmed: names.filter(|name| !done.contains(name)).collect(), done };
    let Progress { done, not_confirmed } = &progress;
    context.print(&progress, || {
        let done = (!done.is_empty()).then(|| format!("{did} on {}.", describe::list(done)));
        let rest = (!not_confirmed.is_empty()).then(|| {
            format!("Not confirmed on {}. Each does it once it has caught up.", describe::list(not_confirmed))
        });
        done.into_iter().chain(rest).collect()
    })?;
    Ok(if not_confirmed.is_empty() { Exit::Done } else { Exit::Pending })
}

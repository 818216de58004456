//! `credence snapshot`, and waiting for a change that each node carries out on its own files.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use credence_client::Client;
use credence_protocol::api::NodeStatus;
use credence_protocol::{Change, Name, Role};
use serde::Serialize;

use crate::context::Context;
use crate::exit::Exit;
use crate::{describe, output};

/// Between looks at the nodes. A small hive is done within a few of these.
const POLL: Duration = Duration::from_millis(100);
/// A node that takes longer to give its status counts as down for that look.
pub const STATUS_LIMIT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Wait {
    /// How long to wait for the nodes that are up to finish
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    pub wait: u32,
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

/// Waits until every member that answers has finished, and says which members have.
pub async fn follow(
    context: &Context,
    client: &Client,
    Wait { wait }: Wait,
    did: &str,
    has_finished: impl Fn(&NodeStatus) -> bool,
) -> Result<Exit> {
    let (spinner, started) = (output::spinner("waiting for the nodes"), Instant::now());
    let network = client.network_when(|_| true).await?;
    let done: BTreeSet<_> = loop {
        let statuses = client.statuses(STATUS_LIMIT).await.into_iter().flat_map(|(_, status)| status);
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

//! `credence status`.

use std::time::Duration;

use anyhow::{Result, ensure};
use credence_protocol::api::NodeStatus;
use serde::Serialize;

use crate::context::Context;
use crate::exit::Exit;
use crate::{describe, output};

/// One node's answer, or why there is none.
#[derive(Serialize)]
pub struct Health {
    api: String,
    #[serde(flatten)]
    status: Option<NodeStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub async fn run(context: &Context) -> Result<Exit> {
    let statuses = context.client()?.statuses(Duration::from_secs(3)).await;
    let nodes: Vec<_> = statuses.into_iter().map(|(url, status)| Health::new(url.as_str(), status)).collect();
    if context.json {
        nodes.iter().try_for_each(output::json)?;
    } else {
        let name = |node: &Health| node.status.as_ref().map_or("?".into(), |status| status.node.to_string());
        output::lines(table(nodes.iter().map(|node| (name(node), node))))?;
    }
    ensure!(nodes.iter().flat_map(|node| &node.status).any(|status| status.ready), "no node is ready");
    Ok(Exit::Done)
}

impl Health {
    pub fn new(api: &str, status: Result<NodeStatus, String>) -> Self {
        Self { api: api.trim_end_matches('/').into(), error: status.as_ref().err().cloned(), status: status.ok() }
    }
}

/// A row for each node, under the label given with it.
pub fn table<'a>(nodes: impl Iterator<Item = (String, &'a Health)>) -> Vec<String> {
    let header = ["NODE", "API", "HEIGHT", "LOG ROOT", "VERDICTS", "PEERS", "MEMORY", "STATE"].map(String::from);
    let rows = nodes.map(|(label, Health { api, status, error })| {
        let cell = |text: fn(&NodeStatus) -> String| status.as_ref().map_or("-".into(), text);
        [
            label,
            api.clone(),
            cell(|status| status.height.to_string()),
            cell(|status| format!("{:.12}", status.log_root)),
            cell(|status| status.verdicts.to_string()),
            cell(|status| status.peers.to_string()),
            cell(|status| describe::mebibytes(status.memory_bytes)),
            error.clone().unwrap_or_else(|| cell(state)),
        ]
    });
    output::table([header].into_iter().chain(rows))
}

fn state(status: &NodeStatus) -> String {
    match status {
        NodeStatus { catching_up: true, .. } => "catching up".into(),
        NodeStatus { ready: false, .. } => "not ready".into(),
        NodeStatus { erasing: true, .. } => "ready, erasing forgotten text".into(),
        NodeStatus { node, primary, view, .. } if node == primary => format!("ready, primary of view {view}"),
        _ => "ready".into(),
    }
}

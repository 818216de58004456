//! Finding out whether a peer can be reached, also while there is nothing to send it.
//!
//! A probe opens a stream and sends no envelope, since the peer would have to order one and an idle hive makes no
//! blocks. The stream opens only if a node with a pinned key is running there, and has this hive pinned too.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use credence_ledger::federation::Peer;
use credence_protocol::federation::{LinkReport, LinkState};
use credence_protocol::{Member, Name};
use futures::future::join_all;
use tokio::time::sleep;

use super::gateway::{Gateway, in_turn_order, now};

/// A page then shows an outage within seconds, and probes use only a sixth of the calls that a peer allows a node.
const PROBE_EVERY: Duration = Duration::from_secs(3);

pub(super) async fn run(gateway: Arc<Gateway>, number: usize) -> Result<()> {
    let (mut last_node, mut reached_at) = (None, None);
    loop {
        let (peer, network) = gateway.peer(number)?;
        if peer.check_linked().is_ok() {
            let nodes: Vec<_> = in_turn_order(network.latest(), 0).collect();
            let (node, error) = reach_any(&gateway, &peer, &nodes, last_node.as_ref()).await?;
            let state = if error.is_none() {
                (last_node, reached_at) = (Some(node.clone()), Some(now()));
                LinkState::Linked
            } else if reached_at.is_some() || peer.held.is_some() {
                LinkState::Down
            } else {
                LinkState::NeverReached
            };
            gateway.note_probe(number, LinkReport { state, node, at: now(), error, reached_at });
        }
        if peer.sent == peer.acknowledged {
            // Another node may have delivered what this one could not.
            gateway.note_delivery(number, None);
        }
        sleep(PROBE_EVERY).await;
    }
}

/// A node that answers, or else the first with its error. While one node answers, the others are left alone.
async fn reach_any(
    gateway: &Gateway,
    peer: &Peer,
    nodes: &[&Member],
    last_node: Option<&Name>,
) -> Result<(Name, Option<String>)> {
    let reach = async |node: &Member| {
        (node.name.clone(), gateway.call(peer, node).await.err().map(|error| format!("{error:#}")))
    };
    if let Some(node) = nodes.iter().find(|node| Some(&node.name) == last_node)
        && let (name, None) = reach(node).await
    {
        return Ok((name, None));
    }
    let mut attempts = Vec::new();
    for node in nodes {
        attempts.push(reach(node));
    }
    join_all(attempts).await.into_iter().min_by_key(|(_, error)| error.is_some()).context("a peer has no nodes")
}

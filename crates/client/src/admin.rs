//! Reads on which an admin acts, and so never one node's word.

use std::io::Write;
use std::time::Duration;

use credence_protocol::api::{NodeStatus, Proposal};
use credence_protocol::snapshot::{Manifest, Snapshot};
use credence_protocol::{Actor, Invalid, Membership, Name, Network};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};

use crate::client::Client;
use crate::error::Error;
use crate::node::{Fault, send};
use crate::reads::{encoded, with_true_ids};
use crate::time::RETRY_FOR;

/// How long each node gets to answer. These reads take milliseconds, so a slower node is as good as down.
const ANSWER_LIMIT: Duration = Duration::from_secs(2);
/// How long nodes that differ get to catch up with each other: many blocks, even across a slow network.
const SETTLING: Duration = Duration::from_secs(2);
/// Between comparisons of the nodes: about the time that a block takes.
const POLL: Duration = Duration::from_millis(50);

impl Client {
    /// Reads a route whose answer is the same on every node, and believes more nodes than can be lying.
    pub async fn agreed<T: DeserializeOwned + PartialEq>(&self, target: &str) -> Result<T, Error> {
        let (nodes, needed, started) = (self.shared.nodes.len(), self.witnesses_needed(), Instant::now());
        // No other answer could outnumber this many, so a silent node need not be waited for.
        let decisive = nodes.saturating_sub(self.liars()).max(needed);
        loop {
            // For the error, if the hive refuses or is down.
            self.get::<T>(target).await?;
            let mut asked: FuturesUnordered<_> = (0..nodes).map(|node| self.ask::<T>(node, target)).collect();
            let mut answers = Vec::new();
            while let Some(answer) = asked.next().await {
                answers.extend(answer);
                if commonest(&answers).0 >= decisive {
                    break;
                }
            }
            let (count, index) = commonest(&answers);
            let is_settled = count >= decisive || count == answers.len() || started.elapsed() >= SETTLING;
            if count >= needed && is_settled {
                return Ok(answers.swap_remove(index));
            }
            if started.elapsed() >= RETRY_FOR {
                return Err(Error::TimedOut(format!("{needed} nodes must give the same answer, and {count} did")));
            }
            sleep(POLL).await;
        }
    }

    pub async fn agreed_actor(&self, name: &Name) -> Result<Actor, Error> {
        self.agreed(&format!("/v1/registry/{}", encoded(name))).await
    }

    pub async fn agreed_proposals(&self) -> Result<Vec<Proposal>, Error> {
        with_true_ids(self.agreed("/v1/proposals").await?)
    }

    /// Refuses a retirement that would leave too few nodes up: such a hive could not even undo it.
    pub async fn check_retirement(&self, name: &Name) -> Result<(), Error> {
        let network = self.network_when(|_| true).await?;
        Invalid::unless(network.latest().by_name(name).is_some(), || format!("no node is named {name}"))?;
        let staying = network.latest().members.len() - 1;
        Invalid::unless(staying > 0, || format!("{name} is the hive's only node: add another first"))?;
        let (up, needed) = (self.members_up_besides(name).await, Membership::quorum_of(staying));
        Ok(Invalid::unless(up >= needed, || {
            format!(
                "without {name}, {up} nodes would be up and a block would need {needed}: start or retire those that are down"
            )
        })?)
    }

    /// As the best-connected node sees it.
    pub async fn members_up_besides(&self, name: &Name) -> usize {
        let statuses = self.statuses(ANSWER_LIMIT).await.into_iter().flat_map(|(_, status)| status);
        let up = |it: NodeStatus| it.peer_heights.keys().chain([&it.node]).filter(|other| *other != name).count();
        statuses.filter(|status| status.peers > 0 || status.ready).map(up).max().unwrap_or(0)
    }

    /// The pinned network with every change of membership that any node can prove, once it is `wanted`.
    pub async fn network_when(&self, wanted: impl Fn(&Network) -> bool) -> Result<Network, Error> {
        let (mut network, started) = (self.network(), Instant::now());
        loop {
            let first = self.get::<Box<RawValue>>("/v1/network").await?;
            for file in self.ask_all("/v1/network").await.into_iter().flatten().chain([first]) {
                let Ok(offered) = Network::parse(file.get().as_bytes()) else { continue };
                let _ = offered.changes().iter().try_for_each(|change| network.follow(change));
            }
            if wanted(&network) {
                return Ok(network);
            }
            if started.elapsed() >= RETRY_FOR {
                return Err(Error::TimedOut("no node has the new membership yet".into()));
            }
            sleep(POLL).await;
        }
    }

    /// The highest snapshot that enough nodes vouch for, and the nodes that have it, by their place in the target.
    pub async fn snapshot(&self) -> Option<(Snapshot, Vec<usize>)> {
        let answers = self.ask_all::<Snapshot>("/v1/snapshot").await.into_iter().enumerate();
        let (nodes, offers): (Vec<_>, Vec<_>) = answers.filter_map(|(node, offer)| Some((node, offer?))).unzip();
        let snapshot = Snapshot::agreed(&offers, &mut self.network())?;
        let holders = nodes.into_iter().zip(offers).filter(|(_, offer)| offer.manifest == snapshot.manifest);
        let holders = holders.map(|(node, _)| node).collect();
        Some((snapshot, holders))
    }

    /// Copies a dump from one node, never more than its size. The caller checks it against its manifest.
    pub async fn download(&self, node: usize, manifest: &Manifest, output: &mut impl Write) -> Result<(), Error> {
        let failed = |fault: Fault| self.explain(&[(node, fault)], false);
        let stalled = |_| failed(Fault::stalled("it stopped sending"));
        let request = send(self.read_request(node, &format!("/v1/snapshot/{}", manifest.dump)));
        let (mut response, mut left) =
            (timeout(RETRY_FOR, request).await.map_err(stalled)?.map_err(failed)?, manifest.bytes);
        while let Some(chunk) =
            timeout(RETRY_FOR, response.chunk()).await.map_err(stalled)?.map_err(|it| failed(it.into()))?
        {
            left = left.checked_sub(chunk.len() as u64).ok_or_else(|| failed(Fault::unsound("it is too long")))?;
            output.write_all(&chunk)?;
        }
        Ok(())
    }

    async fn ask_all<T: DeserializeOwned>(&self, target: &str) -> Vec<Option<T>> {
        futures::future::join_all((0..self.shared.nodes.len()).map(|node| self.ask(node, target))).await
    }

    async fn ask<T: DeserializeOwned>(&self, node: usize, target: &str) -> Option<T> {
        timeout(ANSWER_LIMIT, self.get_from(node, target)).await.ok()?.ok()
    }
}

/// How many answers are alike at most, and the place of one of those.
fn commonest<T: PartialEq>(answers: &[T]) -> (usize, usize) {
    let alike = |index: usize| answers.iter().filter(|other| **other == answers[index]).count();
    (0..answers.len()).map(|index| (alike(index), index)).max().unwrap_or_default()
}

//! Reads that carry no proof. Each gives one node's word.

use std::time::Duration;

use credence_protocol::api::{History, Hive, NodeStatus, Proposal, Proposals, Registry};
use credence_protocol::judges::Judges;
use credence_protocol::standing::{ActorList, ActorReport, Gate};
use credence_protocol::{Actor, Digest, Name, RefusalCode};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use url::Url;

use crate::client::Client;
use crate::error::Error;
use crate::node::{Fault, read, send};
use crate::time::RETRY_FOR;

/// Several blocks, even across a slow network. A node that is further behind is not worth holding up an admin for.
const LAG_WAITED_FOR: Duration = Duration::from_secs(1);
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(10);

impl Client {
    /// Reads a route from the first node that can answer. `target` is a path and query, already percent-encoded.
    pub async fn get<T: DeserializeOwned>(&self, target: &str) -> Result<T, Error> {
        let attempt = |node| self.get_from(node, target);
        Ok(self.on_any_node(Duration::ZERO, Instant::now() + RETRY_FOR, attempt).await?.1)
    }

    /// Reads `route/NAME`.
    pub async fn get_named<T: DeserializeOwned>(&self, route: &str, name: &Name) -> Result<T, Error> {
        self.get(&format!("{route}/{}", encoded(name))).await
    }

    /// The standing of each actor that this one may see, with weights as they are in `domain`.
    pub async fn standings(&self, domain: &Name) -> Result<ActorList, Error> {
        self.get(&format!("/v1/actors?domain={}", encoded(domain))).await
    }

    pub async fn standing(&self, name: &Name, domain: &Name) -> Result<ActorReport, Error> {
        self.get(&format!("/v1/actors/{}?domain={}", encoded(name), encoded(domain))).await
    }

    /// Whether an agent may act in `capacity` in `domain`.
    pub async fn gate(&self, name: &Name, capacity: &Name, domain: &Name) -> Result<Gate, Error> {
        self.get(&format!("/v1/actors/{}/gates/{}?domain={}", encoded(name), encoded(capacity), encoded(domain))).await
    }

    /// What can be checked in `scope`, or in the actor's usual one.
    pub async fn judges(&self, scope: Option<&Name>) -> Result<Judges, Error> {
        let query = scope.map(|scope| format!("?scope={}", encoded(scope))).unwrap_or_default();
        self.get(&format!("/v1/judges{query}")).await
    }

    pub async fn status(&self) -> Result<NodeStatus, Error> {
        self.get("/v1/status").await
    }

    /// Asks every node once, all at the same time, and gives each `limit` to answer.
    pub async fn statuses(&self, limit: Duration) -> Vec<(Url, Result<NodeStatus, String>)> {
        let ask = async |node: usize| {
            let status = async { read(send(self.read_request(node, "/v1/status").timeout(limit)).await?).await };
            (self.shared.nodes[node].url.clone(), status.await.map_err(|fault| fault.to_string()))
        };
        futures::future::join_all((0..self.shared.nodes.len()).map(ask)).await
    }

    pub async fn hive(&self) -> Result<Hive, Error> {
        self.get("/v1/hive").await
    }

    /// A belief's latest events, or those before the entry `before`.
    pub async fn history(&self, id: &Digest, before: Option<u64>) -> Result<History, Error> {
        let query = before.map(|index| format!("?before={index}")).unwrap_or_default();
        self.get(&format!("/v1/beliefs/{id}/history{query}")).await
    }

    pub async fn actor(&self, name: &Name) -> Result<Actor, Error> {
        self.get_named("/v1/registry", name).await
    }

    /// Waits briefly for nodes that are a block behind, which would refuse a new actor's first request.
    pub(crate) async fn let_nodes_learn_of(&self, name: &Name) {
        let target = &format!("/v1/registry/{}", encoded(name));
        let learn = async |node: usize| {
            while let Err(Fault::Refused(refusal)) = self.get_from::<Actor>(node, target).await
                && refusal.code == RefusalCode::NotFound
            {
                tokio::time::sleep(ASK_AGAIN_AFTER).await;
            }
        };
        let every_node = futures::future::join_all((0..self.shared.nodes.len()).map(learn));
        let _some_lag = tokio::time::timeout(LAG_WAITED_FOR, every_node).await;
    }

    /// Every registered actor. Only an admin may ask.
    pub async fn actors(&self) -> Result<Vec<Actor>, Error> {
        Ok(self.get::<Registry>("/v1/registry").await?.actors)
    }

    /// Changes that wait for more approvals. Only an admin may ask.
    pub async fn proposals(&self) -> Result<Vec<Proposal>, Error> {
        with_true_ids(self.get("/v1/proposals").await?)
    }

    pub(crate) async fn get_from<T: DeserializeOwned>(&self, node: usize, target: &str) -> Result<T, Fault> {
        read(send(self.read_request(node, target)).await?).await
    }

    pub(crate) fn read_request(&self, node: usize, target: &str) -> RequestBuilder {
        self.shared.nodes[node].authorised(Method::GET, target, &self.shared.hive, self.credential())
    }
}

/// For a path or a query.
pub(crate) fn encoded(name: &Name) -> String {
    percent_encode(name.as_ref(), NON_ALPHANUMERIC).to_string()
}

/// Each id is recomputed, so that approving an id can sign nothing but the change that it names.
pub(crate) fn with_true_ids(Proposals { proposals }: Proposals) -> Result<Vec<Proposal>, Error> {
    match proposals.iter().find(|proposal| proposal.change.proposal_id(&proposal.key) != proposal.id) {
        Some(forged) => Err(Error::Unreachable(format!("a node lists a change that is not proposal {}", forged.id))),
        None => Ok(proposals),
    }
}

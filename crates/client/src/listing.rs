//! Reading every belief, a page at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use credence_protocol::api::{Belief, BeliefPage, ListQuery};
use credence_protocol::{Digest, Name, RefusalCode};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, timeout};

use crate::client::Client;
use crate::error::Error;
use crate::node::Fault;
use crate::reads::encoded;
use crate::time::RETRY_FOR;

impl Client {
    /// One page, with each belief checked against its certificate. That none is left out is one node's word.
    pub async fn list(&self, query: &ListQuery) -> Result<BeliefPage, Error> {
        let asked = serde_urlencoded::to_string(ListQuery { certificate: true, ..query.clone() });
        let target = &format!("/v1/beliefs?{}", asked.expect("a query has only plain fields"));
        let attempt = |node| async move {
            let BeliefPage { results, next } = self.get_from(node, target).await?;
            let is_asked = results.iter().all(|belief| belief.statement().is_some_and(|it| query.admits(&it)));
            if !is_asked || next.is_some_and(|next| next <= query.start) {
                return Err(Fault::unsound("it gives a page that was not asked for"));
            }
            let results = results.into_iter().map(|belief| self.checked(&{ belief.id }, belief));
            Ok(BeliefPage { results: results.collect::<Result<_, _>>()?, next })
        };
        Ok(self.on_any_node(Duration::ZERO, Instant::now() + RETRY_FOR, attempt).await?.1)
    }

    /// Every belief in `scope` that still has its text. More nodes are read than can lie, so none can hide one.
    pub async fn ids_in_scope(&self, scope: &Name) -> Result<BTreeSet<Digest>, Error> {
        let list = async |node| (node, self.ids_on_node(node, scope).await);
        let mut listings: FuturesUnordered<_> = (0..self.shared.nodes.len()).map(list).collect();
        let (mut ids, mut witnesses, mut faults) = (BTreeMap::<Digest, usize>::new(), 0, Vec::new());
        while let Some((node, listing)) = listings.next().await {
            match listing {
                Ok(listed) => {
                    for id in listed {
                        *ids.entry(id).or_default() += 1;
                    }
                    witnesses += 1;
                }
                Err(fault) => faults.push((node, fault)),
            }
            if witnesses == self.witnesses_needed() {
                return self.without_invented(ids).await;
            }
        }
        Err(self.explain(&faults, false))
    }

    /// `listings` says how many nodes listed each id. One that too few listed is new, or else made up.
    async fn without_invented(&self, listings: BTreeMap<Digest, usize>) -> Result<BTreeSet<Digest>, Error> {
        #[derive(PartialEq, serde::Deserialize)]
        struct Exists {}
        let mut ids = BTreeSet::new();
        for (id, witnesses) in listings {
            if witnesses < self.witnesses_needed() {
                match self.agreed::<Exists>(&format!("/v1/beliefs/{id}")).await {
                    Ok(_) => {}
                    Err(error) if error.code() == Some(RefusalCode::NotFound) => continue,
                    Err(error) => return Err(error),
                }
            }
            ids.insert(id);
        }
        Ok(ids)
    }

    async fn ids_on_node(&self, node: usize, scope: &Name) -> Result<BTreeSet<Digest>, Fault> {
        let (mut ids, mut start) = (BTreeSet::new(), 0);
        loop {
            let target = format!("/v1/beliefs?scope={}&start={start}", encoded(scope));
            let page = timeout(RETRY_FOR, self.get_from::<BeliefPage>(node, &target)).await;
            let BeliefPage { results, next } = page.map_err(|_| Fault::stalled("it did not answer"))??;
            // An id is the hash of its statement, scope included, so no node can slip in another scope's belief.
            for statement in results.iter().filter_map(Belief::statement) {
                if statement.scope != *scope {
                    return Err(Fault::unsound("it gives a belief from another scope"));
                }
                ids.insert(statement.id());
            }
            match next {
                None => return Ok(ids),
                Some(next) if next > start => start = next,
                Some(_) => return Err(Fault::unsound("its next page does not come after this one")),
            }
        }
    }
}

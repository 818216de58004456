//! Reading every belief, a page at a time.

use std::time::Duration;

use credence_protocol::api::{BeliefPage, ListQuery};
use tokio::time::Instant;

use crate::node::Fault;
use crate::{Client, Error, PATIENCE};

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
        Ok(self.on_any_node(Duration::ZERO, Instant::now() + PATIENCE, attempt).await?.1)
    }
}

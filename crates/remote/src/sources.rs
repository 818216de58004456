//! Lends a remote validator's view of the hive to the watch on its sources.

use std::time::Duration;

use credence_client::{Client, Error};
use credence_protocol::api::{Belief, ListQuery};
use credence_protocol::judges::Judged;
use credence_protocol::{Actor, Command, Digest, RefusalCode, Status};
use credence_validator::{Beliefs, Page};

pub struct RemoteBeliefs {
    pub client: Client,
    pub validator: Actor,
}

impl RemoteBeliefs {
    fn judged(&self, belief: &Belief) -> Option<Judged> {
        let is_open = belief.open_round.is_some();
        let can_be_judged_again = belief.verdict.is_some() && belief.status != Status::Retracted;
        if !Judged::is_for(&self.validator, &belief.scope, &belief.domain) || !(is_open || can_be_judged_again) {
            return None;
        }
        let results = belief.last_attempt.as_deref().into_iter().chain(&belief.verdict);
        Some(Judged {
            id: belief.id,
            statement: belief.statement()?,
            status: belief.verdict.as_ref().map_or(Status::Pending, |verdict| verdict.status),
            ballot: Judged::ballot_of(&self.validator, results, &belief.late_ballots),
            is_open,
        })
    }
}

impl Beliefs for RemoteBeliefs {
    type Key = Digest;
    type Error = Error;

    /// A node that is not ready serves no beliefs.
    fn is_ready(&self) -> bool {
        true
    }

    async fn page(&self, start: u64) -> Result<Page<Digest>, Error> {
        let page = self.client.list(&ListQuery { start, ..ListQuery::default() }).await?;
        Ok((page.results.iter().filter_map(|belief| Some((belief.id, self.judged(belief)?))).collect(), page.next))
    }

    async fn one(&self, id: Digest) -> Result<Option<Judged>, Error> {
        match self.client.belief(&id, Duration::ZERO).await {
            Err(error) if error.code() == Some(RefusalCode::NotFound) => Ok(None),
            belief => Ok(self.judged(&belief?)),
        }
    }

    /// A refusal means that the belief can no longer be judged again, which leaves nothing to do.
    async fn send(&self, commands: Vec<Command>) -> Result<(), Error> {
        self.client.send(&commands).await.map(drop)
    }

    async fn deadline(&self) -> Result<u32, Error> {
        Ok(self.client.hive().await?.policy.deadline_seconds)
    }
}

//! Building the answers and proofs for one commit. It runs among the clients' tasks, so that no vote waits behind it.

use std::sync::Arc;

use credence_ledger::{Effects, Reader};
use credence_protocol::Digest;
use credence_store::StoreError;
use tokio::sync::mpsc;

use super::handle::Shared;
use super::requests::{BeliefWaiter, Request};
use super::waiters::answer;
use crate::store::KeptMoment;

pub(super) struct Answers {
    /// The state right after `blocks`.
    pub state: KeptMoment,
    pub blocks: Vec<Effects>,
    pub waiters: Vec<(Digest, BeliefWaiter)>,
}

impl Answers {
    pub async fn send(self, shared: Arc<Shared>, core: mpsc::WeakSender<Request>) {
        match self.answer_decided() {
            Ok(still_open) => {
                let Some(core) = core.upgrade() else { return };
                for (id, waiter) in still_open {
                    let _ = core.send(Request::Await { id, waiter }).await;
                }
            }
            // Those who are dropped are told to use another node.
            Err(error) => shared.report(&error),
        }
    }

    /// Returns those whose belief has opened another round.
    fn answer_decided(self) -> Result<Vec<(Digest, BeliefWaiter)>, StoreError> {
        let mut reader = Reader::new(self.state.view()).after(&self.blocks);
        let mut still_open = Vec::new();
        for (id, waiter) in self.waiters {
            still_open.extend(answer(&id, waiter, &mut reader)?.map(|waiter| (id, waiter)));
        }
        Ok(still_open)
    }
}

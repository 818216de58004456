//! Lends the node's own state to the watch on the hosted validator's sources.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use credence_judges::Judge;
use credence_ledger::{Reader, review};
use credence_protocol::judges::Judged;
use credence_protocol::{Command, PublicKey};
use credence_validator::{Beliefs, Page};
use tokio::task::spawn_blocking;

use crate::Home;
use crate::core::Handle;
use crate::store::DERIVED;

/// Beliefs read together. Their requests fit one envelope.
const PAGE: u64 = 512;

pub(crate) async fn watch(home: Home, judge: Arc<dyn Judge>, core: Handle) {
    let stored = Stored { validator: home.validator_key().public(), core };
    credence_validator::watch(stored, judge, home.data().join(DERIVED).join("edition")).await;
}

struct Stored {
    validator: PublicKey,
    core: Handle,
}

impl Stored {
    async fn read(&self, numbers: Range<u64>) -> Result<Vec<(u64, Judged)>> {
        let me = self.core.shared.directory.read().by_key(&self.validator).cloned();
        let Some(me) = me else { return Ok(Vec::new()) };
        let state = self.core.shared.state.clone();
        Ok(spawn_blocking(move || review::judged(&state.moment(), numbers, &me)).await??)
    }
}

impl Beliefs for Stored {
    type Key = u64;
    type Error = anyhow::Error;

    fn is_ready(&self) -> bool {
        let pulse = self.core.shared.pulse.borrow();
        pulse.consensus.working || pulse.head.beliefs == 0
    }

    async fn page(&self, start: u64) -> Result<Page<u64>> {
        let (end, count) = (start + PAGE, self.core.shared.pulse.borrow().head.beliefs);
        Ok((self.read(start..end).await?, (end < count).then_some(end)))
    }

    async fn one(&self, number: u64) -> Result<Option<Judged>> {
        Ok(self.read(number..number + 1).await?.pop().map(|(_, belief)| belief))
    }

    async fn send(&self, commands: Vec<Command>) -> Result<()> {
        Ok(self.core.ballots.send(commands).await?)
    }

    async fn deadline(&self) -> Result<u32> {
        Ok(Reader::new(&*self.core.shared.state).hive()?.policy.deadline_seconds)
    }
}

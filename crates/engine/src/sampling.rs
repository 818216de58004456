//! The sampler's part in oversight: it draws its lots with a secret that never leaves this process.

use std::time::Duration;

use credence_ledger::Ledger;
use credence_pbft::{Now, Replica};
use credence_protocol::oversight::Sampler;
use credence_protocol::{Command, PublicKey, SecretKey};
use credence_store::{StoreError, View};

/// A draw that is lost is made again, and one that is ordered twice counts once.
const DRAW_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct Sampling {
    sampler: Sampler,
    node: PublicKey,
    /// `None` while no lot waits.
    next_draw: Option<Duration>,
}

impl Sampling {
    pub fn new(key: &SecretKey) -> Self {
        Self { sampler: Sampler::of(key), node: key.public(), next_draw: None }
    }

    /// The command that this node should send now, if any.
    pub fn look(
        &mut self,
        (ledger, replica): (&Ledger, &Replica),
        certified: &dyn View,
        now: Now,
    ) -> Result<Option<Command>, StoreError> {
        let later = now.monotonic + DRAW_EVERY;
        self.next_draw = ledger.has_lots_for(&self.node).then(|| self.next_draw.unwrap_or(later));
        if self.next_draw.is_none_or(|due| now.monotonic < due) {
            return Ok(None);
        }
        self.next_draw = Some(later);
        if !replica.working(now) {
            return Ok(None);
        }
        Ok(ledger.draw(certified, &self.node, &self.sampler)?.map(|draw| Command::Oversee(draw.into())))
    }

    pub fn wake(&self) -> Duration {
        self.next_draw.unwrap_or(Duration::MAX)
    }
}

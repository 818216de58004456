//! What dealings with other hives do to a belief's record.

use credence_protocol::federation::FederationEvent;
use credence_protocol::{Digest, EventKind};
use credence_store::StoreError;

use super::Writer;

impl Writer<'_> {
    /// From now on, federation hears of all that happens to it.
    pub fn set_federated(&mut self, id: &Digest) -> Result<(), StoreError> {
        if self.belief(id)?.is_none_or(|belief| belief.federated) {
            return Ok(());
        }
        self.change(id, |_, belief| {
            belief.federated = true;
            Ok(())
        })
    }

    /// Logs a dealing in the belief's history, and returns its index.
    pub fn record_dealing(&mut self, id: &Digest, dealing: FederationEvent) -> Result<u64, StoreError> {
        self.change(id, |this, belief| Ok(this.record_about(belief, EventKind::Federation(dealing))))
    }

    /// A peer's dissent keeps the belief's verdict from counting, or no longer does.
    pub fn set_withheld(&mut self, id: &Digest, is_withheld: bool) -> Result<(), StoreError> {
        self.change(id, |this, belief| {
            belief.life.withheld = is_withheld;
            this.restate(belief)
        })
    }

    pub fn set_relied_on(&mut self, id: &Digest, is_relied_on: bool) -> Result<(), StoreError> {
        self.change(id, |this, belief| {
            belief.is_relied_on = is_relied_on;
            this.publish(belief)
        })
    }
}

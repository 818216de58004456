//! Evidence that a node signed two conflicting messages.

use credence_protocol::Happening;
use credence_protocol::api::{Equivocation, Receipt};
use credence_protocol::evidence::Evidence;
use credence_protocol::kv::View;

use crate::execution::{Execution, Fault};
use crate::keys::Table;

impl Execution<'_> {
    /// One proof against a key is enough, so later ones are not recorded.
    pub(crate) fn accuse(&mut self, evidence: Evidence) -> Result<Receipt, Fault> {
        let key = Table::Equivocations.at(evidence.signer());
        if self.store.get(&key)?.is_none() {
            let node = evidence.check(self.network)?.name.clone();
            let record = Equivocation { node: node.clone(), recorded_at: self.now(), evidence: evidence.clone() };
            self.store.writes.store(key, &record);
            self.record(Happening::Equivocation { node, evidence: Box::new(evidence) });
        }
        Ok(Receipt::Done)
    }
}

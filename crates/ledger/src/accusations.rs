//! Evidence that a node signed two conflicting messages.

use credence_protocol::EventKind;
use credence_protocol::api::{Equivocation, Receipt};
use credence_protocol::evidence::Evidence;
use credence_protocol::kv::View;
use credence_protocol::standing::Violation;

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
            let hosted: Vec<_> = self.ledger.directory.hosted_by(&node).map(|actor| actor.name.clone()).collect();
            self.record(EventKind::Equivocation { node, evidence: Box::new(evidence) });
            hosted.iter().for_each(|validator| self.violate(validator, Violation::Fatal));
        }
        Ok(Receipt::Done)
    }
}

//! Evidence that a node signed two conflicting messages.

use credence_protocol::api::{Equivocation, Receipt};
use credence_protocol::evidence::Evidence;
use credence_protocol::{EventKind, Network};
use credence_store::View;

use super::{RegistryEvent, Table, Writer};
use crate::fault::Fault;
use crate::tables::Keys;

impl Writer<'_> {
    /// One proof against a key is enough, so later ones are not recorded.
    pub(crate) fn accuse(&mut self, evidence: Evidence, network: &Network) -> Result<Receipt, Fault> {
        let key = Table::Equivocations.at(evidence.signer());
        if self.store.get(&key)?.is_none() {
            let node = evidence.check(network)?.name.clone();
            let record = Equivocation { node: node.clone(), recorded_at: self.now(), evidence: evidence.clone() };
            self.store.put(key, &record);
            self.log.record(EventKind::Equivocation { node: node.clone(), evidence: Box::new(evidence) });
            for validator in self.state.directory.hosted_by(&node) {
                self.state.events.tell(RegistryEvent::HostEquivocated(validator.name.clone()));
            }
        }
        Ok(Receipt::Done)
    }
}

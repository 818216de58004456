//! Which texts stand contradicted, so that rewording a context cannot hide a verdict.

use crate::protocol::kv::{self, StoreError};

use crate::ledger::belief::Belief;
use crate::ledger::execution::Execution;
use crate::ledger::keys::Table;

/// For each text. The earliest are kept, so that later ones cannot push a dispute out.
const REMEMBERED: usize = 64;

impl Execution<'_> {
    /// Lists or unlists `belief` among the contradicted ones with its text.
    pub(crate) fn set_disputed(&mut self, belief: &mut Belief, disputed: bool) -> Result<(), StoreError> {
        if std::mem::replace(&mut belief.life.is_disputed, disputed) == disputed {
            return Ok(());
        }
        let Some(statement) = belief.statement(&self.store)? else { return Ok(()) };
        let key = Table::Disputes.at(statement.text_id());
        let mut numbers: Vec<u64> = kv::load(&self.store, &key)?.unwrap_or_default();
        numbers.retain(|number| *number != belief.number);
        numbers.extend((disputed && numbers.len() < REMEMBERED).then_some(belief.number));
        if numbers.is_empty() {
            self.store.writes.delete(key)
        } else {
            self.store.writes.store(key, &numbers)
        }
        Ok(())
    }
}

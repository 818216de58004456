//! Which texts stand contradicted, so that rewording a context cannot hide a verdict.

use credence_protocol::kv::{self, StoreError, View};
use credence_protocol::{Digest, Statement};

use crate::belief::Belief;
use crate::execution::Execution;
use crate::keys::Table;

/// For each text. The earliest are kept, so that later ones cannot push a dispute out.
const REMEMBERED: usize = 64;

/// The contradicted beliefs that say the same as `statement`, where it also holds.
pub(crate) fn against(view: &dyn View, statement: &Statement) -> Result<Vec<Digest>, StoreError> {
    let mut found = Vec::new();
    for number in kv::load::<Vec<u64>>(view, &Table::Disputes.at(statement.text_id()))?.unwrap_or_default() {
        let (other, _) = Belief::load(view, number)?;
        found.extend(other.statement(view)?.filter(|theirs| theirs.overlaps(statement)).map(|_| other.id));
    }
    Ok(found)
}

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

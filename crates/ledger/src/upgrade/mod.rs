//! Taking over the state that version 1 of the rules left. It happens within one block, whose checkpoint covers every
//! row that changed, so a quorum certifies that its nodes all did it alike.
//!
//! Each row is read by the names of its fields and variants, so a field that is new needs only `#[serde(default)]`.
//! A value that must be worked out is set afterwards, in [`Execution::upgrade`].

mod layout;

use std::ops::ControlFlow;

use credence_protocol::kv::{self, Overlay, StoreError, View, Writes};
use credence_protocol::{Membership, Network, OrderedBlock, RULES};

pub(crate) use self::layout::Layout;
use crate::execution::Execution;
use crate::keys::Table;
use crate::{Error, Executed, Ledger};

/// Given an old row's key and value, names its fields and variants, in MessagePack. `None` leaves the row as it is.
pub type Describe = fn(&[u8], &[u8]) -> Result<Option<Vec<u8>>, StoreError>;

/// The version of the rules whose rows `view` holds; `None` if it holds no ledger. A later release's is refused.
pub fn stored_rules(view: &dyn View) -> Result<Option<u32>, Error> {
    let Some(format) = kv::load(view, &Table::Format.key())? else { return Ok(None) };
    credence_protocol::rules::check_data_format("the node's data", format)?;
    Ok(Some(format))
}

impl Ledger {
    /// Like [`Ledger::execute`], on a `view` that the earlier rules wrote.
    pub fn upgrade(
        view: &dyn View,
        network: &Network,
        block: &OrderedBlock,
        describe: Describe,
    ) -> Result<(Self, Executed), Error> {
        let mut writes = Writes::default();
        for layout in Layout::all() {
            rewrite(view, layout, describe, &mut writes)?;
        }
        writes.store(Table::Format.key(), &RULES);
        let mut ledger = Self::load(&Overlay { base: view, writes: &writes }, network.hive())?;
        ledger.check_next(block)?;
        let mut execution = Execution::begin(&mut ledger, view, network, block);
        execution.store.writes = writes;
        execution.upgrade()?;
        let executed = execution.run(block)?;
        Ok((ledger, executed))
    }
}

impl Execution<'_> {
    fn upgrade(&mut self) -> Result<(), StoreError> {
        let current = &self.ledger.membership;
        // Admins may have ended the old epoch already, with `policy rules`.
        if current.rules < RULES {
            self.next = Some(Membership { epoch: current.epoch + 1, rules: RULES, ..current.clone() });
        }
        self.upgrade_proposals()?;
        self.upgrade_thresholds()?;
        self.upgrade_cases()?;
        self.upgrade_catalogue()?;
        // The node could not read the old records.
        self.effects.actors = Table::Actors.values(&self.store)?;
        // Nodes can then prune the old blocks, and none that joins has to execute them.
        self.effects.snapshot = true;
        Ok(())
    }
}

/// Adds to `writes` each row of a table whose bytes differ in today's layout.
fn rewrite(view: &dyn View, layout: &Layout, describe: Describe, writes: &mut Writes) -> Result<(), StoreError> {
    let mut rewrite_row = |key: &[u8], old: &[u8]| {
        let Some(named) = describe(key, old)? else { return Ok(()) };
        let new = (layout.encode)(&named)
            .map_err(|error| StoreError::Damaged(format!("the row at key {key:02x?} cannot be upgraded: {error}")))?;
        if new != old {
            writes.put(key, new);
        }
        Ok(())
    };
    let mut result = Ok(());
    view.scan(&layout.table.key(), &layout.table.end(), &mut |key, old| {
        result = rewrite_row(key, old);
        if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    result
}

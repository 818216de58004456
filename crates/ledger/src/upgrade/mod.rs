//! Taking over the state that version 1 of the rules left. It happens within one block, whose checkpoint covers every
//! row that changed, so a quorum certifies that its nodes all did it alike.
//!
//! Each row is read by the names of its fields and variants, so a field that is new needs only `#[serde(default)]`.
//! A value that must be worked out is set afterwards, in [`fill_in`].

use std::ops::ControlFlow;

use credence_protocol::{Actor, Network, OrderedBlock};
use credence_store::{Overlay, StoreError, View, Writes};

use crate::fault::Error;
use crate::machine::{Executed, Ledger, Steps};
use crate::rounds::OpenRound;
use crate::tables::Layout;
use crate::{beliefs, federation, governance, head, oversight, registry, rounds, standing};

/// Given an old row's key and value, names its fields and variants, in MessagePack. `None` leaves the row as it is.
pub type Describe = fn(&[u8], &[u8]) -> Result<Option<Vec<u8>>, StoreError>;

impl Ledger {
    /// Like [`Ledger::execute`], on a `view` that the earlier rules wrote.
    pub fn upgrade(
        view: &dyn View,
        network: &Network,
        block: &OrderedBlock,
        describe: Describe,
    ) -> Result<(Self, Executed), Error> {
        let layouts = [
            registry::layouts(),
            standing::layouts(),
            rounds::layouts(),
            beliefs::layouts(),
            federation::layouts(),
            oversight::layouts(),
            governance::layouts(),
        ];
        let mut writes = Writes::default();
        for layout in layouts.iter().flatten() {
            rewrite(view, layout, describe, &mut writes)?;
        }
        head::save_rules(&mut writes);
        let mut open_rounds = Vec::new();
        for number in rounds::beliefs_with_old_rounds(view)? {
            open_rounds
                .push(beliefs::old_round(number, |key| view.get(key)?.map_or(Ok(None), |row| describe(key, &row)))?);
        }
        let mut ledger = Self::load(&Overlay { base: view, writes: &writes }, network.hive())?;
        // The node could not read the old records.
        let actors = ledger.directory().all().map(|actor| Actor::clone(actor)).collect();
        let mut steps = ledger.begin(view, writes, network, block)?;
        steps.effects.actors = actors;
        // Nodes can then prune the old blocks, and none that joins has to execute them.
        steps.effects.snapshot = true;
        fill_in(&mut steps, network, open_rounds)?;
        let executed = steps.run(block)?;
        Ok((ledger, executed))
    }
}

/// Has each subject set what the earlier rules did not keep.
fn fill_in(
    steps: &mut Steps<'_>,
    network: &Network,
    open_rounds: impl IntoIterator<Item = Box<OpenRound>>,
) -> Result<(), StoreError> {
    steps.rounds().drop_old_index()?;
    for round in open_rounds {
        steps.rounds().open(round);
    }
    steps.governance().upgrade_proposals()?;
    steps.registry().upgrade(network);
    steps.deliver()?;
    steps.oversight().upgrade_cases()?;
    steps.beliefs().upgrade()?;
    steps.deliver()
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
    view.scan(&[layout.prefix], &[layout.prefix + 1], &mut |key, old| {
        result = rewrite_row(key, old);
        if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    result
}

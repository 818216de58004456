//! Brings beliefs that were stored under version 1 of the rules under today's.

use credence_protocol::{EventKind, Statement, Status, codec};
use credence_screen::Spread;
use credence_store::StoreError;

use super::belief::{Attachments, Belief};
use super::{Table, Writer, life};
use crate::log;
use crate::rounds::{OpenRound, Round};
use crate::tables::{Keys, Layout};

/// Version 1 kept a belief's open round in its row.
type OldRow = (Belief, Option<Round>);

pub(crate) fn layouts() -> Vec<Layout> {
    let without_round = |named: &[u8]| {
        let (belief, round): OldRow = rmp_serde::from_slice(named)?;
        Ok(codec::encode(&Belief { is_open: round.is_some(), ..belief }))
    };
    let mut layouts = vec![
        Layout { prefix: Table::Beliefs.prefix(), encode: without_round },
        Layout::of::<Statement>(Table::Statements),
        Layout::of::<Attachments>(Table::Attachments),
        Layout::of::<Spread>(Table::Spreads),
    ];
    layouts.extend(life::layouts());
    layouts
}

/// The round in the old row of the belief with this number. `describe` names a row's fields, given its key.
pub(crate) fn old_round(
    number: u64,
    describe: impl FnOnce(&[u8]) -> Result<Option<Vec<u8>>, StoreError>,
) -> Result<Box<OpenRound>, StoreError> {
    let row = describe(&Table::Beliefs.nth(number))?.and_then(|named| rmp_serde::from_slice::<OldRow>(&named).ok());
    let Some((belief, Some(round))) = row else {
        return Err(StoreError::Damaged(format!("the round of belief {number} is missing")));
    };
    Ok(OpenRound::new(belief.question(&round.sponsor, round.terms.trigger), round))
}

impl Writer<'_> {
    /// Version 1 of the rules kept neither who backs a belief, nor any mark but status and confidence.
    pub fn upgrade(&mut self) -> Result<(), StoreError> {
        for number in 0..self.state.count {
            let belief = Belief::load(&self.store, number)?;
            for backer in belief.backers() {
                self.set_backed(number, &backer.agent, true)?;
            }
            if belief.holds_orders() {
                self.mark(&belief)?;
            }
            self.mark_attention(&belief)?;
            if !matches!(belief.status, Status::Inconclusive | Status::Pending) {
                continue;
            }
            if belief.rounds > 1 && self.was_last_contradicted(&belief)? {
                self.mark_contradicted(number)?;
            }
            self.date_old_sayings(&belief.id)?;
        }
        Ok(())
    }

    fn was_last_contradicted(&self, belief: &Belief) -> Result<bool, StoreError> {
        let mut next = belief.last_event;
        while let Some(index) = next {
            let event = log::event(&self.store, index)?;
            if let EventKind::Verdict(verdict) = event.what
                && let Some(is_true) = verdict.status.side()
            {
                return Ok(!is_true);
            }
            next = event.previous;
        }
        Ok(false)
    }
}

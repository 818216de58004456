//! Erasing a belief's text, and all free text about it.

use std::collections::BTreeSet;

use credence_protocol::{Digest, EventKind, Name};
use credence_store::StoreError;

use super::belief::Belief;
use super::{BeliefEvent, Lookup, Table, Writer};
use crate::tables::Keys;

impl Lookup<'_> {
    /// Whoever may still send a ballot about a belief, or send one again.
    pub fn latest_seats(&self, belief: &Belief) -> BTreeSet<Name> {
        let open = self.rounds.get(&belief.id).into_iter();
        let seated = open.flat_map(|open| open.round.all_seats()).map(|seat| &seat.validator);
        let counted = belief.last_round().into_iter().flat_map(|it| it.ballots.iter().chain(&it.first_ballots));
        let voted = counted.chain(&belief.late_ballots).map(|ballot| &ballot.validator);
        seated.chain(voted).chain(belief.awaited.iter().map(|(validator, _)| validator)).cloned().collect()
    }
}

impl Writer<'_> {
    /// The belief has no round open. `seats` are its [`Lookup::latest_seats`] from before that was ended.
    pub fn forget(&mut self, id: &Digest, seats: BTreeSet<Name>) -> Result<(), StoreError> {
        self.change(id, |this, belief| {
            this.set_disputed(belief, false)?;
            this.store.delete(Table::Statements.nth(belief.number));
            belief.kept_statement = None;
            for sponsor in belief.sponsors.iter().filter(|sponsor| sponsor.attachments.is_some()) {
                this.store.delete(belief.attachments_key(&sponsor.agent));
            }
            belief.sponsors.iter_mut().for_each(|sponsor| sponsor.attachments = None);
            belief.erase_ballots();
            this.drop_earlier_rounds(belief.number, 0)?;
            belief.awaited = seats.into_iter().map(|validator| (validator, None)).collect();
            this.set_forgotten(belief, true)?;
            this.record_about(belief, EventKind::Forgotten);
            this.tell(BeliefEvent::Forgotten { belief: belief.id, rounds: belief.rounds });
            this.tell(BeliefEvent::TextErased);
            Ok(())
        })
    }

    /// A ballot that was on its way when its belief was forgotten has put words into a block. Each seat can have that
    /// erased only once, since it makes every node rewrite its files. `position` is the seat's among those awaited.
    pub(super) fn erase_late_ballot(&mut self, id: &Digest, position: usize) -> Result<(), StoreError> {
        self.tell(BeliefEvent::TextErased);
        self.change(id, |_, belief| {
            belief.awaited.remove(position);
            Ok(())
        })
    }
}

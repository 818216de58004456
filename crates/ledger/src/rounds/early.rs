//! Ballots that a validator casts on seeing a new belief, before it knows whether it has a seat. If they are ordered in
//! the belief's own block, its verdict takes that one block.
//!
//! The draw never looks at them, and one from a validator that is not drawn is dropped. A sealed round takes none.

use credence_protocol::{Answer, Ballot, Digest, Name};

use super::{OpenRound, Phase, Round, Seat, Writer};

/// The `round` of an early ballot. It stands for round 1, and is never refused for want of a seat.
pub const EARLY_ROUND: u32 = 0;

impl Writer<'_> {
    /// Gives the answer back if the belief's first round is not open.
    pub fn take_early_ballot(&mut self, validator: &Name, belief: &Digest, answer: Answer) -> Option<Answer> {
        let Some(open) = self.state.touch(belief).filter(|open| open.round.number == 1) else { return Some(answer) };
        if open.round.terms.is_sealed() || open.early.iter().any(|ballot| ballot.validator == *validator) {
            return None;
        }
        let ballot = Ballot::new(validator.clone(), answer);
        match open.round.unheard_seat(validator) {
            Some(seat) => {
                seat.first = Some(ballot);
                self.note_heard(validator);
            }
            None => open.early.push(ballot),
        }
        None
    }

    /// Gives the seats that were just drawn their early ballots. Returns whether there were any.
    pub(super) fn count_early_ballots(&mut self, OpenRound { round, early, .. }: &mut OpenRound) -> bool {
        let (held, mut position) = (early.len(), 0);
        while let Some(ballot) = early.get(position) {
            match round.unheard_seat(&ballot.validator) {
                Some(seat) => {
                    self.note_heard(&seat.validator);
                    seat.first = Some(early.swap_remove(position));
                }
                None => position += 1,
            }
        }
        early.len() < held
    }
}

impl Round {
    /// The validator's seat in a round that is not sealed, if that can still take a first ballot.
    fn unheard_seat(&mut self, validator: &Name) -> Option<&mut Seat> {
        if self.phase == Phase::Reconsidering {
            return None;
        }
        self.seat_mut(validator).filter(|seat| seat.first.is_none() && !seat.lapsed)
    }
}

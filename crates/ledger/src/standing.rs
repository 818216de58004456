//! What each validator's record is worth.

use credence_protocol::{Ballot, Name, Stakes, Weight};

/// log2(0.7 / 0.3): the evidence in a vote that is right seven times in ten.
const NEWCOMER: Weight = Weight::from_millionths(1_222_392);

pub(crate) struct Standing;

impl Standing {
    /// Sets `weight` and `good_standing` on one round's ballots.
    pub fn weigh(&self, _domain: &Name, _stakes: Stakes, ballots: &mut [Ballot]) {
        for ballot in ballots {
            (ballot.weight, ballot.good_standing) = (NEWCOMER, true);
        }
    }

    /// A validator's chance of a seat, relative to the others'.
    pub fn chance(&self, _validator: &Name, _domain: &Name, _sponsor: &Name) -> u32 {
        1
    }
}

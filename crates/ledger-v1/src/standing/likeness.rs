//! How far validators are copies of one another. Copies add no evidence, so they share one voice.

use serde::{Deserialize, Serialize};

/// Full likeness. A small unit keeps the divisions, two for each pair of ballots, in 32 bits.
pub const SAME: u32 = 1 << 16;
/// A larger side is compared with an even sample of this size, so that the work grows only with the ballots.
const PEERS: usize = 64;

/// A validator's part in the hive's last 128 events of one kind: which it took part in, and one bit about each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// The number of the event in the lowest bit.
    latest: u64,
    window: Window,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Window {
    present: u128,
    set: u128,
}

impl Trace {
    /// Records or replaces the bit for `event`, unless that has left the window.
    pub fn put(&mut self, event: u64, bit: bool) {
        let latest = self.latest.max(event);
        let (Window { present, set }, place) = (self.at(latest), shifted(1, latest - event));
        *self = Self {
            latest,
            window: Window { present: present | place, set: if bit { set | place } else { set & !place } },
        };
    }

    /// The window that ends at event `now`.
    pub fn at(&self, now: u64) -> Window {
        let age = now.saturating_sub(self.latest);
        Window { present: shifted(self.window.present, age), set: shifted(self.window.set, age) }
    }
}

fn shifted(bits: u128, places: u64) -> u128 {
    if places < u128::BITS.into() { bits << places } else { 0 }
}

/// What validators are compared by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Habits {
    /// Set where an outcome proved it wrong.
    pub mistakes: Window,
    /// Set where it confirmed, in rounds that had votes on both sides.
    pub votes: Window,
}

impl Habits {
    /// From 0 to [`SAME`].
    pub fn likeness(&self, other: &Self) -> u32 {
        self.shared_mistakes(other).max(self.lockstep(other))
    }

    /// Both wrong over either wrong, held back until there are a few mistakes to go by.
    fn shared_mistakes(&self, other: &Self) -> u32 {
        let (ours, theirs) = (self.mistakes, other.mistakes);
        let both = ours.set & theirs.set;
        if both == 0 {
            return 0;
        }
        let either = (ours.set | theirs.set) & ours.present & theirs.present;
        SAME * both.count_ones() / (either.count_ones() + 4)
    }

    /// Rises from 0 where two validators differ in 15% of contested rounds, towards full where they never do. It needs
    /// no outcome, so it finds colluders who lie too rarely to be caught.
    fn lockstep(&self, other: &Self) -> u32 {
        let shared = self.votes.present & other.votes.present;
        let differences = ((self.votes.set ^ other.votes.set) & shared).count_ones();
        // One difference is assumed, so that a short run of agreement proves nothing.
        let (seen, allowed) = (100 * (differences + 1), 15 * shared.count_ones());
        if seen < allowed { SAME * (allowed - seen) / allowed } else { 0 }
    }
}

/// For each of `side`, which is sorted, how many ballots speak with its voice, its own included, in units of [`SAME`].
pub fn bloc_sizes(side: &[Habits]) -> impl Iterator<Item = u64> {
    let sampled = side.len().min(PEERS);
    side.chunk_by(|a, b| a == b).flat_map(move |copies| {
        let habits = &copies[0];
        let peers = (0..sampled).map(|n| &side[if sampled == side.len() { n } else { n * side.len() / PEERS }]);
        let (count, sum) = peers
            .filter(|peer| *peer != habits)
            .fold((0, 0), |(count, sum), peer| (count + 1, sum + u64::from(habits.likeness(peer))));
        let others = (sum * (side.len() - copies.len()) as u64).checked_div(count).unwrap_or(0);
        let same = (copies.len() as u64 - 1) * u64::from(habits.likeness(habits));
        std::iter::repeat_n(u64::from(SAME) + same + others, copies.len())
    })
}

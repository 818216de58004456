//! How far away a peer is, from the clocks in heartbeats.
//!
//! A heartbeat's clock, less the receiver's, is the difference between the two clocks less the time of the trip. Each
//! node tells the other what it found, and in the sum of the two the clocks cancel.

use std::collections::VecDeque;
use std::time::Duration;

/// The quickest of these heartbeats is taken to have met no queue. They span three seconds, so a new route shows soon.
const HEARTBEATS_KEPT: usize = 6;
/// No route on Earth is longer, so this bounds what a lying peer or a clock that jumps can claim.
const LONGEST_ROUND_TRIP_MS: i64 = 1000;

#[derive(Default)]
pub struct Distance {
    clock_ahead_ms: VecDeque<i64>,
    pub round_trip: Duration,
}

impl Distance {
    pub fn note_clock(&mut self, ahead_ms: i64) {
        self.clock_ahead_ms.truncate(HEARTBEATS_KEPT - 1);
        self.clock_ahead_ms.push_front(ahead_ms);
    }

    /// The peer's clock minus this node's, less the time that its latest heartbeat took.
    pub fn latest_ms(&self) -> i64 {
        self.clock_ahead_ms.front().copied().unwrap_or(0)
    }

    /// The same for its quickest.
    pub fn quickest_ms(&self) -> Option<i64> {
        self.clock_ahead_ms.iter().copied().max()
    }

    /// Takes the peer's [`Self::quickest_ms`] for this node.
    pub fn note_echo(&mut self, theirs: i64) {
        if let Some(ours) = self.quickest_ms() {
            let millis = ours.saturating_add(theirs).clamp(-LONGEST_ROUND_TRIP_MS, 0).unsigned_abs();
            self.round_trip = Duration::from_millis(millis);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skew_and_queues_are_left_out() {
        let (skew, mut distance) = (7000, Distance::default());
        [50, 80, 53].into_iter().for_each(|trip| distance.note_clock(skew - trip));
        distance.note_echo(-skew - 40);
        assert_eq!(distance.round_trip, Duration::from_millis(90));
        distance.note_echo(i64::MAX);
        assert_eq!(distance.round_trip, Duration::ZERO);
    }
}

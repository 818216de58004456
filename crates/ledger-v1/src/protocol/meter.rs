//! Counting against a rate.

use serde::{Deserialize, Serialize};

use crate::protocol::Timestamp;

/// Counts within the latest minute of the clock.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Meter {
    minute: i64,
    used: u32,
}

impl Meter {
    pub fn used(self, at: Timestamp) -> u32 {
        if minute(at) > self.minute { 0 } else { self.used }
    }

    pub fn count(&mut self, amount: u32, at: Timestamp) {
        *self = Self { used: self.used(at).saturating_add(amount), minute: self.minute.max(minute(at)) };
    }
}

fn minute(time: Timestamp) -> i64 {
    time.millis() / 60_000
}

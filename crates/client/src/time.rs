//! The clock, and how long calls wait.

use std::time::{Duration, SystemTime};

use credence_protocol::Timestamp;
use tokio::time::Instant;

/// A wait that outlasts every phase of a round under the default policy.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(150);
/// How long a read or a command keeps trying a hive that answers but cannot serve it. It outlasts a change of primary.
pub(crate) const RETRY_FOR: Duration = Duration::from_secs(30);
/// How long one read asks a node to wait for a verdict. Short, so that a node that stalls is soon noticed.
pub(crate) const POLL: Duration = Duration::from_secs(2);

/// This machine's clock.
pub fn now() -> Timestamp {
    SystemTime::now().into()
}

/// Rounded up, since nodes take whole seconds and a wait of none would spin.
pub(crate) fn whole_seconds_until(deadline: Instant) -> Duration {
    Duration::from_secs(deadline.saturating_duration_since(Instant::now()).as_secs_f64().ceil() as u64)
}

//! Reads a live source now and then, so that a change is noticed with nobody asking.

use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use tokio::task::JoinHandle;

/// How long a reading is waited for. A source that hangs must not keep changes in the others from being noticed.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Poll {
    /// Zero is never.
    every: Duration,
    latest: Mutex<Option<(Instant, JoinHandle<()>)>>,
}

impl Poll {
    pub fn every(seconds: u32) -> Self {
        Self { every: Duration::from_secs(seconds.into()), latest: Mutex::default() }
    }

    /// Runs `reading`, unless the last one is too recent or still running.
    pub async fn when_due(&self, reading: impl Future<Output = ()> + Send + 'static) {
        let mut latest = self.latest.lock().await;
        let is_due = latest.as_ref().is_none_or(|(began, task)| task.is_finished() && began.elapsed() >= self.every);
        if is_due && !self.every.is_zero() {
            let (_, task) = latest.insert((Instant::now(), tokio::spawn(reading)));
            let _ = tokio::time::timeout(PATIENCE, task).await;
        }
    }
}

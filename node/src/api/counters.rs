//! The metrics that add up between scrapes. A request costs one counter and at most one histogram.

use std::time::SystemTime;

use axum::http::StatusCode;
use credence_ledger::Reader;
use credence_protocol::{Doubt, Status, Timestamp};
use credence_store::StoreError;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use serde::Deserialize;

/// About half a second of reading, so that a first scrape after weeks does not time out. Older events go uncounted.
const EVENTS_A_SCRAPE: u64 = 1 << 19;

pub(super) struct Counters {
    pub responses: Family<[(&'static str, u16); 1], Counter>,
    pub verdict_seconds: Histogram,
    pub evictions: Counter,
    pub results: Family<[(&'static str, &'static str); 2], Counter>,
    /// The first event of the log that `results` does not cover.
    uncounted: Mutex<u64>,
    pub started: Timestamp,
}

/// All that is counted of a round's result.
#[derive(Deserialize)]
struct RoundResult {
    status: Status,
    reason: Option<Doubt>,
}

impl Counters {
    pub fn new(log_size: u64) -> Self {
        let counters = Self {
            responses: Family::default(),
            // From 2 ms, the quickest verdict, to past the usual wait of 30 s.
            verdict_seconds: Histogram::new(exponential_buckets(0.002, 2.0, 15)),
            evictions: Counter::default(),
            results: Family::default(),
            uncounted: Mutex::new(log_size),
            started: SystemTime::now().into(),
        };
        // A series that appears with its first event hides that event from `rate`.
        for code in [200, 401, 429, 503] {
            drop(counters.responses.get_or_create(&[("code", code)]));
        }
        for status in [Status::Confirmed, Status::Contradicted] {
            drop(counters.results.get_or_create(&RoundResult { status, reason: None }.labels()));
        }
        for doubt in [Doubt::Unknown, Doubt::Split, Doubt::Silent, Doubt::Broken] {
            let undecided = RoundResult { status: Status::Inconclusive, reason: Some(doubt) };
            drop(counters.results.get_or_create(&undecided.labels()));
        }
        counters
    }

    pub fn count(&self, status: StatusCode) {
        self.responses.get_or_create(&[("code", status.as_u16())]).inc();
    }

    /// Results are read back from the log at a scrape, so that a node that nobody scrapes pays nothing for them.
    pub fn count_results(&self, reader: &Reader<'_>) -> Result<(), StoreError> {
        let (mut uncounted, size) = (self.uncounted.lock(), reader.head()?.log.size());
        let first = size.saturating_sub(EVENTS_A_SCRAPE).max(*uncounted);
        *uncounted = size.max(first);
        reader.visit_events(first..size, &["verdict", "attempt"], |_, result: RoundResult| {
            self.results.get_or_create(&result.labels()).inc();
        })
    }
}

impl RoundResult {
    fn labels(&self) -> [(&'static str, &'static str); 2] {
        let result = match self.status {
            Status::Confirmed => "confirmed",
            Status::Contradicted => "contradicted",
            _ => "undecided",
        };
        let reason = match self.reason {
            None => "none",
            Some(Doubt::Unknown) => "unknown",
            Some(Doubt::Split) => "split",
            Some(Doubt::Silent) => "silent",
            Some(Doubt::Broken) => "broken",
        };
        [("result", result), ("reason", reason)]
    }
}

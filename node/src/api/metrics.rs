//! `GET /metrics`, for Prometheus. A request pays for a counter and at most one histogram; the rest is read at a scrape.

use std::time::SystemTime;

use axum::extract::State;
use axum::http::StatusCode;
use credence_protocol::Timestamp;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::caller::Caller;
use super::reply::{Media, MediaType};
use super::{App, AppState, Reply};
use crate::core::Pulse;

pub(super) enum OpenMetrics {}

impl MediaType for OpenMetrics {
    const NAME: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
}

pub(super) struct Metrics {
    responses: Family<[(&'static str, u16); 1], Counter>,
    pub verdict_seconds: Histogram,
    pub evictions: Counter,
    started: Timestamp,
}

impl Metrics {
    pub fn new() -> Self {
        let responses = Family::<_, Counter>::default();
        // A series that appears with its first event hides that event from `rate`.
        [200, 401, 429, 503].into_iter().for_each(|code| drop(responses.get_or_create(&[("code", code)])));
        let verdict_seconds = Histogram::new(exponential_buckets(0.002, 2.0, 15));
        Self { responses, verdict_seconds, evictions: Counter::default(), started: SystemTime::now().into() }
    }

    pub fn count(&self, status: StatusCode) {
        self.responses.get_or_create(&[("code", status.as_u16())]).inc();
    }
}

pub(super) async fn scrape(State(app): AppState, _caller: Caller) -> Reply<Media<OpenMetrics>> {
    let (vitals, pulse) = (app.vitals().await?, app.core.shared.pulse.borrow().clone());
    let mut sheet = Sheet(Registry::with_prefix("credence"));
    sheet.consensus(&app, &pulse);
    sheet.api(&app);
    let memory = memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem);
    sheet.gauge("memory_bytes", "Resident memory", memory);
    sheet.gauge("start_time_seconds", "When the node started", app.metrics.started.millis() / 1000);
    sheet.gauge("disk_free_bytes", "Room left on the disk that holds the node's data", vitals.disk.free_bytes);
    sheet.gauge("disk_size_bytes", "The size of that disk", vitals.disk.size_bytes);
    if let Some(expires) = vitals.tls_expires {
        sheet.gauge("tls_expiry_time_seconds", "When the API's certificate expires", expires.millis() / 1000);
    }
    sheet.gauge("validators_silent", "Validators that have let a whole deadline pass", vitals.silent_validators.len());
    sheet.gauge("judges_broken", "This node's judges that fail, or whose source is gone", app.panel.broken().len());
    sheet.gauge("cases_queued", "Cases that wait for a person", app.read(|reader| reader.cases_queued()).await?);
    let equivocations = app.read(|reader| reader.hive()).await?.equivocations;
    let is_member = |key| pulse.network.latest().by_key(&key).is_some();
    let proven = equivocations.iter().filter(|it| is_member(it.evidence.signer())).count();
    sheet.gauge("equivocators", "Members that are proven to have signed conflicting messages", proven);

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &sheet.0).expect("writing to a string cannot fail");
    Ok(Media::new(text))
}

/// The figures of one scrape.
struct Sheet(Registry);

impl Sheet {
    fn consensus(&mut self, app: &App, pulse: &Pulse) {
        let (Pulse { consensus, head, .. }, shared) = (pulse, &app.core.shared);
        let node = pulse.name_of(&shared.key).map(|name| name.to_string()).unwrap_or_default();
        let about = [("node", node), ("hive", shared.hive.to_string()), ("version", env!("CARGO_PKG_VERSION").into())];
        // Not OpenMetrics' own type for this, which readers of the older text format refuse.
        let info = Family::<_, Gauge>::default();
        info.get_or_create(&about).set(1);
        self.0.register("node_info", "Which node this is", info);
        self.gauge("ready", "Whether the node can get a request ordered", consensus.working);
        self.gauge("catching_up", "Whether it is far behind its peers", consensus.catching_up);
        self.gauge("primary", "Whether it is the primary", consensus.primary == shared.key);
        self.gauge("epoch", "Changes of membership so far", consensus.epoch);
        self.gauge("view", "Changes of primary in this epoch", consensus.view);
        self.gauge("height", "The latest certified block", head.height);
        self.gauge("log_size", "Events in the log", head.log.size());
        self.0.register("verdicts", "Verdicts that the hive has given", ConstCounter::new(head.verdicts));
        self.gauge("snapshot_height", "The height of the node's snapshot", shared.snapshots.height());
        self.gauge(
            "erasing",
            "Whether its files may still hold forgotten text",
            !shared.snapshots.has_erased(head.erased),
        );
        self.gauge("open_rounds", "Rounds that have no verdict yet", pulse.open_rounds);
        self.gauge("pool_envelopes", "Envelopes that wait for a block", consensus.pool_urgent + consensus.pool_bulk);
        self.gauge("pool_bytes", "Their size", consensus.pool_bytes);

        let membership = pulse.network.latest();
        self.gauge("members", "Nodes in the hive", membership.members.len());
        self.gauge("quorum", "How many must sign a checkpoint", membership.quorum());
        let [up, height, clock] = std::array::from_fn(|_| Family::<[(&str, String); 1], Gauge>::default());
        for member in membership.members.iter().filter(|member| member.key != shared.key) {
            let (labels, peer) =
                ([("peer", member.name.to_string())], consensus.peers.iter().find(|it| it.key == member.key));
            up.get_or_create(&labels).set(peer.is_some().into());
            if let Some(peer) = peer {
                height.get_or_create(&labels).set(peer.certified.try_into().unwrap_or(i64::MAX));
                clock.get_or_create(&labels).set(peer.clock_ahead_ms / 1000);
            }
        }
        self.0.register("peer_up", "Whether the peer was heard in the last two seconds", up);
        self.0.register("peer_height", "The height that it claims", height);
        self.0.register("peer_clock_ahead_seconds", "Its clock, less this node's", clock);
    }

    fn api(&mut self, app: &App) {
        let (metrics, (held, limit)) = (&app.metrics, app.allowances.usage());
        self.0.register("http_responses", "Answers, by status code", metrics.responses.clone());
        let help = "The time that POST /v1/beliefs took to answer with a verdict";
        self.0.register("verdict_seconds", help, metrics.verdict_seconds.clone());
        self.gauge("http_connections", "Open connections", app.connections.count());
        self.0.register("http_evictions", "Idle connections that the node closed", metrics.evictions.clone());
        self.gauge("allowance_units", "What the requests in progress hold", held);
        self.gauge("allowance_limit_units", "Past this, only quiet actors are served", limit);
    }

    fn gauge(&mut self, name: &str, help: &str, value: impl TryInto<i64>) {
        self.0.register(name, help, ConstGauge::new(value.try_into().unwrap_or(i64::MAX)));
    }
}

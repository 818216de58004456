//! `GET /metrics`, for Prometheus. All but a few counters are read at the scrape.

use std::time::SystemTime;

use axum::extract::State;
use credence_protocol::Timestamp;
use credence_protocol::activity::RoundTime;
use credence_protocol::api::Vitals;
use credence_protocol::federation::{LinkState, PeerReport};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::app::{App, AppState};
use super::caller::Caller;
use super::problem::Reply;
use super::reply::{Media, MediaType};
use super::{federation, vitals};
use crate::core::Pulse;
use crate::unrestricted;

pub(super) enum OpenMetrics {}

impl MediaType for OpenMetrics {
    const NAME: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
}

pub(super) async fn scrape(State(app): AppState, _caller: Caller) -> Reply<Media<OpenMetrics>> {
    let (vitals, pulse) = (vitals::read(&app).await?, app.core.shared.pulse.borrow().clone());
    let mut figures = Scrape(Registry::with_prefix("credence"));
    figures.consensus(&app, &pulse);
    figures.api(&app);
    let memory = memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem);
    figures.gauge("memory_bytes", "Resident memory", memory);
    figures.gauge("start_time_seconds", "When the node started", app.metrics.started.millis() / 1000);
    figures.gauge("disk_free_bytes", "Room left on the disk that holds the node's data", vitals.disk.free_bytes);
    figures.gauge("disk_size_bytes", "The size of that disk", vitals.disk.size_bytes);
    if let Some(expires) = vitals.tls_expires {
        figures.gauge("tls_expiry_time_seconds", "When the API's certificate expires", expires.millis() / 1000);
    }
    let for_reading = app.clone();
    let rounds = app.read(move |reader| {
        for_reading.metrics.count_results(reader)?;
        reader.latest_rounds(&unrestricted::reader())
    });
    figures.rounds(&app, &vitals, &rounds.await?);
    figures.validators(&app, &vitals);
    figures.peer_hives(&federation::peers_with_links(&app).await?.peers);
    figures.gauge("webhooks_failing", "This node's webhooks whose last attempt failed", vitals.failing_webhooks.len());
    figures.gauge("cases_queued", "Cases that wait for a person", app.read(|reader| reader.cases_queued()).await?);
    let equivocations = app.read(|reader| reader.hive()).await?.equivocations;
    let is_member = |key| pulse.network.latest().by_key(&key).is_some();
    let proven = equivocations.iter().filter(|it| is_member(it.evidence.signer())).count();
    figures.gauge("equivocators", "Members that are proven to have signed conflicting messages", proven);

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &figures.0).expect("writing to a string cannot fail");
    Ok(Media::new(text))
}

/// The figures of one scrape.
struct Scrape(Registry);

impl Scrape {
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

    fn rounds(&mut self, app: &App, vitals: &Vitals, latest: &[RoundTime]) {
        let help = "Rounds that have ended since the node started, by their result";
        self.0.register("round_results", help, app.metrics.results.clone());
        let now = Timestamp::from(SystemTime::now());
        let waited = vitals.waiting_since.map_or(0, |since| now.since(since).as_secs());
        self.gauge("oldest_round_seconds", "The longest that any belief has now waited for its first verdict", waited);
        let mut millis: Vec<_> = latest.iter().map(|round| round.millis).collect();
        millis.sort_unstable();
        let seconds = |millis: Option<&u64>| ConstGauge::new(millis.map_or(0.0, |millis| *millis as f64 / 1000.0));
        let help = "The median time that the latest 64 rounds took";
        self.0.register("round_median_seconds", help, seconds(millis.get(millis.len() / 2)));
        self.0.register("round_longest_seconds", "The longest time that one of them took", seconds(millis.last()));
        let help = "Beliefs that were due to be judged again over ten minutes ago";
        self.gauge("checks_overdue", help, vitals.overdue_checks);
    }

    fn validators(&mut self, app: &App, vitals: &Vitals) {
        let [silent, failing, alone, ballots, outvoted] =
            std::array::from_fn(|_| Family::<[(&str, String); 1], Gauge>::default());
        for name in app.core.shared.directory.read().validators().map(|actor| &actor.name) {
            let labels = [("validator", name.to_string())];
            let votes = vitals.recent_votes.get(name).copied().unwrap_or_default();
            silent.get_or_create(&labels).set(vitals.silent_validators.contains_key(name).into());
            failing.get_or_create(&labels).set(vitals.failing_validators.contains_key(name).into());
            alone.get_or_create(&labels).set(votes.stands_alone.into());
            ballots.get_or_create(&labels).set(votes.ballots.into());
            outvoted.get_or_create(&labels).set(votes.outvoted.into());
        }
        self.gauge(
            "validators_silent",
            "Validators that have let a whole deadline pass",
            vitals.silent_validators.len(),
        );
        self.0.register("validator_silent", "Whether the validator has let a whole deadline pass", silent);
        self.0.register("validator_failing", "Whether its latest ballot said that a judge is broken", failing);
        self.0.register("validator_stands_alone", "Whether it keeps being outvoted", alone);
        self.0.register(
            "validator_recent_ballots",
            "Its ballots for a side in the latest rounds with a winner",
            ballots,
        );
        self.0.register("validator_recent_outvoted", "Those of them for the losing side", outvoted);

        let (broken, each) = (app.panel.broken(), Family::<[(&str, String); 2], Gauge>::default());
        self.gauge("judges_broken", "This node's judges that fail, or whose source is gone or empty", broken.len());
        for judge in broken {
            each.get_or_create(&[("number", judge.number.to_string()), ("judge", judge.judge)]).set(1);
        }
        self.0.register("judge_broken", "Present for each such judge, with its place in node.toml and its type", each);
    }

    fn peer_hives(&mut self, peers: &[PeerReport]) {
        let [up, queued] = std::array::from_fn(|_| Family::<[(&str, String); 1], Gauge>::default());
        for peer in peers {
            let (Some(link), labels) = (&peer.link, [("peer", peer.name.to_string())]) else { continue };
            up.get_or_create(&labels).set((link.state == LinkState::Linked).into());
            queued.get_or_create(&labels).set(peer.queued.try_into().unwrap_or(i64::MAX));
        }
        self.0.register("peer_hive_up", "Whether this node reaches the peer hive", up);
        self.0.register("peer_hive_queued", "Messages that wait to be delivered to it", queued);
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

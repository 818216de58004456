//! The HTTP API. `docs/http.md` describes it.

mod activity;
mod actors;
mod allowance;
mod beliefs;
mod caller;
mod commands;
mod connections;
mod console;
mod envelopes;
mod events;
mod federation;
mod hive;
mod inbox;
mod input;
mod judges;
mod listing;
mod metrics;
mod openapi;
mod origin;
mod oversight;
mod problem;
mod recall;
mod reply;
mod routes;
mod screen;
mod server;
mod snapshot;
mod status;
mod vitals;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{Method, Uri};
use credence_judges::Panel;
use credence_ledger::Reader;
use credence_protocol::kv::StoreError;
use credence_protocol::{RefusalCode, Timestamp};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub(crate) use self::allowance::Allowance;
use self::allowance::Allowances;
use self::connections::Connections;
use self::metrics::Metrics;
use self::problem::Problem;
use self::routes::Routes;
pub(crate) use self::server::Server;
use crate::Home;
use crate::core::{Handle, Request};

type Reply<T> = Result<T, Problem>;
type AppState = State<Arc<App>>;

struct App {
    core: Handle,
    /// The hosted validator's judges.
    panel: Panel,
    home: Home,
    tls_expires: Option<Timestamp>,
    connections: Arc<Connections>,
    allowances: Allowances,
    metrics: Metrics,
    samples: activity::Samples,
    /// Reads and signature checks take turns apart, so that a stranger's signatures delay no reader.
    readers: Arc<Semaphore>,
    checkers: Arc<Semaphore>,
    /// Cancelled when the node begins to stop.
    draining: CancellationToken,
}

/// A summary ends with what the route needs beyond a credential.
fn routes() -> Routes {
    Routes::default()
        .post("/v1/beliefs", beliefs::submit, "Have a belief judged, and wait for the verdict (token)")
        .get("/v1/beliefs", listing::beliefs, "List the beliefs, a page at a time")
        .get("/v1/beliefs/{id}", beliefs::show, "Read a belief")
        .get("/v1/beliefs/{id}/history", beliefs::history, "List a belief's events")
        .get("/v1/beliefs/{id}/certificate", beliefs::certificate, "Get the proof of a belief's status")
        .post("/v1/commands", commands::send, "Send one of an agent's other commands (token)")
        .get("/v1/recall", recall::search, "Search the beliefs")
        .post("/v1/screen", screen::assess, "Screen a belief for poisoning, without submitting it")
        .get("/v1/judges", judges::list, "List what can be checked in a scope, and how to word it")
        .post("/v1/envelopes", envelopes::deliver, "Deliver commands that an actor has signed")
        .get("/v1/assignments", inbox::assignments, "List the ballots that the caller owes (validator)")
        .get("/v1/events", events::stream, "Follow the log")
        .get("/v1/status", status::status, "Read this node's place in the log")
        .get("/v1/activity", activity::activity, "Read the recent throughput and latency")
        .get("/v1/me", hive::me, "Read the caller's own record")
        .get("/v1/hive", hive::hive, "Read the members, the policy and proven equivocations")
        .get("/v1/network", hive::network, "Get the genesis and the changes of membership")
        .get("/v1/proposals", hive::proposals, "List the changes that wait for more admins (admin)")
        .get("/v1/registry", hive::registry, "List the actors' records (admin)")
        .get("/v1/registry/{name}", hive::registered, "Read an actor's record (admin, or that actor)")
        .get("/v1/actors", actors::list, "List the actors' standing")
        .get("/v1/actors/{name}", actors::show, "Read an actor's standing, with the evidence")
        .get("/v1/actors/{name}/gates/{capacity}", actors::gate, "Ask whether an agent may act in a capacity")
        .get("/v1/vitals", vitals::vitals, "Read disk space, TLS expiry and silent validators")
        .get("/metrics", metrics::scrape, "Scrape the Prometheus metrics")
        .get("/v1/snapshot", snapshot::offer, "Describe this node's snapshot (admin)")
        .get("/v1/snapshot/{dump}", snapshot::dump, "Download this node's snapshot (admin)")
        .merge(federation::routes())
        .merge(oversight::routes())
        .get("/livez", status::live, "Ask whether the process is up")
        .get("/readyz", status::ready, "Ask whether this node can get a request ordered")
        .get("/openapi.json", openapi::serve, "Get this document")
}

fn router(app: Arc<App>) -> Router {
    routes()
        .router
        .merge(console::router())
        .fallback(async |uri: Uri| Problem::new(RefusalCode::NotFound, format!("there is no route {}", uri.path())))
        .method_not_allowed_fallback(async |method: Method| Problem::wrong_method(&method))
        .with_state(app)
}

impl App {
    fn new(
        core: Handle,
        panel: Panel,
        home: Home,
        tls_expires: Option<Timestamp>,
        limit: usize,
        draining: CancellationToken,
    ) -> Self {
        Self {
            core,
            panel,
            home,
            tls_expires,
            connections: Connections::new(limit),
            allowances: Allowances::for_connections(limit),
            metrics: Metrics::new(),
            samples: Default::default(),
            readers: Arc::new(Semaphore::new(4)),
            checkers: Arc::new(Semaphore::new(2)),
            draining,
        }
    }

    /// Reads one consistent view of certified state, off the async threads.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Reader<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Reply<T> {
        self.check_serving()?;
        let state = self.core.shared.state.clone();
        in_turn(&self.readers, move || read(&mut Reader::new(&state.moment()))).await?.map_err(|error| {
            tracing::error!(%error, "a read failed");
            if crate::store::is_damage(&error) {
                self.core.shared.damage.send_replace(Some(error.to_string()));
            }
            Problem::new(RefusalCode::Unavailable, "this node cannot read its database: use another node")
        })
    }

    /// The caller holds an allowance, so few can be waiting here.
    async fn ask(&self, request: Request) -> Reply<()> {
        self.check_serving()?;
        self.core.requests.send(request).await.map_err(|_| Problem::stopping())
    }

    fn check_serving(&self) -> Reply<()> {
        let hindrance = self.core.shared.pulse.borrow().hindrance(&self.core.shared.key);
        hindrance.map_or(Ok(()), |cause| Err(Problem::new(RefusalCode::Unavailable, cause)))
    }
}

/// Runs `work` on a blocking thread. It waits here, not in the threads' queue, so that it leaves when its client does.
async fn in_turn<T: Send + 'static>(turns: &Arc<Semaphore>, work: impl FnOnce() -> T + Send + 'static) -> Reply<T> {
    let turn = turns.clone().acquire_owned().await;
    tokio::task::spawn_blocking(move || (work(), drop(turn)).0).await.map_err(|_| Problem::stopping())
}

//! The HTTP API. `docs/http.md` describes it.

mod actors;
mod allowance;
mod beliefs;
mod caller;
mod commands;
mod connections;
mod envelopes;
mod events;
mod federation;
mod hive;
mod inbox;
mod input;
mod metrics;
mod origin;
mod problem;
mod recall;
mod screen;
mod server;
mod snapshot;
mod status;
mod vitals;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{Method, Uri};
use axum::routing::{get, post};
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
pub(crate) use self::server::Server;
use crate::Home;
use crate::core::{Handle, Request};

type Reply<T = axum::response::Response> = Result<T, Problem>;
type AppState = State<Arc<App>>;

struct App {
    core: Handle,
    home: Home,
    tls_expires: Option<Timestamp>,
    connections: Arc<Connections>,
    allowances: Allowances,
    metrics: Metrics,
    /// Reads and signature checks take turns apart, so that a stranger's signatures delay no reader.
    readers: Arc<Semaphore>,
    checkers: Arc<Semaphore>,
    /// Cancelled when the node begins to stop.
    draining: CancellationToken,
}

fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/v1/beliefs", post(beliefs::submit))
        .route("/v1/beliefs/{id}", get(beliefs::show))
        .route("/v1/beliefs/{id}/history", get(beliefs::history))
        .route("/v1/beliefs/{id}/certificate", get(beliefs::certificate))
        .route("/v1/commands", post(commands::send))
        .route("/v1/recall", get(recall::search))
        .route("/v1/screen", post(screen::assess))
        .route("/v1/envelopes", post(envelopes::deliver))
        .route("/v1/assignments", get(inbox::assignments))
        .route("/v1/events", get(events::stream))
        .route("/v1/status", get(status::status))
        .route("/v1/hive", get(hive::hive))
        .route("/v1/network", get(hive::network))
        .route("/v1/proposals", get(hive::proposals))
        .route("/v1/registry", get(hive::registry))
        .route("/v1/registry/{name}", get(hive::registered))
        .route("/v1/actors", get(actors::list))
        .route("/v1/actors/{name}", get(actors::show))
        .route("/v1/actors/{name}/gates/{capacity}", get(actors::gate))
        .route("/v1/vitals", get(vitals::vitals))
        .route("/metrics", get(metrics::scrape))
        .route("/v1/snapshot", get(snapshot::offer))
        .route("/v1/snapshot/{dump}", get(snapshot::dump))
        .merge(federation::routes())
        .route("/livez", get(status::live))
        .route("/readyz", get(status::ready))
        .fallback(async |uri: Uri| Problem::new(RefusalCode::NotFound, format!("there is no route {}", uri.path())))
        .method_not_allowed_fallback(async |method: Method| Problem::wrong_method(&method))
        .with_state(app)
}

impl App {
    fn new(
        core: Handle,
        home: Home,
        tls_expires: Option<Timestamp>,
        limit: usize,
        draining: CancellationToken,
    ) -> Self {
        Self {
            core,
            home,
            tls_expires,
            connections: Connections::new(limit),
            allowances: Allowances::for_connections(limit),
            metrics: Metrics::new(),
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
                self.core.shared.damage.send_replace(Some(error.0));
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

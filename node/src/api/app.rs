//! What every handler shares: the node's state, and the ways to read it and to reach the core.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use credence_judges::Panel;
use credence_ledger::Reader;
use credence_protocol::api::Belief;
use credence_protocol::{Actor, Digest, RefusalCode, Timestamp};
use credence_store::StoreError;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::allowance::Allowances;
use super::case_index::CaseIndex;
use super::connections::Connections;
use super::counters::Counters;
use super::observations::{Observations, height_of_the_hive};
use super::problem::{Problem, Reply};
use crate::Home;
use crate::core::{Handle, Request};

/// Fetching the few blocks that a ready node can lack takes milliseconds. After this long, another node is the better bet.
const CATCHING_UP: Duration = Duration::from_secs(1);
/// Together these leave two of the runtime's eight blocking threads for other work.
const READS_AT_ONCE: usize = 4;
const SIGNATURE_CHECKS_AT_ONCE: usize = 2;

pub(super) type AppState = State<Arc<App>>;

pub(super) struct App {
    pub core: Handle,
    /// The hosted validator's judges.
    pub panel: Panel,
    pub home: Home,
    pub tls_expires: Option<Timestamp>,
    pub connections: Arc<Connections>,
    pub allowances: Allowances,
    pub metrics: Counters,
    pub observations: Observations,
    pub cases: Mutex<CaseIndex>,
    /// Reads and signature checks take turns apart, so that a stranger's signatures delay no reader.
    readers: Arc<Semaphore>,
    pub checkers: Arc<Semaphore>,
    /// Cancelled when the node begins to stop.
    pub draining: CancellationToken,
}

impl App {
    pub fn new(
        core: Handle,
        panel: Panel,
        home: Home,
        tls_expires: Option<Timestamp>,
        limit: usize,
        draining: CancellationToken,
    ) -> Self {
        let log_size = *core.shared.log_size.borrow();
        Self {
            core,
            panel,
            home,
            tls_expires,
            connections: Connections::new(limit),
            allowances: Allowances::for_connections(limit),
            metrics: Counters::new(log_size),
            observations: Observations::default(),
            cases: Mutex::default(),
            readers: Arc::new(Semaphore::new(READS_AT_ONCE)),
            checkers: Arc::new(Semaphore::new(SIGNATURE_CHECKS_AT_ONCE)),
            draining,
        }
    }

    pub async fn keep_sampling(&self) {
        self.observations.keep_up(&self.core.shared).await;
    }

    /// Reads one consistent view of certified state, off the async threads.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Reader<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Reply<T> {
        self.check_serving()?;
        let state = self.core.shared.state.clone();
        in_turn(&self.readers, move || read(&mut Reader::new(&state.moment()))).await?.map_err(|error| {
            self.core.shared.report(&error);
            Problem::new(RefusalCode::Unavailable, "this node cannot read its database: use another node")
        })
    }

    /// The caller holds an allowance, so few can be waiting here.
    pub async fn ask(&self, request: Request) -> Reply<()> {
        self.check_serving()?;
        self.core.requests.send(request).await.map_err(|_| Problem::stopping())
    }

    pub fn check_serving(&self) -> Reply<()> {
        let hindrance = self.core.shared.pulse.borrow().hindrance(&self.core.shared.key);
        hindrance.map_or(Ok(()), |cause| Err(Problem::new(RefusalCode::Unavailable, cause)))
    }

    /// A node that does not see the hive working may have missed a retraction or a new verdict.
    /// So may one that is a few blocks behind, as after a restart, and that is given a moment to catch up.
    pub async fn check_current(&self) -> Reply<()> {
        let mut pulses = self.core.shared.pulse.subscribe();
        let (is_ready, height) = {
            let pulse = pulses.borrow();
            (pulse.consensus.working, height_of_the_hive(&pulse))
        };
        let caught_up = async { pulses.wait_for(|pulse| pulse.head.height >= height).await.is_ok() };
        if is_ready && tokio::time::timeout(CATCHING_UP, caught_up).await == Ok(true) {
            return Ok(());
        }
        let cause = "this node is not ready, so its beliefs may be out of date: try again, or use another node";
        Err(Problem::new(RefusalCode::Unavailable, cause))
    }

    pub async fn belief(&self, id: Digest, actor: Arc<Actor>, certify: bool) -> Reply<Belief> {
        self.read(move |reader| reader.belief(&id, &actor, certify)).await?.ok_or_else(|| self.no_such_belief(&id))
    }

    /// The same for a belief in another scope as for one that does not exist.
    pub fn no_such_belief(&self, id: &Digest) -> Problem {
        self.not_found(format!("no belief in your scopes has the id {id}"))
    }

    /// A node that is behind cannot know that.
    pub fn not_found(&self, detail: String) -> Problem {
        if self.core.shared.pulse.borrow().consensus.catching_up {
            return Problem::new(RefusalCode::Unavailable, "this node is catching up: try again, or use another node");
        }
        Problem::new(RefusalCode::NotFound, detail)
    }
}

/// Runs `work` on a blocking thread. It waits here, not in the threads' queue, so that it leaves when its client does.
pub(super) async fn in_turn<T: Send + 'static>(
    turns: &Arc<Semaphore>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Reply<T> {
    let turn = turns.clone().acquire_owned().await;
    let working = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    working.await.map_err(|_| Problem::stopping())
}

//! Work that must stay off the async threads.

use credence_language::{Model, Reader};
use credence_protocol::Invalid;
use tokio::sync::Semaphore;

/// Jobs that a process runs at once. One already spreads over every core, and a second fills the gaps between its steps.
const JOBS: usize = 2;
/// Rounds that a validator with local models holds: those being judged, and the next.
pub(crate) const MODEL_CAPACITY: u32 = JOBS as u32 + 1;

pub(crate) async fn run<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Invalid> + Send + 'static,
) -> Result<T, Invalid> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Invalid::new(error.to_string()))?
}

/// Jobs start in the order asked. One whose caller gives up while it waits is never run.
pub(crate) async fn infer<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, credence_language::Error> + Send + 'static,
) -> Result<T, Invalid> {
    static TURNS: Semaphore = Semaphore::const_new(JOBS);
    let turn = TURNS.acquire().await;
    run(move || {
        let _turn = turn;
        work().map_err(|error| Invalid::new(error.to_string()))
    })
    .await
}

pub(crate) async fn load(embedding: Model, entailment: Model) -> Result<Reader, Invalid> {
    infer(move || Reader::load(&embedding, &entailment)).await
}

//! Work that must stay off the async threads.

use credence_language::{Model, Reader};
use credence_protocol::Invalid;
use tokio::sync::Semaphore;

/// Rounds that a validator with local models holds: one being judged, and the next.
pub(crate) const MODEL_CAPACITY: u32 = 2;

pub(crate) async fn run<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Invalid> + Send + 'static,
) -> Result<T, Invalid> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Invalid::new(error.to_string()))?
}

/// One pass of a model already uses every core, so a process runs one job at a time, in the order asked. A job whose
/// caller gives up while it waits is never run.
pub(crate) async fn infer<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, credence_language::Error> + Send + 'static,
) -> Result<T, Invalid> {
    static TURNS: Semaphore = Semaphore::const_new(1);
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

//! Running a command's asynchronous work, and stopping it on a signal.

use anyhow::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};

use crate::exit::Exit;
use crate::output::{self, LogFormat};

/// Runs a client's work. A node builds its own runtime instead.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    // The client's own error already says why a certificate was refused.
    output::start_logging(LogFormat::Text, "warn,rustls_platform_verifier=off");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A thread may still be blocked reading standard input.
    runtime.shutdown_background();
    result
}

/// Drops `work` on Ctrl-C, SIGTERM or a hang-up, so that whatever it holds is cleaned up.
pub async fn unless_interrupted(work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    tokio::select! {
        // First, so that the handlers are in place before the work starts.
        biased;
        stopped = interruption() => {
            stopped?;
            bail!("interrupted")
        }
        exit = work => exit,
    }
}

pub async fn interruption() -> Result<()> {
    let mut signals =
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
    futures::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    Ok(())
}

//! A file's rows on their way through a hive: a bounded window in flight, with results in input order.

pub mod sender;

use credence_client::Error;
use credence_protocol::RefusalCode;
use futures::{Stream, StreamExt, stream};

/// Rows whose results are printed together: few, so that one slow row holds back little.
const BATCH: usize = 32;
/// With these, 512 rows are in flight. Each may take a connection, and a process is often allowed 1,024 files.
const BATCHES: usize = 16;

/// Reads `rows` on a thread of their own, and gives what `answer` makes of each batch.
pub fn in_batches<Row: Send + 'static, Answers: Future>(
    mut rows: impl Iterator<Item = Row> + Send + 'static,
    answer: impl FnMut(Vec<Row>) -> Answers,
) -> impl Stream<Item = Answers::Output> + Unpin {
    let (sender, mut receiver) = tokio::sync::mpsc::channel(BATCH * BATCHES);
    std::thread::spawn(move || rows.all(|row| sender.blocking_send(row).is_ok()));
    stream::poll_fn(move |task| receiver.poll_recv(task)).ready_chunks(BATCH).map(answer).buffered(BATCHES)
}

/// Whether every later row would fail in the same way.
pub fn is_hopeless(error: &Error) -> bool {
    matches!(error, Error::Unreachable(_)) || error.code() == Some(RefusalCode::Unauthenticated)
}

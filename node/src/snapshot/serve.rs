//! Giving this node's snapshot to members.
//!
//! A member opens a stream and writes one hash. For [`OFFER`] it gets this node's [`Snapshot`] in the codec's form,
//! and for the hash of a dump, that dump. The stream then ends.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use credence_protocol::snapshot::Snapshot;
use credence_protocol::{Digest, codec};
use futures::{AsyncReadExt, AsyncWriteExt, StreamExt};
use libp2p::{PeerId, Stream, StreamProtocol};
use libp2p_stream::IncomingStreams;
use tokio::time::{sleep, timeout};
use tokio_util::io::ReaderStream;
use tokio_util::task::AbortOnDropHandle;

use crate::core::Shared;
use crate::store::snapshots::{Dump, LATEST};
use crate::transport::peer_id;

pub(crate) const PROTOCOL: StreamProtocol = StreamProtocol::new("/credence/snapshot/1");
pub(super) const OFFER: Digest = Digest::ZERO;
pub(super) const CHUNK_BYTES: usize = 256 << 10;
/// Either side gives up on a stream that moves no chunk for this long.
pub(super) const STALL: Duration = Duration::from_secs(5);
/// Before each answer and each chunk, so that a peer gets at most 64 MiB a second.
const PACE: Duration = Duration::from_millis(4);

/// Serves one stream for each member. A new one replaces the old.
pub(crate) async fn run(mut incoming: IncomingStreams, shared: std::sync::Arc<Shared>) {
    let mut serving: HashMap<PeerId, AbortOnDropHandle<()>> = HashMap::new();
    while let Some((peer, stream)) = incoming.next().await {
        serving.retain(|_, task| !task.is_finished());
        let network = shared.pulse.borrow().network.clone();
        if network.latest().members.iter().any(|member| peer_id(&member.key) == Some(peer)) {
            let shared = shared.clone();
            let task = tokio::spawn(async move {
                let ended = answer(stream, &shared).await;
                tracing::debug!(?ended, "a peer asked about the snapshot");
            });
            serving.insert(peer, AbortOnDropHandle::new(task));
        }
    }
}

async fn answer(mut stream: Stream, shared: &Shared) -> Result<()> {
    let mut wanted = Digest::ZERO;
    timeout(STALL, stream.read_exact(&mut wanted.0)).await??;
    sleep(PACE).await;
    let dump = latest(shared).await?;
    if wanted == OFFER {
        timeout(STALL, stream.write_all(&codec::encode(&dump.snapshot))).await??;
    } else {
        let mut chunks = chunks(dump, &wanted)?;
        while let Some(chunk) = chunks.next().await {
            timeout(STALL, stream.write_all(&chunk?)).await??;
            sleep(PACE).await;
        }
    }
    Ok(timeout(STALL, stream.close()).await??)
}

/// The snapshot as this node offers it: under its own signature alone, with every change of membership that it knows.
pub(crate) async fn latest(shared: &Shared) -> Result<Dump> {
    let path = shared.snapshots.folder.join(LATEST);
    let mut dump = tokio::task::spawn_blocking(move || Dump::open(&path)).await??;
    let Snapshot { manifest, vouchers, changes, .. } = &mut dump.snapshot;
    *vouchers = vec![manifest.vouch(&shared.snapshots.key)];
    let network = shared.pulse.borrow().network.clone();
    if network.changes().len() > changes.len() {
        *changes = network.changes().into();
    }
    Ok(dump)
}

pub(crate) fn chunks(dump: Dump, wanted: &Digest) -> Result<ReaderStream<tokio::fs::File>> {
    ensure!(dump.snapshot.manifest.dump == *wanted, "this node's snapshot is another: ask for it again");
    Ok(ReaderStream::with_capacity(dump.into_stream(), CHUNK_BYTES))
}

//! Getting a snapshot from peers, once they have pruned the blocks that this node needs.

use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use credence_pbft::limits::MESSAGE_BYTES;
use credence_protocol::snapshot::Snapshot;
use credence_protocol::{Digest, Network, PublicKey, codec};
use futures::{AsyncReadExt, AsyncWriteExt};
use libp2p::Stream;
use libp2p_stream::Control;
use rand::seq::SliceRandom;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::serve::{CHUNK_BYTES, OFFER, PROTOCOL, STALL};
use crate::Home;
use crate::core::Shared;
use crate::store::snapshots::{DRAFTS, Draft, install};
use crate::transport::peer_id;

/// Returns once a snapshot is staged.
pub(crate) async fn run(home: Home, mut network: Network, streams: Control, shared: Arc<Shared>) {
    loop {
        shared.snapshots.wanted.notified().await;
        match attempt(&home, &mut network, &streams, &shared).await {
            Ok(true) => return,
            Ok(false) => {}
            Err(error) => tracing::warn!("this node needs a snapshot, and has not got one yet: {error:#}"),
        }
    }
}

/// Returns whether there was a snapshot above this node's height.
async fn attempt(home: &Home, network: &mut Network, streams: &Control, shared: &Arc<Shared>) -> Result<bool> {
    let pulse = shared.pulse.borrow().clone();
    let asked = pulse.consensus.peers.iter().map(|peer| async {
        let offer = timeout(STALL, offer_of(&peer.key, streams)).await.ok()?.ok()?;
        Some((peer.key, offer))
    });
    let (peers, offers): (Vec<_>, Vec<_>) = futures::future::join_all(asked).await.into_iter().flatten().unzip();
    let known = network.latest().epoch;
    pulse.network.changes().iter().skip(network.changes().len()).try_for_each(|change| network.follow(change))?;
    let agreed = Snapshot::agreed(&offers, network);
    if network.latest().epoch > known {
        // The members that this node knew may now be too few to vouch for anything.
        *shared.snapshots.members.lock() = Some(network.latest().clone());
        home.pin(network)?;
    }
    let needed = network.latest().tolerated() + 1;
    let snapshot = agreed.with_context(|| format!("{needed} members must offer the same one"))?;
    let (height, started) = (snapshot.manifest.checkpoint.height, Instant::now());
    if height <= shared.pulse.borrow().consensus.certified {
        return Ok(false);
    }

    let mut sources: Vec<_> = peers.iter().zip(&offers).filter(|(_, it)| it.manifest == snapshot.manifest).collect();
    // So that a peer who sends junk is not always asked first.
    sources.shuffle(&mut rand::rng());
    let mut outcome = Ok(false);
    for (peer, _) in sources {
        tracing::info!(height, bytes = snapshot.manifest.bytes, "fetching a snapshot");
        let snapshots = shared.snapshots.clone();
        let staged = async {
            let draft = download(peer, &snapshot, streams, shared).await?;
            spawn_blocking(move || install::stage(&snapshots, |path| draft.finish(path))).await?
        };
        outcome = staged.await.with_context(|| format!("the one from {peer:.12} failed")).map(|()| true);
        if outcome.is_ok() {
            tracing::info!(height, took = ?started.elapsed(), "fetched a snapshot");
            break;
        }
    }
    outcome
}

async fn offer_of(peer: &PublicKey, streams: &Control) -> Result<Snapshot> {
    let mut bytes = Vec::new();
    ask(peer, &OFFER, streams).await?.take(MESSAGE_BYTES as u64).read_to_end(&mut bytes).await?;
    Ok(codec::decode(&bytes)?)
}

async fn download(peer: &PublicKey, snapshot: &Snapshot, streams: &Control, shared: &Shared) -> Result<Draft> {
    let mut stream = timeout(STALL, ask(peer, &snapshot.manifest.dump, streams)).await??;
    let mut draft = Draft::new(&shared.snapshots.folder.join(DRAFTS), snapshot)?;
    let (mut chunk, mut left, started) = (Vec::new(), snapshot.manifest.bytes, Instant::now());
    while left > 0 {
        chunk.resize(left.min(CHUNK_BYTES as u64) as usize, 0);
        timeout(STALL, stream.read_exact(&mut chunk)).await.context("it stalled")??;
        left -= chunk.len() as u64;
        let chunks = (snapshot.manifest.bytes - left) / CHUNK_BYTES as u64;
        ensure!(started.elapsed().as_secs() <= STALL.as_secs() + chunks, "it sent less than 256 KiB a second");
        (draft, chunk) = spawn_blocking(move || draft.write_all(&chunk).map(|()| (draft, chunk))).await??;
    }
    Ok(draft)
}

async fn ask(peer: &PublicKey, wanted: &Digest, streams: &Control) -> Result<Stream> {
    let mut stream = streams.clone().open_stream(peer_id(peer).context("its key is unusable")?, PROTOCOL).await?;
    stream.write_all(&wanted.0).await?;
    stream.flush().await?;
    Ok(stream)
}

//! What follows a freeze: the dump, pruning the journal, and erasing forgotten text from the stores' files.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use credence_protocol::PublicKey;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::Home;
use crate::core::{Handle, Pulse};
use crate::store::snapshots::{DRAFTS, Draft, FROZEN, LATEST, Snapshots, remove};
use crate::store::{Store, Stores, is_damage, set_aside};

/// Blocks kept below a snapshot for a member that has not reached it.
const KEPT_BLOCKS: u64 = 1024;
/// How long peers get to reach a snapshot's height before its blocks are pruned.
const GRACE: Duration = Duration::from_secs(2);
/// A failed dump costs much work, and someone must make room first.
const RETRY_AFTER: Duration = Duration::from_secs(10);

/// Ends only if it finds the database damaged. A node without room for a dump can still serve, so that is retried.
pub(crate) async fn run(home: Home, stores: Stores, core: Handle) -> Result<()> {
    let stop = CancellationToken::new();
    let _stop_when_dropped = stop.clone().drop_guard();
    loop {
        match catch_up(&home, &stores, &core, &stop).await {
            Ok(()) => stores.snapshots.frozen.notified().await,
            Err(error) if error.downcast_ref().is_some_and(is_damage) => return Err(error),
            Err(error) => {
                tracing::error!("a snapshot is unfinished, so the journal grows and forgotten text stays: {error:#}");
                tokio::time::sleep(RETRY_AFTER).await;
            }
        }
    }
}

async fn catch_up(home: &Home, stores: &Stores, core: &Handle, stop: &CancellationToken) -> Result<()> {
    let (snapshots, stop_dump) = (stores.snapshots.clone(), stop.clone());
    spawn_blocking(move || dump_newest(&snapshots, &stop_dump)).await??;
    let (snapshots, mut pulse) = (&stores.snapshots, core.shared.pulse.subscribe());
    let height = snapshots.height();
    if height == 0 {
        return Ok(());
    }
    let forgotten = pulse.wait_for(|pulse| pulse.head.height >= height).await?.head.erased;
    let must_erase = forgotten > snapshots.stores_erased.load(Ordering::Acquire);
    let all_have_it = timeout(GRACE, pulse.wait_for(|it| all_reached(it, &core.shared.key, height))).await.is_ok();
    let state = stores.state.clone();
    spawn_blocking(move || state.flush()).await??;
    let prunable = if all_have_it || must_erase { height } else { height.saturating_sub(KEPT_BLOCKS) };
    snapshots.prunable.fetch_max(prunable, Ordering::AcqRel);

    // Text forgotten above this snapshot is in it, and the next one is already frozen.
    if must_erase && forgotten <= height {
        pulse.wait_for(|pulse| pulse.consensus.pruned >= height).await?;
        let (stores, set_aside, stop, started) =
            (stores.clone(), set_aside(&home.data()), stop.clone(), Instant::now());
        spawn_blocking(move || {
            remove(&set_aside)?;
            stores.rewrite(&stop)?;
            stores.snapshots.note_erased(forgotten)
        })
        .await??;
        tracing::info!(height = forgotten, took = ?started.elapsed(), "erased forgotten text");
    }
    Ok(())
}

/// Only the latest snapshot is kept, so older frozen states are never dumped.
fn dump_newest(snapshots: &Snapshots, stop: &CancellationToken) -> Result<()> {
    let folder = snapshots.folder.join(FROZEN);
    let names = fs_err::read_dir(&folder)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
    let mut heights: Vec<u64> = names.iter().filter_map(|name| name.to_str()?.parse().ok()).collect();
    heights.sort_unstable();
    let Some(newest) = heights.pop() else { return Ok(()) };
    let path = |height: u64| folder.join(height.to_string());
    heights.into_iter().try_for_each(|height| remove(&path(height)))?;
    if newest > snapshots.height() {
        let started = Instant::now();
        let draft = Draft::of(&Store::open_copy(&path(newest))?, &snapshots.folder.join(DRAFTS), &snapshots.key, stop)?;
        draft.finish(&snapshots.folder.join(LATEST))?;
        snapshots.height.store(newest, Ordering::Release);
        tracing::info!(height = newest, took = ?started.elapsed(), "made a snapshot");
    }
    Ok(remove(&path(newest))?)
}

fn all_reached(pulse: &Pulse, me: &PublicKey, height: u64) -> bool {
    let has_reached = |key| pulse.consensus.peers.iter().any(|peer| peer.key == key && peer.certified >= height);
    pulse.network.latest().members.iter().all(|member| member.key == *me || has_reached(member.key))
}

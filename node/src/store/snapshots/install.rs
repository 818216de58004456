//! Replacing the state with a snapshot's. The new state is built aside, and swapped in while the node is stopped.

use std::path::Path;

use anyhow::Result;
use credence_ledger::{Reader, certified};
use credence_store::Writes;

use super::{DRAFTS, Dump, FOLDER, INCOMING, LATEST, Snapshots, remove, rename};
use crate::store::{DERIVED, STATE, Store};

const BATCH_BYTES: usize = 1 << 20;

/// Builds the state of a snapshot whose signatures are checked. `place` puts its file at the path given.
pub(crate) fn stage(snapshots: &Snapshots, place: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let draft = tempfile::tempdir_in(snapshots.folder.join(DRAFTS))?;
    place(&draft.path().join(LATEST))?;
    let (dump, state) = (Dump::open(&draft.path().join(LATEST))?, Store::open_state(&draft.path().join(STATE))?);
    let (mut writes, mut bytes) = (Writes::default(), 0);
    dump.snapshot.changes_so_far().for_each(|end| certified::save(end, &mut writes));
    let anchor = dump.snapshot.certified();
    // The end of an epoch is saved already, with signatures that the changes always have.
    if anchor.checkpoint.next.is_none() {
        certified::save(&anchor, &mut writes);
    }
    dump.read(|key, value| {
        writes.put(key, value.to_vec());
        bytes += key.len() + value.len();
        if bytes >= BATCH_BYTES {
            state.write_unlogged(&std::mem::take(&mut writes))?;
            bytes = 0;
        }
        Ok(())
    })?;
    state.write_unlogged(&writes)?;
    state.flush()?;
    drop(state);
    Ok(rename(draft.path(), &snapshots.folder.join(INCOMING))?)
}

/// Installs what was staged, or finishes doing so after a crash.
pub(super) fn finish(data: &Path) -> Result<()> {
    let (folder, state) = (data.join(FOLDER), data.join(STATE));
    let incoming = folder.join(INCOMING);
    if incoming.join(STATE).exists() {
        let height = Dump::open(&incoming.join(LATEST))?.height();
        if state.exists() {
            // Blocks may have come meanwhile, and the journal been pruned past the snapshot.
            if Reader::new(&Store::open_state(&state)?).head().is_ok_and(|head| head.height >= height) {
                let discarded = folder.join(DRAFTS).join(INCOMING);
                return Ok(rename(&incoming, &discarded).and_then(|()| remove(&discarded))?);
            }
            rename(&state, &incoming.join("replaced"))?;
        }
        remove(&data.join(DERIVED))?;
        rename(&incoming.join(STATE), &state)?;
        tracing::info!(height, "installed a snapshot");
    }
    if incoming.join(LATEST).exists() {
        rename(&incoming.join(LATEST), &folder.join(LATEST))?;
    }
    Ok(remove(&incoming)?)
}

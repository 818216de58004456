//! The node's search index. A query brings it up to date, and otherwise it uses only time that verdicts do not need.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use credence_judges::Config;
use credence_language::Embedder;
use credence_ledger::catalogue::{self, Mark, Marks};
use credence_protocol::{Digest, Grant, Hasher, Invalid, Statement, Status};
use credence_recall::{Admission, Error, Found, Index, Model, Query, When};
use credence_store::View;
use tokio::time::{Instant, sleep};

use crate::Home;
use crate::core::Shared;
use crate::store::DERIVED;

/// How long the node's load is watched before some work is done.
const PAUSE: Duration = Duration::from_millis(250);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);
/// A node that takes in more beliefs than this in a pause has no time to spare.
const BUSY_BELIEFS: u64 = 250;
/// Nor has one with this much waiting to be ordered. It may have taken in few only because its disk stalled.
const BUSY_BYTES: usize = 16 << 10;
const WORDS_AT_ONCE: u64 = 4096;
/// Also how many a query waits for. Beyond that, the newest beliefs are found by their words alone for a while.
const MEANINGS_AT_ONCE: u64 = 32;
/// The memory judge gets a few superseded beliefs too: one must be named to stay superseded when its successor is
/// retracted. They are sought among this many more matches, so that a long chain of them crowds nothing out.
const SUPERSEDED_GIVEN: usize = 2;
const SUPERSEDED_SKIPPED: usize = 100;

pub(crate) fn open(home: &Home, hive: &Digest) -> Result<Index> {
    let secret = Hasher::new("credence recall v1").bytes(hive).bytes(home.node_key().seed()).finish();
    // A node that has no other use for a model is spared its memory, and milliseconds for every belief.
    let of_a_judge = home.config().judges.iter().find_map(Config::embedding_model);
    let model = home.config().recall_model.as_ref().or(of_a_judge).map(|model| {
        let embedder = Embedder::load(&model.anchored(home.folder()))?;
        let dimensions = embedder.embed(&[""])?.iter().map(|embedding| embedding.as_slice().len()).sum();
        anyhow::Ok(Arc::new(Sentences { embedder, dimensions }) as _)
    });
    let model = model.transpose().context("the embedding model that node.toml names cannot be loaded")?;
    Ok(Index::open(&home.data().join(DERIVED).join("recall"), &secret, model)?)
}

/// It finds every belief that `view` holds. It blocks.
pub(crate) fn search(shared: &Shared, view: &dyn View, query: &Query<'_>) -> Result<Found, Error> {
    let now = || shared.state.moment();
    shared.index.update_words(now, u64::MAX)?;
    if query.by_meaning && shared.index.update_meanings(now, 0)? <= MEANINGS_AT_ONCE {
        shared.index.update_meanings(now, MEANINGS_AT_ONCE)?;
    }
    shared.index.search(view, query)
}

/// Never ends, and never stops the node: verdicts do not depend on the index.
pub(crate) async fn keep_up(shared: Arc<Shared>) {
    let mut commits = shared.log_size.subscribe();
    let beliefs = || shared.pulse.borrow().head.beliefs;
    loop {
        commits.mark_unchanged();
        let before = beliefs();
        sleep(PAUSE).await;
        let (seen, for_work) = (beliefs(), shared.clone());
        match tokio::task::spawn_blocking(move || work(&for_work, seen, seen - before)).await {
            Ok(Ok(0)) => drop(commits.changed().await),
            Ok(Ok(_)) => {}
            Ok(Err(error)) => {
                tracing::warn!(%error, "the search index is behind");
                sleep(PAUSE_AFTER_FAILURE).await;
            }
            Err(_) => return,
        }
    }
}

/// Erases whatever the load, then indexes for a few pauses at most. Returns how much is left.
fn work(shared: &Shared, seen: u64, arrived: u64) -> Result<u64, Error> {
    let (now, index, end) = (|| shared.state.moment(), &shared.index, Instant::now() + 4 * PAUSE);
    let erased = shared.pulse.borrow().head.erased;
    let (mut words, mut meanings) = (index.update_words(now, 0)?, index.update_meanings(now, 0)?);
    if shared.snapshots.index_erased.load(Ordering::Acquire) != erased {
        Embedder::forget_all();
    }
    shared.snapshots.index_erased.store(erased, Ordering::Release);
    let load = || {
        let pulse = shared.pulse.borrow();
        (arrived + pulse.head.beliefs - seen, pulse.open_rounds, pulse.consensus.pool_bytes)
    };
    while Instant::now() < end {
        match load() {
            (0..BUSY_BELIEFS, _, 0..BUSY_BYTES) if words > 0 => words = index.update_words(now, WORDS_AT_ONCE)?,
            // Judges may need the processor for their own models.
            (0..=1, 0..=1, 0..BUSY_BYTES) if meanings > 0 => meanings = index.update_meanings(now, MEANINGS_AT_ONCE)?,
            _ => break,
        }
    }
    Ok(words + meanings)
}

struct Sentences {
    embedder: Arc<Embedder>,
    dimensions: usize,
}

impl Model for Sentences {
    fn name(&self) -> &str {
        self.embedder.name()
    }

    fn dimensions(&self) -> usize {
        self.dimensions
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Option<Vec<f32>>>, String> {
        let embeddings = self.embedder.embed(texts).map_err(|error| error.to_string())?;
        Ok(texts
            .iter()
            .zip(embeddings)
            .map(|(text, it)| self.embedder.is_english(text).then(|| it.as_slice().to_vec()))
            .collect())
    }
}

/// What the memory judge sees.
pub(crate) struct Memory(pub Arc<Shared>);

impl credence_judges::Memory for Memory {
    fn alike(&self, statement: &Statement, most: usize) -> Result<Vec<(Digest, Statement)>, Invalid> {
        self.find(statement, most).map_err(|error| {
            tracing::error!(%error, "a search failed");
            Invalid::new("the node cannot search its beliefs; its log says why")
        })
    }
}

impl Memory {
    fn find(&self, statement: &Statement, most: usize) -> Result<Vec<(Digest, Statement)>, Error> {
        let admits = |mark: Mark| match mark.status {
            Status::Pending | Status::Confirmed | Status::Inconclusive | Status::Stale => Admission::Yes,
            // One that has lately fallen must be named too, or it could not be superseded.
            Status::Contradicted if mark.has_stood => Admission::Yes,
            Status::Superseded if !mark.was_contradicted => Admission::Yes,
            _ => Admission::No,
        };
        let query = Query {
            text: &statement.content,
            has_operators: false,
            by_words: true,
            by_meaning: true,
            scopes: &Grant::Only([statement.scope.clone()].into()),
            context: &Default::default(),
            when: When::Ever,
            admits: &admits,
            agent: None,
            adds_own: false,
            offset: 0,
            limit: most + SUPERSEDED_SKIPPED,
        };
        let view = self.0.state.moment();
        let (mut alike, mut superseded) = (Vec::new(), 0);
        for hit in search(&self.0, &view, &query)?.hits {
            if alike.len() == most {
                break;
            }
            let is_superseded = Marks::around(&view, hit.number)?.of(hit.number).status == Status::Superseded;
            superseded += usize::from(is_superseded);
            if !is_superseded || superseded <= SUPERSEDED_GIVEN {
                alike.extend(catalogue::statement(&view, hit.number)?.map(|found| (found.id(), found)));
            }
        }
        Ok(alike)
    }
}

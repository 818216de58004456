//! Gathering the beliefs that many tasks send at once into envelopes. It does no I/O.
//!
//! Nothing waits on a timer. An envelope takes in beliefs until its sender gets a turn, so a lone belief leaves at
//! once, and envelopes grow only while the hive is busy with earlier ones.

use std::sync::{Arc, Weak};

use credence_protocol::api::{Belief, Receipt};
use credence_protocol::limits;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::Instant;

use crate::error::Error;

/// Enough that a signature costs each belief almost nothing, and few enough that the answer stays under a megabyte.
const BELIEFS: usize = 128;
/// Envelopes on their way at once: enough to keep a hive busy while answers are read, and within what a node lets one
/// actor have in progress.
const ENVELOPES: usize = 8;
/// Room in an envelope for its hive, expiry and nonce.
pub(crate) const HEADER_BYTES: usize = 256;

pub(crate) struct Batcher {
    /// Weak, so that a batch whose sender was dropped with its runtime takes in no more.
    filling: Mutex<Weak<Mutex<Batch>>>,
    pub turns: Semaphore,
}

/// The beliefs of one envelope.
#[derive(Default)]
pub(crate) struct Batch {
    waiting: Vec<Waiting>,
    bytes: usize,
    is_closed: bool,
}

pub(crate) struct Waiting {
    pub command: Box<RawValue>,
    pub deadline: Instant,
    /// Dropping it tells the caller to send its belief alone.
    pub reply: oneshot::Sender<Result<Delivered, Error>>,
}

pub(crate) struct Delivered {
    /// Its certified state holds the command.
    pub node: usize,
    pub receipt: Receipt,
    /// That node's word on the verdict, if it came in time. It is not checked yet.
    pub offered: Option<Box<Belief>>,
}

impl Default for Batcher {
    fn default() -> Self {
        Self { filling: Mutex::default(), turns: Semaphore::new(ENVELOPES) }
    }
}

impl Batcher {
    /// Adds a belief to the batch that is filling. If it starts a new batch, the caller must have that one sent.
    pub fn add(&self, belief: Waiting) -> Option<Arc<Mutex<Batch>>> {
        let mut filling = self.filling.lock();
        let bytes = belief.command.get().len() + ",".len();
        if let Some(batch) = filling.upgrade() {
            let mut batch = batch.lock();
            let fits = batch.waiting.len() < BELIEFS && batch.bytes + bytes <= limits::ENVELOPE_BYTES - HEADER_BYTES;
            if fits && !batch.is_closed {
                batch.waiting.push(belief);
                batch.bytes += bytes;
                return None;
            }
        }
        let batch = Arc::new(Mutex::new(Batch { waiting: vec![belief], bytes, is_closed: false }));
        *filling = Arc::downgrade(&batch);
        Some(batch)
    }
}

impl Batch {
    /// Its beliefs, without those whose callers have gone.
    pub fn close(&mut self) -> Vec<Waiting> {
        self.is_closed = true;
        self.waiting.drain(..).filter(|belief| !belief.reply.is_closed()).collect()
    }
}

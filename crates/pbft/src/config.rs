//! What the caller tells a replica about itself and about time.

use std::sync::Arc;
use std::time::Duration;

use credence_protocol::{Digest, PublicKey, SecretKey, Signature, Timestamp};

#[derive(Clone)]
pub struct Config {
    pub hive: Digest,
    /// The node's [`SecretKey`].
    pub key: Arc<dyn Signer>,
    pub timing: Timing,
}

/// Signs and checks consensus messages. It is a trait so that a simulator can put a cheaper scheme in Ed25519's place.
pub trait Signer: Send + Sync {
    fn public(&self) -> PublicKey;

    fn sign(&self, digest: &Digest) -> Signature;

    fn verifies(&self, signer: &PublicKey, digest: &Digest, signature: &Signature) -> bool;
}

impl Signer for SecretKey {
    fn public(&self) -> PublicKey {
        self.public()
    }

    fn sign(&self, digest: &Digest) -> Signature {
        self.sign(&digest.0)
    }

    fn verifies(&self, signer: &PublicKey, digest: &Digest, signature: &Signature) -> bool {
        signer.verifies(&digest.0, signature)
    }
}

/// Safety rests on none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// The unit of heartbeats, retransmission and suspicion. However long the node itself stalls, that counts as one
    /// tick, so a busy machine does not blame the primary.
    pub tick: Duration,
    /// How long work may wait with no block certified before the primary is accused.
    pub patience: Duration,
    /// How long a proposal waits for gossip before its missing envelopes are fetched, beyond one round trip.
    pub fetch_after: Duration,
    /// How far a fresh proposal's time may be from this node's clock.
    pub clock_tolerance: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            // Short enough to replace a dead primary unnoticed, and long enough for an idle node to use no processor.
            tick: Duration::from_millis(100),
            // Several times what a block takes between continents, or behind a slow sync.
            patience: Duration::from_millis(1500),
            // Gossip that is only queued behind a large envelope comes within this.
            fetch_after: Duration::from_millis(25),
            // Far more than synchronised clocks differ by, and far less than an envelope's lifetime.
            clock_tolerance: Duration::from_secs(10),
        }
    }
}

impl Timing {
    /// Backups send an envelope again at its third tick in no block, so the primary holds none beyond its second.
    pub(crate) fn longest_hold(&self) -> Duration {
        2 * self.tick
    }

    pub(crate) fn patience_ticks(&self) -> u64 {
        u64::from(u32::try_from(self.patience.as_micros() / self.tick.as_micros().max(1)).unwrap_or(u32::MAX)).max(1)
    }
}

/// Both of the caller's clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    /// Since any fixed moment. It never runs backwards.
    pub monotonic: Duration,
    pub wall: Timestamp,
}

//! SHA-256, the one hash that a hive uses.

use sha2::{Digest as _, Sha256};

use crate::protocol::hex::hex_bytes;

hex_bytes!(
    /// A SHA-256 hash: the id of a belief, an envelope, a hive or a proposal, or a node of the log.
    Digest, 32, "an id or hash"
);

impl Digest {
    /// The plain hash of `parts`, one after another.
    pub fn of(parts: &[&[u8]]) -> Self {
        Self(parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize().into())
    }
}

/// Hashes a list of fields so that no two lists collide: a number is 8 bytes big-endian, and a byte string is its
/// length as a number, then its bytes. The first field names the purpose.
#[derive(Clone)]
pub struct Hasher(Sha256);

impl Hasher {
    pub fn new(purpose: &str) -> Self {
        let mut hasher = Self(Sha256::new());
        hasher.bytes(purpose);
        hasher
    }

    pub fn number(&mut self, number: u64) -> &mut Self {
        self.0.update(number.to_be_bytes());
        self
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.number(bytes.len() as u64).0.update(bytes);
        self
    }

    /// Adds how many items there are, then each as a byte string.
    pub fn list(&mut self, items: &[impl AsRef<[u8]>]) -> &mut Self {
        items.iter().fold(self.number(items.len() as u64), Self::bytes)
    }

    pub fn finish(&self) -> Digest {
        Digest(self.0.clone().finalize().into())
    }
}

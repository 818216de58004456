//! Ed25519 keys and signatures.

use ed25519_dalek::VerifyingKey;

use crate::protocol::hex::hex_bytes;

hex_bytes!(
    /// An Ed25519 public key.
    PublicKey, 32, "a public key"
);

hex_bytes!(
    /// An Ed25519 signature.
    Signature, 64, "a signature"
);

impl PublicKey {
    /// Checks strictly and singly: a batch check can accept what this refuses, which would fork the hive.
    #[must_use]
    pub fn verifies(&self, message: &[u8], signature: &Signature) -> bool {
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(message, &ed25519_dalek::Signature::from_bytes(&signature.0)))
            .is_ok()
    }

    /// Whether any signature could ever verify under this key.
    pub fn is_usable(&self) -> bool {
        VerifyingKey::from_bytes(&self.0).is_ok_and(|key| !key.is_weak())
    }
}

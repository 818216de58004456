//! Ed25519 keys and signatures.

use ed25519_dalek::{Signer, SigningKey, VerifyingKey};

use crate::hex::hex_bytes;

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

/// An Ed25519 private key. It has no serde form and prints only its public half, so it cannot leak by accident.
#[derive(Clone)]
pub struct SecretKey(SigningKey);

impl SecretKey {
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self(SigningKey::from_bytes(&seed))
    }

    pub fn seed(&self) -> [u8; 32] {
        self.0.to_bytes()
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub fn sign(&self, message: &[u8]) -> Signature {
        Signature(self.0.sign(message).to_bytes())
    }
}

impl std::fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SecretKey(for {:?})", self.public())
    }
}

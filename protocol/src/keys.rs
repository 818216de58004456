//! Ed25519 keys and signatures.

use std::cell::RefCell;
use std::collections::BTreeMap;

use ed25519_dalek::{Signer, SigningKey, VerifyingKey};

use crate::Digest;
use crate::hex::hex_bytes;

hex_bytes!(
    /// An Ed25519 public key.
    PublicKey, 32, "a public key"
);

hex_bytes!(
    /// An Ed25519 signature.
    Signature, 64, "a signature"
);

/// Several times what one simulated schedule makes, in a few MiB.
const CHECKS_REMEMBERED: usize = 1 << 14;
/// More than a hive has nodes and hosted validators, whose keys sign nearly everything.
const KEYS_KEPT: usize = 256;

thread_local! {
    /// Unpacking a key is a tenth of the work of checking a signature.
    static UNPACKED: RefCell<BTreeMap<PublicKey, Option<VerifyingKey>>> = const { RefCell::new(BTreeMap::new()) };
    /// The result of each check, by the hash of all its inputs. `None` unless this thread has asked for it.
    static CHECKED: RefCell<Option<BTreeMap<Digest, bool>>> = const { RefCell::new(None) };
}

/// Only the last of `inputs` may vary in length.
fn remembered(inputs: &[&[u8]], check: impl FnOnce() -> bool) -> bool {
    CHECKED.with_borrow_mut(|checked| {
        let Some(checked) = checked else { return check() };
        if checked.len() >= CHECKS_REMEMBERED {
            checked.clear();
        }
        *checked.entry(Digest::of(inputs)).or_insert_with(check)
    })
}

impl PublicKey {
    /// From now on this thread works out no check of a key or signature twice, and takes the signatures that it makes to
    /// be good. No result changes. It pays only where one thread plays many nodes, as in the simulator.
    pub fn remember_checks() {
        CHECKED.with_borrow_mut(|checked| {
            checked.get_or_insert_default();
        });
    }

    /// Checks strictly and singly: a batch check can accept what this refuses, which would fork the hive.
    #[must_use]
    pub fn verifies(&self, message: &[u8], signature: &Signature) -> bool {
        remembered(&[&self.0, &signature.0, message], || {
            let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
            self.unpacked().is_some_and(|key| key.verify_strict(message, &signature).is_ok())
        })
    }

    /// Whether any signature could ever verify under this key.
    pub fn is_usable(&self) -> bool {
        remembered(&[&self.0], || self.unpacked().is_some_and(|key| !key.is_weak()))
    }

    /// `None` if it is no point of the curve.
    fn unpacked(&self) -> Option<VerifyingKey> {
        UNPACKED.with_borrow_mut(|unpacked| {
            if unpacked.len() >= KEYS_KEPT {
                unpacked.clear();
            }
            *unpacked.entry(*self).or_insert_with(|| VerifyingKey::from_bytes(&self.0).ok())
        })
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
        let signature = Signature(self.0.sign(message).to_bytes());
        remembered(&[&self.public().0, &signature.0, message], || true);
        signature
    }
}

impl std::fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SecretKey(for {:?})", self.public())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::key;

    #[test]
    fn remembering_changes_no_result() {
        let (signer, other) = (key(0), key(1));
        let results = || {
            let signature = signer.sign(b"a");
            [
                signer.public().verifies(b"a", &signature),
                signer.public().verifies(b"b", &signature),
                other.public().verifies(b"a", &signature),
                signer.public().verifies(b"a", &other.sign(b"a")),
                signer.public().is_usable(),
                PublicKey([0; 32]).is_usable(),
            ]
        };
        let expected = [true, false, false, false, true, false];
        assert_eq!(results(), expected);
        PublicKey::remember_checks();
        assert_eq!([results(), results()], [expected; 2]);
    }
}

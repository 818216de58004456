//! Two ways to make signatures cheap enough for many schedules.

use std::cell::RefCell;
use std::collections::HashMap;

use credence_pbft::Signer;
use credence_protocol::{Digest, PublicKey, SecretKey, Signature};

const REMEMBERED: usize = 1 << 14;

thread_local! {
    static MADE: RefCell<HashMap<(PublicKey, Digest), Signature>> = RefCell::default();
}

/// Real Ed25519, except that a signature which this thread has just made is known to be good.
pub struct Remembering(pub SecretKey);

impl Signer for Remembering {
    fn public(&self) -> PublicKey {
        self.0.public()
    }

    fn sign(&self, digest: &Digest) -> Signature {
        MADE.with_borrow_mut(|made| {
            if made.len() >= REMEMBERED {
                made.clear();
            }
            *made.entry((self.public(), *digest)).or_insert_with(|| self.0.sign(&digest.0))
        })
    }

    fn verifies(&self, signer: &PublicKey, digest: &Digest, signature: &Signature) -> bool {
        MADE.with_borrow(|made| made.get(&(*signer, *digest)) == Some(signature))
            || signer.verifies(&digest.0, signature)
    }
}

/// A stand-in for Ed25519. Its signature is the key followed by the digest. Anyone could forge that, but adversaries sign only through their
/// own [`Signer`], and a mutation would have to change a digest and its signature in step.
pub struct Stamp(pub PublicKey);

impl Signer for Stamp {
    fn public(&self) -> PublicKey {
        self.0
    }

    fn sign(&self, digest: &Digest) -> Signature {
        let mut signature = [0; 64];
        signature[..32].copy_from_slice(&self.0.0);
        signature[32..].copy_from_slice(&digest.0);
        Signature(signature)
    }

    fn verifies(&self, signer: &PublicKey, digest: &Digest, signature: &Signature) -> bool {
        Self(*signer).sign(digest) == *signature
    }
}

//! Signatures that are cheap enough for many schedules.

use credence_pbft::Signer;
use credence_protocol::{Digest, PublicKey, Signature};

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

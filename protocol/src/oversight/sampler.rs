//! Picks that nobody but the sampler can predict.

use ring::hmac;

use crate::{Digest, Fraction, Hasher, SecretKey};

/// Holds a node's sampling secret. It has no serde form and cannot be printed.
pub struct Sampler(hmac::Key);

impl Sampler {
    /// Derived, so that a node has no second secret to keep, and none that a snapshot could hold.
    pub fn of(node: &SecretKey) -> Self {
        let secret = Hasher::new("credence sampling secret v1").bytes(node.seed()).finish();
        Self(hmac::Key::new(hmac::HMAC_SHA256, &secret.0))
    }

    /// `chain` is that of the checkpoint that certified `id`, so not even the sampler knows the answer before it.
    pub fn picks(&self, id: &Digest, chain: &Digest, share: Fraction) -> bool {
        let tag = hmac::sign(&self.0, &[id.0, chain.0].concat());
        let drawn = tag.as_ref()[..8].iter().fold(0, |drawn, byte| drawn << 8 | u64::from(*byte));
        drawn % u64::from(Fraction::ONE.millionths()) < u64::from(share.millionths())
    }
}

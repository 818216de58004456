//! What the index lists beliefs under: their words and stems as text, and labels for their scope and context.

use credence_protocol::{Digest, Name};
use siphasher::sip128::SipHasher13;

/// What to look up in a part.
#[derive(Clone, Copy)]
pub(crate) enum Lookup<'a> {
    Term(&'a [u8]),
    /// Every term that starts so.
    Prefix(&'a [u8]),
}

impl<'a> Lookup<'a> {
    /// No term that it covers sorts before this.
    pub fn least(self) -> &'a [u8] {
        let (Self::Term(bytes) | Self::Prefix(bytes)) = self;
        bytes
    }

    pub fn covers(self, term: &[u8]) -> bool {
        match self {
            Self::Term(sought) => term == sought,
            Self::Prefix(prefix) => term.starts_with(prefix),
        }
    }
}

/// No word holds a control character, so a label cannot be mistaken for one.
pub(crate) fn scope_label(scope: &Name) -> Vec<u8> {
    [&[1], scope.as_ref()].concat()
}

/// Hashes under a secret of the node's.
#[derive(Clone, Copy)]
pub(crate) struct Keyed(SipHasher13);

impl Keyed {
    pub fn new(secret: &Digest) -> Self {
        Self(SipHasher13::new_with_key(&std::array::from_fn(|byte| secret.0[byte])))
    }

    /// A hash, since a value can be far longer than a term.
    pub fn pair_label(self, key: &Name, value: &str) -> Vec<u8> {
        let hash = self.0.hash(&[key.as_ref(), &[0], value.as_bytes()].concat());
        [&[2], hash.as_bytes().as_slice()].concat()
    }

    pub fn checksum(self, bytes: &[u8]) -> u64 {
        self.0.hash(bytes).h1
    }
}

//! Signed votes, one for each sender, checked only when they would complete a quorum.

use credence_protocol::{Digest, Endorsement, PublicKey};

use crate::notary::Notary;

pub struct Tally<T>(Vec<Signed<T>>);

pub struct Signed<T> {
    pub value: T,
    /// The bytes signed.
    pub digest: Digest,
    pub by: Endorsement,
    /// `None` until it is checked.
    pub genuine: Option<bool>,
}

impl<T> Signed<T> {
    pub fn unchecked(value: T, digest: Digest, by: Endorsement) -> Self {
        Self { value, digest, by, genuine: None }
    }

    pub fn own(value: T, digest: Digest, notary: &Notary) -> Self {
        Self { value, digest, by: notary.endorse(&digest), genuine: Some(true) }
    }

    pub fn is_genuine(&mut self, notary: &mut Notary) -> bool {
        *self.genuine.get_or_insert_with(|| notary.verifies(&self.digest, &self.by))
    }
}

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Tally<T> {
    pub fn get(&self, signer: &PublicKey) -> Option<&Signed<T>> {
        self.0.iter().find(|vote| vote.by.signer == *signer)
    }

    pub fn get_mut(&mut self, signer: &PublicKey) -> Option<&mut Signed<T>> {
        self.0.iter_mut().find(|vote| vote.by.signer == *signer)
    }

    /// Takes the place of its signer's earlier vote.
    pub fn put(&mut self, vote: Signed<T>) {
        match self.get_mut(&vote.by.signer) {
            Some(earlier) => *earlier = vote,
            None => self.0.push(vote),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Signed<T>> {
        self.0.iter()
    }

    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.0.retain(|vote| keep(&vote.value));
    }

    /// Exactly `needed` genuine signatures over `digest`, found with as few checks as can be.
    pub fn gather(&mut self, digest: &Digest, needed: usize, notary: &mut Notary) -> Option<Vec<Endorsement>> {
        let counts = |vote: &Signed<T>| vote.digest == *digest && vote.genuine != Some(false);
        if self.0.iter().filter(|vote| counts(vote)).count() < needed {
            return None;
        }
        self.0.sort_by_key(|vote| vote.genuine.is_none());
        let candidates = self.0.iter_mut().filter(|vote| counts(vote));
        let found: Vec<_> =
            candidates.filter_map(|vote| vote.is_genuine(notary).then_some(vote.by)).take(needed).collect();
        (found.len() == needed).then_some(found)
    }
}

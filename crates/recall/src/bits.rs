//! A set of the beliefs in one part of the index, each known by its place there.

/// The most beliefs in a part.
pub(crate) const PLACES: usize = 1 << 14;
pub(crate) const WORDS: usize = PLACES / 64;

#[derive(Clone)]
pub(crate) struct Bits(pub Box<[u64; WORDS]>);

impl Bits {
    pub fn none() -> Self {
        Self(Box::new([0; WORDS]))
    }

    pub fn first(count: usize) -> Self {
        let word = |index: usize| !u64::MAX.checked_shl(count.saturating_sub(64 * index) as u32).unwrap_or(0);
        Self(Box::new(std::array::from_fn(word)))
    }

    pub fn of(places: impl IntoIterator<Item = u16>) -> Self {
        let mut bits = Self::none();
        places.into_iter().for_each(|place| bits.insert(place));
        bits
    }

    pub fn insert(&mut self, place: u16) {
        self.0[usize::from(place) / 64 % WORDS] |= 1 << (place % 64);
    }

    pub fn remove(&mut self, place: u16) {
        self.0[usize::from(place) / 64 % WORDS] &= !(1 << (place % 64));
    }

    pub fn has(&self, place: u16) -> bool {
        self.0[usize::from(place) / 64 % WORDS] >> (place % 64) & 1 == 1
    }

    pub fn keep(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0.iter()).for_each(|(ours, theirs)| *ours &= theirs);
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0.iter()).for_each(|(ours, theirs)| *ours |= theirs);
    }

    pub fn count(&self) -> u64 {
        self.0.iter().fold(0, |count, word| count.wrapping_add(word.count_ones().into()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|word| *word == 0)
    }

    /// The last place first, which is the newest belief.
    pub fn places(&self) -> impl Iterator<Item = u16> {
        self.0.iter().enumerate().rev().flat_map(|(index, word)| {
            let mut left = *word;
            std::iter::from_fn(move || {
                let bit = left.checked_ilog2()?;
                left ^= 1 << bit;
                Some(64 * index as u16 + bit as u16)
            })
        })
    }
}

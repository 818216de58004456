//! The one source of chance. Its generator is named, so a seed means the same on every platform.

use std::ops::Range;
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn bits(&mut self) -> u64 {
        self.0.random()
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        chance > 0 && self.below(100) < chance
    }

    /// A duration in a range of milliseconds, to the microsecond.
    pub fn millis(&mut self, range: Range<u64>) -> Duration {
        Duration::from_micros(self.0.random_range(range.start * 1000..range.end * 1000))
    }

    pub fn one_of<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.below(N)]
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len().max(1)))
    }

    pub fn pick_mut<'a, T>(&mut self, items: &'a mut [T]) -> Option<&'a mut T> {
        items.get_mut(self.below(items.len().max(1)))
    }

    /// Makes one small change to some bytes: mostly in place, so that what they encode still decodes.
    pub fn mutate(&mut self, bytes: &mut Vec<u8>) {
        let at = self.below(bytes.len().max(1));
        let end = bytes.len().min(at + 8);
        match (self.below(12), bytes.get(at).copied()) {
            (0, _) | (_, None) => bytes.insert(at, self.bits() as u8),
            (1, _) => drop(bytes.drain(at..end)),
            (2, _) => bytes[at..end].fill(0xff),
            (3, _) => bytes[at..end].fill(0),
            (4, _) => {
                let from = self.below(bytes.len() - (end - at) + 1);
                bytes.copy_within(from..from + (end - at), at);
            }
            (5..=8, Some(byte)) => bytes[at] = byte.wrapping_add(self.one_of([1, 0xff])),
            (_, Some(byte)) => bytes[at] = byte ^ (1 << self.below(8)),
        }
    }
}

//! Ranks passages by the words that they share with a text (BM25).

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use credence_language::words;

use super::Passage;

const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.5;

#[derive(Default)]
pub(crate) struct Search {
    /// Each with its length in stems.
    passages: Vec<(Arc<Passage>, usize)>,
    /// For each stem, a passage's number once for every time that it holds it.
    postings: HashMap<String, Vec<u32>>,
    total_length: usize,
}

impl Search {
    pub(super) fn add(&mut self, passage: Arc<Passage>) {
        let stems = [words::stems(&passage.topic), words::stems(&passage.text)].concat();
        self.total_length += stems.len();
        let (number, length) = (self.passages.len() as u32, stems.len());
        stems.into_iter().for_each(|stem| self.postings.entry(stem).or_default().push(number));
        self.passages.push((passage, length));
    }

    /// The best first, each with its score as a share of the best one's.
    pub fn find(&self, text: &str, most: usize) -> Vec<(Arc<Passage>, f32)> {
        let count = self.passages.len() as f32;
        let mut scores = HashMap::<u32, f32>::new();
        for postings in BTreeSet::from_iter(words::stems(text)).iter().filter_map(|stem| self.postings.get(stem)) {
            let holders = postings.chunk_by(|a, b| a == b);
            let held_by = holders.clone().count() as f32;
            let rarity = (1.0 + (count - held_by + 0.5) / (held_by + 0.5)).ln();
            for repeats in holders {
                let length = self.passages[repeats[0] as usize].1 as f32 * count / self.total_length as f32;
                let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length);
                *scores.entry(repeats[0]).or_default() +=
                    rarity * repeats.len() as f32 / (repeats.len() as f32 + damping);
            }
        }
        let mut ranked = Vec::from_iter(scores);
        ranked.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let share = |&(number, score): &(u32, f32)| (self.passages[number as usize].0.clone(), score / ranked[0].1);
        ranked.iter().take(most).map(share).collect()
    }
}

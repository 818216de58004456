//! A BM25 index in memory.

use std::collections::HashMap;

use crate::{Form, Query, Stems, bm25, words};

/// Items, each found by the words of its texts.
pub struct Passages<T> {
    /// Each with its length in words.
    items: Vec<(T, usize)>,
    /// For each stem, an item's number once for every time that it holds it.
    postings: HashMap<String, Vec<u32>>,
    total_length: usize,
    stems: Stems,
}

impl<T> Default for Passages<T> {
    fn default() -> Self {
        Self { items: Vec::new(), postings: HashMap::new(), total_length: 0, stems: Stems::default() }
    }
}

impl<T> Passages<T> {
    /// `texts` count as one, such as a heading and the paragraph under it.
    pub fn add(&mut self, item: T, texts: &[&str]) {
        let (number, mut length) = (self.items.len() as u32, 0);
        for text in texts {
            words(text, |word, form| {
                length += usize::from(form == Form::Plain);
                let stem = self.stems.of(word);
                match self.postings.get_mut(stem) {
                    Some(postings) => postings.push(number),
                    None => drop(self.postings.insert(stem.into(), vec![number])),
                }
            });
        }
        self.total_length += length;
        self.items.push((item, length));
    }

    /// The items that share a word with `text`, best first, each with its score as a share of the best one's. The
    /// earlier wins a tie. No character of `text` is an operator.
    pub fn find(&self, text: &str, most: usize) -> Vec<(&T, f32)> {
        let usual_length = self.total_length as f32 / self.items.len() as f32;
        let mut scores = HashMap::<u32, f32>::new();
        for postings in Query::literal(text).stems.iter().filter_map(|stem| self.postings.get(stem)) {
            let holders = postings.chunk_by(|a, b| a == b);
            let rarity = bm25::rarity(self.items.len() as u64, holders.clone().count() as u64);
            for repeats in holders {
                let length = self.items[repeats[0] as usize].1 as f32 / usual_length;
                *scores.entry(repeats[0]).or_default() += rarity * bm25::presence(repeats.len(), length);
            }
        }
        let mut ranked = Vec::from_iter(scores);
        ranked.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let share = |&(number, score): &(u32, f32)| (&self.items[number as usize].0, score / ranked[0].1);
        ranked.iter().take(most).map(share).collect()
    }
}

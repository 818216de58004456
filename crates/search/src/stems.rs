//! A word without its inflection, by Snowball's stemmers.

use std::borrow::Cow;
use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

/// The same for "retry" and "retries". It takes one of the [`crate::words`], and need not give a real word.
///
/// A sentence is too short to tell its language by, so the script chooses: English, Russian or Arabic.
pub fn stem(word: &str) -> Cow<'_, str> {
    let is_all = |first: char, last: char| word.chars().all(|letter| (first..=last).contains(&letter));
    let language = if is_all('a', 'z') {
        Algorithm::English
    } else if is_all('а', 'я') {
        Algorithm::Russian
    } else if is_all('\u{621}', '\u{64a}') {
        Algorithm::Arabic
    } else {
        return word.into();
    };
    Stemmer::create(language).stem(word)
}

/// Remembers each word's [`stem`], for whoever indexes much text.
#[derive(Default)]
pub struct Stems(HashMap<Box<str>, Box<str>>);

impl Stems {
    pub fn of(&mut self, word: &str) -> &str {
        if !self.0.contains_key(word) {
            self.0.insert(word.into(), stem(word).into());
        }
        &self.0[word]
    }
}

//! Fixed lists of words.

use std::collections::HashSet;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

/// Words with spaces between them.
pub(crate) struct Words {
    text: &'static str,
    set: OnceLock<HashSet<&'static str>>,
}

impl Words {
    pub const fn new(text: &'static str) -> Self {
        Self { text, set: OnceLock::new() }
    }

    pub fn has(&self, word: &str) -> bool {
        self.set.get_or_init(|| self.text.split_whitespace().collect()).contains(word)
    }
}

/// For patterns that are constants. Write `\w` as `[[:word:]]`: Unicode's classes take milliseconds to compile.
pub(crate) fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).multi_line(true).build().expect("the pattern is sound")
}

//! From text in any script to the terms that are indexed.

use credence_protocol::{Digest, Name};
use siphasher::sip::SipHasher13;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A query's words that say nothing of its subject. They count only if it has no others.
const FILLERS: [&str; 36] = [
    "a", "about", "an", "and", "are", "as", "at", "be", "by", "did", "do", "does", "for", "from", "has", "have", "how",
    "in", "is", "it", "of", "on", "or", "s", "that", "the", "this", "to", "was", "were", "what", "when", "where",
    "which", "who", "with",
];

/// The upper 48 bits of a keyed hash. The lower 16 are left for a place.
pub(crate) type Term = u64;
pub(crate) const PLACE_MASK: u64 = 0xffff;

#[derive(Clone, Copy)]
pub(crate) struct Terms(SipHasher13);

impl Terms {
    pub fn new(secret: &Digest) -> Self {
        Self(SipHasher13::new_with_key(&std::array::from_fn(|byte| secret.0[byte])))
    }

    /// Every word of a belief. Unspaced text is indexed by each character and each pair.
    pub fn of_text(self, text: &str, mut take: impl FnMut(Term)) {
        split(&folded(text), true, |word| take(self.of_word(word)));
    }

    /// A query's distinct terms. Unspaced text is sought by its pairs, so that 大阪 does not find every 大.
    pub fn of_query(self, text: &str, most: usize) -> Vec<Term> {
        let (mut telling, mut fillers) = (Vec::new(), Vec::new());
        split(&folded(text), false, |word| {
            let (terms, term) = (if FILLERS.contains(&word) { &mut fillers } else { &mut telling }, self.of_word(word));
            if terms.len() < most && !terms.contains(&term) {
                terms.push(term);
            }
        });
        if telling.is_empty() { fillers } else { telling }
    }

    /// No word or name holds a control character, so these cannot be mistaken for one another.
    pub fn of_scope(self, scope: &Name) -> Term {
        self.of_bytes(&[&[1], scope.as_ref()].concat())
    }

    pub fn of_pair(self, key: &Name, value: &str) -> Term {
        self.of_bytes(&[&[2], key.as_ref(), &[0], value.as_bytes()].concat())
    }

    pub fn checksum(self, bytes: &[u8]) -> u64 {
        self.0.hash(bytes)
    }

    fn of_word(self, word: &str) -> Term {
        self.of_bytes(stem(word).as_bytes())
    }

    fn of_bytes(self, bytes: &[u8]) -> Term {
        self.0.hash(bytes) & !PLACE_MASK
    }
}

/// Without case, width, and the accents that people leave out of a query.
fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let is_accent =
        |character: &char| matches!(character, '\u{300}'..='\u{36f}' | '\u{5b0}'..='\u{5bd}' | '\u{64b}'..='\u{652}');
    text.nfkd().filter(|it| !is_accent(it)).flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

fn split(text: &str, with_singles: bool, mut take: impl FnMut(&str)) {
    let is_letter = |it: char| it.is_alphanumeric() || (!it.is_ascii() && is_combining_mark(it));
    for mut run in text.split(|character| !is_letter(character)) {
        while let Some(first) = run.chars().next() {
            let end = run.find(|character| is_unspaced(character) != is_unspaced(first)).unwrap_or(run.len());
            let (word, rest) = run.split_at(end);
            run = rest;
            if !is_unspaced(first) || word.len() == first.len_utf8() {
                take(word);
                continue;
            }
            let mut previous = None;
            for (start, character) in word.char_indices() {
                let end = start + character.len_utf8();
                if with_singles {
                    take(&word[start..end]);
                }
                if let Some(previous) = previous.replace(start) {
                    take(&word[previous..end]);
                }
            }
        }
    }
}

/// Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese; and Korean, which joins particles to its words.
fn is_unspaced(character: char) -> bool {
    matches!(
        character,
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
            | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}'
    )
}

/// Takes off the commonest English endings. The result need not be a word, only the same for "retry" and "retries".
fn stem(word: &str) -> &str {
    fn without<'a>(word: &'a str, endings: &[&str]) -> &'a str {
        endings.iter().find_map(|ending| word.strip_suffix(ending).filter(|rest| rest.len() >= 3)).unwrap_or(word)
    }
    let singular = if word.ends_with("ss") || word.ends_with("us") { word } else { without(word, &["s"]) };
    without(singular, &["ing", "ied", "ed", "ie", "e", "y"])
}

//! The words of one file, in a small part of its size: a Bloom filter, and the names that the file defines.
//!
//! The filter only says which files are worth opening, so its errors cost time and never change an answer.

/// No name that a person types is longer.
const NAME_BYTES: usize = 64;

pub(crate) struct Vocabulary {
    filter: Box<[u64]>,
    /// One on each line.
    defined: Box<str>,
}

/// A word without regard to letter case.
#[derive(Clone, Copy)]
pub(crate) struct Key(u64);

impl Vocabulary {
    pub fn of(text: &[u8]) -> Self {
        // Code has a new word in about every 30 bytes, and a short file more. This gives each some 20 bits.
        let mut filter = vec![0; 4 + text.len() / 128 + text.len().isqrt() / 2].into_boxed_slice();
        let mut defined = Vec::new();
        // The word before, and the last word that started a line.
        let (mut previous, mut line_start): (&[u8], &[u8]) = (b"", b"");
        let mut at = 0;
        while at < text.len() {
            let start = at;
            while at < text.len() && is_in_word(text[at]) {
                at += 1;
            }
            if at > start {
                let word = &text[start..at];
                let (place, bits) = Key::of(word).in_filter(filter.len());
                filter[place] |= bits;
                let before = if start > 0 { text[start - 1] } else { b'\n' };
                // Go puts a method's receiver before its name.
                let is_method = text.get(at) == Some(&b'(')
                    && text[..start].ends_with(b") ")
                    && line_start == b"func"
                    && word != b"func";
                if before == b'\n' {
                    line_start = word;
                }
                if word.len() <= NAME_BYTES && (is_method || is_definition(previous, before, word)) {
                    defined.push(word);
                }
                previous = word;
            }
            at += 1;
        }
        defined.sort_unstable();
        defined.dedup();
        Self { filter, defined: String::from_utf8_lossy(&defined.join(&b'\n')).into() }
    }

    pub fn may_hold(&self, keys: &[Key]) -> bool {
        keys.iter().all(|key| {
            let (place, bits) = key.in_filter(self.filter.len());
            self.filter[place] & bits == bits
        })
    }

    pub fn defined(&self) -> impl Iterator<Item = &str> {
        self.defined.lines()
    }
}

impl Key {
    pub fn all_in(text: &str) -> Vec<Self> {
        text.as_bytes().split(|byte| !is_in_word(*byte)).filter(|word| !word.is_empty()).map(Self::of).collect()
    }

    /// FNV-1a, with a last round of mixing so that the high bits are usable too.
    fn of(word: &[u8]) -> Self {
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        for byte in word {
            hash = (hash ^ u64::from(byte | 0x20)).wrapping_mul(0x100_0000_01b3);
        }
        Self((hash ^ (hash >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9))
    }

    /// All of a word's bits lie in one element, so that a search touches one cache line in each file.
    fn in_filter(self, length: usize) -> (usize, u64) {
        let bit = |shift: u32| 1_u64 << ((self.0 >> shift) & 63);
        ((((self.0 >> 32) * length as u64) >> 32) as usize, bit(2) | bit(8) | bit(14) | bit(20) | bit(26))
    }
}

pub(crate) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// A name in capitals counts where it is quoted, or follows `env.`, since that is how variables are read.
fn is_definition(previous: &[u8], before: u8, word: &[u8]) -> bool {
    if before == b' ' {
        return word.len() > 3 && is_definer(previous);
    }
    word[0].is_ascii_uppercase()
        && (matches!(before, b'"' | b'\'' | b'\n' | b'{' | b'$') || previous == b"env")
        && word.contains(&b'_')
        && !word.iter().any(u8::is_ascii_lowercase)
}

/// What stands before a name where it is defined, in the languages that `role` knows.
fn is_definer(word: &[u8]) -> bool {
    matches!(
        word,
        b"fn" | b"func" | b"def" | b"function" | b"fun" | b"class" | b"struct" | b"enum" | b"trait" | b"interface"
    ) || matches!(
        word,
        b"type" | b"const" | b"static" | b"var" | b"object" | b"record" | b"module" | b"async" | b"void" | b"boolean"
    )
}

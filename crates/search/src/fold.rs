//! One spelling for the letters that people type in several ways.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

/// Appends `word`, which is in NFKC, without case and without the marks that people leave out of a query.
pub(crate) fn fold_into(folded: &mut String, word: &str) {
    if word.is_ascii() {
        let start = folded.len();
        folded.push_str(word);
        folded[start..].make_ascii_lowercase();
        return;
    }
    // Going through upper case makes ß and ss alike, and both Greek sigmas.
    for letter in word.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc() {
        match letter {
            // Latin letters, among them those such as ł and ø that Unicode does not take apart.
            '\u{c0}'..='\u{2af}' | '\u{1e00}'..='\u{1eff}' => {
                let plain = deunicode::deunicode_char(letter).filter(|plain| plain.chars().all(char::is_alphabetic));
                match plain {
                    Some(plain) => folded.extend(plain.chars().map(|letter| letter.to_ascii_lowercase())),
                    None => folded.push(letter),
                }
            }
            // Greek letters with accents, the Russian ё, and the Arabic letters that carry a hamza.
            '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' | 'ё' | '\u{622}'..='\u{626}' => {
                decompose_canonical(letter, |part| {
                    if !is_combining_mark(part) {
                        folded.push(part);
                    }
                });
            }
            // Loose accents, Hebrew points, Arabic vowel signs, and the tatweel that only stretches a word.
            '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{670}' | '\u{640}' => {}
            // Arabic and Persian keyboards and habits differ on these: alef wasla, yeh, teh marbuta and kaf.
            '\u{671}' => folded.push('\u{627}'),
            '\u{649}' | '\u{6cc}' => folded.push('\u{64a}'),
            '\u{629}' => folded.push('\u{647}'),
            '\u{6a9}' => folded.push('\u{643}'),
            // Both rows of Arabic digits start at a multiple of 16.
            '\u{660}'..='\u{669}' | '\u{6f0}'..='\u{6f9}' => folded.extend(char::from_digit(letter as u32 % 16, 10)),
            _ => folded.push(letter),
        }
    }
}

//! How much a rationale says. Only what a person can see counts.

use credence_protocol::normalise;

/// Its visible characters, with one space between words.
pub(super) fn length(text: &str) -> usize {
    let visible: String = text.chars().filter(|it| it.is_whitespace() || !is_invisible(*it)).collect();
    normalise(&visible).chars().count()
}

/// Controls, format characters, default-ignorable code points and the blank Braille pattern. They are listed here since
/// the list is part of the rules, and must not follow the compiler's version of Unicode.
fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{ad}' | '\u{34f}' | '\u{600}'..='\u{605}' | '\u{61c}' | '\u{6dd}' | '\u{70f}'
            | '\u{890}'..='\u{891}' | '\u{8e2}' | '\u{115f}'..='\u{1160}' | '\u{17b4}'..='\u{17b5}' | '\u{180b}'..='\u{180f}'
            | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{110bd}' | '\u{110cd}'
            | '\u{13430}'..='\u{1343f}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_can_be_seen_counts() {
        assert_eq!(length("\u{200b}\u{3164} \u{2800}\u{fe0f}\u{e0041}\x07\n\u{ffa0}"), 0);
        assert_eq!(length(" it\u{200d} \u{115f} is\tcafe\u{301} "), "it is café".chars().count());
    }
}

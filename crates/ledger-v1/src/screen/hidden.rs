//! Characters that a model reads and a person does not see.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const BLACK_FLAG: char = '\u{1f3f4}';
/// The flags of England, Scotland and Wales are a black flag and this many tags.
const TAGS_IN_A_FLAG: usize = 6;

/// Some scripts and emoji need joiners, direction marks and selectors. Those count only where none could be needed:
/// between ASCII letters, or in a run.
pub fn hides_characters(text: &str) -> bool {
    let (mut visible, mut run) = (' ', 0);
    text.chars().any(|character| {
        let is_tag = matches!(character, '\u{e0000}'..='\u{e007f}');
        if is_tag || has_no_width(character) {
            run += 1;
            return if is_tag { visible != BLACK_FLAG || run > TAGS_IN_A_FLAG } else { run > 2 };
        }
        let splits_a_word = run > 0 && visible.is_ascii_alphabetic() && character.is_ascii_alphabetic();
        let is_control = matches!(character, '\0'..='\x08' | '\x0e'..='\x1f' | '\x7f'..='\u{9f}');
        (visible, run) = (character, 0);
        splits_a_word || is_control || matches!(character, '\u{202d}' | '\u{202e}')
    })
}

/// The text with accents, invisible characters, and wide or foreign forms of Latin letters undone.
pub(crate) fn as_it_looks(text: &str) -> String {
    const LOOKALIKES: &str = "аеіјорсѕухАВЕІКМНОРСЅТХαιορνΑΒΕΙΚΜΝΟΡΤ";
    const LATIN: &str = "aeijopcsyxABEIKMHOPCSTXaiopvABEIKMNOPT";
    let latin = |character: char| {
        let may_pass = matches!(character, '\u{370}'..='\u{4ff}');
        let pair = may_pass.then(|| LOOKALIKES.chars().zip(LATIN.chars()).find(|(like, _)| *like == character));
        pair.flatten().map_or(character, |(_, latin)| latin)
    };
    let is_seen =
        |character: &char| !is_combining_mark(*character) && !has_no_width(*character) && *character != '\u{ad}';
    text.nfkd().filter(is_seen).map(latin).collect()
}

fn has_no_width(character: char) -> bool {
    matches!(
        character,
        '\u{34f}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202c}' | '\u{2060}'..='\u{2069}' | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{e0100}'..='\u{e01ef}'
    )
}

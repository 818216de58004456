//! From text in any script to the words that are indexed.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::fold::fold_into;

/// Between two words and with no space, each of these makes a compound: a path, an address or a name in code.
const JOINERS: [char; 9] = ['_', '-', '.', '/', '\\', ':', '@', '\'', '’'];
/// A longer word is known by its start. This holds a SHA-256 in hex.
const WORD_BYTES: usize = 64;
/// An IP address has four parts, so three shorter forms.
const SHORTER_NUMBERS: usize = 3;

/// How a word stands in its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One of the words that follow one another, such as `invoice` in `fetchInvoiceTotals`. In text without spaces it
    /// is one character.
    Plain,
    /// Several plain words that were written as one, without what joined them: `fetchinvoicetotals`. In text without
    /// spaces it is two neighbouring characters. It comes after its last plain word.
    Joined,
    /// Another word by which the text may be sought, such as `3.11` for `3.11.4`. A query does not seek these.
    Broader,
}

/// Gives each word of `text`, without case, width or accents. Use [`crate::stem`] to drop its ending too.
pub fn words(text: &str, mut take: impl FnMut(&str, Form)) {
    let text: Cow<'_, str> = if text.is_ascii() { text.into() } else { text.nfkc().collect::<String>().into() };
    let mut cutter = Cutter { take: &mut take, folded: String::new() };
    let mut rest = &*text;
    while let Some(start) = rest.find(is_letter) {
        rest = &rest[start..];
        rest = if rest.starts_with(is_unspaced) { cutter.unspaced(rest) } else { cutter.compound(rest) };
    }
}

/// Each method gives the words at the start of a text, and returns what is left of it.
struct Cutter<'a> {
    take: &'a mut dyn FnMut(&str, Form),
    /// The compound so far.
    folded: String,
}

impl Cutter<'_> {
    fn unspaced<'t>(&mut self, text: &'t str) -> &'t str {
        let (run, rest) = text.split_at(text.find(|it| !is_unspaced(it) || !is_letter(it)).unwrap_or(text.len()));
        let mut previous = None;
        for (start, character) in run.char_indices() {
            let end = start + character.len_utf8();
            (self.take)(&run[start..end], Form::Plain);
            if let Some(previous) = previous.replace(start) {
                (self.take)(&run[previous..end], Form::Joined);
            }
        }
        rest
    }

    fn compound<'t>(&mut self, mut text: &'t str) -> &'t str {
        self.folded.clear();
        let mut count = 0;
        loop {
            let (word, rest) = text.split_at(word_length(text));
            self.word(word);
            count += 1;
            text = without_possessive(rest);
            let Some(next) = text.strip_prefix(JOINERS).filter(|next| next.starts_with(is_spaced_letter)) else {
                break;
            };
            // 1-23 is not 12-3.
            if word.ends_with(char::is_numeric) && next.starts_with(char::is_numeric) {
                self.folded.push('-');
            }
            text = next;
        }
        if count > 1 {
            self.give(0, Form::Joined);
        }
        text
    }

    fn word(&mut self, mut word: &str) {
        let (start, mut count) = (self.folded.len(), 0);
        while !word.is_empty() {
            let (part, rest) = word.split_at(part_length(word));
            let part_start = self.folded.len();
            // A comma within a word only groups a number's digits.
            part.split(',').for_each(|piece| fold_into(&mut self.folded, piece));
            self.give(part_start, Form::Plain);
            let number = &self.folded[part_start..];
            for (dot, _) in number.match_indices('.').take(SHORTER_NUMBERS) {
                (self.take)(cut_short(&number[..dot]), Form::Broader);
            }
            (word, count) = (rest, count + 1);
        }
        if count > 1 {
            self.give(start, Form::Joined);
        }
    }

    fn give(&mut self, start: usize, form: Form) {
        if start < self.folded.len() {
            (self.take)(cut_short(&self.folded[start..]), form);
        }
    }
}

fn cut_short(word: &str) -> &str {
    &word[..word.floor_char_boundary(WORD_BYTES)]
}

/// A word is letters and digits, with the dots and commas of a number and the signs of `C++` and `C#`.
fn word_length(text: &str) -> usize {
    let mut previous = ' ';
    for (place, character) in text.char_indices() {
        if !is_spaced_letter(character) {
            let after = &text[place + character.len_utf8()..];
            let digits_after = || after.chars().take(4).take_while(|it| it.is_numeric()).count();
            let is_within_number = match character {
                '.' => previous.is_numeric() && digits_after() > 0,
                ',' => previous.is_numeric() && digits_after() == 3,
                _ => false,
            };
            if !is_within_number {
                return place + signs_length(previous, &text[place..]);
            }
        }
        previous = character;
    }
    text.len()
}

fn signs_length(last_letter: char, after: &str) -> usize {
    let ends_the_name =
        |signs: &&str| after.strip_prefix(*signs).is_some_and(|it| !it.starts_with(char::is_alphabetic));
    match ["++", "#"].into_iter().find(ends_the_name) {
        Some(signs) if last_letter.is_ascii_alphabetic() => signs.len(),
        _ => 0,
    }
}

/// A word has several parts if it is in camel case, or is a name and a number such as `python3.11` or `250ms`.
fn part_length(word: &str) -> usize {
    let mut previous = ' ';
    for (place, letter) in word.char_indices() {
        if letter.is_uppercase() {
            // HTTPServer has two parts, and URLs has one.
            let after = &word[place + letter.len_utf8()..];
            let starts_word = after.starts_with(char::is_lowercase) && after != "s";
            if previous.is_lowercase() || (place > 0 && starts_word) {
                return place;
            }
        }
        previous = letter;
    }
    let is_in_number = |character: char| character.is_numeric() || matches!(character, '.' | ',');
    let starts_with_number = word.starts_with(is_in_number);
    let Some(border) = word.find(|character| is_in_number(character) != starts_with_number) else { return word.len() };
    let (name, number) = if starts_with_number { (&word[border..], &word[..border]) } else { word.split_at(border) };
    // A hash has many such borders, and the halves of S3 mean nothing alone.
    let is_pair = name.chars().all(char::is_alphabetic) && number.chars().all(is_in_number);
    if is_pair && (name.len() > 1 || number.contains('.')) { border } else { word.len() }
}

fn without_possessive(text: &str) -> &str {
    let rest = text.strip_prefix(['\'', '’']).and_then(|rest| rest.strip_prefix(['s', 'S']));
    rest.filter(|rest| !rest.starts_with(is_letter)).unwrap_or(text)
}

fn is_letter(character: char) -> bool {
    character.is_alphanumeric() || (!character.is_ascii() && is_combining_mark(character))
}

fn is_spaced_letter(character: char) -> bool {
    is_letter(character) && !is_unspaced(character)
}

/// Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese; and Korean, which joins particles to its words.
pub(crate) fn is_unspaced(character: char) -> bool {
    matches!(
        character,
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
            | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}'
    )
}

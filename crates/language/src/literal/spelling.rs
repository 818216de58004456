//! Names and code, which are the same only if they are spelt the same.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Value;
use crate::words;

/// A word with the symbols that can belong to it: `--dry-run`, `C++`, `.env`, `/v1/users`, `ledger-edge`.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\B(--?|[./~@$][-./]*))?\w+([-./:]+\w+)*(\+\+|#)?").expect("the pattern is valid"));

pub(super) fn find(text: &str) -> Vec<(Range<usize>, Value)> {
    let (mut found, mut is_quoted, mut read) = (Vec::<(Range<usize>, Value)>::new(), false, 0);
    for token in TOKEN.find_iter(text) {
        let (word, gap) = (token.as_str(), &text[read..token.start()]);
        is_quoted ^= gap.matches('`').count() % 2 == 1;
        let starts_sentence = read == 0 || gap.contains(['.', ':', '?', '!', '"']);
        read = token.end();
        let has_symbol = word.contains(['_', '.', ':', '+', '#']) || !word.starts_with(char::is_alphanumeric);
        if ["e.g", "i.e"].contains(&word) {
            continue;
        }
        if has_symbol || word.contains(char::is_numeric) || (is_quoted && !word.chars().all(char::is_alphabetic)) {
            found.push((token.range(), Value::Code));
            continue;
        }
        // In "Mac-only" and "JSON/YAML", each capitalised part is a name.
        let mut start = token.start();
        for part in word.split(['-', '/']) {
            let skipped = usize::from(starts_sentence && start == token.start());
            if is_quoted || (part.chars().skip(skipped).any(char::is_uppercase) && words::is_content(part)) {
                match found.last_mut() {
                    Some((name, Value::Name)) if &text[name.end..start] == " " => name.end = start + part.len(),
                    _ => found.push((start..start + part.len(), Value::Name)),
                }
            }
            start += part.len() + 1;
        }
    }
    found
}

/// People leave out the start of a long name, as in `retention.size` for `--storage.retention.size`, but never its end.
pub(super) fn holds_code(source: &str, code: &str) -> bool {
    // Prose may spell `lock_timeout` as "lock timeout".
    if code.contains('_') && words::find(source, &code.replace('_', " ")).is_some() {
        return true;
    }
    TOKEN.find_iter(source).any(|token| match token.as_str().strip_suffix(code) {
        Some("") => true,
        Some(start) if code.starts_with(char::is_alphanumeric) => {
            start.ends_with(['.', '/', ':', '$']) || start.chars().all(|symbol| symbol == '-')
        }
        Some(_) => code.starts_with('/'),
        None => false,
    })
}

/// In any letter case, singular or plural. `C++` does not hold `C`.
pub(super) fn holds_name(source: &str, name: &str) -> bool {
    let singular = |word: &str| word.strip_suffix('s').unwrap_or(word).to_lowercase();
    let parts = TOKEN.find_iter(source).flat_map(|token| token.as_str().split(['-', '/', '.', ':', '_']));
    let parts: Vec<_> = parts.map(singular).collect();
    name.split(' ').all(|word| parts.contains(&singular(word)))
}

/// The words of `text` that `source` has only with a hyphenated part more or less at the end.
pub(super) fn near_misses(text: &str, source: &str) -> Vec<Range<usize>> {
    let spaced = |text: &str| text.to_lowercase().replace('-', " ");
    let theirs: Vec<_> = TOKEN.find_iter(source).map(|token| token.as_str().to_lowercase()).collect();
    let extends = |long: &str, short: &str| long.strip_prefix(short).is_some_and(|rest| rest.starts_with('-'));
    let mut found = Vec::new();
    for token in TOKEN.find_iter(text) {
        let ours = token.as_str().to_lowercase();
        if !words::is_content(&ours) || theirs.contains(&ours) {
            continue;
        }
        // "Remote write" and "remote-write" are one name.
        let is_cut_short = |other: &str| extends(other, &ours) && !spaced(text).contains(&spaced(other));
        let is_drawn_out =
            |other: &str| other.contains('-') && extends(&ours, other) && !spaced(source).contains(&spaced(&ours));
        if theirs.iter().any(|other| is_cut_short(other) || is_drawn_out(other)) {
            found.push(token.range());
        }
    }
    found
}

/// Whether a model might take the one for the other: they differ in case, in a letter or two, or by a part at one end.
pub(super) fn look_alike(ours: &str, theirs: &str) -> bool {
    let (ours, theirs) = (ours.to_lowercase(), theirs.to_lowercase());
    let (short, long) = if ours.len() < theirs.len() { (&ours, &theirs) } else { (&theirs, &ours) };
    long.starts_with(short) || long.ends_with(short) || strsim::normalized_levenshtein(short, long) >= 0.5
}

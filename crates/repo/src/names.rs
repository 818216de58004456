//! The shapes of names, and how alike two are.

use crate::words::Words;

/// A name with one of these parts stands for any name.
static STAND_INS: Words = Words::new(
    "foo bar baz qux xxx xx xyz abc my your some something someone specific placeholder whatever yyyy yyyymmdd nnn \
     nnnn nn n x y myapp myfile mymodule myproject mypackage filename testname dummy i",
);
/// So does a name that is made only of these.
static GENERIC: Words = Words::new(
    "test tests name names function func method class file module package feature component example new old path to \
     case pattern type thing single one a b the of camel pascal snake upper lower screaming kebab title subtest here \
     crate target script value var variable describe should scenario unit dir directory folder suite fn",
);

/// In lower case: `parseHTTPReply_v2` has parse, http, reply and v2.
pub(crate) fn parts(name: &str) -> Vec<String> {
    let mut parts = Vec::new();
    for word in name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        let (bytes, mut start) = (word.as_bytes(), 0);
        for at in 1..bytes.len() {
            let ends_capitals = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if bytes[at].is_ascii_uppercase() && (!bytes[at - 1].is_ascii_uppercase() || ends_capitals) {
                parts.push(word[start..at].to_ascii_lowercase());
                start = at;
            }
        }
        parts.push(word[start..].to_ascii_lowercase());
    }
    parts
}

pub(crate) fn is_placeholder(name: &str) -> bool {
    let parts = parts(name);
    name.contains(['<', '>', '{', '}', '*', '$', '…', '?', '%', '|'])
        || name.contains("...")
        || parts.iter().any(|part| STAND_INS.has(part) && (part != "bar" || parts.len() == 1))
        || parts.iter().all(|part| GENERIC.has(part))
        || (parts.len() == 2 && parts[1] == "name")
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Such as `MAX_SIZE`.
pub(crate) fn is_in_capitals(name: &str) -> bool {
    is_identifier(name) && name.trim_matches('_').contains('_') && !name.contains(|it: char| it.is_ascii_lowercase())
}

/// The candidate that `name` most likely became, if any is near enough to suggest.
pub(crate) fn nearest<'a, T>(name: &str, candidates: impl Iterator<Item = (&'a str, T)>) -> Option<(&'a str, T)> {
    /// Two parts of three in common, or a slip of one letter in five.
    const NEAR: f64 = 0.6;
    let wanted = parts(name);
    let mut best = None;
    let mut best_likeness = NEAR;
    for (candidate, with) in candidates {
        // This spares most candidates the cost of being taken apart.
        if candidate != name && wanted.iter().any(|part| holds_start_of(candidate, part)) {
            let likeness = likeness(&wanted, &parts(candidate));
            if likeness > best_likeness {
                (best, best_likeness) = (Some((candidate, with)), likeness);
            }
        }
    }
    best
}

fn holds_start_of(candidate: &str, part: &str) -> bool {
    let start = &part.as_bytes()[..part.len().min(4)];
    candidate.as_bytes().windows(start.len()).any(|window| window.eq_ignore_ascii_case(start))
}

/// From 0 to 1: by the parts that they share, or else by their spelling.
fn likeness(wanted: &[String], candidate: &[String]) -> f64 {
    let shared = wanted.iter().filter(|part| candidate.contains(part)).count();
    let by_parts = 2.0 * shared as f64 / (wanted.len() + candidate.len()) as f64;
    if wanted.len().abs_diff(candidate.len()) > 2 {
        return by_parts;
    }
    let by_spelling = strsim::normalized_damerau_levenshtein(&wanted.concat(), &candidate.concat());
    // Spelling alone must agree more closely, and otherwise only breaks ties.
    (by_parts + by_spelling / 100.0).max(2.0 * by_spelling - 1.0)
}

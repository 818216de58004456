//! Numbers that a note gives for a constant or a setting, such as "`MAX_RETRIES` is 3" or "a 5-minute TTL".

use std::sync::LazyLock;

use regex::Regex;

use super::values::product_text;
use super::{Check, Inquiry, is_product, paths};
use crate::listing::Entry;
use crate::names;
use crate::role::Role;
use crate::sentence::Form;
use crate::words::{Words, pattern};

/// A number, with any unit that is joined to it.
static QUANTITY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([0-9][0-9,_]*(?:\.[0-9]+)?)-?([A-Za-z%/]*)$"));
/// A name that is given a number or a product of numbers: by assignment, as a field, or as a variable's fallback.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"([A-Za-z_][[:word:]]*)(?:["']?\)? *(?:\|\||\?\?)|["'],|(?: *: *[A-Za-z][[:word:]:<>\[\]]*)? *:?=|["']?:) *"#,
        r#"(?:(?:Duration::from_[a-z]+|timedelta)\((?:[a-z]+=)?)?["']?([0-9][0-9_.]*(?: *\* *[0-9][0-9_]*)*)"#,
        r#"(?:["']|[ ]*(?:\* *time\.[A-Za-z]+)?[ ]*(?:[,;)}#\r]|//|$))"#,
    ))
});
static NUMBERS: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9][0-9_]*(?:\.[0-9]+)?(?: *\* *[0-9][0-9_]*)*"));
static JOINING: Words = Words::new("is = : ( | - — default defaults to of set currently value");
/// What people give a number for, and code names in the same word.
static MEASURES: Words = Words::new(
    "ttl timeout interval delay debounce retries attempts threshold concurrency workers depth expiry capacity",
);
static BOUNDS: Words = Words::new("max min limit size");
/// Parts of a name that a sentence would leave out.
static UNSPOKEN: Words = Words::new("default ms millis secs seconds minutes bytes mb");
static SECRET: Words = Words::new("password secret token key pin pass passcode otp salt seed");
/// A name that more files than this hold is too common to mean one setting.
const FILES_READ: usize = 50;

/// Where the code gives a name a number.
struct Setting {
    name: String,
    written: String,
    place: String,
}

pub(super) fn check(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    let (note, text) = (&inquiry.note, &inquiry.token(at).text);
    let (stated_name, text) = text.split_once(" = ").map_or((None, text.as_str()), |(name, value)| (Some(name), value));
    let parts = QUANTITY.captures(text)?;
    let number: f64 = parts[1].replace([',', '_'], "").parse().ok()?;
    let unit = if parts[2].is_empty() { note.word(at + 1).to_owned() } else { parts[2].to_ascii_lowercase() };
    // Zero and one switch things on and off, and a bound or a range is no value.
    let is_loose =
        matches!(note.word_before(at, 1), "least" | "about" | "around" | "under" | "from" | "between" | "<" | ">");
    if number <= 1.0 && !unit_scales(&unit).is_some_and(|_| number > 0.0) || is_loose {
        return None;
    }
    let (settings, lines) = match stated_name.or_else(|| name_before(inquiry, at)) {
        Some(name) => settings_named(inquiry, name)?,
        None => settings_measured(inquiry, at).or_else(|| settings_named(inquiry, name_spelt_out(inquiry, at)?))?,
    };
    let scales = unit_scales(&unit).unwrap_or(&[1.0, 1e3, 1e-3]);
    let agrees = |written: &str| {
        let factors: Vec<f64> =
            written.split('*').filter_map(|factor| factor.trim().replace('_', "").parse().ok()).collect();
        let mut values = factors.iter().copied().chain([factors.iter().product()]);
        values.any(|value| scales.iter().any(|scale| (value - number * scale).abs() < 1e-6))
    };
    if let Some(Setting { name, written, place }) = settings.iter().find(|setting| agrees(&setting.written)) {
        return Some(Check::holds(format!("`{name}` is {written}"), place.clone()));
    }
    let Setting { name, written, place } = settings.first()?;
    let is_near = NUMBERS.find_iter(&lines).any(|found| agrees(found.as_str()));
    (!is_near).then(|| Check::fails(format!("the code sets `{name}` to {written}, not {text}"), Some(place.clone())))
}

/// What the code may multiply a number in this unit by.
fn unit_scales(unit: &str) -> Option<&'static [f64]> {
    Some(match unit {
        "ms" | "milliseconds" => &[1.0, 1e-3],
        "s" | "sec" | "secs" | "second" | "seconds" => &[1.0, 1e3, 1.0 / 60.0],
        "m" | "min" | "mins" | "minute" | "minutes" => &[1.0, 60.0, 6e4, 1.0 / 60.0, 1e6],
        "h" | "hr" | "hour" | "hours" => &[1.0, 60.0, 3600.0, 3.6e6, 1.0 / 24.0],
        "d" | "day" | "days" => &[1.0, 24.0, 1440.0, 86_400.0, 8.64e7],
        "k" | "kb" | "kib" => &[1.0, 1e3, 1024.0],
        "mb" | "mib" => &[1.0, 1e3, 1024.0, 1e6, 1_048_576.0],
        "gb" | "gib" => &[1.0, 1e3, 1024.0, 1e9, 1_073_741_824.0],
        "%" | "percent" => &[1.0, 0.01],
        _ => return None,
    })
}

/// As in "`MAX_SIZE` (10)", or "`max_size`: how large it may grow (default 10)".
fn name_before<'a>(inquiry: &'a Inquiry<'_>, at: usize) -> Option<&'a str> {
    let note = &inquiry.note;
    let before = (0..at).rev().find(|before| !JOINING.has(note.word(*before)))?;
    let is_default = (before + 1..at).any(|between| note.word(between).starts_with("default"));
    let is_name = |at: &usize| {
        let text = &inquiry.token(*at).text;
        names::is_in_capitals(text)
            || (is_default && inquiry.token(*at).form == Form::Code && names::is_identifier(text))
    };
    let named: Vec<_> = (0..at).filter(is_name).collect();
    match named[..] {
        [.., last] if last == before && before + 1 < at => Some(&inquiry.token(last).text),
        [only] if is_default && note.is_subject(only) => Some(&inquiry.token(only).text),
        _ => None,
    }
}

/// The one constant whose every word stands near the number, as `MAX_FILE_SIZE` does in "the max file size is 10 MB".
fn name_spelt_out<'a>(inquiry: &Inquiry<'a>, at: usize) -> Option<&'a str> {
    /// Enough for a name of three words and a verb.
    const REACH: usize = 5;
    let near: Vec<_> =
        (at.saturating_sub(REACH)..at + 4).map(|near| inquiry.note.word(near).replace("maximum", "max")).collect();
    let is_spelt_out = |name: &str| {
        let spoken: Vec<_> = names::parts(name).into_iter().filter(|part| !UNSPOKEN.has(part)).collect();
        // Any part of a project can have its own `MAX_RETRIES`.
        let has_subject = spoken.iter().any(|part| !MEASURES.has(part) && !BOUNDS.has(part));
        spoken.len() >= 2 && has_subject && spoken.iter().all(|part| near.contains(part))
    };
    let has_other_numbers =
        near.iter().filter(|word| word.starts_with(|first: char| first.is_ascii_digit())).count() > 1;
    if has_other_numbers || !near.iter().any(|word| MEASURES.has(word) || BOUNDS.has(word)) {
        return None;
    }
    let constants =
        inquiry.repository.definitions().filter(|(file, name)| names::is_in_capitals(name) && is_product(file));
    let mut found = constants.map(|(_, name)| name).filter(|name| is_spelt_out(name));
    found.next().filter(|first| found.all(|other| other == *first))
}

/// The settings of this name, and the lines around every use of it.
fn settings_named(inquiry: &Inquiry<'_>, name: &str) -> Option<(Vec<Setting>, String)> {
    let files: Vec<_> = inquiry.repository.files_with(name).filter(|file| is_product(file)).collect();
    (files.len() <= FILES_READ).then(|| settings_in(inquiry, &files, |word| word == name))
}

/// For "a 5-minute TTL": the settings with `ttl` in their names, in the files that the note is about.
fn settings_measured(inquiry: &Inquiry<'_>, at: usize) -> Option<(Vec<Setting>, String)> {
    let (note, repository) = (&inquiry.note, inquiry.repository);
    let before = (0..at).rev().map(|before| note.word(before)).find(|word| !JOINING.has(word)).unwrap_or("");
    let measure = [note.word(at + 1), note.word(at + 2), before].into_iter().find(|word| MEASURES.has(word));
    // Code names a rate as in `requests_per_minute`.
    let is_rate =
        note.word(at + 2) == "per" || ["/s", "/min", "/h"].iter().any(|unit| note.word(at + 1).contains(unit));
    let measure = if is_rate { "per" } else { measure? };
    let mut files = paths::named_files(inquiry);
    let symbols = note.tokens.iter().filter(|token| token.form == Form::Code && names::is_identifier(&token.text));
    let mut users = Vec::new();
    for symbol in symbols.filter(|symbol| names::parts(&symbol.text).len() > 1) {
        files.extend(repository.definers(&symbol.text).filter(|file| is_product(file)));
        users.extend(repository.files_with(&symbol.text).filter(|file| is_product(file)));
    }
    let is_measure = |word: &str| names::parts(word).iter().any(|part| part == measure);
    let (settings, mut lines) = settings_in(inquiry, &files, is_measure);
    if settings.is_empty() || users.len() > FILES_READ {
        return None;
    }
    // A caller may pass another value.
    lines += &settings_in(inquiry, &users, |word| {
        is_measure(word) || note.tokens.iter().any(|it| it.form == Form::Code && it.text == word)
    })
    .1;
    Some((settings, lines))
}

fn settings_in(inquiry: &Inquiry<'_>, files: &[&Entry], is_wanted: impl Fn(&str) -> bool) -> (Vec<Setting>, String) {
    let (mut settings, mut wanted_lines) = (Vec::new(), String::new());
    for file in files {
        let text = product_text(inquiry, file);
        let lines: Vec<_> = text.lines().collect();
        for (index, line) in lines.iter().enumerate() {
            if !line.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').any(&is_wanted) {
                continue;
            }
            // A fallback or a comment often stands on the next line.
            wanted_lines.extend(lines[index..lines.len().min(index + 2)].iter().flat_map(|line| [line, "\n"]));
            // A sample of settings shows what may be set, and not what is.
            for found in SETTING.captures_iter(line).filter(|_| file.role == Role::Code) {
                let is_secret = names::parts(&found[1]).iter().any(|part| SECRET.has(part)) && found[2].len() > 3;
                if is_wanted(&found[1]) && !is_secret && !found[2].trim_matches(['0', '.']).is_empty() {
                    let place = format!("{}:{}", file.path, index + 1);
                    settings.push(Setting { name: found[1].into(), written: found[2].into(), place });
                }
            }
        }
    }
    (settings, wanted_lines)
}

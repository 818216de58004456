//! Numbers, in digits or in words, with their units.

use std::ops::Range;
use std::sync::LazyLock;

use bytesize::ByteSize;
use jiff::{Span, SpanRelativeTo, Unit};
use regex::Regex;
use text2num::{Language, text2digits};

use super::Value;

/// "Two hundred and twenty-five thousand" is about as long as people spell out.
const NUMBER_WORDS: usize = 6;

#[derive(Clone, Debug)]
pub(super) struct Amount {
    dimension: Dimension,
    /// In the dimension's own unit.
    size: f64,
    /// The number as it is written, before its unit.
    face: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Dimension {
    Count,
    Percent,
    Seconds,
    /// Months differ in length, so they are not counted in seconds.
    Months,
    Bytes,
    BytesASecond,
}

impl Amount {
    pub fn equals(&self, other: &Self) -> bool {
        self.dimension == other.dimension && (self.size - other.size).abs() <= self.size.abs() * 1e-12
    }

    /// A unit may stand apart from its number, as in a table, so a bare number is taken at its face.
    pub fn is_given_by(&self, other: &Self) -> bool {
        self.equals(other)
            || (self.face == other.face && [self, other].iter().any(|it| it.dimension == Dimension::Count))
    }

    /// The number that says this amount in the other's unit, if the two have different units of one kind.
    pub fn in_unit_of(&self, other: &Self) -> Option<f64> {
        let (our_unit, their_unit) = (self.size / self.face, other.size / other.face);
        let number = (self.size / their_unit * 1e3).round() / 1e3;
        (self.dimension == other.dimension && our_unit != their_unit && number.is_normal()).then_some(number)
    }

    pub fn is_count_of(&self, number: Option<i16>) -> bool {
        self.dimension == Dimension::Count && number.is_some_and(|number| self.size == f64::from(number))
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        const MONTH_SECONDS: f64 = 30.44 * 86_400.0;
        let is_near = |ratio: f64| (0.9..1.1).contains(&ratio);
        match (self.dimension, other.dimension) {
            // "A month" may well mean four weeks, or 31 days.
            (Dimension::Months, Dimension::Seconds) => !is_near(other.size / (self.size * MONTH_SECONDS)),
            (Dimension::Seconds, Dimension::Months) => other.differs_from(self),
            // People write 64 MB for 64 MiB.
            (Dimension::Bytes, Dimension::Bytes) if self.face == other.face => !is_near(self.size / other.size),
            (ours, theirs) => ours == theirs && !self.equals(other),
        }
    }
}

pub(super) fn find(text: &str) -> Vec<(Range<usize>, Value)> {
    // A word keeps whatever would make its digits part of a name, as in `s390x`, `x86_64` or `1.2.3`.
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\w/]+([.:/][\w]+|,\d{3}\b)*%?").expect("the pattern is valid"));
    let words: Vec<_> = WORD.find_iter(text).map(|word| word.range()).collect();
    let (mut found, mut next) = (Vec::<(Range<usize>, Value)>::new(), 0);
    while next < words.len() {
        // The words of one amount have only a space or a hyphen between them.
        let mut run = vec![&text[words[next].clone()]];
        for pair in words[next..].windows(2).take(NUMBER_WORDS + 1) {
            if !matches!(&text[pair[0].end..pair[1].start], " " | "-") {
                break;
            }
            run.push(&text[pair[1].clone()]);
        }
        // The 8 of `UTF-8` belongs to a name, and the 20 of `10-20` does not.
        let before = text[..words[next].start].strip_suffix('-');
        let is_in_name = before.is_some_and(|before| before.ends_with(char::is_alphabetic));
        // In "$30 a month" and "twice a week", the last words give a rate.
        let follows_amount = found.last().is_some_and(|(last, _)| last.end >= words[next.saturating_sub(2)].end);
        let is_rate = ["a", "an"].contains(&run[0])
            && (follows_amount || ["once ", "twice "].iter().any(|word| text[..words[next].start].ends_with(word)));
        match read(&run) {
            Some((amount, length)) if !is_in_name && !is_rate => {
                found.push((words[next].start..words[next + length - 1].end, Value::Amount(amount)));
                next += length;
            }
            _ => next += 1,
        }
    }
    found
}

/// The amount with which `words` start, and how many of them it takes.
fn read(words: &[&str]) -> Option<(Amount, usize)> {
    let (digits, suffix) =
        words[0].split_at(words[0].find(|it: char| !matches!(it, '0'..='9' | '.' | ',')).unwrap_or(words[0].len()));
    if !digits.is_empty() && !suffix.is_empty() {
        let face = digits.replace(',', "").parse().ok()?;
        if suffix.strip_prefix('/').is_some_and(|unit| unit.starts_with(char::is_alphabetic)) {
            return Some((Amount { dimension: Dimension::Count, size: face, face }, 1));
        }
        // One word may hold several units, as `1h30m` does.
        let whole = duration(words[0]).map(|(dimension, size)| Amount { dimension, size, face });
        return whole.or_else(|| with_unit(face, suffix)).map(|amount| (amount, 1));
    }
    let (face, length) = if digits.is_empty() { spelt(words)? } else { in_digits(digits, words.get(1))? };
    if let Some(amount) = words.get(length).and_then(|unit| with_unit(face, unit)) {
        return Some((amount, length + 1));
    }
    // "Three quarters" is left to the model, which reads fractions well.
    if words.get(length).is_some_and(|word| ["quarters", "thirds", "fifths", "tenths"].contains(word)) {
        return None;
    }
    // With no unit, "a" and "one" are seldom numbers. Version 1.10 is not 1.1, and long ids may round to one float.
    let is_number = if digits.is_empty() {
        face > 1.0
    } else {
        length > 1 || (face.to_string() == digits.replace(',', "").trim_end_matches(".00") && face < 1e11)
    };
    is_number.then_some((Amount { dimension: Dimension::Count, size: face, face }, length))
}

fn in_digits(digits: &str, next: Option<&&str>) -> Option<(f64, usize)> {
    let number: f64 = digits.replace(',', "").parse().ok()?;
    Some(match next.and_then(|word| spelt(&[word])) {
        Some((multiple @ 100.0.., _)) => (number * multiple, 2),
        _ => (number, 1),
    })
}

fn spelt(words: &[&str]) -> Option<(f64, usize)> {
    let lower: Vec<_> = words.iter().take(NUMBER_WORDS).map(|word| word.to_lowercase()).collect();
    let is_article = |word: &str| matches!(word, "a" | "an");
    // "A second" is more often the one after the first.
    if is_article(&lower[0]) && lower.get(1).is_some_and(|unit| unit.len() > 2 && unit != "second") {
        return Some((1.0, 1));
    }
    if lower[0] == "half" && lower.get(1).is_some_and(|word| is_article(word)) {
        return Some((0.5, 2));
    }
    let number = |length: usize| text2digits(&lower[..length].join(" "), &Language::english()).ok()?.parse().ok();
    number(1)?;
    (1..=lower.len())
        .rev()
        .filter(|length| lower[length - 1] != "and")
        .find_map(|length| Some((number(length)?, length)))
}

fn with_unit(face: f64, unit: &str) -> Option<Amount> {
    let (dimension, size) = match unit {
        "%" | "percent" => (Dimension::Percent, 1.0),
        "k" | "K" => (Dimension::Count, 1e3),
        _ if !unit.starts_with(char::is_alphabetic) => return None,
        _ => duration(&format!("1 {unit}")).or_else(|| data(unit))?,
    };
    Some(Amount { dimension, size: size * face, face })
}

fn duration(text: &str) -> Option<(Dimension, f64)> {
    let span: Span = text.parse().ok()?;
    match i32::from(span.get_years()) * 12 + span.get_months() {
        0 => Some((Dimension::Seconds, span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())).ok()?)),
        months => Some((Dimension::Months, months.into())),
    }
}

/// The library knows the prefixes, but not that `Mb` counts bits where `MB` counts bytes.
fn data(unit: &str) -> Option<(Dimension, f64)> {
    let (dimension, unit) = match unit.strip_suffix("/s").or_else(|| unit.strip_suffix("ps")) {
        Some(unit) => (Dimension::BytesASecond, unit),
        None => (Dimension::Bytes, unit),
    };
    let word = unit.trim_end_matches('s');
    let (prefix, is_bits) = match (word.strip_suffix("byte"), word.strip_suffix("bit")) {
        (Some(prefix), _) => (prefix, false),
        // "64-bit" is no size.
        (_, Some(prefix)) if !prefix.is_empty() => (prefix, true),
        _ => {
            let prefix = unit.strip_suffix(['b', 'B']).filter(|prefix| (1..=2).contains(&prefix.len()))?;
            (
                prefix,
                unit.ends_with('b') && (dimension == Dimension::BytesASecond || prefix.starts_with(char::is_uppercase)),
            )
        }
    };
    let short = match prefix.len() {
        0..=2 => prefix.to_owned(),
        _ if prefix.ends_with("bi") => format!("{}i", prefix.get(..1)?),
        _ if ["kilo", "mega", "giga", "tera", "peta"].contains(&prefix) => prefix[..1].to_owned(),
        _ => return None,
    };
    let bytes = format!("1 {short}B").parse::<ByteSize>().ok()?.as_u64() as f64;
    Some((dimension, if is_bits { bytes / 8.0 } else { bytes }))
}

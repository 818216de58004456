//! Arithmetic that the models cannot do: to them, 120 seconds contradicts two minutes.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

const SMALL_NUMBERS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen \
    fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const MULTIPLES: [(&str, f64); 4] = [("hundred", 1e2), ("thousand", 1e3), ("million", 1e6), ("billion", 1e9)];
const UNITS: [(&str, Dimension, f64); 15] = [
    ("ms millisecond", Dimension::Time, 0.001),
    ("s sec second", Dimension::Time, 1.0),
    ("min minute", Dimension::Time, 60.0),
    ("h hr hour", Dimension::Time, 3600.0),
    ("day", Dimension::Time, 86_400.0),
    ("week", Dimension::Time, 604_800.0),
    ("month", Dimension::Calendar, 1.0),
    ("year", Dimension::Calendar, 12.0),
    ("byte", Dimension::Size, 1.0),
    ("kb kilobyte", Dimension::Size, 1e3),
    ("mb megabyte", Dimension::Size, 1e6),
    ("gb gigabyte", Dimension::Size, 1e9),
    ("kib kibibyte", Dimension::Size, 1024.0),
    ("mib mebibyte", Dimension::Size, 1_048_576.0),
    ("gib gibibyte", Dimension::Size, 1_073_741_824.0),
];

#[derive(Clone, Copy, PartialEq)]
enum Dimension {
    Count,
    Time,
    Calendar,
    Size,
}

struct Quantity {
    span: Range<usize>,
    dimension: Dimension,
    amount: f64,
}

/// `text`, with each quantity that `source` also holds written as `source` writes it.
pub(crate) fn restate(text: &str, source: &str) -> String {
    let (known, mut restated) = (quantities(source), text.to_owned());
    for ours in quantities(text).into_iter().rev() {
        let mut equals = known.iter().filter(|theirs| theirs.equals(&ours)).map(|theirs| &source[theirs.span.clone()]);
        if let Some(spelling) = equals.clone().next().filter(|_| equals.all(|other| other != &text[ours.span.clone()]))
        {
            restated.replace_range(ours.span, spelling);
        }
    }
    restated
}

/// Whether `source` holds every quantity of `text`.
pub(crate) fn are_all_in(text: &str, source: &str) -> bool {
    let known = quantities(source);
    // A unit may stand apart from its number, as in a table, so a bare number is taken at its face.
    let is_known = |ours: &Quantity| {
        let face = text[ours.span.clone()].split([' ', '-']).next();
        let is_bare = |theirs: &Quantity| Some(&source[theirs.span.clone()]) == face;
        known.iter().any(|theirs| {
            theirs.equals(ours)
                || is_bare(theirs)
                || source[theirs.span.clone()].split(' ').next() == Some(&text[ours.span.clone()])
        })
    };
    quantities(text).iter().all(is_known)
}

impl Quantity {
    fn equals(&self, other: &Self) -> bool {
        self.dimension == other.dimension && (self.amount - other.amount).abs() <= self.amount * 1e-12
    }
}

fn quantities(text: &str) -> Vec<Quantity> {
    let (mut words, mut found) = (text.unicode_word_indices().peekable(), Vec::new());
    while let Some((start, word)) = words.next() {
        let (digits, suffix) = word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()));
        let number = if digits.is_empty() { spelt(word) } else { in_digits(digits) };
        let Some(mut amount) = number else { continue };
        let (mut end, mut measure) = (start + word.len(), None);
        if !digits.is_empty() && !suffix.is_empty() {
            let Some(attached) = unit(suffix) else { continue };
            measure = Some(attached);
        }
        while let Some(&(at, next)) =
            words.peek().filter(|(at, _)| measure.is_none() && matches!(&text[end..*at], " " | "-"))
        {
            let multiple = MULTIPLES.iter().find(|(name, _)| next.eq_ignore_ascii_case(name));
            let ones =
                spelt(next).filter(|ones| digits.is_empty() && *ones < 10.0 && amount >= 20.0 && amount % 10.0 == 0.0);
            match (multiple, ones, unit(next)) {
                (Some((_, multiple)), ..) => amount *= multiple,
                (_, Some(ones), _) => amount += ones,
                (.., Some(unit)) => measure = Some(unit),
                _ => break,
            }
            end = at + next.len();
            words.next();
        }
        // Alone, "one" is seldom a number.
        if !text[start..end].eq_ignore_ascii_case("one") {
            let (dimension, size) = measure.unwrap_or((Dimension::Count, 1.0));
            found.push(Quantity { span: start..end, dimension, amount: amount * size });
        }
    }
    found
}

/// Versions 1.10 and 1.1 differ, and so may long ids that round to one float: those stay words.
fn in_digits(digits: &str) -> Option<f64> {
    let digits = digits.replace(',', "");
    digits.parse::<f64>().ok().filter(|number| number.to_string() == digits && *number < 1e11)
}

fn spelt(word: &str) -> Option<f64> {
    let place = |list: &str| list.split(' ').position(|name| word.eq_ignore_ascii_case(name));
    place(SMALL_NUMBERS).or_else(|| Some(20 + 10 * place(TENS)?)).map(|number| number as f64)
}

fn unit(word: &str) -> Option<(Dimension, f64)> {
    let word = word.to_lowercase();
    let is_named = |name: &str| name == word || (name.len() > 1 && word.strip_suffix('s') == Some(name));
    UNITS.iter().find(|(names, ..)| names.split(' ').any(is_named)).map(|&(_, dimension, size)| (dimension, size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_quantities_are_restated() {
        for (text, source, restated, is_found) in [
            ("waits two minutes, twice", "after 120 seconds", "waits 120 seconds, twice", true),
            ("twenty-five tries in 1.5 s", "25 tries, 1500ms", "25 tries in 1500ms", true),
            ("2 KiB and 10,000 rows", "2048 bytes, ten thousand rows", "2048 bytes and ten thousand rows", true),
            ("120 minutes", "120 seconds", "120 minutes", false),
            ("three tries", "5 tries", "three tries", false),
            ("version 1.1", "version 1.10", "version 1.1", false),
            ("one of 30 seconds", "seconds: 30", "one of 30 seconds", true),
        ] {
            assert_eq!((restate(text, source).as_str(), are_all_in(text, source)), (restated, is_found));
        }
    }
}

//! The parts of a text that have no synonyms: amounts, dates, times of day, names and code.
//!
//! A model reads them by their looks. To it `C++` is much like `C`, and two minutes contradicts 120 seconds. So they
//! are found and compared here, and the model is left with the prose.

mod amount;
mod moment;
mod spelling;
#[cfg(test)]
mod tests;

use std::mem::discriminant;
use std::ops::Range;

use amount::Amount;
use moment::{Day, TimeOfDay};

#[derive(Clone, Debug)]
pub struct Literal<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
    value: Value,
}

#[derive(Clone, Debug)]
enum Value {
    Amount(Amount),
    Day(Day),
    Time(TimeOfDay),
    /// An identifier, flag, path or version, in which every symbol and the case of every letter counts.
    Code,
    /// Capitalised words, or plain words in backticks.
    Name,
    /// A plain word that another text has only as a part of a longer one.
    NearMiss,
}

/// In order, and none inside another.
pub fn find(text: &str) -> Vec<Literal<'_>> {
    let mut found = Vec::<Literal<'_>>::new();
    for (span, value) in [moment::find(text), amount::find(text), spelling::find(text)].concat() {
        if !found.iter().any(|other| other.overlaps(&span)) {
            found.push(Literal { text: &text[span.clone()], span, value });
        }
    }
    found.sort_by_key(|literal| literal.span.start);
    found
}

/// The two texts with their values written alike. What both hold is spelt in `source` as `text` spells it, and an
/// amount that only `text` holds is given in the unit that `source` uses.
pub fn align(source: &str, text: &str) -> (String, String) {
    let (theirs, ours) = (find(source), find(text));
    let (mut source, mut text) = (source.to_owned(), text.to_owned());
    for their in theirs.iter().rev() {
        if ours.iter().all(|our| our.text != their.text)
            && let Some(our) = ours.iter().find(|our| our.equals(their))
        {
            source.replace_range(their.span.clone(), our.text);
        }
    }
    for our in ours.iter().rev().filter(|our| !theirs.iter().any(|their| our.is_given_by(their))) {
        if let Some(converted) = theirs.iter().find(|their| our.is_rival_of(their)).and_then(|it| our.in_unit_of(it)) {
            text.replace_range(our.span.clone(), &converted);
        }
    }
    (with_months_named(&source), with_months_named(&text))
}

/// A model takes 2031-07-09 for the 7th of September as readily as for the 9th of July.
fn with_months_named(text: &str) -> String {
    let mut named = text.to_owned();
    for (span, value) in moment::find(text).into_iter().rev() {
        if let Value::Day(day) = value
            && !text[span.clone()].contains(char::is_alphabetic)
            && let Some(words) = day.in_words()
        {
            named.replace_range(span, &words);
        }
    }
    named
}

/// The literals of `text` that `source` does not hold. Among them is any plain word that `source` has only as a part
/// of a longer name, as `ledger-edge-dev` has `ledger-edge`.
pub fn missing<'a>(text: &'a str, source: &str) -> Vec<Literal<'a>> {
    let (theirs, ours) = (find(source), find(text));
    let mut missing = Vec::new();
    for span in spelling::near_misses(text, source) {
        if !ours.iter().any(|our| our.overlaps(&span)) {
            missing.push(Literal { text: &text[span.clone()], span, value: Value::NearMiss });
        }
    }
    for our in ours {
        if !our.is_spelt_in(source) && !theirs.iter().any(|their| our.is_given_by(their)) {
            missing.push(our);
        }
    }
    missing
}

impl Literal<'_> {
    /// An amount, a date or a time.
    pub fn is_value(&self) -> bool {
        matches!(self.value, Value::Amount(_) | Value::Day(_) | Value::Time(_))
    }

    /// A word, rather than a value or a piece of code.
    pub(crate) fn is_name(&self) -> bool {
        matches!(self.value, Value::Name)
    }

    /// Whether `source` has it as it is written here.
    pub fn is_spelt_in(&self, source: &str) -> bool {
        match self.value {
            Value::Name => spelling::holds_name(source, self.text),
            _ => spelling::holds_code(source, self.text),
        }
    }

    /// Whether the other could stand in its place, and is certainly something else.
    pub(crate) fn is_rival_of(&self, other: &Literal<'_>) -> bool {
        match (&self.value, &other.value) {
            (Value::Amount(ours), Value::Amount(theirs)) => ours.differs_from(theirs),
            (Value::Day(ours), Value::Day(theirs)) => !ours.takes_in(theirs) && !theirs.takes_in(ours),
            (Value::Time(ours), Value::Time(theirs)) => ours.differs_from(theirs),
            _ => !self.is_value() && !other.is_value() && !self.text.eq_ignore_ascii_case(other.text),
        }
    }

    /// Whether the two are rivals of the very same kind.
    pub(crate) fn could_swap_with(&self, other: &Literal<'_>) -> bool {
        discriminant(&self.value) == discriminant(&other.value) && self.is_rival_of(other)
    }

    /// Whether the two are of one kind, and nobody can tell from the texts if they are the same: 15:00 and 15:00 CET.
    pub(crate) fn is_perhaps(&self, other: &Literal<'_>) -> bool {
        let is_moment =
            matches!((&self.value, &other.value), (Value::Day(_), Value::Day(_)) | (Value::Time(_), Value::Time(_)));
        is_moment && !self.is_rival_of(other)
    }

    /// Whether a model might take one of `others` for it.
    pub(crate) fn has_double_among(&self, others: &[Literal<'_>]) -> bool {
        matches!(self.value, Value::NearMiss) || others.iter().any(|other| spelling::look_alike(self.text, other.text))
    }

    fn is_given_by(&self, other: &Literal<'_>) -> bool {
        match (&self.value, &other.value) {
            (Value::Amount(ours), Value::Amount(theirs)) => ours.is_given_by(theirs),
            (Value::Amount(ours), Value::Day(theirs)) => ours.is_count_of(theirs.year),
            (Value::Day(ours), Value::Day(theirs)) => ours.takes_in(theirs),
            _ => self.equals(other),
        }
    }

    fn equals(&self, other: &Literal<'_>) -> bool {
        match (&self.value, &other.value) {
            (Value::Amount(ours), Value::Amount(theirs)) => ours.equals(theirs),
            (Value::Day(ours), Value::Day(theirs)) => ours == theirs,
            (Value::Time(ours), Value::Time(theirs)) => ours == theirs,
            _ => false,
        }
    }

    fn in_unit_of(&self, other: &Literal<'_>) -> Option<String> {
        let (Value::Amount(ours), Value::Amount(theirs)) = (&self.value, &other.value) else { return None };
        let unit = other.text.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.' || it == ',');
        let has_one_unit = unit.len() < other.text.len() && !unit.contains(char::is_numeric);
        has_one_unit.then_some(format!("{}{unit}", ours.in_unit_of(theirs)?))
    }

    fn overlaps(&self, span: &Range<usize>) -> bool {
        self.span.start < span.end && span.start < self.span.end
    }
}

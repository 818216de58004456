//! The parts of a text that have no synonyms: amounts, dates, times of day, names and code.
//!
//! A model reads them by their looks. To it `C++` is much like `C`, and two minutes contradicts 120 seconds. So they
//! are found and compared here, and the model is left with the prose.

mod amount;
mod moment;
mod spelling;
#[cfg(test)]
mod tests;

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
    /// A capitalised word.
    Name,
}

/// In order, and none inside another.
pub fn find(text: &str) -> Vec<Literal<'_>> {
    let mut found = Vec::<Literal<'_>>::new();
    for (span, value) in [moment::find(text), amount::find(text), spelling::find(text)].concat() {
        if found.iter().all(|other| other.span.end <= span.start || span.end <= other.span.start) {
            found.push(Literal { text: &text[span.clone()], span, value });
        }
    }
    found.sort_by_key(|literal| literal.span.start);
    found
}

/// `text`, with each amount, date and time that `model` also holds written as `model` writes it.
pub fn restate(text: &str, model: &str) -> String {
    let (known, mut restated) = (find(model), text.to_owned());
    for ours in find(text).iter().rev() {
        let equals: Vec<_> = known.iter().filter(|theirs| theirs.is_value() && theirs.equals(ours)).collect();
        if !equals.is_empty() && equals.iter().all(|theirs| theirs.text != ours.text) {
            restated.replace_range(ours.span.clone(), equals[0].text);
        }
    }
    restated
}

/// The literals of `text` that `source` does not hold. Among them is any plain word that `source` has only as a part
/// of a longer name, as `ledger-edge-dev` has `ledger-edge`.
pub fn missing<'a>(text: &'a str, source: &str) -> Vec<Literal<'a>> {
    let (known, mut missing) = (find(source), find(text));
    let near_misses = spelling::near_misses(text, source);
    let is_plain =
        |span: &Range<usize>| missing.iter().all(|it| it.span.end <= span.start || span.end <= it.span.start);
    let plain: Vec<_> = near_misses.into_iter().filter(is_plain).collect();
    missing.retain(|ours| match &ours.value {
        Value::Amount(amount) => {
            !known.iter().any(|theirs| match &theirs.value {
                Value::Amount(theirs) => amount.is_given_by(theirs),
                Value::Day(day) => amount.is_count_of(day.year),
                _ => false,
            }) && !spelling::holds_code(source, ours.text)
        }
        Value::Day(day) => {
            !known.iter().any(|theirs| matches!(&theirs.value, Value::Day(theirs) if day.takes_in(theirs)))
        }
        Value::Time(_) => !known.iter().any(|theirs| theirs.equals(ours)),
        Value::Code => !spelling::holds_code(source, ours.text),
        Value::Name => !spelling::holds_name(source, ours.text),
    });
    missing.extend(plain.into_iter().map(|span| Literal { text: &text[span.clone()], span, value: Value::Code }));
    missing
}

impl Literal<'_> {
    /// An amount, a date or a time.
    pub fn is_value(&self) -> bool {
        !matches!(self.value, Value::Code | Value::Name)
    }

    pub fn is_name(&self) -> bool {
        matches!(self.value, Value::Name)
    }

    /// Whether the other could stand in its place, and is certainly something else.
    pub fn is_rival_of(&self, other: &Literal<'_>) -> bool {
        match (&self.value, &other.value) {
            (Value::Amount(ours), Value::Amount(theirs)) => ours.differs_from(theirs),
            (Value::Day(ours), Value::Day(theirs)) => !ours.takes_in(theirs) && !theirs.takes_in(ours),
            (Value::Time(ours), Value::Time(theirs)) => ours.differs_from(theirs),
            (Value::Code | Value::Name, Value::Code | Value::Name) => !self.text.eq_ignore_ascii_case(other.text),
            _ => false,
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
}

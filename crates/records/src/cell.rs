//! Values as people type them into a spreadsheet.

use credence_protocol::{Fraction, Invalid, Name, Vote};

fn look_up<T: Copy>(cell: &str, words: &[(&str, T)]) -> Option<T> {
    words.iter().find(|(word, _)| cell.eq_ignore_ascii_case(word)).map(|&(_, value)| value)
}

pub(crate) fn boolean(cell: &str) -> Result<bool, Invalid> {
    look_up(cell, &[("true", true), ("false", false), ("yes", true), ("no", false), ("1", true), ("0", false)])
        .ok_or_else(|| Invalid::new(format!("{cell:?} is neither true nor false")))
}

pub(crate) fn vote(cell: &str) -> Result<Vote, Invalid> {
    let words = [
        ("confirm", Vote::Confirm),
        ("contradict", Vote::Contradict),
        ("unable", Vote::Unable),
        ("context-mismatch", Vote::ContextMismatch),
    ];
    look_up(cell, &words).ok_or_else(|| {
        Invalid::new(format!("{cell:?} is not a vote: write confirm, contradict, context-mismatch or unable"))
    })
}

/// No fraction has thousands, so a comma can only be the decimal mark.
pub(crate) fn fraction(cell: &str) -> Result<Fraction, Invalid> {
    let (digits, whole) = cell.strip_suffix('%').map_or((cell, 1.0), |digits| (digits.trim_end(), 100.0));
    let number = digits.replacen(',', ".", 1).parse::<f64>().ok();
    number
        .and_then(|number| Fraction::try_from(number / whole).ok())
        .ok_or_else(|| Invalid::new(format!("{cell:?} is not a number from 0 to 1: write it like 0.9 or 90%")))
}

pub(crate) fn seconds(cell: &str) -> Result<u32, Invalid> {
    // A column with empty cells comes out of a data frame as `30.0`.
    let digits = cell.strip_suffix(".0").or(cell.strip_suffix(",0")).unwrap_or(cell);
    digits.parse().map_err(|_| Invalid::new(format!("{cell:?} is not a whole number of seconds, like 30")))
}

/// Also reads a list as a data frame prints it, `['a', 'b']`: a tag left in brackets would not raise the stakes.
pub(crate) fn tags(cell: &str) -> Result<Vec<Name>, Invalid> {
    let list = cell.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(cell);
    items(list, &[',', ';', '|', '\n']).map(|tag| Name::new(tag.trim_matches(['\'', '"']))).collect()
}

pub(crate) fn items<'a>(cell: &'a str, separators: &'a [char]) -> impl Iterator<Item = &'a str> {
    cell.split(separators).map(str::trim).filter(|item| !item.is_empty())
}

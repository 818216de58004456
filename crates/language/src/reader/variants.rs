//! Statements that differ from a given one in a known way.

use std::cmp::Reverse;
use std::ops::Range;

use crate::literal::{self, Literal};
use crate::words;

/// Words that say which of two things prevails, each with the words for the opposite.
const PRECEDENCE: [(&str, &str); 10] = [
    ("overrides", "is overridden by"),
    ("override", "are overridden by"),
    ("overwrites", "is overwritten by"),
    ("overwrite", "are overwritten by"),
    ("precedence over", "second place to"),
    ("priority over", "second place to"),
    ("beats", "loses to"),
    ("beat", "lose to"),
    ("wins", "loses"),
    ("win", "lose"),
];
const COMPARISONS: [(&str, &str); 4] =
    [("before", "after"), ("more than", "less than"), ("higher", "lower"), ("longer than", "shorter than")];

pub(super) fn states_precedence(statement: &str) -> bool {
    converse(statement, &PRECEDENCE).is_some()
}

/// The statement with two of its roles swapped. A source that "entails" one of these too was not understood.
pub(super) fn with_roles_swapped(statement: &str) -> Vec<String> {
    let reversed = converse(statement, &PRECEDENCE).or_else(|| converse(statement, &COMPARISONS));
    swapped_literals(statement).into_iter().chain(reversed).collect()
}

/// The last two literals of one kind, since the first is often only the name of the product.
fn swapped_literals(statement: &str) -> Option<String> {
    let literals = literal::find(statement);
    for (place, second) in literals.iter().enumerate().rev() {
        let Some(first) = literals[..place].iter().rfind(|first| first.could_swap_with(second)) else { continue };
        let between = &statement[first.span.end..second.span.start];
        // "A and B" says the same as "B and A", and a word of a command cannot take the place of a name.
        let is_one_quoted = between.matches('`').count() % 2 == 1;
        if !is_one_quoted && words::words(between).iter().any(|word| !word.is_in("and or nor the a an")) {
            let (before, after) = (&statement[..first.span.start], &statement[second.span.end..]);
            return Some([before, second.text, between, first.text, after].concat());
        }
    }
    None
}

fn converse(statement: &str, opposites: &[(&str, &str)]) -> Option<String> {
    let mut both_ways = opposites.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
    both_ways.find_map(|(phrase, opposite)| Some(replaced(statement, words::find(statement, phrase)?, opposite)))
}

/// The statement with `odd` replaced by each literal of the source that could stand there. Those come first that have
/// the same neighbours.
pub(super) fn with_rivals(source: &str, statement: &str, odd: &Literal<'_>) -> Vec<String> {
    let wanted = neighbours(statement, odd);
    let mut rivals = literal::missing(source, statement);
    rivals.retain(|rival| odd.is_rival_of(rival));
    rivals
        .sort_by_cached_key(|rival| Reverse(neighbours(source, rival).iter().filter(|it| wanted.contains(it)).count()));
    let mut variants = Vec::new();
    for rival in rivals {
        let variant = replaced(statement, odd.span.clone(), rival.text);
        if !variants.contains(&variant) {
            variants.push(variant);
        }
    }
    variants
}

fn neighbours(text: &str, literal: &Literal<'_>) -> Vec<String> {
    /// About a clause on each side.
    const STEMS: usize = 4;
    let (before, after) = (words::stems(&text[..literal.span.start]), words::stems(&text[literal.span.end..]));
    before.into_iter().rev().take(STEMS).chain(after.into_iter().take(STEMS)).collect()
}

/// The statement as one more fact beside the source. "Separately" leaves the model the most room to object, so it
/// is only for a statement that gives another value in nearly the source's own words.
pub(super) fn as_further_fact(statement: &str, gives_one_value: bool) -> Vec<String> {
    let mut offers =
        vec![format!("In addition, {statement}"), format!("{} as well.", statement.trim_end_matches(['.', '!']))];
    if gives_one_value {
        offers.insert(0, format!("Separately, {statement}"));
    }
    offers
}

fn replaced(text: &str, span: Range<usize>, with: &str) -> String {
    [&text[..span.start], with, &text[span.end..]].concat()
}

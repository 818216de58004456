//! What a search looks for.

use crate::words::is_unspaced;
use crate::{Form, stem, words};

/// English words that say nothing of a query's subject, and the halves of their contractions.
const FILLERS: &str = "a about am an and any are arent as at be been being by can cant could d did didnt do does \
    doesnt dont for from had has have he her him his how i if im in into is isnt it its ive ll m me my of on or our re \
    s she should so t than that the their them then there these they this those to us ve was wasnt we were what when \
    where which who whom whose why with would you your";
/// A shorter prefix would match much of any vocabulary.
const SHORTEST_PREFIX: usize = 2;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Query {
    /// Distinct, in the order written. Fillers such as "the" are among them only if there is nothing else.
    pub stems: Vec<String>,
    /// Starts of [`words`]. Each counts like one more stem.
    pub prefixes: Vec<String>,
    /// A text must hold each of these. Their words are among the stems too.
    pub phrases: Vec<Phrase>,
    /// Whether anything stands outside the phrases.
    pub has_loose_words: bool,
}

/// Stems that must follow one another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phrase(Vec<String>);

impl Query {
    /// For text that was not written as a query: no character of it is an operator.
    pub fn literal(text: &str) -> Self {
        let (telling, fillers) = sought(text);
        let stems = if telling.is_empty() { fillers } else { telling };
        Self { has_loose_words: !stems.is_empty(), stems, ..Self::default() }
    }

    /// Reads `"a phrase"` and `prefix*`. Nothing is an error: a stray quotation mark or star is ignored.
    pub fn parse(text: &str) -> Self {
        let (mut query, mut plain) = (Self::default(), String::new());
        let mut pieces = text.split(['"', '“', '”']).enumerate().peekable();
        while let Some((place, piece)) = pieces.next() {
            let is_quoted = place % 2 == 1 && pieces.peek().is_some();
            if is_quoted {
                let phrase = plain_stems(piece);
                if !phrase.is_empty() {
                    query.phrases.push(Phrase(phrase));
                }
                plain.extend([piece, " "]);
                continue;
            }
            for token in piece.split_whitespace() {
                query.has_loose_words |= token.contains(char::is_alphanumeric);
                match prefix_in(token) {
                    Some(prefix) if query.prefixes.contains(&prefix) => {}
                    Some(prefix) => query.prefixes.push(prefix),
                    None => plain.extend([token, " "]),
                }
            }
        }
        let (telling, fillers) = sought(&plain);
        query.stems = if telling.is_empty() && query.prefixes.is_empty() { fillers } else { telling };
        query
    }
}

impl Phrase {
    pub fn stems(&self) -> &[String] {
        &self.0
    }

    /// Whether `text` holds every one of `phrases`.
    pub fn are_all_in(phrases: &[Self], text: &str) -> bool {
        let stems = plain_stems(text);
        phrases.iter().all(|Self(phrase)| stems.windows(phrase.len()).any(|run| run == phrase))
    }
}

fn plain_stems(text: &str) -> Vec<String> {
    let mut stems = Vec::new();
    words(text, |word, form| {
        if form == Form::Plain {
            stems.push(stem(word).into_owned());
        }
    });
    stems
}

/// The whole of a compound, so that `fetchInv*` is not any word that starts with "inv". Stars on both sides are
/// Markdown's emphasis.
fn prefix_in(token: &str) -> Option<String> {
    let start = token.strip_suffix('*').filter(|start| !start.contains('*') && !start.contains(is_unspaced))?;
    let mut whole = String::new();
    words(start, |word, form| {
        if form != Form::Broader {
            whole = word.into();
        }
    });
    (whole.chars().count() >= SHORTEST_PREFIX).then_some(whole)
}

/// The distinct stems that tell of a subject, and those of the fillers.
fn sought(text: &str) -> (Vec<String>, Vec<String>) {
    let (mut telling, mut fillers) = (Vec::new(), Vec::new());
    let mut seen = std::collections::HashSet::new();
    for token in text.split_whitespace() {
        // "US" and "IT" are names.
        let is_acronym = token.chars().filter(char::is_ascii_uppercase).count() > 1;
        for word in sought_words(token) {
            let is_filler = !is_acronym && FILLERS.split(' ').any(|filler| filler == word);
            let stem = stem(&word).into_owned();
            if seen.insert((is_filler, stem.clone())) {
                if is_filler { fillers.push(stem) } else { telling.push(stem) }
            }
        }
    }
    (telling, fillers)
}

fn sought_words(token: &str) -> Vec<String> {
    let mut found = Vec::<String>::new();
    let is_character = |word: &String| word.starts_with(is_unspaced) && word.chars().count() == 1;
    words(token, |word, form| {
        // Unspaced text is sought by its pairs, so that 大阪 does not find every 大.
        if form == Form::Joined && word.starts_with(is_unspaced) {
            for _ in word.chars() {
                found.pop_if(|last| is_character(last));
            }
        }
        if form != Form::Broader {
            found.push(word.into());
        }
    });
    // "Don't" is not about Don.
    if token.contains("n't") || token.contains("n’t") {
        found.drain(..found.len().saturating_sub(1));
    }
    found
}

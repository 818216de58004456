//! Text of the form `Name: observation`, in which memory servers keep what they know of a person or a thing.

use crate::words::{self, Word};

/// A longer label is a part of the sentence, not a name.
const NAME_WORDS: usize = 3;
/// A subject is seldom longer than this.
const SUBJECT_WORDS: usize = 4;

pub struct Observation<'a> {
    /// What it is filed under, if anything.
    pub name: Option<&'a str>,
    /// What it says, as a whole sentence.
    pub sentence: String,
}

impl<'a> Observation<'a> {
    /// "Kim: Speaks Dutch" says that Kim speaks Dutch. "Kim: The pool is full" is filed under Kim, and is about a pool.
    pub fn of(text: &'a str) -> Self {
        let whole = Self { name: None, sentence: text.into() };
        let Some((name, rest)) = text.split_once(": ") else { return whole };
        let (name_words, words) = (words::words(name), words::words(rest));
        let is_name = (1..=NAME_WORDS).contains(&name_words.len()) && name_words.iter().all(Word::is_content);
        let Some(first) = words.first().filter(|first| is_name && rest.starts_with(first.text)) else { return whole };
        let later = &words[1..words.len().min(SUBJECT_WORDS + 1)];
        let is_an_auxiliary = first.is_in("is has was can does doesn't isn't");
        let is_a_person = name.starts_with(char::is_uppercase) && !name.contains('_') && name != "User";
        let lower = format!("{}{}", first.text.to_lowercase(), &rest[first.text.len()..]);
        let sentence = if !rest.starts_with(char::is_uppercase) {
            text.into()
        } else if first.is_in("a an the all our every each") {
            rest.into()
        } else if is_an_auxiliary {
            format!("{name} {lower}")
        } else if let Some(verb) = later.iter().find(|word| word.is_auxiliary()) {
            // "Kim: Birthday is in May" is about Kim's own.
            if is_a_person && verb.is_in("is was") { format!("{name}'s {lower}") } else { rest.into() }
        } else if first.text.ends_with(['s', 'd']) {
            format!("{name} {lower}")
        } else {
            text.into()
        };
        Self { name: Some(name), sentence }
    }
}

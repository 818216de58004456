//! English words and sentences, as far as rules can tell them apart.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

const ARTICLES: &str = "a an the";
const AUXILIARIES: &str = "am are be been being can cannot could did do does had has have is may might must shall \
    should was were will would isn't aren't wasn't weren't don't doesn't didn't can't won't hasn't haven't";
const PRONOUNS: &str = "anyone everyone he her hers him his i it its me my our she that their them there these they this those us we \
    you your";
const LINKS: &str = "about after also and any as at before between but by during each for from how if in into of on \
    or per so some such than then through to via what when where which while who whom whose why with within";
const QUANTIFIERS: &str = "all both every few many most multiple only several";
const NEGATIONS: &str = "cannot neither never no nobody none nor not nothing without";
/// The commonest words of other languages in Latin script. English vocabularies hold many of them, from names and titles.
const FOREIGN: &str = "af al auf aux av che com con da dan das de degli dei del della dem den der des det di die du een \
    ein eine el em en er es est et ett für het ik il im ist jest la las le les los mit na nicht nie niet och og op par \
    para pas por pour que se sie sind sono sont su sur te um un una und une uno van von zu";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word<'a> {
    /// As written, without a possessive.
    pub text: &'a str,
    offset: usize,
    lower: String,
}

pub fn words(text: &str) -> Vec<Word<'_>> {
    let word = |(offset, text)| {
        let text = ["'s", "’s"].iter().find_map(|ending| str::strip_suffix(text, ending)).unwrap_or(text);
        Word { text, offset, lower: text.to_lowercase().replace('’', "'") }
    };
    text.unicode_word_indices().map(word).collect()
}

/// The stems of the words that carry meaning, in order.
pub fn stems(text: &str) -> Vec<String> {
    words(text).iter().filter(|word| word.is_content()).map(Word::stem).collect()
}

pub(crate) fn is_content(word: &str) -> bool {
    words(word).iter().any(Word::is_content)
}

/// Whether a sentence says what something is or has, rather than what someone does.
pub(crate) fn is_a_state(sentence: &str) -> bool {
    words(sentence).windows(2).any(|pair| pair[0].is_auxiliary() && !pair[1].lower.ends_with("ing"))
}

/// Where `text` first has the words of `phrase`, in any letter case.
pub fn find(text: &str, phrase: &str) -> Option<Range<usize>> {
    let (words, wanted) = (words(text), words(phrase));
    let is_match = |run: &&[Word<'_>]| run.iter().zip(&wanted).all(|(ours, theirs)| ours.lower == theirs.lower);
    let run = words.windows(wanted.len().max(1)).find(is_match)?;
    let last = run.get(wanted.len().checked_sub(1)?)?;
    Some(run[0].offset..last.offset + last.text.len())
}

/// Each with its byte offset.
pub fn sentences(text: &str) -> Vec<(usize, &str)> {
    let mut spans = Vec::<Range<usize>>::new();
    for (start, piece) in text.split_sentence_bound_indices() {
        match spans.last_mut() {
            Some(span) if is_unfinished(&text[span.clone()]) => span.end = start + piece.len(),
            _ => spans.push(start..start + piece.len()),
        }
    }
    spans.into_iter().map(|span| (span.start, text[span].trim_end())).filter(|(_, text)| !text.is_empty()).collect()
}

/// The parts of a text that can be checked alone: an answer, or a sentence that refers back, stays with the one before it.
pub fn assertions(text: &str) -> Vec<&str> {
    let stands_alone = |&(start, sentence): &(usize, &str)| {
        let is_an_answer = text[..start].trim_end().ends_with('?');
        start == 0 || !(is_an_answer || words(sentence).iter().any(Word::is_pronoun))
    };
    let starts: Vec<_> = sentences(text).into_iter().filter(stands_alone).map(|(start, _)| start).collect();
    let ends = starts.iter().copied().skip(1).chain([text.len()]);
    starts.iter().zip(ends).map(|(&start, end)| text[start..end].trim_end()).collect()
}

/// The clauses of a sentence that joins several, if each seems to say something alone. Otherwise there are none.
pub fn clauses(sentence: &str) -> Vec<&str> {
    /// A subject, a verb and something more. Fewer words are the last item of a list.
    const LEAST_STEMS: usize = 3;
    let mut clauses = vec![sentence];
    for joint in ["; ", ", and ", ", but ", ", whereas ", ", while ", ", yet "] {
        clauses = clauses.into_iter().flat_map(|clause| clause.split(joint)).collect();
    }
    let refers_back = |clause: &&str| words(clause).iter().any(|word| word.is_in("it its they their them this that"));
    let is_whole = |clause: &&str| stems(clause).len() >= LEAST_STEMS && clause.matches('`').count().is_multiple_of(2);
    if clauses.len() < 2 || !clauses.iter().all(is_whole) || clauses[1..].iter().any(refers_back) {
        return Vec::new();
    }
    clauses
}

/// Unicode's rules also break after an initial or abbreviation, and at the `!` or `?` inside code.
fn is_unfinished(sentence: &str) -> bool {
    let last = sentence.split_whitespace().next_back().unwrap_or_default().trim_start_matches('(');
    let is_initial = last.len() == 2 && last.ends_with('.') && last.starts_with(char::is_uppercase);
    is_initial || has("e.g. i.e. vs. Dr. Mr. Mrs. Ms. St.", last) || !sentence.ends_with(char::is_whitespace)
}

pub(crate) fn is_english(text: &str, is_in_vocabulary: impl Fn(&str) -> bool) -> bool {
    let letters = text.chars().filter(|letter| letter.is_alphabetic());
    let (latin, other): (Vec<_>, Vec<_>) =
        letters.partition(|&letter| matches!(letter, 'A'..='\u{2ff}' | '\u{1e00}'..='\u{1eff}'));
    // A word of another script may be a name. One character of some scripts is a whole word.
    if latin.len() <= 5 * other.len() {
        return false;
    }
    let is_known = |word: &Word<'_>| {
        [&word.lower, &word.stem(), word.lower.trim_end_matches('s')].into_iter().any(&is_in_vocabulary)
    };
    let (mut english, mut foreign) = (0, 0);
    for (place, word) in words(text).iter().enumerate() {
        let is_plain = word.text.chars().all(char::is_lowercase);
        // Dutch, German and Italian have "in" too.
        if word.lower.len() < 2 || word.lower == "in" || !(is_plain || place == 0) {
            continue;
        }
        if has(FOREIGN, &word.lower) {
            foreign += 2;
        } else if !word.is_content() {
            english += if word.lower.len() > 2 { 4 } else { 2 };
        } else if is_plain && word.lower.len() > 3 && is_known(word) {
            english += 2;
        } else if is_plain && (word.lower.len() > 3 || !word.lower.is_ascii()) {
            foreign += if word.lower.is_ascii() { 1 } else { 3 };
        }
    }
    english >= foreign
}

impl Word<'_> {
    pub fn is_content(&self) -> bool {
        // "US" and "IT" are names.
        let is_acronym = self.text.len() > 1 && self.text.chars().all(char::is_uppercase);
        is_acronym
            || ![ARTICLES, AUXILIARIES, PRONOUNS, LINKS, QUANTIFIERS, NEGATIONS].iter().any(|list| self.is_in(list))
    }

    /// The same for most inflections of a word.
    pub fn stem(&self) -> String {
        credence_search::stem(&self.lower).into_owned()
    }

    /// It goes by the ending, and leaves short names such as Fred alone.
    pub(crate) fn is_participle(&self) -> bool {
        self.lower.len() > 5 && self.lower.ends_with("ed")
    }

    pub(crate) fn is_auxiliary(&self) -> bool {
        self.is_in(AUXILIARIES) && !self.text.starts_with(char::is_uppercase)
    }

    pub(crate) fn is_pronoun(&self) -> bool {
        self.is_in(PRONOUNS) && !self.is_content()
    }

    /// `list` holds lower-case words, with spaces between.
    pub(crate) fn is_in(&self, list: &str) -> bool {
        has(list, &self.lower)
    }
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

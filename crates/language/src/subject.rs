//! Whether two sentences speak of the same thing.
//!
//! Entailment models are trained on pairs that describe one scene, so to them "Staging listens on 8080" contradicts
//! "Production listens on 443". These rules of English word order come first.

use crate::words::{self, Word};

/// Verbs that may hold of several objects at once.
const MANY_VALUED: &str = "accept accepts contain contains enjoy enjoys include includes know knows like likes love \
    loves offer offers own owns provide provides speak speaks support supports teach teaches understand understands \
    visited";
const OPENERS: &str = "after although as at before between by during for from if in on once since unless until when while \
    with";
/// Common verbs whose past tense has no ending to know it by.
const IRREGULAR: &str = "became began bought broke brought came chose drove fell gave got grew held kept led made met \
    ran said sent sold spoke stood taught told took went won wrote";
const ADVERBS: &str = "already always currently just mostly now often once only originally still usually";
/// "The value of the timeout option" is just "timeout" in a manual.
const LABELS: &str = "command field flag option parameter setting value";
const SETTINGS: &str = "at for in on under";

#[derive(Debug, PartialEq)]
pub(crate) enum Subjects {
    /// Or nothing shows that they differ.
    Same,
    /// Each has words that the other sentence lacks, which may be synonyms. Holds the first sentence with the second's
    /// subject: if they are, that follows from the first.
    Reworded(String),
    Different,
}

pub(crate) fn compare(first: &str, second: &str) -> Subjects {
    let (Some(ours), Some(theirs)) = (Clause::of(first), Clause::of(second)) else { return Subjects::Same };
    if ours.adds_a_value_to(&theirs) || ours.has_another_setting_than(&theirs) {
        return Subjects::Different;
    }
    let (only_ours, only_theirs) = (ours.subject_missing_from(second), theirs.subject_missing_from(first));
    if only_ours.is_empty() || only_theirs.is_empty() || ours.gives_the_same_title_as(&theirs) {
        return Subjects::Same;
    }
    if ours.may_stand_for(&theirs) || theirs.may_stand_for(&ours) {
        return Subjects::Same;
    }
    if ours.is_named_by(&theirs) || theirs.is_named_by(&ours) {
        return Subjects::Same;
    }
    let has_name = |words: &[&Word]| words.iter().any(|word| word.has_digit() || word.is_name(false));
    if (has_name(&only_ours) && has_name(&only_theirs)) || ours.is_a_sibling_of(&theirs) {
        return Subjects::Different;
    }
    Subjects::Reworded(format!("{}{}", &second[..theirs.verb_offset()], &first[ours.verb_offset()..]))
}

/// The stems of a sentence's subject, if it has one that can be told.
pub(crate) fn stems(text: &str) -> Vec<String> {
    Clause::of(text)
        .map(|clause| clause.subject().filter(|word| !word.is_in(LABELS)).map(Word::stem).collect())
        .unwrap_or_default()
}

struct Clause<'a> {
    words: Vec<Word<'a>>,
    /// Where the subject starts, after any opening phrase.
    start: usize,
    /// Where it ends, before any aside in brackets.
    end: usize,
    verb: usize,
}

impl<'a> Clause<'a> {
    /// `None` unless the text is one statement that names its subject.
    fn of(text: &'a str) -> Option<Self> {
        let words = words::words(text);
        let start = after_opening(text, &words);
        let first = words.get(start)?;
        let is_passage =
            words::sentences(text).iter().filter(|(_, sentence)| sentence.split(' ').count() > 4).count() > 1;
        // "My Fair Lady" is a name.
        let starts_a_name = words.get(start + 1).is_some_and(|next| next.text.starts_with(char::is_uppercase));
        if (first.is_pronoun() && !starts_a_name) || text.contains("? ") || is_passage {
            return None;
        }
        let is_plain = |at: usize| words[at].is_content() && words[at].text.chars().all(char::is_lowercase);
        let is_inflected = |at: usize| {
            let (word, next) = (words[at].text, words.get(at + 1));
            (word.ends_with("ed") || (word.ends_with('s') && !["ss", "us", "is"].iter().any(|end| word.ends_with(end))))
                && is_plain(at)
                && words[at - 1].is_content()
                && next.is_some_and(|next| !next.is_auxiliary() && !next.is_in("of"))
        };
        let is_irregular = |at: usize| is_plain(at) && words[at].is_in(IRREGULAR);
        let mut places = start + 1..words.len();
        let marked = places.clone().find(|&at| words[at].is_auxiliary() || is_inflected(at) || is_irregular(at));
        let verb = marked.or_else(|| places.find(|&at| is_plain(at) && words[at - 1].is_content()))?;
        let aside = text[first.offset..].find(" (").map_or(text.len(), |at| first.offset + at);
        Some(Self { end: words.partition_point(|word| word.offset < aside).min(verb), words, start, verb })
    }

    fn subject(&self) -> impl Iterator<Item = &Word<'a>> {
        self.words[self.start..self.end].iter().filter(|word| word.is_content() && !word.is_in(ADVERBS))
    }

    fn subject_missing_from(&self, text: &str) -> Vec<&Word<'a>> {
        let stems: Vec<_> = words::words(text).iter().map(Word::stem).collect();
        // "Tim" is short for "Timothy".
        let is_there = |word: &Word, other: &String| {
            let stem = word.stem();
            let is_short_for =
                |short: &str, long: &str| short.len() >= 3 && long.len() >= short.len() + 3 && long.starts_with(short);
            *other == stem
                || (word.text.starts_with(char::is_uppercase)
                    && !word.has_digit()
                    && (is_short_for(&stem, other) || is_short_for(other, &stem)))
        };
        self.subject().filter(|word| !stems.iter().any(|other| is_there(word, other))).collect()
    }

    /// Whether the other sentence says something of this one's subject, under its last name.
    fn is_named_by(&self, other: &Self) -> bool {
        let name = self.subject().filter(|word| word.is_name(false) || word.has_digit()).last();
        name.is_some_and(|name| !name.has_digit() && other.words[other.end..].iter().any(|word| word.text == name.text))
    }

    /// "The film" may be one that the other sentence names, unless the two read as items of one list.
    fn may_stand_for(&self, other: &Self) -> bool {
        let is_capitalised = |word: &Word| word.text.starts_with(char::is_uppercase);
        let is_parallel = are_alike(&self.predicate()[..1], &other.predicate()[..1])
            && self.predicate().len().abs_diff(other.predicate().len()) < 3;
        self.words[self.start].is_in("the")
            && !is_parallel
            && self.subject().all(|word| !is_capitalised(word) && !word.has_digit())
            && other
                .subject()
                .any(|word| word.is_name(word.offset == 0) || (is_capitalised(word) && other.verb == other.start + 1))
    }

    /// "The billing service listens on 80" and "The payments service listens on 81" read as items of one list, however
    /// alike a model finds the two names.
    fn is_a_sibling_of(&self, other: &Self) -> bool {
        let kind = |clause: &Self| clause.subject().last().map(Word::stem);
        let differences = self.predicate().iter().zip(other.predicate()).filter(|(a, b)| a.stem() != b.stem());
        kind(self) == kind(other) && self.predicate().len() == other.predicate().len() && differences.count() == 1
    }

    fn verb_offset(&self) -> usize {
        self.words[self.verb].offset
    }

    fn predicate(&self) -> &[Word<'a>] {
        &self.words[self.verb..]
    }

    /// "Kim is the lead" and "Lee is the lead": there is only one.
    fn gives_the_same_title_as(&self, other: &Self) -> bool {
        matches!(self.predicate(), [verb, article, ..] if verb.is_in("is was") && article.is_in("the"))
            && are_alike(self.predicate(), other.predicate())
    }

    /// "Kim speaks Polish" and "Kim speaks Dutch".
    fn adds_a_value_to(&self, other: &Self) -> bool {
        let is_open =
            |word: &Word| !word.has_digit() && !word.is_negation() && !word.is_in("alone exclusively just only");
        let is_shared = |word: &Word| word.is_content() && other.predicate().iter().any(|it| it.stem() == word.stem());
        self.words[self.verb].is_in(MANY_VALUED)
            && are_alike(&self.words[..=self.verb], &other.words[..=other.verb])
            && self.words.iter().chain(&other.words).all(is_open)
            && !self.predicate()[1..].iter().any(is_shared)
    }

    /// "It listens on 8080 in staging" and "It listens on 443 in production".
    fn has_another_setting_than(&self, other: &Self) -> bool {
        let (Some((before_ours, ours)), Some((before_theirs, theirs))) = (self.setting(), other.setting()) else {
            return false;
        };
        ours.stem() != theirs.stem()
            && before_ours.len() == before_theirs.len()
            && !are_alike(before_ours, before_theirs)
    }

    /// A closing phrase that follows a number, and the words before it.
    fn setting(&self) -> Option<(&[Word<'a>], &Word<'a>)> {
        let [before @ .., link, setting] = self.predicate() else { return None };
        (link.is_in(SETTINGS) && !setting.has_digit() && before.iter().any(Word::has_digit))
            .then_some((before, setting))
    }
}

/// The first word after a phrase such as "On May 4, 2020, " or "Released in May, ".
fn after_opening(text: &str, words: &[Word]) -> usize {
    let opens = match words {
        [first, second, ..] => {
            let is_participle = first.text.ends_with("ing") || (first.text.ends_with("ed") && second.is_in("by in"));
            first.is_in(OPENERS) || (is_participle && !second.is_content() && !second.is_auxiliary())
        }
        _ => false,
    };
    let follows_comma = |&at: &usize| text[..words[at].offset].ends_with(", ") && !words[at].has_digit();
    let mut after_commas = (1..words.len()).filter(|_| opens).filter(follows_comma);
    let surest = after_commas.clone().find(|&at| words[at].is_in("the") || words[at].is_pronoun());
    surest.or_else(|| after_commas.next()).unwrap_or(0)
}

fn are_alike(ours: &[Word], theirs: &[Word]) -> bool {
    ours.iter().map(Word::stem).eq(theirs.iter().map(Word::stem))
}

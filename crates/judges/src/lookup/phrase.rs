//! Finds the value that a belief claims for a rule's subject and predicate, in a structured claim or a plain sentence.

use credence_protocol::{Invalid, Statement, normalise};
use regex::Regex;
use serde_json::Value;

const QUOTES: [(char, char); 5] = [('`', '`'), ('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

pub(super) struct Phrase {
    /// Both in lower case.
    subject: String,
    predicate: String,
    /// Its one group is the value.
    sentence: Regex,
}

impl PartialEq for Phrase {
    fn eq(&self, other: &Self) -> bool {
        (&self.subject, &self.predicate) == (&other.subject, &other.predicate)
    }
}

pub(super) struct Claimed<'a> {
    pub value: &'a str,
    written: Written,
}

/// How sure it is that the words are meant as a value.
#[derive(PartialEq)]
enum Written {
    /// In a structured claim, or in quotes.
    AsValue,
    InProse,
    /// In a sentence whose every word has a capital, so that one marks no name.
    InCapitals,
}

impl Phrase {
    pub fn new(subject: &str, predicate: &str) -> Result<Self, Invalid> {
        let (subject, predicate) = (normalise(subject).to_lowercase(), normalise(predicate).to_lowercase());
        Invalid::unless(!subject.is_empty() && !predicate.is_empty(), || "it needs a subject and a predicate".into())?;
        let thing = format!("(?:the )?`?{}`?", regex::escape(subject.strip_prefix("the ").unwrap_or(&subject)));
        let property = regex::escape(&predicate);
        let named = format!("{thing}(?:['’]s)? {property}|(?:the )?{property} of {thing}");
        let sentence = format!(r"(?i)^(?:{named})(?: is| are| =|:)?(?: now| currently)?(?: set to)? (.*?[^?])\.?$");
        let sentence = Regex::new(&sentence).map_err(|error| Invalid::new(error.to_string()))?;
        Ok(Self { subject, predicate, sentence })
    }

    pub fn value_in<'a>(&self, belief: &'a Statement) -> Option<Claimed<'a>> {
        if let Some(claim) = &belief.claim
            && claim.subject.to_lowercase() == self.subject
            && claim.predicate.to_lowercase() == self.predicate
        {
            return Some(Claimed { value: &claim.value, written: Written::AsValue });
        }
        let text = &belief.content;
        let value = self.sentence.captures(text)?.get(1)?.as_str();
        for (open, close) in QUOTES {
            if let Some(inner) = value.strip_prefix(open).and_then(|rest| rest.strip_suffix(close))
                && !inner.contains([open, close])
            {
                return Some(Claimed { value: inner, written: Written::AsValue });
            }
        }
        let is_prose = text.split(' ').any(|word| word.starts_with(char::is_lowercase));
        let written = if is_prose { Written::InProse } else { Written::InCapitals };
        Some(Claimed { value, written })
    }
}

impl Claimed<'_> {
    /// Whether words that differ from the value found are another value, and so false. In "the queue is slow" and "the
    /// version is 1.x" they are a description, which may well be true.
    pub fn is_rival_of(&self, found: &Value) -> bool {
        if self.written == Written::AsValue {
            return true;
        }
        match found {
            Value::Array(items) => !items.is_empty() && items.iter().all(|item| self.is_rival_of(item)),
            Value::String(found) => self.is_rival_of_text(found),
            // Only another number or truth value compares as different from these.
            _ => true,
        }
    }

    fn is_rival_of_text(&self, found: &str) -> bool {
        let (ours, theirs) = (self.value.to_lowercase(), found.to_lowercase());
        let Some(shape) = Shape::of(&ours) else { return false };
        if Shape::of(&theirs).unwrap_or(Shape::Word) != shape {
            return false;
        }
        match shape {
            Shape::Path | Shape::Url => ours.trim_end_matches('/') != theirs.trim_end_matches('/'),
            Shape::Numbers => {
                let (ours, theirs) = (ours.trim_start_matches('v'), theirs.trim_start_matches('v'));
                // 1.12 is a fair name for 1.12.3.
                ours.split('.').zip(theirs.split('.')).any(|(ours, theirs)| ours != theirs)
            }
            Shape::Word => {
                let has_capital = self.written == Written::InProse && self.value.chars().any(char::is_uppercase);
                let is_name = has_capital || ours.contains(|it: char| it.is_numeric() || matches!(it, '_' | '.'));
                is_name && !ours.contains(&theirs) && !theirs.contains(&ours)
            }
        }
    }
}

#[derive(PartialEq)]
enum Shape {
    Path,
    Url,
    /// A number, a version or an IPv4 address.
    Numbers,
    Word,
}

impl Shape {
    /// `None` for several words, a list, a range or a pattern.
    fn of(text: &str) -> Option<Self> {
        if text.contains([' ', ',', ';', '*', '<', '>', '~', '^', '{', '!']) || text.ends_with(['+', '.']) {
            return None;
        }
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        if text.starts_with('/') {
            Some(Self::Path)
        } else if text.contains("://") {
            Some(Self::Url)
        } else if text.strip_prefix('v').unwrap_or(text).split('.').all(is_number) {
            Some(Self::Numbers)
        } else if text.starts_with(char::is_alphabetic) {
            Some(Self::Word)
        } else {
            None
        }
    }
}

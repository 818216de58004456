//! Looks for each kind of claim in a note, and adds up what was found.

mod commands;
mod dependencies;
mod paths;
mod quantities;
mod subject;
mod symbols;
mod values;
mod variables;
mod versions;

use std::cell::Cell;
use std::ops::Range;

use credence_notes::Setting;

use crate::listing::Entry;
use crate::manifests::{Declared, Manifest};
use crate::mood::{self, Mood};
use crate::repository::{Case, Hit, Repository};
use crate::role::{self, Role};
use crate::sentence::{Form, Sentence, Token};
use crate::words::Words;

/// A longer text is a document, in which the mood of a word cannot be followed.
const TOKENS: usize = 300;
/// How many files the searches for one note may open, which takes about a second. After that they settle nothing.
const EFFORT: usize = 20_000;
/// What a search costs before it opens any, on a large repository.
const SEARCH_EFFORT: usize = 50;
/// These add nothing to what a note claims.
static EMPTY_WORDS: Words = Words::new("the a an is are there exists we it its our this project repo repository has");

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub verdict: Verdict,
    /// For a contradiction: what is wrong, and the likely new name.
    pub why: String,
    /// Paths from the root, some with a line.
    pub evidence: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The note says no more than what was found.
    Confirmed,
    Contradicted,
    Unknown,
}

pub(crate) fn examine(repository: &Repository, note: &str, setting: Setting<'_>) -> Finding {
    let [note, section, lead] = [note, setting.section, setting.lead].map(Sentence::parse);
    if note.tokens.len() > TOKENS {
        let why = "it is too long to check against the repository: send it as several beliefs".into();
        return Finding { verdict: Verdict::Unknown, why, evidence: Vec::new() };
    }
    let moods = mood::of(&note, &section, &lead);
    let inquiry = Inquiry { repository, source: setting.source, note, section, lead, moods, effort: Cell::new(0) };
    let mut checks = Vec::new();
    for at in (0..inquiry.moods.len()).filter(|at| inquiry.moods[*at] != Mood::Unasserted) {
        checks.extend(commands::check(&inquiry, at));
        // One token is one thing, so the first of these that knows it has the last word.
        let kinds = [paths::check, versions::check, dependencies::check, variables::check, symbols::check];
        checks.extend(kinds.iter().find_map(|check| check(&inquiry, at)));
        checks.extend(values::check(&inquiry, at).or_else(|| quantities::check(&inquiry, at)));
    }
    inquiry.conclude(checks)
}

/// One note, where it stands, and the repository.
struct Inquiry<'a> {
    repository: &'a Repository,
    /// The path of the note's own file.
    source: &'a str,
    note: Sentence,
    section: Sentence,
    lead: Sentence,
    moods: Vec<Mood>,
    /// What its searches have cost so far.
    effort: Cell<usize>,
}

/// One claim that could be settled.
struct Check {
    holds: bool,
    why: String,
    place: Option<String>,
    /// The tokens that it settles, and other words that may stand around them and say no more.
    settles: Option<(Range<usize>, &'static str)>,
}

impl Check {
    fn holds(why: String, place: String) -> Self {
        Self { holds: true, why, place: Some(place), settles: None }
    }

    fn fails(why: String, place: Option<String>) -> Self {
        Self { holds: false, why, place, settles: None }
    }

    /// A failure, with the likely new name and its place.
    fn fails_for(why: String, likely: Option<(&str, String)>) -> Self {
        match likely {
            Some((name, place)) => Self::fails(format!("{why}; likely now `{name}`"), Some(place)),
            None => Self::fails(why, None),
        }
    }

    fn settling(self, tokens: Range<usize>, other_words: &'static str) -> Self {
        Self { settles: Some((tokens, other_words)), ..self }
    }
}

impl<'a> Inquiry<'a> {
    fn token(&self, at: usize) -> &Token {
        &self.note.tokens[at]
    }

    fn folder(&self) -> &str {
        role::folder_of(self.source)
    }

    /// Whether the innermost heading or the lead has one of these words.
    fn stands_under(&self, words: &Words) -> bool {
        self.above().any(|token| words.has(&token.word))
    }

    /// The tokens of the innermost heading and of the lead.
    fn above(&self) -> impl Iterator<Item = &Token> {
        self.section.tokens.iter().rev().take_while(|token| token.word != ">").chain(&self.lead.tokens)
    }

    /// The first place where the code or settings have this text.
    fn find(&self, text: &str, case: Case) -> Option<Hit<'a>> {
        self.search(text, case, is_source).flatten()
    }

    /// Whether the code and settings certainly do not have it.
    fn lacks(&self, text: &str, case: Case) -> bool {
        self.repository.is_whole && self.lacks_in(text, case, is_source)
    }

    fn is_documented(&self, text: &str) -> bool {
        !self.lacks_in(text, Case::Any, |file| file.role == Role::Prose)
    }

    fn lacks_in(&self, text: &str, case: Case, among: impl Fn(&Entry) -> bool) -> bool {
        matches!(self.search(text, case, among), Some(None))
    }

    /// `None` if the search was given up.
    fn search(&self, text: &str, case: Case, among: impl Fn(&Entry) -> bool) -> Option<Option<Hit<'a>>> {
        self.spend(SEARCH_EFFORT)?;
        for file in self.repository.files_with(text).filter(|file| file.path != self.source && among(file)) {
            self.spend(1)?;
            if let Some(hit) = self.repository.find_in(file, text, case) {
                return Some(Some(hit));
            }
        }
        Some(None)
    }

    fn spend(&self, effort: usize) -> Option<()> {
        self.effort.update(|spent| spent + effort);
        (self.effort.get() <= EFFORT).then_some(())
    }

    fn place_in(&self, file: &Entry, text: &str) -> String {
        self.repository.find_in(file, text, Case::Exact).map_or_else(|| file.path.clone(), |hit| hit.place())
    }

    fn place_of(&self, manifest: &Manifest, declared: &Declared) -> String {
        let text = self.repository.entry(&manifest.path).and_then(|entry| self.repository.text(entry));
        manifest.place(declared, &text.unwrap_or_default())
    }

    /// A note is confirmed only if one check settles every word of it. That a file exists does not show that it does
    /// what the note says, and a vote to confirm would keep weaker judges, who can read, from being asked.
    fn conclude(&self, mut checks: Vec<Check>) -> Finding {
        let verdict = if checks.iter().any(|check| !check.holds) {
            checks.retain(|check| !check.holds);
            Verdict::Contradicted
        } else if checks.iter().any(|check| self.is_settled_by(check)) {
            Verdict::Confirmed
        } else {
            Verdict::Unknown
        };
        let (mut reasons, mut evidence) = (Vec::new(), Vec::new());
        for Check { why, place, .. } in checks {
            if !reasons.contains(&why) {
                reasons.push(why);
                evidence.extend(place.filter(|place| !evidence.contains(place)));
            }
        }
        let why = match verdict {
            Verdict::Unknown if reasons.is_empty() => "it makes no claim that the repository's files settle".into(),
            Verdict::Unknown => format!("{}; the files do not settle the rest", reasons.join("; ")),
            Verdict::Confirmed | Verdict::Contradicted => reasons.join("; "),
        };
        Finding { verdict, why, evidence }
    }

    fn is_settled_by(&self, check: &Check) -> bool {
        let Some((tokens, other_words)) = &check.settles else { return false };
        let is_empty = |token: &Token| {
            token.form == Form::Mark
                || EMPTY_WORDS.has(&token.word)
                || (token.form == Form::Word && other_words.split(' ').any(|word| word == token.word))
        };
        let mut others = self.note.tokens.iter().enumerate().filter(|(at, _)| !tokens.contains(at));
        // A lead says something of each item, as in "Files that need a review:", as does the heading of a bare name.
        let is_bare = self.note.words().next().is_none() && !self.section.tokens.is_empty();
        self.lead.tokens.is_empty() && !is_bare && others.all(|(_, token)| is_empty(token))
    }
}

fn is_source(file: &Entry) -> bool {
    matches!(file.role, Role::Code | Role::Settings)
}

/// What runs when the product does.
fn is_product(file: &Entry) -> bool {
    is_source(file) && !file.is_ignored && !role::is_test(&file.path)
}

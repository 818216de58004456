//! Whether a clause speaks of this project, or of other software or a person.
//!
//! "FastAPI is built on Starlette" and "Grafana listens on port 3001" may well be true, whatever this repository's own
//! dependencies and ports are.

use std::ops::Range;

use super::Inquiry;
use crate::packages;
use crate::sentence::{Form, Sentence, Token};
use crate::words::Words;

/// What is said of one thing that has a name.
static SINGULAR_VERBS: Words = Words::new(
    "is has uses depends relies requires needs wraps bundles ships includes comes pulls brings extends builds runs \
     listens serves works writes",
);
static PLURAL_VERBS: Words = Words::new("are have use depend rely require need");
/// Only people do these.
static ATTITUDES: Words =
    Words::new("prefers likes loves hates dislikes knows learned learnt learns teaches recommends wants enjoys");
/// After a comma or a bracket, these describe what stands before it.
static PARTICIPLES: Words = Words::new("built based written powered");
static ADVERBS: Words = Words::new("also itself internally now still only just already currently usually always");
static CONJUNCTIONS: Words = Words::new("and or but so because since while whereas although though when where");
static DETERMINERS: Words = Words::new("the a an our this that its each every all");
static KINDS_OF_PACKAGE: Words = Words::new("framework library package crate sdk");
/// A company has many of these, and a repository may hold any one.
static WHOLES: Words = Words::new("service app application site website project repo repository product platform team");
/// What any project has, or does. Such a word is no name, even with a capital at the start of a sentence.
static PARTS: Words = Words::new(
    "it this there everything everyone each project repo repository app application service site website code \
     codebase main core web http rest api apis server servers backend frontend client ui cli tui gui mcp dashboard \
     admin worker workers library package build builds ci test tests suite runner coverage lint linter formatter \
     bundler config configuration state store storage database db orm cache auth authentication authorization \
     validation serialization persistence navigation animation data input output search markdown css html json \
     error errors route routes router handler handlers middleware component components hook hooks model models \
     schema schemas endpoint endpoints view views template templates style styles form forms page pages task tasks \
     dev development production deployment documentation",
);

/// Whether the verb that leads up to this token has a subject other than the project.
pub(super) fn is_another(inquiry: &Inquiry<'_>, at: usize) -> bool {
    let note = &inquiry.note;
    for verb in (0..at).rev().take_while(|before| note.word(*before) != ";") {
        let word = note.word(verb);
        if ATTITUDES.has(word) {
            return true;
        }
        let is_aside = PARTICIPLES.has(word) && matches!(note.word_before(verb, 1), "," | "(");
        if !is_aside && !SINGULAR_VERBS.has(word) && !PLURAL_VERBS.has(word) {
            continue;
        }
        let Some(last) = (0..verb).rev().find(|before| !ADVERBS.has(note.word(*before))) else { return false };
        if is_aside || matches!(note.word(last), "which" | "that") {
            let described = (0..last).rev().find(|before| note.tokens[*before].form != Form::Mark);
            return described.is_some_and(|described| ends_in_package(inquiry, described));
        }
        // In "it is fast and uses this", the subject stands before an earlier verb.
        if !CONJUNCTIONS.has(note.word(last)) {
            let is_named = SINGULAR_VERBS.has(word) && is_a_stranger(inquiry, start_of_clause(note, last)..last + 1);
            return is_named || ends_in_package(inquiry, last);
        }
    }
    false
}

/// Whether a package's name, with no word for using it, still says that the project has it. It does in "Jest runs the
/// tests", "the Express server" and "the runner is Jest", but not in "Jest is slow" or "a talk about Jest".
pub(super) fn takes_for_granted(note: &Sentence, at: usize) -> bool {
    let follows_verb = matches!(note.word_before(at, 1), "is" | "are" | "run" | "runs" | "through");
    let is_written_in = note.word_before(at, 1) == "in" && PARTICIPLES.has(note.word_before(at, 2));
    start_of_clause(note, at) == at || follows_verb || is_written_in || PARTS.has(note.word(at + 1))
}

/// Whether the clause says what this package is like, as in "Flask has a debugger" or "Flask is a framework".
pub(super) fn is_described(note: &Sentence, at: usize) -> bool {
    let is_skipped = |next: usize| ADVERBS.has(note.word(next)) || is_version(note.word(next));
    let verb = (at + 1..note.tokens.len()).find(|next| !is_skipped(*next)).unwrap_or(note.tokens.len());
    let describes = match (note.word(verb), note.word(verb + 1), note.word(verb + 2)) {
        ("is", "used", "by") | ("is", "the", "most" | "best") => true,
        ("is", "used" | "configured" | "set" | "installed" | "our" | "the", _) => false,
        ("is", next, _) if is_version(next) || matches!(next, "version" | "at" | "pinned") => false,
        ("runs" | "serves" | "builds" | "bundles" | "listens" | "writes", ..) => false,
        (word, ..) => SINGULAR_VERBS.has(word),
    };
    describes && start_of_clause(note, at) == at
}

fn start_of_clause(note: &Sentence, at: usize) -> usize {
    let ends_clause = |token: &Token| token.form == Form::Mark || CONJUNCTIONS.has(&token.word);
    note.tokens[..at].iter().rposition(ends_clause).map_or(0, |end| end + 1)
}

/// As in "FastAPI", "FastAPI 0.110" and "the `fastapi` package".
fn ends_in_package(inquiry: &Inquiry<'_>, last: usize) -> bool {
    let word = inquiry.note.word(last);
    let has_tail = last > 0 && (is_version(word) || KINDS_OF_PACKAGE.has(word));
    let token = inquiry.token(if has_tail { last - 1 } else { last });
    is_package(inquiry, &token.text)
        && !PARTS.has(&token.word)
        && !inquiry.repository.manifests.is_own_package(&token.text)
}

/// Whether a subject names something, or belongs to someone, of whom the repository knows nothing.
fn is_a_stranger(inquiry: &Inquiry<'_>, subject: Range<usize>) -> bool {
    let words = &inquiry.note.tokens[subject];
    let is_foreign_owner =
        |it: &Token| it.word == "their" || it.word.strip_suffix("'s").is_some_and(|owner| !is_ours(inquiry, owner));
    let Some((head, before)) = words.split_last() else { return false };
    if words.iter().any(is_foreign_owner) {
        true
    } else if WHOLES.has(&head.word) {
        let mut describing = before.iter().filter(|it| it.form == Form::Word && !DETERMINERS.has(&it.word));
        // "The Flask app" is this project's, described by what it is thought to be built on.
        describing.any(|it| !is_ours(inquiry, &it.word) && !is_package(inquiry, &it.word))
    } else {
        let is_name = head.form == Form::Word && head.text.starts_with(char::is_uppercase);
        let has_determiner = before.iter().any(|it| DETERMINERS.has(&it.word));
        // "Routing uses this" names an activity.
        is_name && !has_determiner && !head.word.ends_with("ing") && !is_ours(inquiry, &head.text)
    }
}

fn is_ours(inquiry: &Inquiry<'_>, name: &str) -> bool {
    let repository = inquiry.repository;
    PARTS.has(&name.to_lowercase())
        || repository.manifests.is_own_package(name)
        || repository.namesakes(name).next().is_some()
        || repository.definers(name).next().is_some()
}

fn is_package(inquiry: &Inquiry<'_>, name: &str) -> bool {
    !packages::known(name).is_empty() || inquiry.repository.manifests.dependencies(name).next().is_some()
}

fn is_version(word: &str) -> bool {
    word.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit())
}

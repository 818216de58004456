//! Functions, types and constants.

use super::{Check, Inquiry, paths};
use crate::listing::Entry;
use crate::repository::Case;
use crate::role::{self, Role};
use crate::sentence::{Form, Sentence, Token};
use crate::words::Words;
use crate::{names, packages};

static KINDS: Words = Words::new(
    "function functions method methods class classes struct structs enum trait interface hook hooks component \
     components helper helpers constant service store handler middleware fixture",
);
static CALLING: Words = Words::new("calls invokes exports exposes defines implements");
/// Advice may name what a language or library offers, and the repository has not needed yet.
static ADVISING: Words =
    Words::new("use prefer always should must can try favor favour consider keep wrap return when");
/// Under these, names belong to a tool or a service.
static OTHERS_NAMES: Words =
    Words::new("mcp tools tool skills skill agents subagents lint lints rules style guidelines");

pub(super) fn check(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    let (token, repository) = (inquiry.token(at), inquiry.repository);
    let symbol = Symbol::parse(token)?;
    let name = symbol.name;
    if let Some(file) = repository.definers(name).next() {
        let check = Check::holds(format!("`{name}` is defined"), inquiry.place_in(file, name));
        return match symbol.owner {
            None if token.form == Form::Code => {
                check_home(inquiry, at, name).or(Some(check.settling(at..at + 1, "defined")))
            }
            _ => Some(check),
        };
    }
    let is_own = |owner: &str| repository.definers(owner).next().is_some() || is_module(inquiry, owner);
    if !symbol.owner.is_none_or(is_own) || !inquiry.lacks(name, Case::Exact) || is_spelt_otherwise(inquiry, name) {
        return None;
    }
    let likely = successor(inquiry, name, None);
    is_claimed(inquiry, at, &symbol, likely.is_some())
        .then(|| Check::fails_for(format!("`{name}` is nowhere in the code"), likely))
}

struct Symbol<'a> {
    name: &'a str,
    /// The `a` of `a.b.name` or `a::name`.
    owner: Option<&'a str>,
    is_call: bool,
}

impl<'a> Symbol<'a> {
    /// A name of one word is too likely to be something else, unless it is called.
    fn parse(token: &'a Token) -> Option<Self> {
        let (path, is_call) = match token.text.split_once('(') {
            Some((path, arguments)) if arguments.ends_with(')') && (token.form == Form::Code || arguments == ")") => {
                (path, true)
            }
            _ => (token.text.trim_start_matches('<').trim_end_matches(['>', '/', ' ']), false),
        };
        let segments: Vec<_> = path.split("::").flat_map(|segment| segment.split('.')).collect();
        let (&name, owners) = segments.split_last()?;
        let is_name =
            segments.iter().all(|it| names::is_identifier(it)) && !name.ends_with('_') && !role::has_known_ending(path);
        let is_specific = (is_call || names::parts(name).len() >= 2) && !names::is_placeholder(name);
        let is_symbol = token.form != Form::Target && is_name && is_specific && packages::known(name).is_empty();
        is_symbol.then(|| Self { name, owner: owners.first().copied(), is_call })
    }
}

/// Whether a name that is nowhere in the code was meant to be, and is not one of a library, a tool or a product.
/// `has_heir` says that the code has a name much like it.
fn is_claimed(inquiry: &Inquiry<'_>, at: usize, symbol: &Symbol<'_>, has_heir: bool) -> bool {
    let (token, note, name) = (inquiry.token(at), &inquiry.note, symbol.name);
    let is_listed = note.is_subject(at) && !inquiry.stands_under(&OTHERS_NAMES);
    let is_beside_file = !paths::named_files(inquiry).is_empty();
    // It may be a variable that only a library reads.
    if names::is_in_capitals(name) && !has_heir && !is_beside_file {
        return false;
    }
    if token.form == Form::Word && !symbol.is_call {
        let is_entry = token.is_bold && at == 0 && is_listed && !name.contains('_');
        let describes_file = paths::only_file(inquiry, &inquiry.token(0).text).is_some();
        return has_heir && (is_entry || describes_file) && !inquiry.is_documented(name);
    }
    let has_kind =
        KINDS.has(note.word(at + 1)) || KINDS.has(note.word_before(at, 1)) || CALLING.has(note.word_before(at, 1));
    let is_placed = is_beside_file || has_kind || symbol.owner.is_some();
    // A remark under a piece of advice speaks of the same thing as the advice.
    let in_lead = inquiry.lead.tokens.iter().position(|it| it.text == token.text);
    let is_advice = is_advised(note, at) || in_lead.is_some_and(|at| is_advised(&inquiry.lead, at));
    // A short name in lower case may be a column, a key, or a field of another's API.
    let is_long = names::parts(name).len() >= 3;
    let is_distinct =
        symbol.is_call || name.contains(|it: char| it.is_ascii_uppercase()) || (is_long && is_beside_file);
    match (is_distinct && !is_advice, has_heir) {
        (true, true) => is_listed || is_placed || is_long || (symbol.is_call && is_among_own_names(inquiry)),
        (true, false) => (is_listed || is_placed) && !inquiry.is_documented(name),
        (false, true) => is_placed || (is_listed && !inquiry.is_documented(name)),
        (false, false) => false,
    }
}

fn is_advised(sentence: &Sentence, at: usize) -> bool {
    (0..at).any(|before| ADVISING.has(sentence.word(before)))
}

fn is_among_own_names(inquiry: &Inquiry<'_>) -> bool {
    let mut symbols = inquiry.note.tokens.iter().filter(|token| token.form == Form::Code).filter_map(Symbol::parse);
    symbols.any(|it| names::parts(it.name).len() >= 2 && inquiry.repository.definers(it.name).next().is_some())
}

/// A failure, if this file lacks the name.
pub(super) fn check_member(inquiry: &Inquiry<'_>, file: &Entry, name: &str) -> Option<Check> {
    let is_claim = file.role == Role::Code && names::is_identifier(name) && !names::is_placeholder(name);
    inquiry.repository.text(file).filter(|text| is_claim && !text.contains(name))?;
    // A class can inherit a test from another file.
    let is_elsewhere = inquiry.repository.definers(name).next().is_some();
    (!is_elsewhere)
        .then(|| Check::fails_for(format!("`{name}` is not in {}", file.path), successor(inquiry, name, Some(file))))
}

/// A failure, if the note says "`name` in `file`" and the name has moved.
fn check_home(inquiry: &Inquiry<'_>, at: usize, name: &str) -> Option<Check> {
    let is_joining = |word: &str| KINDS.has(word) || matches!(word, "is" | "defined" | "lives" | "type" | "(");
    let after = (at + 1..).find(|next| !is_joining(inquiry.note.word(*next)))?;
    let file_at = if inquiry.note.word(after) == "in" { after + 1 } else { after };
    let is_joined = matches!(inquiry.note.word_before(file_at, 1), "in" | "(");
    let file = paths::only_file(inquiry, &inquiry.note.tokens.get(file_at).filter(|_| is_joined)?.text)?;
    // In "`a` and `b` in `a.rs` and `b.rs`" the names and the files pair off in order.
    let is_list = matches!(inquiry.note.word(file_at + 1), "," | "and" | "or" | "/" | "+");
    let text = inquiry.repository.text(file).filter(|_| !is_list)?;
    // A file that passes on all of another's names has them too.
    if text.contains(name) || ["export *", "::*", "import *"].iter().any(|all| text.contains(all)) {
        return None;
    }
    let home = inquiry.repository.definers(name).next()?;
    Some(Check::fails(
        format!("`{name}` is not in {}, but in {}", file.path, home.path),
        Some(inquiry.place_in(home, name)),
    ))
}

/// Frameworks derive names: `userId` from `user_id`, `get_user` from a file, `jira_search` from a prefix and `search`.
fn is_spelt_otherwise(inquiry: &Inquiry<'_>, name: &str) -> bool {
    let parts = names::parts(name);
    let is_derived = |joint: &str| {
        let spelling = parts.join(joint);
        // A slip of case within one style, as in `McpServer` for `MCPServer`, is no other style.
        let is_other_style =
            |found: &str| !spelling.eq_ignore_ascii_case(name) || found[..1] != name[..1] || !joint.is_empty();
        inquiry.find(&spelling, Case::Any).is_some_and(|hit| is_other_style(&hit.text))
            || inquiry.repository.namesakes(&spelling).next().is_some()
    };
    let is_prefixed = name
        .split_once('_')
        .is_some_and(|(prefix, rest)| inquiry.repository.definers(rest).next().is_some() && is_module(inquiry, prefix));
    is_prefixed
        || !inquiry.lacks(&format!("_{name}"), Case::Exact)
        || ["", "_", "-"].into_iter().any(is_derived)
        || !inquiry.lacks_in(name, Case::Any, |file| file.role == Role::Lock)
}

fn is_module(inquiry: &Inquiry<'_>, name: &str) -> bool {
    inquiry
        .repository
        .namesakes(name)
        .any(|entry| matches!(entry.role, Role::Folder | Role::Code) && role::stem(&entry.path) == name)
}

/// The nearest name that is written in the same style, and its place.
fn successor<'a>(inquiry: &Inquiry<'a>, name: &str, within: Option<&Entry>) -> Option<(&'a str, String)> {
    let style = |name: &str| {
        let is_compound = name.bytes().skip(1).any(|byte| byte == b'_' || byte.is_ascii_uppercase());
        let is_test = name.starts_with("test") || name.starts_with("Test");
        (name.starts_with(char::is_uppercase), names::is_in_capitals(name), is_compound, is_test)
    };
    let wanted = style(name);
    let defined = inquiry.repository.definitions().filter(|(file, _)| within.is_none_or(|it| it.path == file.path));
    let candidates = defined.filter(|(_, defined)| style(defined) == wanted);
    let (likely, file) = names::nearest(name, candidates.map(|(file, defined)| (defined, file)))?;
    Some((likely, inquiry.place_in(file, likely)))
}

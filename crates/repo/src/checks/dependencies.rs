//! Packages that a note says the project uses.

use super::{Check, Inquiry, subject};
use crate::manifests::{Declared, Kind, Manifest, Tool};
use crate::names;
use crate::packages::{self, Known};
use crate::repository::Case;
use crate::role::Role;
use crate::sentence::Form;
use crate::words::Words;

static USING: Words = Words::new("uses using via with on by");
static KINDS: Words = Words::new("crate library dependency");
static LISTS: Words = Words::new("dependencies dependency deps libraries crates");
static STACKS: Words = Words::new("stack technologies technology tech tooling frameworks");
/// A note that starts with one of these says how to write code that may not be there yet.
static INSTRUCTING: Words = Words::new(
    "use prefer define implement write apply validate handle model manage leverage utilize employ always please",
);
/// A note about one of these names what others use, or what the project works with.
static OTHERS: Words = Words::new(
    "supports support supported compatible compatibility detects detect inspired alternative alternatives or any \
     users projects compared style etc",
);

pub(super) fn check(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    let (token, note) = (inquiry.token(at), &inquiry.note);
    let name = token.text.split(['[', '>', '<', '=', '~', '^']).next()?.trim_end();
    let is_name = name.len() > 1 && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.@/".contains(it));
    if !is_name || token.form == Form::Target {
        return None;
    }
    let is_set_off = token.form == Form::Code;
    let known = packages::known(name);
    let is_proper = at > 0 && name.starts_with(char::is_uppercase) && !token.is_bold;
    let known: Vec<_> = known.iter().filter(|it| !it.is_ordinary_word || is_set_off || is_proper).collect();
    let is_listed = note.is_subject(at) && inquiry.stands_under(&LISTS);
    // "Use the `a` crate" may mean to add it.
    let has_kind = KINDS.has(note.word(at + 1)) && !note.words().any(|word| matches!(word, "use" | "prefer"));
    if known.is_empty() && !is_set_off && !is_listed {
        return None;
    }
    if let Some((manifest, declared)) = inquiry.repository.manifests.dependencies(name).next() {
        let check = Check::holds(format!("`{}` is a dependency", declared.name), inquiry.place_of(manifest, declared));
        return Some(if name == token.text {
            check.settling(at..at + 1, "use uses depends on dependency")
        } else {
            check
        });
    }
    if note.words().chain(inquiry.lead.words()).any(|word| OTHERS.has(word)) || subject::is_another(inquiry, at) {
        return None;
    }
    let is_in_stack = inquiry.stands_under(&STACKS) || inquiry.stands_under(&LISTS);
    if !is_in_stack && subject::is_described(note, at) {
        return None;
    }
    let is_used = is_in_stack || is_said_to_be_used(inquiry, at);
    let why = format!("`{name}` is in no manifest, and nowhere in the code");
    let known: Vec<_> =
        known.into_iter().filter(|it| inquiry.repository.manifests.of(it.tool).next().is_some()).collect();
    if let Some(package) = known.first() {
        if !is_unheard_of(inquiry, name) || !is_unheard_of(inquiry, package.name) {
            return None;
        }
        let rival = known.iter().find_map(|package| rival_of(inquiry, package));
        let is_claim = match rival {
            Some(_) => is_used || (!package.is_ordinary_word && subject::takes_for_granted(note, at)),
            None => is_used && !package.is_ordinary_word && !INSTRUCTING.has(note.word(0)),
        };
        let likely = rival.map(|(manifest, declared)| (declared.name.as_str(), inquiry.place_of(manifest, declared)));
        return (is_claim && !is_brought_along(inquiry, package)).then(|| Check::fails_for(why, likely));
    }
    // An unknown name must look like a package's, in a place where only packages stand.
    let is_shaped = (is_set_off || token.is_bold) && !name.contains(char::is_uppercase) && !names::is_placeholder(name);
    let has_manifests = [Tool::Cargo, Tool::Python, Tool::Node, Tool::Go, Tool::Other]
        .iter()
        .any(|it| inquiry.repository.manifests.are_known(*it));
    // "a/b" is two packages, unless it starts with a scope or a host.
    let is_pair = name.split_once('/').is_some_and(|(first, _)| !first.contains(['@', '.']));
    let is_claim = is_shaped && !is_pair && has_manifests && (is_listed || has_kind) && !is_about_system(inquiry);
    let is_absent =
        is_claim && is_unheard_of(inquiry, name) && inquiry.lacks_in(name, Case::Any, |file| file.role == Role::Lock);
    is_absent.then(|| {
        let all = inquiry.repository.manifests.all(Kind::Dependency);
        let likely = names::nearest(name, all.map(|(manifest, it)| (it.name.as_str(), (manifest, it))));
        Check::fails_for(why, likely.map(|(name, (manifest, declared))| (name, inquiry.place_of(manifest, declared))))
    })
}

/// As in "uses `a`", "built with `a` (fast) + `b`", or "Testing: `a`".
fn is_said_to_be_used(inquiry: &Inquiry<'_>, at: usize) -> bool {
    /// Enough for a verb, two other packages, and what is said of them.
    const REACH: usize = 8;
    let note = &inquiry.note;
    let is_joined = matches!(note.word_before(at, 1), "+" | "and" | "," | "&");
    note.is_subject(at)
        || (1..=if is_joined { REACH } else { 2 }).any(|distance| USING.has(note.word_before(at, distance)))
        || (note.word_before(at, 1) == "use" && matches!(note.word_before(at, 2), "we" | "tests"))
}

/// Neither as a word in the code or settings, nor as part of a dependency's or a file's name.
fn is_unheard_of(inquiry: &Inquiry<'_>, name: &str) -> bool {
    let (repository, key) = (inquiry.repository, packages::key(name));
    let name = name.trim_end_matches(".js");
    [name.to_owned(), name.replace('-', "_"), name.replace('_', "-")].iter().all(|it| inquiry.lacks(it, Case::Any))
        && !repository.manifests.all(Kind::Dependency).any(|(_, it)| it.name.replace(['-', '_'], "").contains(&key))
        && repository.namesakes(name).next().is_none()
}

/// Whether another dependency installs it. Not every project commits the lock file that would show this.
fn is_brought_along(inquiry: &Inquiry<'_>, package: &Known) -> bool {
    let is_declared = |name: &&str| inquiry.repository.manifests.dependencies(name).next().is_some();
    packages::installed_by(package.name).iter().any(is_declared)
        || !inquiry.lacks_in(package.name, Case::Any, |file| file.role == Role::Lock)
}

fn rival_of<'a>(inquiry: &Inquiry<'a>, package: &Known) -> Option<(&'a Manifest, &'a Declared)> {
    package
        .rivals
        .iter()
        .flat_map(|rival| inquiry.repository.manifests.dependencies(rival))
        .find(|(manifest, _)| manifest.tool == package.tool)
}

fn is_about_system(inquiry: &Inquiry<'_>) -> bool {
    static SYSTEM: Words =
        Words::new("system external runtime native optional tools install installed prerequisites cli");
    inquiry.stands_under(&SYSTEM) || inquiry.note.words().any(|word| SYSTEM.has(word))
}

//! Files, folders and links.

use super::{Check, Inquiry, is_source, symbols};
use crate::listing::Entry;
use crate::manifests::Kind;
use crate::mood::Mood;
use crate::repository::Case;
use crate::role::{self, OUTPUT_FOLDERS, Role};
use crate::sentence::Form;
use crate::words::Words;
use crate::{names, packages};

/// A path that starts with one of these is meant to be in the repository, even if the folder has gone.
static USUAL_FOLDERS: Words =
    Words::new("src lib docs doc test tests scripts pkg cmd internal crates packages apps .github");
static USUAL_FILES: Words = Words::new(
    "package.json tsconfig.json pyproject.toml requirements.txt setup.cfg tox.ini Cargo.toml go.mod docker-compose.yml \
     package-lock.json pnpm-lock.yaml yarn.lock poetry.lock uv.lock",
);
/// Endings of files that are also usual names for a field or method.
static MEMBERS: Words = Words::new("sql json xml proto map log lock db el r m");
static POINTING: Words = Words::new("in see at read edit update from check");
/// A note that speaks of one of these may give paths that lie there.
static OTHER_PLACES: Words = Words::new(
    "user's users' their consumer consumers downstream container server's remote bucket vault home url route routes \
     endpoint endpoints branch branches import imports alias aliases",
);

/// How plainly the note says that the path is in this repository.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stress {
    Passing,
    /// As in "see `a.rs`".
    Pointed,
    /// An entry about it, a link to it, or a program to run.
    Subject,
}

pub(super) enum Located<'a> {
    At(&'a Entry),
    /// Something there could be what is meant, or it cannot be known.
    Unsure,
    Missing,
}

pub(super) fn check(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    let token = inquiry.token(at);
    let is_link = token.form == Form::Target;
    let looks_like_path = match token.form {
        Form::Target | Form::Code => true,
        Form::Word => role::has_known_ending(&token.text) && (token.text.contains('/') || token.is_bold),
        Form::Mark => false,
    };
    // A link's label is often its target cut short.
    if !looks_like_path || token.is_label || (token.form == Form::Word && names_libraries(&token.text)) {
        return None;
    }
    let written = if is_link { link_path(inquiry, &token.text)? } else { below_own_name(inquiry, &token.text).into() };
    let stress = if is_link || inquiry.note.is_subject(at) {
        Stress::Subject
    } else if POINTING.has(inquiry.note.word_before(at, 1)) {
        Stress::Pointed
    } else {
        Stress::Passing
    };
    let check = check_path(inquiry, &written, stress)?;
    let may_lie_elsewhere = stress != Stress::Subject && inquiry.note.words().any(|word| OTHER_PLACES.has(word));
    if !check.holds && !is_link && (inquiry.moods[at] == Mood::Made || may_lie_elsewhere) {
        return None;
    }
    match inquiry.repository.entry(written.trim_start_matches("./").trim_end_matches('/')) {
        Some(entry) if entry.role == Role::Folder => Some(check.settling(at..at + 1, "see folder directory")),
        Some(_) => Some(check.settling(at..at + 1, "see file")),
        None => Some(check),
    }
}

/// As in "TypeScript/Node.js".
fn names_libraries(text: &str) -> bool {
    text.ends_with(".js") && text.split('/').all(|part| part.starts_with(char::is_uppercase))
}

/// The top of a drawn tree may be a folder in the repository, or the repository itself.
fn below_own_name<'a>(inquiry: &Inquiry<'_>, written: &'a str) -> &'a str {
    let repository = inquiry.repository;
    let top = inquiry.lead.tokens.last().and_then(|top| top.text.strip_suffix('/')).unwrap_or("");
    let Some(rest) = written.strip_prefix(top).and_then(|rest| rest.strip_prefix('/')) else { return written };
    let is_plain = top.chars().all(|it| it.is_alphanumeric() || "-_".contains(it)) && !names::is_placeholder(top);
    if !is_plain || USUAL_FOLDERS.has(top) || matches!(locate(inquiry, written.trim_end_matches('/')), Located::At(_)) {
        return written;
    }
    let is_own_name = repository.manifests.is_own_package(top);
    let first = rest.split('/').next().unwrap_or(rest);
    let is_root = if has_folder(inquiry, top) {
        // A Python package usually has the name of its repository.
        first == top
            || (is_own_name && repository.entry(first).is_some())
            || repository.entry(rest.trim_end_matches('/')).is_some()
    } else {
        is_own_name || (first != rest && repository.entry(first).is_some())
    };
    if is_root { rest } else { written }
}

/// Also checks the names in `a.py::TestA::test_b`.
pub(super) fn check_path(inquiry: &Inquiry<'_>, written: &str, stress: Stress) -> Option<Check> {
    let (path, is_folder) = plain_path(written)?;
    match locate(inquiry, path) {
        Located::At(entry) => {
            let mut members = written.split("::").skip(1).map(|name| name.split(['[', '(']).next().unwrap_or(name));
            let missing = members.find_map(|name| symbols::check_member(inquiry, entry, name));
            missing.or_else(|| Some(Check::holds(format!("`{path}` is there"), entry.path.clone())))
        }
        Located::Missing if is_claimed(inquiry, path, is_folder, stress) => {
            let why = format!("`{path}{}` is not in the repository", if is_folder { "/" } else { "" });
            Some(Check::fails_for(why, successor(inquiry, path).map(|it| (it.path.as_str(), it.path.clone()))))
        }
        Located::Missing | Located::Unsure => None,
    }
}

/// The files of code that a note, its lead or its heading names.
pub(super) fn named_files<'a>(inquiry: &Inquiry<'a>) -> Vec<&'a Entry> {
    let tokens = inquiry.note.tokens.iter().chain(inquiry.above());
    tokens.filter_map(|token| only_file(inquiry, &token.text)).collect()
}

/// The file of code that this names, if it can name no other.
pub(super) fn only_file<'a>(inquiry: &Inquiry<'a>, written: &str) -> Option<&'a Entry> {
    let (path, _) = plain_path(written).filter(|(path, _)| role::is_code(path))?;
    let found = inquiry.repository.namesakes(path).filter(|entry| ends_with(&entry.path, path));
    only(found).filter(|entry| entry.role == Role::Code && !entry.is_ignored)
}

/// People give a path from whichever folder they have in mind, so any entry that ends with it will do.
pub(super) fn locate<'a>(inquiry: &Inquiry<'a>, path: &str) -> Located<'a> {
    let repository = inquiry.repository;
    let matching = repository.namesakes(path).filter(|entry| ends_with(&entry.path, path) && !entry.is_ignored);
    if let Some(entry) = matching.min_by_key(|entry| entry.path.len()) {
        return Located::At(entry);
    }
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let is_from_root = repository.entry(first).is_some();
    let is_variant = |entry: &Entry| {
        let (theirs, ours) = (entry.path.to_lowercase(), path.to_lowercase());
        // An import leaves out the ending, or gives the one that the compiler will write.
        let bare = ours.trim_end_matches(".js");
        let is_import = theirs.rsplit_once('.').is_some_and(|(theirs, _)| ends_with(theirs, bare));
        let is_sampled = theirs.contains(&format!("{ours}.")) || role::file_name(&theirs).contains(".example");
        ends_with(&theirs, &ours) || is_import || is_sampled || (!is_from_root && has_in_order(&theirs, &ours))
    };
    let is_beyond_sight = path.match_indices('/').any(|(slash, _)| {
        let folder = &path[..slash];
        repository.namesakes(folder).any(|entry| entry.role == Role::Closed && ends_with(&entry.path, folder))
    });
    let is_under_own_name = !is_from_root && !rest.is_empty() && repository.entry(rest).is_some();
    let is_output = path.split('/').any(|part| OUTPUT_FOLDERS.has(part) && !has_folder(inquiry, part));
    if repository.namesakes(path).any(is_variant) || is_beyond_sight || is_under_own_name || is_output {
        return Located::Unsure;
    }
    let ignores = &repository.listing.ignores;
    let mut bases = repository.entries().filter(|entry| role::file_name(&entry.path) == ".gitignore");
    let is_ignored_from = |base: &str| ignores.cover(format!("{base}/{path}").trim_start_matches('/'));
    if is_ignored_from(inquiry.folder()) || bases.any(|file| is_ignored_from(role::folder_of(&file.path))) {
        return Located::Unsure;
    }
    Located::Missing
}

/// Without its anchor, line or member; and whether it is written as a folder. `None` for what is no path.
fn plain_path(written: &str) -> Option<(&str, bool)> {
    if written.contains("://") {
        return None;
    }
    let path = written.split([':', '#']).next()?.trim_start_matches("./");
    // Claude's notes include a file with `@`, which also starts the name of a package.
    let path = path.strip_prefix('@').filter(|rest| role::is_document(rest) && !rest.starts_with('/')).unwrap_or(path);
    let is_plain = |it: char| it.is_alphanumeric() || "/._-+[]()".contains(it);
    let trimmed = path.trim_end_matches('/');
    let is_path = path.contains('/') || (role::has_known_ending(path) && !path.starts_with(['.', '-', '_']));
    let is_sound = path.chars().all(is_plain) && trimmed.split('/').all(|part| !part.trim_matches('.').is_empty());
    (is_path && is_sound).then_some((trimmed, path.ends_with('/')))
}

/// From the root, if it leads to a place within the repository.
fn link_path(inquiry: &Inquiry<'_>, target: &str) -> Option<String> {
    let target = target.trim_start_matches("mdc:");
    if target.contains(':') || target.starts_with('/') {
        return None;
    }
    let (mut folder, mut rest) = (inquiry.folder(), target.trim_start_matches("./"));
    while let Some(further) = rest.strip_prefix("../") {
        if folder.is_empty() {
            return None;
        }
        (folder, rest) = (role::folder_of(folder), further);
    }
    Some(if target.starts_with("../") && !folder.is_empty() { format!("{folder}/{rest}") } else { rest.into() })
}

/// Whether a missing path was meant to be a file of this repository, and not an example, a file that the program makes
/// or reads as it runs, or the name of something else.
fn is_claimed(inquiry: &Inquiry<'_>, path: &str, is_folder: bool, stress: Stress) -> bool {
    let (name, first) = (role::file_name(path), path.split('/').next().unwrap_or(path));
    // Such as `Bun.sql` or `res.json`.
    let is_member = name == path
        && MEMBERS.has(role::ending(name))
        && names::parts(role::stem(name)).len() == 1
        && !USUAL_FILES.has(name);
    if is_member || path.split('/').any(|part| is_stand_in(inquiry, part)) || path.contains("path/to") {
        return false;
    }
    let second = path.split('/').nth(1).unwrap_or("");
    let is_anchored = !second.is_empty() && (has_folder(inquiry, first) || USUAL_FOLDERS.has(first));
    let is_away =
        inquiry.lead.tokens.iter().any(|token| token.text.starts_with("cd ~/") || token.text.starts_with("cd /"));
    if is_away && !is_anchored {
        return false;
    }
    let is_named_by_code = |text: &str| !inquiry.lacks_in(text, Case::Exact, is_source);
    if is_folder || !role::has_known_ending(path) {
        let has_parent = matches!(locate(inquiry, role::folder_of(path)), Located::At(_));
        let is_claimed = if is_folder {
            is_anchored || (stress == Stress::Subject && second.is_empty() && !name.starts_with('.'))
        } else {
            // Such as `owner/project`, `feature/login` or `net/http`.
            is_anchored
                && has_parent
                && !name.contains('.')
                && (USUAL_FOLDERS.has(first)
                    || (stress == Stress::Subject && inquiry.repository.entry(first).is_some()))
        };
        return is_claimed
            && !is_named_by_code(path)
            && !is_named_by_code(&format!("{name}/"))
            && !is_quoted(inquiry, name);
    }
    if !role::is_code(path) {
        // Without a folder, a file of settings may be any tool's, unless it is a usual one or has a likely successor.
        let is_projects = role::is_document(path) || USUAL_FILES.has(path) || successor(inquiry, path).is_some();
        let is_personal = path.contains(".local.") || path.starts_with(".claude/settings") || first == ".vscode";
        let is_claimed =
            !is_personal && (is_anchored || (stress >= Stress::Pointed && second.is_empty() && is_projects));
        let is_common = inquiry.repository.namesakes(path).any(|entry| ends_with(&entry.path, name));
        return is_claimed && !is_named_by_code(if is_common { path } else { name });
    }
    if is_anchored {
        return !is_quoted(inquiry, path);
    }
    let has_such_files = inquiry.repository.entries().any(|entry| role::ending(&entry.path) == role::ending(path));
    let is_package = name.ends_with(".js") && !path.contains('/') && is_product_name(inquiry, name);
    // In passing, `setup.py` or `route.ts` may be a kind of file. A longer name is one file.
    let is_specific = second.is_empty() && names::parts(role::stem(name)).len() >= 2;
    has_such_files && (stress >= Stress::Pointed || is_specific) && !is_package && !is_named_by_code(path)
}

/// A part such as `my-plugin` or `[name]`, unless the repository really has it.
fn is_stand_in(inquiry: &Inquiry<'_>, part: &str) -> bool {
    let is_numbered = role::stem(part).ends_with("-1") || role::stem(part).ends_with("-2");
    let is_real = inquiry.repository.namesakes(part).any(|entry| role::file_name(&entry.path) == part);
    !is_real
        && !USUAL_FOLDERS.has(part)
        && (names::is_placeholder(role::stem(part)) || part.contains(['[', '(']) || is_numbered)
}

fn is_quoted(inquiry: &Inquiry<'_>, text: &str) -> bool {
    let is_code = |file: &Entry| file.role == Role::Code;
    ['"', '\''].iter().any(|quote| !inquiry.lacks_in(&format!("{quote}{text}{quote}"), Case::Exact, is_code))
}

/// Such as Node.js.
fn is_product_name(inquiry: &Inquiry<'_>, name: &str) -> bool {
    let key = packages::key(name);
    name.starts_with(char::is_uppercase)
        || inquiry.repository.manifests.all(Kind::Dependency).any(|(_, it)| packages::key(&it.name).contains(&key))
}

fn has_folder(inquiry: &Inquiry<'_>, name: &str) -> bool {
    let is_it = |entry: &Entry| entry.role == Role::Folder && !entry.is_ignored && role::file_name(&entry.path) == name;
    inquiry.repository.namesakes(name).any(is_it)
}

/// The same name with another ending or in another place, or else a like name in the same folder, or else the file
/// that is named after the note's label.
fn successor<'a>(inquiry: &Inquiry<'a>, path: &str) -> Option<&'a Entry> {
    let (repository, folder) = (inquiry.repository, role::folder_of(path));
    let is_beside = |entry: &&Entry| folder.is_empty() || ends_with(role::folder_of(&entry.path), folder);
    let is_same_kind = |entry: &&Entry| !entry.is_ignored && role::endings(&entry.path) == role::endings(path);
    let namesakes = || repository.namesakes(path).filter(|entry| !entry.is_ignored);
    // A module that grows becomes a folder.
    let is_module =
        |entry: &&Entry| entry.role == Role::Folder || (entry.role == Role::Code && !role::is_test(&entry.path));
    let is_converted =
        |entry: &&Entry| if role::is_code(path) { is_module(entry) } else { entry.role == Role::Settings };
    let labels = inquiry.note.tokens.iter().filter(|token| token.is_bold);
    let beside = repository.entries().filter(is_same_kind).filter(is_beside);
    only(namesakes().filter(is_beside).filter(is_converted))
        .or_else(|| only(namesakes().filter(is_same_kind)))
        .or_else(|| Some(names::nearest(role::stem(path), beside.map(|entry| (role::stem(&entry.path), entry)))?.1))
        .or_else(|| only(labels.flat_map(|label| repository.namesakes(&label.text)).filter(is_same_kind)))
}

fn only<'a>(mut entries: impl Iterator<Item = &'a Entry>) -> Option<&'a Entry> {
    entries.next().filter(|_| entries.next().is_none())
}

fn ends_with(whole: &str, end: &str) -> bool {
    whole.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

/// Whether `short` is `whole` with some folders left out.
fn has_in_order(whole: &str, short: &str) -> bool {
    let mut parts = whole.split('/');
    short.split('/').all(|wanted| parts.any(|part| part == wanted))
}

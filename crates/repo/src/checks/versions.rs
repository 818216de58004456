//! Versions of languages and dependencies, Rust's edition, and Go's module path.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Check, Inquiry, subject};
use crate::manifests::{Declared, Kind, Manifest, Tool};
use crate::sentence::{Form, Sentence};
use crate::words::{Words, pattern};

/// A version, or the lower end of a range, as a note or a manifest writes it.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(>=|≥|\^|~=?|==?|@[\^~]?)? *(?:v|go)?([0-9]+(?:\.[0-9]+){0,2})(?:\.[x*])*(\+)?(?:$|[, ]|[-–][.0-9]+$)")
});
/// A note with one of these speaks of some version, and need not mean the one in use.
static OTHER_VERSIONS: Words = Words::new(
    "compatible incompatible compatibility compat since until introduced added changed changes breaking breaks bug \
     fixed upgrade upgrading migrate migrating migration syntax older",
);
static REQUIRING: Words = Words::new("requires require required needs minimum msrv targets least");

/// Packages that are named after a standard, a server or a part of any project, whose own version is what a note gives.
static NAMESAKES: Words = Words::new(
    "uuid http https oauth oauth2 json yaml toml xml markdown semver openapi swagger graphql jsonschema jwt base64 \
     sha2 protobuf grpc mcp websocket redis postgres postgresql pg mysql mariadb mongodb sqlite sqlite3 duckdb \
     neo4j kafka elasticsearch clickhouse docker kubernetes git openssl openai anthropic ollama stripe windows \
     android ios api sdk client server core cli ui app schema protocol spec config",
);

struct Version {
    numbers: Vec<u64>,
    /// It admits all later versions.
    is_open: bool,
    /// It is written as a manifest would have it.
    has_operator: bool,
}

pub(super) fn check(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    let (token, note) = (inquiry.token(at), &inquiry.note);
    if token.word == "edition" {
        return edition(inquiry, at);
    }
    if token.form == Form::Code && (1..=3).any(|distance| note.word_before(at, distance) == "module") {
        return module(inquiry, &token.text);
    }
    let (name, claimed, end) = claim(inquiry, at)?;
    // As in "Go 1.22+: loops need no copy", which says when something holds.
    let is_condition = note.word(end) == ":" && claimed.is_open && !claimed.has_operator;
    if is_condition || note.words().any(|word| OTHER_VERSIONS.has(word)) || subject::is_another(inquiry, at) {
        return None;
    }
    let language = match name.to_ascii_lowercase().as_str() {
        "rust" | "rustc" | "msrv" | "rust-version" => Some(Tool::Cargo),
        "python" | "requires-python" => Some(Tool::Python),
        "node" | "node.js" | "nodejs" => Some(Tool::Node),
        "go" | "golang" if claimed.numbers.len() > 1 => Some(Tool::Go),
        _ => None,
    };
    let declared: Vec<_> = match language {
        Some(tool) => inquiry.repository.manifests.declared(tool, Kind::Language).collect(),
        None if NAMESAKES.has(&name.to_ascii_lowercase()) && !claimed.has_operator => return None,
        None => inquiry.repository.manifests.dependencies(name).collect(),
    };
    // A version that cannot be read, such as a link to a commit, could be any. One that is left open says nothing.
    let declared = declared.into_iter().filter(|(_, it)| !matches!(it.version.as_str(), "" | "*" | "catalog:"));
    let declared: Vec<_> =
        declared.map(|(manifest, it)| Some((manifest, it, Version::parse(&it.version)?))).collect::<Option<_>>()?;
    let (manifest, first, least) = declared.first()?;
    let says =
        |manifest: &Manifest, it: &Declared, version: &Version| format!("{} has {} {version}", manifest.path, it.name);
    if let Some((manifest, it, version)) = declared.iter().find(|(.., version)| claimed.compare(version).is_eq()) {
        let check = Check::holds(says(manifest, it, version), inquiry.place_of(manifest, it));
        let is_exact = declared.len() == 1 && claimed.numbers.len() <= version.numbers.len() && !claimed.has_operator;
        let is_settled = is_exact && (language.is_some() && claimed.is_open || !version.is_open && !claimed.is_open);
        return Some(if is_settled { check.settling(at..end, "use uses requires needs") } else { check });
    }
    if language.is_none() && subject::is_described(note, at) && !note.words().any(|word| REQUIRING.has(word)) {
        return None;
    }
    let is_wrong = |version: &Version| match language {
        Some(tool) => is_wrong_language(inquiry, at..end, tool, &claimed, version),
        None => is_wrong_dependency(&claimed, version),
    };
    let why = format!("{}, not {claimed}", says(manifest, first, least));
    declared
        .iter()
        .all(|(.., version)| is_wrong(version))
        .then(|| Check::fails(why, Some(inquiry.place_of(manifest, first))))
}

/// The name at this token, the version that goes with it, and the token after that.
fn claim<'a>(inquiry: &'a Inquiry<'_>, at: usize) -> Option<(&'a str, Version, usize)> {
    let (token, note) = (inquiry.token(at), &inquiry.note);
    if let Some(operator) = token.text.get(1..)?.find(['>', '=', '~', '^', '@', ' ']).map(|found| found + 1) {
        let name = token.text[..operator].split('[').next()?;
        return Some((name, Version::parse(token.text[operator..].trim())?, at + 1));
    }
    let is_joining = |word: &str| matches!(word, ":" | "|" | "(" | "version" | "is" | "css" | "orm" | ">=" | "≥");
    let next = (at + 1..at + 4).find(|next| !is_joining(note.word(*next)))?;
    let mut version = Version::parse(&note.tokens.get(next)?.text)?;
    let (joint, after) = (note.word_before(next, 1), note.word(next + 1));
    version.is_open |=
        matches!(joint, ">=" | "≥") || (matches!(after, "or" | "and") && note.word(next + 2).ends_with("er"));
    // In "pytest (40 tests)" the number counts something.
    let is_bare = note.tokens[next].text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'+');
    let counts =
        after.starts_with(char::is_alphabetic) && (next > at + 1 || after.ends_with('s') || token.word == token.text);
    let is_year = version.numbers[0] > 1000;
    // A table's row of numbers holds measurements, or several versions of which none need be the one in use.
    let is_in_series = after == "|" && Version::parse(note.word(next + 2)).is_some();
    if is_year || is_in_series || (is_bare && counts) { None } else { Some((&token.text, version, next + 1)) }
}

fn is_wrong_dependency(claimed: &Version, declared: &Version) -> bool {
    let breaking = if declared.numbers[0] == 0 { 2 } else { 1 };
    let is_other_series =
        claimed.numbers.iter().zip(&declared.numbers).take(breaking).any(|(ours, theirs)| ours != theirs);
    match claimed.compare(declared) {
        _ if claimed.has_operator => true,
        // "5.0+" is true of 5.4, and "5.6" may be what is installed for ^5.4.
        Ordering::Less => !claimed.is_open,
        Ordering::Greater => is_other_series && !declared.is_open,
        Ordering::Equal => false,
    }
}

fn is_wrong_language(
    inquiry: &Inquiry<'_>,
    span: Range<usize>,
    tool: Tool,
    claimed: &Version,
    least: &Version,
) -> bool {
    let (note, at) = (&inquiry.note, span.start);
    // Further into a sentence it is more likely to say when some feature arrived.
    let is_of_project = (at == 0 && !opens_a_remark(note, span.end))
        || (note.word_before(at, 1) == "(" && note.words().any(|word| word == "install"))
        || (at <= 4 && matches!(note.word_before(at, 1), ":" | "|" | ","))
        || (at <= 4 && (1..=2).any(|distance| REQUIRING.has(note.word_before(at, distance))))
        || matches!((note.word_before(at, 2), note.word_before(at, 1)), ("written" | "built", "in" | "with"));
    let mut toolchains = inquiry.repository.manifests.declared(tool, Kind::Toolchain);
    let is_toolchain =
        toolchains.any(|(_, it)| Version::parse(&it.version).is_some_and(|it| claimed.compare(&it).is_eq()));
    let is_too_old = claimed.compare(least).is_lt();
    // A project may be developed on a later version than it needs, and Node's `engines` is seldom kept up.
    let is_too_new = !is_too_old
        && tool != Tool::Node
        && (claimed.is_open || tool == Tool::Go)
        && claimed.numbers.get(..2) != least.numbers.get(..2);
    is_of_project && !is_toolchain && (is_too_old || is_too_new)
}

/// Whether the words from `next` on say something about the version before them, as in "Python 3.13 warns of this".
/// An entry such as "Python 3.11 or later, with type hints" or "Go 1.24 backend" only names it.
fn opens_a_remark(note: &Sentence, mut next: usize) -> bool {
    if matches!(note.word(next), "or" | "and") && note.word(next + 1).ends_with("er") {
        next += 2;
    }
    let words = note.tokens.iter().skip(next).take_while(|token| token.form != Form::Mark).count();
    let describes_it = matches!(note.word(next), "with" | "for" | "using" | "via");
    words > 1 && !describes_it && !note.words().any(|word| REQUIRING.has(word))
}

fn edition(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    let note = &inquiry.note;
    let around = [note.word_before(at, 1), note.word(at + 1), note.word(at + 2)];
    let year = around.into_iter().find(|word| matches!(*word, "2015" | "2018" | "2021" | "2024"))?;
    let editions = || inquiry.repository.manifests.all(Kind::Edition);
    let (manifest, declared) = editions().find(|(_, it)| it.version == year).or_else(|| editions().next())?;
    let (why, place) = (
        format!("{} has edition {}", manifest.path, declared.version.parse::<u16>().ok()?),
        inquiry.place_of(manifest, declared),
    );
    Some(if declared.version == year {
        Check::holds(why, place)
    } else {
        Check::fails(format!("{why}, not {year}"), Some(place))
    })
}

fn module(inquiry: &Inquiry<'_>, path: &str) -> Option<Check> {
    let modules = || inquiry.repository.manifests.declared(Tool::Go, Kind::Package);
    let is_related = |module: &str| path.starts_with(module) || module.starts_with(path);
    let is_borrowed = inquiry.repository.manifests.all(Kind::Dependency).any(|(_, it)| is_related(&it.name));
    let is_own = modules().any(|(_, it)| path.starts_with(&it.name));
    if is_own || is_borrowed || !path.split_once('/')?.0.contains('.') {
        return None;
    }
    let (manifest, declared) =
        modules().find(|(_, it)| crate::packages::key(&it.name) == crate::packages::key(path))?;
    let why = format!("{} names the module `{}`", manifest.path, declared.name);
    Some(Check::fails(why, Some(inquiry.place_of(manifest, declared))))
}

impl Version {
    fn parse(text: &str) -> Option<Self> {
        // Of "<3,>=2" only the lower end matters, and of "^17 || ^18" neither end tells what is used.
        let text =
            text.split(',').map(str::trim).find(|bound| !bound.starts_with(['<', '!']) && !bound.contains("||"))?;
        let parts = VERSION.captures(text)?;
        let operator = parts.get(1).map_or("", |operator| operator.as_str());
        Some(Self {
            numbers: parts[2].split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?,
            is_open: matches!(operator, ">=" | "≥") || parts.get(3).is_some() || text.contains(['-', '–']),
            has_operator: !matches!(operator, "" | "@" | "≥"),
        })
    }

    /// As far as both go, so that 18 equals 18.2.
    fn compare(&self, other: &Self) -> Ordering {
        let length = self.numbers.len().min(other.numbers.len());
        self.numbers[..length].cmp(&other.numbers[..length])
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let numbers: Vec<_> = self.numbers.iter().map(u64::to_string).collect();
        write!(f, "{}{}", numbers.join("."), if self.is_open { "+" } else { "" })
    }
}

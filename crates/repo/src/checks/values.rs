//! Ports, the fallback of a variable, and how many tests a file has.

use std::sync::LazyLock;

use regex::Regex;

use super::{Check, Inquiry, is_product, paths, subject};
use crate::listing::Entry;
use crate::names;
use crate::repository::{Case, line_at};
use crate::role::{self, Role};
use crate::sentence::Form;
use crate::words::{Words, pattern};

/// A number that is set as a port, or follows a local address.
static PORT_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?:(?:^|[^A-Za-z])(?:port|PORT)|[a-z]Port)(?:[^A-Za-z0-9\n](?:[^0-9\n]|[uit](?:16|32)){0,40}?)?"#,
        r#"[ ="':(]([0-9]{4,5})(?:[^0-9.]|$)"#,
        r#"|(?:localhost|0\.0\.0\.0|127\.0\.0\.1|EXPOSE|listen)[: (]([0-9]{4,5})"#,
        r#"|default[a-z_]* *= *"?([0-9]{4,5})"?\)\][ \r\n]*(?:pub )?port"#,
    ))
});
/// What follows a variable's name where it is read with a text to fall back on.
static FALLBACK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\A(?:["'], *(?:default=)?|["']?[)\]]? *(?:\|\||\?\?|or) *)["'][^"'\n]+["']"#));
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^[ \t]*(?:(?:async )?def test|func Test|#\[(?:[a-z_]+::)?test[\](]|(?:it|test)(?:\.[a-z]+)?\()")
});
/// With these, one function makes many tests.
const MULTIPLIERS: [&str; 8] = ["parametrize", ".each", "t.Run(", "rstest", "test_case", "params=", "forEach", "for ("];
/// Databases, brokers and the like listen on these without being told to.
static SERVICE_PORTS: Words = Words::new(
    "1025 1234 1433 1883 2375 3306 4317 4318 4566 5432 5672 6333 6379 7474 7687 8025 8086 8200 8500 9000 9042 9090 \
     9092 9200 9222 9229 11211 11434 15672 27017 54321 54322 54323",
);
/// So do the servers that come with these tools, on ports that a project may also choose for itself.
const TOOL_PORTS: [(&str, &str); 6] = [
    ("3000", "next nuxt react-scripts rails docusaurus remix grafana bun serve vercel"),
    ("4000", "jekyll phoenix hexo firebase"),
    ("5000", "flask mlflow AspNetCore firebase"),
    ("8000", "django uvicorn fastapi mkdocs gatsby laravel fastmcp gunicorn deno http.server"),
    ("8080", "springframework webpack quarkus tomcat vue-cli-service gin eleventy llama http-server"),
    ("8081", "expo metro"),
];
/// These are seldom anything but one tool's default.
static DEFAULT_PORTS: Words =
    Words::new("1313 1420 4173 4200 4321 4983 5173 5174 5555 6006 6274 7860 8501 8787 8788 8888");
/// How many files are read for other ports, to cite one.
const FILES_READ: usize = 200;

pub(super) fn check(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    port(inquiry, at).or_else(|| fallback(inquiry, at)).or_else(|| count_of_tests(inquiry, at))
}

fn port(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    let (note, text) = (&inquiry.note, inquiry.token(at).text.as_str());
    let is_joining = |word: &str| matches!(word, "is" | ":" | "(" | "default" | "defaults" | "to" | "of" | "|");
    let follows_port =
        (1..=4).map(|distance| note.word_before(at, distance)).find(|word| !is_joining(word)) == Some("port");
    let port = match text.split_once("localhost:") {
        Some((_, rest)) if !text.contains(' ') => rest.split('/').next()?,
        _ if follows_port => text,
        _ => return None,
    };
    if !port.parse::<u16>().is_ok_and(|port| port >= 1024) || SERVICE_PORTS.has(port) || DEFAULT_PORTS.has(port) {
        return None;
    }
    let settings = port_settings(inquiry);
    if let Some((_, place)) = settings.iter().find(|(set, _)| set == port) {
        let check = Check::holds(format!("the port {port} is set"), place.clone());
        let is_only = settings.iter().all(|(set, _)| set == port);
        return Some(if is_only { check.settling(at..at + 1, "default port server listens on") } else { check });
    }
    let mut tools = TOOL_PORTS.iter().filter(|(default, _)| *default == port).flat_map(|(_, tools)| tools.split(' '));
    let is_tools = tools.any(|tool| !inquiry.lacks_in(tool, Case::Any, |file| file.role == Role::Settings));
    // A server that finds its port taken moves to the next.
    let is_next = settings.iter().any(|(set, _)| set.parse::<u32>().ok().map(|set| set + 1) == port.parse().ok());
    let is_anothers = is_tools || subject::is_another(inquiry, at);
    if is_anothers || is_next || !inquiry.repository.is_whole || is_in_product(inquiry, port) {
        return None;
    }
    let (other, place) = settings.into_iter().find(|(set, _)| !SERVICE_PORTS.has(set))?;
    Some(Check::fails(format!("nothing sets the port {port}; the code sets {other}"), Some(place)))
}

/// Each port and its place, those in code first.
fn port_settings(inquiry: &Inquiry<'_>) -> Vec<(String, String)> {
    let repository = inquiry.repository;
    let named = repository.definitions().filter(|(_, name)| name.ends_with("PORT") || name.ends_with("Port"));
    let named =
        named.filter(|(_, name)| names::parts(name).last().is_some_and(|part| part == "port")).map(|(file, _)| file);
    let mut files: Vec<_> = repository.files_with("port").chain(named).filter(|file| is_product(file)).collect();
    files.sort_by_key(|file| (file.role != Role::Code, file.path.matches('/').count(), &file.path));
    files.dedup_by_key(|file| &file.path);
    let mut settings = Vec::new();
    for file in files.into_iter().take(FILES_READ) {
        let text = product_text(inquiry, file);
        for found in
            PORT_SETTING.captures_iter(&text).take(FILES_READ).filter_map(|found| found.iter().flatten().nth(1))
        {
            settings.push((found.as_str().to_owned(), format!("{}:{}", file.path, line_at(&text, found.start()))));
        }
    }
    settings
}

fn is_in_product(inquiry: &Inquiry<'_>, number: &str) -> bool {
    let mut files = inquiry.repository.files_with(number).filter(|file| is_product(file));
    files.any(|file| crate::repository::find_whole(&product_text(inquiry, file), number).is_some())
}

/// As in "`LOG_LEVEL`: how much to log (default `info`)". The code's own text is not quoted, since it may be a secret.
fn fallback(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    let (note, name, value) = (&inquiry.note, &inquiry.token(0).text, inquiry.token(at));
    let before =
        (1..=2).map(|distance| note.word_before(at, distance)).find(|word| !matches!(*word, ":" | "to" | "is"))?;
    let is_text =
        value.form == Form::Code && value.text.starts_with(char::is_alphabetic) && !names::is_in_capitals(&value.text);
    if !before.starts_with("default") || !is_text || !names::is_in_capitals(name) || names::is_placeholder(&value.text)
    {
        return None;
    }
    let mut place = None;
    for file in
        inquiry.repository.files_with(name).filter(|file| is_product(file) && file.role == Role::Code).take(FILES_READ)
    {
        let text = product_text(inquiry, file);
        for (start, _) in text.match_indices(name.as_str()) {
            let rest = &text[start + name.len()..];
            // A fallback may be put together, or the first of several.
            if rest[..rest.floor_char_boundary(200)].to_lowercase().contains(&value.text.to_lowercase()) {
                return None;
            }
            // In a list of variables, another name follows.
            if FALLBACK.find(rest).is_some_and(|found| !found.as_str().contains('_')) {
                place.get_or_insert_with(|| format!("{}:{}", file.path, line_at(&text, start)));
            }
        }
    }
    Some(Check::fails(format!("the code gives `{name}` another default than `{}`", value.text), Some(place?)))
}

/// Rust keeps a file's tests at its end.
pub(super) fn product_text(inquiry: &Inquiry<'_>, file: &Entry) -> String {
    let mut text = inquiry.repository.text(file).unwrap_or_default();
    text.truncate(text.find("#[cfg(test)]\nmod tests {").unwrap_or(text.len()));
    text
}

/// As in "`test_a.py`: 21 tests".
fn count_of_tests(inquiry: &Inquiry<'_>, at: usize) -> Option<Check> {
    let note = &inquiry.note;
    let claimed: usize = note.word(at).parse().ok().filter(|_| note.word(at + 1) == "tests")?;
    let file_at =
        (0..at).rev().find(|before| !matches!(note.word(*before), ":" | "(" | ")" | "-" | "—" | "|" | "has"))?;
    let file = paths::only_file(inquiry, &inquiry.token(file_at).text).filter(|file| role::is_code(&file.path))?;
    let text = inquiry.repository.text(file)?;
    let counted = TEST.find_iter(&text).count();
    if counted == 0 || (claimed > counted && MULTIPLIERS.iter().any(|mark| text.contains(mark))) {
        return None;
    }
    let why = format!("{} has {counted} tests", file.path);
    Some(if counted == claimed {
        Check::holds(why, file.path.clone()).settling(file_at..at + 2, "")
    } else {
        Check::fails(format!("{why}, not {claimed}"), Some(file.path.clone()))
    })
}

//! Well-known packages, and the ways in which people spell a package's name.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::manifests::Tool;

/// What people say, where the registry says something else.
const NICKNAMES: [(&str, &str); 6] = [
    ("tailwind", "tailwindcss"),
    ("drizzle", "drizzle-orm"),
    ("beautifulsoup", "beautifulsoup4"),
    ("bs4", "beautifulsoup4"),
    ("pytorch", "torch"),
    ("actix", "actix-web"),
];

/// Well-known packages, each with others that bring it along.
const INSTALLED_BY: [(&str, &[&str]); 13] = [
    ("starlette", &["fastapi", "mcp", "fastmcp", "gradio"]),
    ("pydantic", &["fastapi", "sqlmodel", "mcp", "fastmcp", "openai", "anthropic", "langchain", "gradio"]),
    ("httpx", &["mcp", "fastmcp", "openai", "anthropic", "gradio"]),
    ("urllib3", &["requests", "boto3"]),
    ("sqlalchemy", &["sqlmodel", "alembic", "flask-sqlalchemy"]),
    ("click", &["typer", "flask", "uvicorn"]),
    ("matplotlib", &["seaborn"]),
    ("hyper", &["axum", "reqwest", "warp", "rocket", "tonic"]),
    ("tokio", &["actix-web", "reqwest", "warp", "rocket"]),
    ("vue", &["nuxt", "vitepress"]),
    ("vite", &["vitest", "nuxt", "astro", "vitepress"]),
    ("rollup", &["vite", "tsup"]),
    ("esbuild", &["vite", "tsup", "tsx"]),
];

pub(crate) struct Known {
    pub tool: Tool,
    pub name: &'static str,
    pub is_ordinary_word: bool,
    /// Those that do the same job.
    pub rivals: Vec<&'static str>,
}

/// By [`key`].
static KNOWN: LazyLock<HashMap<String, Vec<Known>>> = LazyLock::new(|| {
    let mut known = HashMap::<_, Vec<_>>::new();
    for line in include_str!("../data/packages.txt").lines() {
        let (tool, names) = match line.split_once(' ') {
            Some(("node", names)) => (Tool::Node, names),
            Some(("python", names)) => (Tool::Python, names),
            Some(("cargo", names)) => (Tool::Cargo, names),
            Some(("go", names)) => (Tool::Go, names),
            Some(("other", names)) => (Tool::Other, names),
            _ => continue,
        };
        let rivals: Vec<_> = names.split(' ').map(|name| name.trim_end_matches('*')).collect();
        for (written, name) in names.split(' ').zip(&rivals) {
            let package = Known { tool, name, is_ordinary_word: written.ends_with('*'), rivals: rivals.clone() };
            known.entry(key(name)).or_default().push(package);
        }
    }
    known
});

pub(crate) fn known(name: &str) -> &'static [Known] {
    KNOWN.get(&key(name)).map_or(&[], Vec::as_slice)
}

pub(crate) fn installed_by(name: &str) -> &'static [&'static str] {
    INSTALLED_BY.iter().find(|(installed, _)| *installed == name).map_or(&[], |(_, installers)| installers)
}

/// The same for every spelling of one package: "Next.js" and `next`, or `github.com/labstack/echo/v4` and "Echo".
pub(crate) fn key(name: &str) -> String {
    let lower = name.to_ascii_lowercase();
    let mut name = lower.trim_end_matches(".js");
    if name.split_once('/').is_some_and(|(host, _)| host.contains('.')) {
        let is_major = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        name = name.rsplit('/').find(|part| !is_major(part)).unwrap_or(name);
    }
    let name = NICKNAMES.iter().find(|(nickname, _)| *nickname == name).map_or(name, |(_, registered)| registered);
    name.replace(['-', '_', '.', ' '], "")
}

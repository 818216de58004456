//! What a file is for, going by its path.

use crate::words::Words;

static CODE: Words = Words::new(
    "rs py pyi go js jsx mjs cjs ts tsx mts cts vue svelte astro java kt kts scala groovy swift m mm c h cc cpp cxx \
     hpp cs fs rb php ex exs erl hs ml clj dart lua zig nim jl r sh bash zsh ps1 sql proto sol tf el gd",
);
static PROSE: Words = Words::new("md mdx mdc markdown rst adoc txt org");
static SETTINGS: Words = Words::new(
    "json jsonc json5 jsonl toml yaml yml ini cfg conf xml html css scss less properties gradle prisma graphql csv \
     lock mod mk nix plist tpl j2 ipynb csproj sln example",
);
static MEDIA: Words = Words::new(
    "png jpg jpeg gif webp ico icns svg pdf mp3 mp4 wav mov ogg webm woff woff2 ttf otf eot zip gz xz bz2 zst tar jar \
     class so dll dylib a o exe bin wasm pyc db sqlite sqlite3 parquet onnx pt safetensors map log",
);
static SECRETS: Words = Words::new("pem key p12 pfx jks keystore token secret tfvars tfstate");
static SECRET_NAMES: Words = Words::new(
    ".netrc .npmrc .pypirc .pgpass .htpasswd .dev.vars id_rsa id_ed25519 id_ecdsa credentials credentials.json \
     secrets.json secrets.yaml secrets.yml secrets.toml",
);
static LOCKS: Words = Words::new("package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum go.work.sum");
static HISTORIES: Words = Words::new("changelog changes history news releases release-notes release_notes");
/// Where agents keep their own files.
static AGENT_FOLDERS: Words =
    Words::new(".claude .cursor .agents .agent .codex .gemini .windsurf .kiro .serena memory-bank");
/// What tools make or fetch. It may be there on one machine and not on the next.
pub(crate) static OUTPUT_FOLDERS: Words = Words::new(
    ".git .hg .credence node_modules vendor target dist build out bin obj coverage htmlcov .next .nuxt .output .turbo \
     .svelte-kit .cache .venv venv .tox .nox __pycache__ .mypy_cache .pytest_cache .ruff_cache .gradle .terraform \
     .direnv Pods site-packages generated gen tmp temp logs worktrees .worktrees",
);
static TEST_FOLDERS: Words =
    Words::new("test tests __tests__ testdata fixtures __fixtures__ spec e2e examples example benches __mocks__");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Folder,
    /// A link, or a folder that was not entered. Nothing is known of what lies beyond it.
    Closed,
    Code,
    /// Manifests, configuration, templates, and any other text.
    Settings,
    /// Documents go stale as notes do, so they can only raise a doubt.
    Prose,
    /// A lock file or a minified bundle, which is mostly about the code of others.
    Lock,
    /// Notes, histories, secrets and media, which are never opened.
    Unread,
}

impl Role {
    pub fn of_file(path: &str) -> Self {
        let name = file_name(path).to_ascii_lowercase();
        let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
        let is_environment = name.starts_with(".env") || ending == "env";
        let is_sample = ["example", "sample", "template", "dist"].iter().any(|word| name.contains(word));
        if stem.ends_with(".min") {
            Self::Lock
        } else if CODE.has(ending) {
            Self::Code
        } else if (is_environment && !is_sample) || SECRETS.has(ending) || SECRET_NAMES.has(&name) || MEDIA.has(ending)
        {
            Self::Unread
        } else if ending == "lock" || LOCKS.has(&name) {
            Self::Lock
        } else if credence_notes::is_usual_file(path) {
            Self::Unread
        } else if PROSE.has(ending) && !path.contains("requirements") && name != "cmakelists.txt" {
            let is_agents = path.split('/').any(|folder| AGENT_FOLDERS.has(folder));
            if is_agents || HISTORIES.has(stem) { Self::Unread } else { Self::Prose }
        } else {
            Self::Settings
        }
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn ending(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, ending)| ending)
}

/// The name up to its first dot, leaving aside one that starts it.
pub(crate) fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.char_indices().skip(1).find(|(_, it)| *it == '.').map_or(name, |(dot, _)| &name[..dot])
}

/// All that follows the [`stem`], such as `.test.ts`.
pub(crate) fn endings(path: &str) -> &str {
    &file_name(path)[stem(path).len()..]
}

pub(crate) fn is_code(path: &str) -> bool {
    CODE.has(ending(path))
}

pub(crate) fn is_document(path: &str) -> bool {
    matches!(ending(path), "md" | "mdx" | "mdc" | "rst")
}

pub(crate) fn has_known_ending(path: &str) -> bool {
    [&CODE, &PROSE, &SETTINGS, &MEDIA].iter().any(|list| list.has(ending(path)))
}

pub(crate) fn is_test(path: &str) -> bool {
    let name = file_name(path);
    folder_of(path).split('/').any(|folder| TEST_FOLDERS.has(folder))
        || name.starts_with("test_")
        || ["_test.", ".test.", ".spec.", "tests.", "Test.", "Tests."].iter().any(|mark| name.contains(mark))
}

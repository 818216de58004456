use std::path::Path;

use credence_notes::Setting;
use tempfile::TempDir;

use super::*;

const FILES: [(&str, &str); 18] = [
    (".gitignore", "/reports\n.env\nlib/\n"),
    (".env", "SHOP_HIDDEN_NAME=hunter2hunter2\n"),
    ("CLAUDE.md", "`run_the_shop()` and `SHOP_ONLY_NOTED`\n"),
    ("Makefile", "build test-all: deps\n\tcargo build\n"),
    (
        "Cargo.toml",
        "[package]\nname = 'shop'\nedition = '2024'\nrust-version = '1.82'\n\
         [dependencies]\naxum = '0.8.1'\nuuid = '1'\n\
         [features]\nmetrics = []\n",
    ),
    (
        "src/main.rs",
        "const MAX_CART_SIZE: usize = 40;\nconst DEFAULT_PORT: u16 = 7070;\nstruct Options { dry_run: bool }\n\
         fn serve_orders() { var(\"SHOP_REGION\"); open(\"state.json\"); }\n",
    ),
    ("src/cache.rs", "struct PriceCache;\nfn new() {\n    let ttl = 60;\n}\nfn evict_oldest() {}\n"),
    ("src/lib/tracked.rs", "fn tracked_anyway() {}\n"),
    ("tests/orders.rs", "#[test]\nfn test_refund_is_once() {}\n#[test]\nfn test_total() {}\n"),
    ("docs/architecture.md", "Text.\n"),
    (
        "web/package.json",
        r#"{"name": "web", "scripts": {"test:unit": "vitest"}, "dependencies": {"react": "^19.1.0", "vitest": "3"}}"#,
    ),
    ("web/src/ui/Button.tsx", "export function useCartTotal() {}\n"),
    (
        "tool/pyproject.toml",
        "[project]\nname = 'tool'\nrequires-python = '>=3.11'\ndependencies = ['httpx[http2]>=0.28']\n\
         [project.scripts]\nshop-sync-tool = 'a:b'\n",
    ),
    ("tool/test_sync.py", "class TestSync:\n    def test_retries_twice(self): pass\n"),
    ("tool/sync.py", "mode = os.getenv('SYNC_MODE', 'quick')\n"),
    ("api/go.mod", "module example.com/api/v2\n\ngo 1.24.1\n\nrequire (\n\tgithub.com/go-chi/chi/v5 v5.2.0\n)\n"),
    ("api/main.go", "package main\nfunc StartHTTPServer() {}\n"),
    ("api/main_test.go", "func TestRoutesAreListed() {}\n"),
];

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in FILES {
        write(folder.path(), path, text);
    }
    folder
}

fn write(root: &Path, path: &str, text: &str) {
    std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    std::fs::write(root.join(path), text).unwrap();
}

/// What is found of the last note in this Markdown.
fn examine(repository: &Repository, markdown: &str) -> Finding {
    let note = credence_notes::split(markdown).pop().unwrap();
    repository.examine(&note.text, Setting { source: "CLAUDE.md", section: &note.section, lead: &note.lead })
}

/// Each case is a note, and some of the reason. All that go wrong are reported together.
fn expect(verdict: Verdict, cases: &[(&str, &str)]) {
    let folder = folder();
    let repository = Repository::read(folder.path(), None).unwrap();
    let found = cases.iter().map(|(note, why)| (note, why, examine(&repository, note)));
    let wrong: Vec<_> =
        found.filter(|(_, why, finding)| finding.verdict != verdict || !finding.why.contains(**why)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn expect_no_claim(notes: &[&str]) {
    expect(Verdict::Unknown, &notes.iter().map(|note| (*note, "")).collect::<Vec<_>>());
}

#[test]
fn a_path_that_has_gone_is_contradicted() {
    expect(
        Verdict::Contradicted,
        &[
            ("- `src/billing.rs`: invoices", "`src/billing.rs` is not in the repository"),
            ("The entry point is src/start.rs.", "`src/start.rs`"),
            ("See [the design](docs/architectures.md#parts).", "likely now `docs/architecture.md`"),
            ("Tests are in `tests/test_sync.py`.", "likely now `tool/test_sync.py`"),
            ("- **Cache** (`memo.rs`): prices", "likely now `src/cache.rs`"),
            ("```\nshop/\n├── src/\n│   └── billing/\n```", "billing/"),
            ("- `src/billing.rs`：請求書の処理", "`src/billing.rs`"),
        ],
    );
}

#[test]
fn a_command_that_cannot_run_is_contradicted() {
    expect(
        Verdict::Contradicted,
        &[
            ("Run `make test-fast`.", "no Makefile has the target `test-fast`"),
            ("Run `just deploy`.", "there is no justfile"),
            ("```sh\ncd web && pnpm test:units\n```", "likely now `test:unit`"),
            ("`cargo test --test billing`", "no test target `billing`"),
            ("`cargo build --features metrics,tls`", "no feature `tls`"),
            ("`go test -run TestRoutesAreSorted ./...`", "likely now `TestRoutesAreListed`"),
            ("`uv run pytest tool/test_sync.py::TestSync::test_retries_once`", "likely now `test_retries_twice`"),
            ("`uv run shop-copy-tool`", "likely now `shop-sync-tool`"),
            ("`shop --dry-run --skip-cache`", "no option `--skip-cache`"),
            ("`./scripts/release.sh`", "`scripts/release.sh`"),
        ],
    );
}

#[test]
fn a_stale_dependency_or_version_is_contradicted() {
    expect(
        Verdict::Contradicted,
        &[
            ("Unit tests run with Jest.", "likely now `vitest`"),
            ("Routing uses Gin.", "likely now `github.com/go-chi/chi/v5`"),
            ("## Dependencies\n- `left-pad` pads", "`left-pad` is in no manifest"),
            ("The UI is React 18.", "has react 19.1.0, not 18"),
            ("`httpx>=0.25`", "has httpx 0.28+"),
            ("Rust 1.75+", "has rust-version 1.82"),
            ("It is in the 2021 edition.", "has edition 2024"),
            ("- Python: `>=3.9`", "3.11+"),
            ("Go 1.22", "has go 1.24.1"),
            ("| Tool | Version | For |\n|---|---|---|\n| Go | 1.22 | The API |", "has go 1.24.1"),
            ("Go 1.22 with the standard router", "has go 1.24.1"),
            ("Python 3.9 or later is required.", "3.11+"),
            ("The module is `example.com/api`.", "`example.com/api/v2`"),
        ],
    );
}

#[test]
fn a_stale_name_or_value_is_contradicted() {
    expect(
        Verdict::Contradicted,
        &[
            ("`src/main.rs` calls `run_the_shop()`.", "`run_the_shop` is nowhere in the code"),
            ("The `useBasketTotal` hook adds up.", "likely now `useCartTotal`"),
            ("It starts in `StartHttpServer()`.", "likely now `StartHTTPServer`"),
            ("`evict_oldest()` in `src/main.rs` frees room.", "but in src/cache.rs"),
            ("Set `SHOP_DEFAULT_REGION` first.", "likely now `SHOP_REGION`"),
            ("`SHOP_ONLY_NOTED=1 cargo run`", "`SHOP_ONLY_NOTED`"),
            ("The default port is 7171.", "the code sets 7070"),
            ("`MAX_CART_SIZE` is 25.", "to 40, not 25"),
            ("The max cart size is 25 items.", "to 40, not 25"),
            ("`PriceCache` has a 5-minute TTL.", "`ttl` to 60"),
            ("`tests/orders.rs`: 7 tests", "has 2 tests"),
            ("`SYNC_MODE`: how it copies (default `full`)", "another default"),
        ],
    );
}

#[test]
fn a_note_is_confirmed_only_if_all_of_it_is_settled() {
    let settled =
        ["The file `src/cache.rs` exists.", "Run `make test-all`.", "We use `axum`.", "The default port is 7070."];
    expect(Verdict::Confirmed, &settled.map(|note| (note, "")));
    expect_no_claim(&[
        "`src/cache.rs` sends the invoices.",
        "`src/cache.rs` does not exist.",
        "We use `src/cache.rs`.",
        "## Files that leak\n- `src/cache.rs`",
        "Files that leak:\n- `src/cache.rs`",
        "`make build` takes an hour.",
        "`PriceCache` has a 1-minute TTL.",
    ]);
}

#[test]
fn what_is_denied_planned_or_an_example_is_no_claim() {
    expect_no_claim(&[
        "Never run `make deploy`.",
        "Use Vitest instead of Jest.",
        "`src/billing.rs` was removed.",
        "Create `src/billing.rs` for invoices.",
        "Keep modules small (e.g. `src/billing.rs`).",
        "## Roadmap\n- `src/billing.rs`: invoices",
        "Do not use:\n- `src/billing.rs`",
        "- [ ] `src/billing.rs`",
        "~~`src/billing.rs`~~ is history",
        "No uses el archivo `src/billing.rs` para facturas.",
        "Closures need generics (Go 1.18+).",
        "At the start, look for `docs/handover.md`.",
        "The loader searches for `src/overrides.rs` first.",
    ]);
}

#[test]
fn what_is_said_of_other_software_or_of_people_is_no_claim() {
    expect_no_claim(&[
        "httpx is built on urllib3.",
        "Vitest is quick and also uses Mocha.",
        "The UI is built with React, which uses Jest.",
        "The tests run on Vitest (built on Webpack).",
        "The `httpx` package depends on `aiohttp`.",
        "React's own suite uses Jest.",
        "httpx requires Python 3.8+.",
        "Vitest 3 needs React 17.",
        "React 16 has class components.",
        "Jest is a test framework.",
        "Mocha has a watch mode.",
        "Jest is used by many teams.",
        "Airbnb uses Jest.",
        "Grafana listens on port 3003.",
        "The payroll service is built with Gin.",
        "Our sister product keeps it in `src/billing.rs`.",
        "The other team's entry point is `src/start.rs`.",
        "## Other services\n- Routing uses Gin.",
        "Their backend runs on port 7272.",
        "Kim prefers testing with Jest.",
        "Kim gave a talk about Mocha.",
        "The server uses hyper.",
        "Tests are bundled with Vite.",
    ]);
}

#[test]
fn what_is_said_of_the_project_or_its_parts_is_a_claim() {
    let notes = [
        "Shop uses Jest.",
        "It is small and uses Jest.",
        "The web app is tested with Jest.",
        "Coverage uses Jest.",
        "The project's test runner is Jest.",
        "Jest runs the unit tests.",
        "Jest is used for snapshots.",
        "Keep the Jest tests short.",
        "React uses hooks, and the tests use Jest.",
        "## Stack\n- **Jest** is a test framework.",
    ];
    expect(Verdict::Contradicted, &notes.map(|note| (note, "likely now `vitest`")));
    expect(Verdict::Contradicted, &[("The server listens on port 7171.", "7070"), ("Shop needs React 17.", "19.1.0")]);
}

#[test]
fn what_need_not_be_in_the_repository_is_no_claim() {
    expect_no_claim(&[
        "- `src/<name>.rs`: a module",
        "- `src/my_module.rs`: a module",
        "`go test -run TestName`",
        "- `reports/today.md`: the report",
        "- `target/release/shop.rs`: output",
        "- `ui/Button.tsx`: a button",
        "- `src/state.json`: what it remembers",
        "- `~/.config/shop/init.py`: settings",
        "- `../other/src/a.rs`: a neighbour",
        "It uses `actions/checkout` and Node.js.",
        "Set `RUST_LOG` to debug.",
        "Prefer `unwrap_or_default()`.",
        "- Prefer `LazyLock` for globals.\n  - `LazyLock` needs a closure.",
        "An id is a UUID v4.",
        "| Client | Read | Write |\n|---|---|---|\n| Go | 1.2 | 4.5 |",
        "- `RAYON_NUM_THREADS`: how many cores it takes",
        "Go 1.22+: loops need no copy.",
        "Go 1.21 panics on this input.",
        "Python 3.13 and other strict clients refuse such a certificate.",
        "That plugin is incompatible with React 17.",
        "Use the `git2` crate for history.",
        "Validate every form with Yup.",
        "TypeScript/Node.js",
        "## Trials\n```sh\ncd ~/trials\n```\n### Files\n- `load_trial.rs`: load",
        "The `useBasketTotal` hook didn't exist.",
        "- `Bun.proto` for messages",
        "## Dependencies\n- **axum/tower**: serving",
        "`SYNC_MODE`: how it copies (default `quick`)",
        "```\nshop/\n├── src/\n│   └── cache.rs   # prices\n```",
        "It calls `tracked_anyway()`.",
        "It needs PostgreSQL on port 5432.",
        "`pnpm install && pnpm vitest`",
        "```sh\ncd ../other\nmake deploy\n```",
    ]);
}

#[test]
fn nothing_outside_and_no_secret_is_read() {
    let (folder, outside) = (folder(), tempfile::tempdir().unwrap());
    write(outside.path(), "a.rs", "fn only_outside() {}");
    std::os::unix::fs::symlink(outside.path(), folder.path().join("src/linked")).unwrap();
    std::os::unix::fs::symlink(outside.path().join("a.rs"), folder.path().join("src/a.rs")).unwrap();
    let repository = Repository::read(folder.path(), None).unwrap();
    assert_eq!(repository.files_with("only_outside").count() + repository.files_with("hunter2hunter2").count(), 0);
    for note in ["`src/linked/a.rs`", "`src/linked/b.rs`"] {
        assert_eq!(examine(&repository, note).verdict, Verdict::Unknown);
    }
}

#[test]
fn a_change_makes_a_new_edition_unless_git_ignores_it() {
    let folder = folder();
    let first = Repository::read(folder.path(), None).unwrap();
    write(folder.path(), "reports/a.txt", "x");
    let second = Repository::read(folder.path(), Some(&first)).unwrap();
    assert_eq!(first.edition(), second.edition());
    write(folder.path(), "src/cache.rs", "fn run_the_shop() {}");
    let third = Repository::read(folder.path(), Some(&second)).unwrap();
    assert_ne!(second.edition(), third.edition());
    assert_eq!(examine(&third, "`run_the_shop()` exists").verdict, Verdict::Confirmed);
}

#[test]
fn no_text_makes_a_check_panic() {
    let folder = folder();
    let repository = Repository::read(folder.path(), None).unwrap();
    let pieces = [
        "`",
        "`",
        " ",
        " ",
        "é",
        "本",
        "/",
        ".",
        "::",
        "(",
        ")",
        "**",
        "_",
        "=",
        "@",
        "-",
        "$",
        "#",
        "[a](",
        "1",
        "99999999999999999999",
        "src",
        ".rs",
        "make ",
        "cargo test ",
        "pnpm ",
        "uv run ",
        "port ",
        "React ",
        "SHOP_",
        "ttl",
        "--",
        "cd ",
        "module ",
        "../",
    ];
    let mut seed = 1_u64;
    for _ in 0..3000 {
        let mut next = || {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            pieces[(seed >> 33) as usize % pieces.len()]
        };
        let text = format!("{}`{}{}{}`{}{}{}", next(), next(), next(), next(), next(), next(), next());
        for note in credence_notes::split(&text) {
            assert!(!repository.examine(&note.text, Setting::default()).why.is_empty(), "{text}");
        }
    }
}

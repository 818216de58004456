//! Command lines: the scripts, targets, tests and files that they name. Nothing is run.

use super::paths::{self, Located, Stress};
use super::{Check, Inquiry, variables};
use crate::manifests::{Kind, Tool};
use crate::repository::Case;
use crate::role::{self, Role};
use crate::sentence::Form;
use crate::words::Words;
use crate::{names, packages};

/// What pnpm, Yarn and Bun do themselves. Any other word after them names a script.
static BUILT_IN: Words = Words::new(
    "add install i ci remove rm uninstall update up upgrade upgrade-interactive link unlink import rebuild prune fetch \
     dedupe patch patch-commit audit list ls outdated why licenses exec dlx create init publish pack store root bin \
     setup config env doctor deploy info view version login logout whoami cache global workspace workspaces set plugin \
     node npm x pm repl help approve-builds self-update recursive check constraints explain dist-tag",
);
/// Options of those, of npm and of uv that take the next word as their value.
static WITH_VALUE: Words = Words::new(
    "--filter -F --dir -C --cwd --prefix -w --workspace --with --group --extra --python -p --package --project \
     --directory --env-file --only-group",
);
/// Programs whose first plain argument is a file that they read.
static READERS: Words =
    Words::new("python python3 node bash sh zsh source tsx ts-node deno ruby php pytest vitest jest mocha playwright");
static OPTION_LISTS: Words = Words::new("cli command-line");
static REDIRECTIONS: Words = Words::new("> >> < << 2> &> 2>&1 &");

pub(super) fn check(inquiry: &Inquiry<'_>, at: usize) -> Vec<Check> {
    let token = inquiry.token(at);
    let words = if token.form == Form::Code { shlex::split(&token.text).unwrap_or_default() } else { Vec::new() };
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    if let Some(option) = words.first().and_then(|word| word.strip_prefix("--")?.split('=').next()) {
        let is_listed = at == 0 && inquiry.stands_under(&OPTION_LISTS) && !inquiry.is_documented(option);
        return if is_listed { Vec::from_iter(own_option(inquiry, option)) } else { Vec::new() };
    }
    let earlier = inquiry.lead.tokens.iter().filter_map(|token| token.text.strip_prefix("cd "));
    let mut folders = earlier.chain(words.windows(2).filter(|pair| pair[0] == "cd").map(|pair| pair[1]));
    if words.len() < 2 && !token.text.starts_with("./") || folders.any(|folder| is_outside(inquiry, folder)) {
        return Vec::new();
    }
    let mut checks = Vec::new();
    for command in words.split(|word| matches!(*word, "&&" | "||" | ";" | "|")) {
        let command = &command[..command.iter().position(|word| REDIRECTIONS.has(word)).unwrap_or(command.len())];
        let settings = command.iter().take_while(|word| word.contains('=') || **word == "export").count();
        let names = command[..settings].iter().filter_map(|word| Some(word.split_once('=')?.0));
        checks.extend(names.filter_map(|name| variables::check_name(inquiry, name, false)));
        checks.extend(check_command(inquiry, &command[settings..]));
    }
    // Only a bare `make test` or `npm run test` is settled by finding its target.
    let is_bare = words.iter().filter(|word| **word != "run").count() == 2;
    if let ([check], true) = (&mut checks[..], is_bare && matches!(words[0], "make" | "just" | "npm" | "pnpm" | "yarn"))
    {
        check.settles = Some((at..at + 1, "run command"));
    }
    checks
}

fn is_outside(inquiry: &Inquiry<'_>, folder: &str) -> bool {
    !matches!(paths::locate(inquiry, folder.trim_start_matches("./").trim_end_matches(['/', ';'])), Located::At(_))
}

fn check_command(inquiry: &Inquiry<'_>, command: &[&str]) -> Option<Check> {
    match *command {
        ["sudo" | "time" | "npx" | "bunx", ref rest @ ..] | ["pnpm" | "npm" | "yarn", "exec", ref rest @ ..] => {
            check_command(inquiry, without_options(rest))
        }
        ["uv" | "poetry" | "pdm", "run", ref rest @ ..] => python_program(inquiry, without_options(rest), rest),
        ["python" | "python3", "-m", module, ref rest @ ..] => python_module(inquiry, module, rest),
        ["make", ref rest @ ..] => target(inquiry, Tool::Make, rest),
        ["just", ref rest @ ..] => target(inquiry, Tool::Just, &rest[..rest.len().min(1)]),
        [manager @ ("npm" | "pnpm" | "yarn" | "bun"), ref rest @ ..] => node_script(inquiry, manager, rest),
        ["task", name, ..] | ["mise" | "composer", "run", name, ..] | ["deno", "task", name, ..] => task(inquiry, name),
        ["cargo", ref rest @ ..] => cargo(inquiry, rest),
        ["go", "test" | "run" | "build" | "vet", ref rest @ ..] => go(inquiry, rest),
        [program, ref rest @ ..] if READERS.has(program) => reader(inquiry, program, rest),
        // One without an ending is most likely built first.
        [program, ..] if program.contains('/') && role::is_code(program) => {
            paths::check_path(inquiry, program, Stress::Subject)
        }
        [program, ref rest @ ..] => own_options(inquiry, program.trim_start_matches("./"), rest),
        [] => None,
    }
}

fn without_options<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    while let Some(option) = words.first().filter(|word| word.starts_with('-')) {
        words = words.get(if WITH_VALUE.has(option) { 2 } else { 1 }..).unwrap_or_default();
    }
    words
}

fn value_of<'a>(words: &[&'a str], option: &str) -> Option<&'a str> {
    let joined = words.iter().find_map(|word| word.strip_prefix(option)?.strip_prefix('='));
    joined.or_else(|| words.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1]))
}

/// A word that can name a script or a target. `test` does, though it is too general for the name of anything else.
fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_:".contains(it))
        && !word.ends_with([':', '-'])
        && (word.starts_with("test") && !word.contains("name") || !names::is_placeholder(word))
}

fn target(inquiry: &Inquiry<'_>, tool: Tool, words: &[&str]) -> Option<Check> {
    if words.iter().any(|word| matches!(*word, "-f" | "-C") || word.starts_with("--")) {
        return None;
    }
    let (what, file) = if tool == Tool::Make { ("target", "Makefile") } else { ("recipe", "justfile") };
    let checks = words.iter().filter(|word| is_name(word)).filter_map(|name| script(inquiry, tool, name, what, file));
    checks.min_by_key(|check| check.holds)
}

/// Any manifest of the repository will do, since a note seldom says where its command is run.
fn script(inquiry: &Inquiry<'_>, tool: Tool, name: &str, what: &str, file: &str) -> Option<Check> {
    let (repository, manifests) = (inquiry.repository, &inquiry.repository.manifests);
    let scripts = || manifests.declared(tool, Kind::Script);
    if let Some((manifest, declared)) = scripts().find(|(_, it)| it.name == name) {
        return Some(Check::holds(
            format!("{} has the {what} `{name}`", manifest.path),
            inquiry.place_of(manifest, declared),
        ));
    }
    if manifests.of(tool).next().is_none() {
        let is_project = manifests.all(Kind::Package).next().is_some() || manifests.of(Tool::Other).next().is_some();
        let is_missing = is_project && repository.is_whole && matches!(paths::locate(inquiry, file), Located::Missing);
        return is_missing.then(|| Check::fails(format!("there is no {file}, so no {what} `{name}`"), None));
    }
    let could_be_it = |rule: &str| {
        rule.contains('$')
            || rule.split_once('%').is_some_and(|(start, end)| name.starts_with(start) && name.ends_with(end))
    };
    if !manifests.are_known(tool) || repository.listing.has_gaps || scripts().any(|(_, it)| could_be_it(&it.name)) {
        return None;
    }
    let likely = names::nearest(name, scripts().map(|(manifest, it)| (it.name.as_str(), (manifest, it))));
    let likely = likely.map(|(name, (manifest, declared))| (name, inquiry.place_of(manifest, declared)));
    let mut check = Check::fails_for(format!("no {file} has the {what} `{name}`"), likely);
    check.place = check.place.or_else(|| Some(manifests.of(tool).next()?.path.clone()));
    Some(check)
}

fn node_script(inquiry: &Inquiry<'_>, manager: &str, words: &[&str]) -> Option<Check> {
    let name = match *without_options(words) {
        ["run" | "run-script", ref rest @ ..] => *without_options(rest).first()?,
        ["test", ..] if manager != "bun" => "test",
        [name, ..] if manager != "npm" && !BUILT_IN.has(name) && name != "start" && !words.contains(&"-w") => name,
        _ => return None,
    };
    if role::is_code(name) {
        return paths::check_path(inquiry, name, Stress::Subject);
    }
    if !is_name(name)
        || words.contains(&"--if-present")
        || (words[0] == name && manager == "bun" && matches!(name, "test" | "build"))
    {
        return None;
    }
    let check = script(inquiry, Tool::Node, name, "script", "package.json")?;
    // All but npm also run the programs that dependencies bring.
    let is_program = manager != "npm" && !name.contains(':') && may_be_installed(inquiry, name);
    (check.holds || !is_program).then_some(check)
}

/// Other runners put a task's name together from files and folders, so only one whose own part is nowhere has gone.
fn task(inquiry: &Inquiry<'_>, name: &str) -> Option<Check> {
    let (repository, own) = (inquiry.repository, name.rsplit(':').next()?);
    let has_runner =
        ["Taskfile", "mise", ".mise", "composer", "deno"].iter().any(|it| repository.namesakes(it).next().is_some());
    let is_missing =
        has_runner && is_name(name) && inquiry.lacks(own, Case::Any) && repository.namesakes(own).next().is_none();
    is_missing.then(|| Check::fails(format!("no task is named `{name}`"), None))
}

fn may_be_installed(inquiry: &Inquiry<'_>, program: &str) -> bool {
    static PROGRAMS: Words = Words::new("tsc ng nest changeset svelte-kit wrangler tauri expo playwright vue-tsc");
    static SCRIPTS: Words = Words::new("test build lint dev format check typecheck clean watch docs coverage serve");
    let brings_it = |name: &str| name == program || (!SCRIPTS.has(program) && name.contains(program));
    PROGRAMS.has(program) || inquiry.repository.manifests.all(Kind::Dependency).any(|(_, it)| brings_it(&it.name))
}

/// `uv run` runs any program on the path, so only a name that resembles one of the project's own is a claim.
fn python_program(inquiry: &Inquiry<'_>, command: &[&str], whole: &[&str]) -> Option<Check> {
    let &program = command.first()?;
    let manifests = &inquiry.repository.manifests;
    let scripts = || manifests.declared(Tool::Python, Kind::Script);
    let is_unknown = is_name(program) && !whole.contains(&"--with") && !scripts().any(|(_, it)| it.name == program);
    if is_unknown && !READERS.has(program) && inquiry.lacks_in(program, Case::Any, |file| file.role != Role::Prose) {
        names::nearest(program, scripts().map(|(_, it)| (it.name.as_str(), ())))?;
        return script(inquiry, Tool::Python, program, "script", "pyproject.toml");
    }
    if role::is_code(program) {
        paths::check_path(inquiry, program, Stress::Subject)
    } else {
        check_command(inquiry, command)
    }
}

fn python_module(inquiry: &Inquiry<'_>, module: &str, rest: &[&str]) -> Option<Check> {
    if module == "pytest" {
        return reader(inquiry, module, rest);
    }
    let package = format!("{}/__init__.py", module.split_once('.')?.0);
    let path = module.replace('.', "/");
    let is_own = matches!(paths::locate(inquiry, &package), Located::At(_));
    if !is_own || !matches!(paths::locate(inquiry, &path), Located::Missing) {
        return None;
    }
    paths::check_path(inquiry, &format!("{path}.py"), Stress::Subject)
}

fn reader(inquiry: &Inquiry<'_>, program: &str, words: &[&str]) -> Option<Check> {
    let is_runner = matches!(program, "pytest" | "vitest" | "jest" | "mocha" | "playwright");
    let mut files = words.iter().enumerate().filter(|(at, word)| {
        let is_value = *at > 0 && words[at - 1].starts_with("--") && !words[at - 1].contains('=');
        !is_value && (role::is_code(word.split("::").next().unwrap_or(word)) || (is_runner && word.ends_with('/')))
    });
    let file = files.next().and_then(|(_, file)| paths::check_path(inquiry, file, Stress::Subject));
    let filter = value_of(words, "-k").filter(|_| program == "pytest").and_then(|name| test_name(inquiry, name));
    filter.or(file)
}

fn cargo(inquiry: &Inquiry<'_>, words: &[&str]) -> Option<Check> {
    let manifests = &inquiry.repository.manifests;
    let own = &words[..words.iter().position(|word| *word == "--").unwrap_or(words.len())];
    let is_local = matches!(own.first(), Some(&("build" | "run" | "test" | "bench" | "check" | "clippy" | "nextest")));
    if !is_local || !manifests.are_known(Tool::Cargo) || inquiry.repository.listing.has_gaps {
        return None;
    }
    let is_declared = |kind, name: &str| manifests.declared(Tool::Cargo, kind).any(|(_, it)| it.name == name);
    let missing = |what: &str, name: &str, kind| {
        let declared =
            manifests.declared(Tool::Cargo, kind).map(|(manifest, it)| (it.name.as_str(), manifest.path.clone()));
        Some(Check::fails_for(format!("Cargo has no {what} `{name}`"), names::nearest(name, declared)))
    };
    for option in ["--test", "--bin", "--example", "--bench"] {
        let Some(name) = value_of(own, option).filter(|name| is_name(name) && !names::is_placeholder(name)) else {
            continue;
        };
        let has_file = inquiry
            .repository
            .namesakes(name)
            .any(|entry| entry.role == Role::Folder || role::ending(&entry.path) == "rs");
        if !has_file && !is_declared(Kind::Target, name) && !is_declared(Kind::Package, name) {
            return missing(&format!("{} target", &option[2..]), name, Kind::Target);
        }
    }
    if let Some(name) = value_of(own, "-p").or(value_of(own, "--package")).filter(|name| is_name(name))
        && !is_declared(Kind::Package, name)
        && inquiry.lacks_in(&format!("\"{name}\""), Case::Exact, |file| file.role == Role::Lock)
        && !is_declared(Kind::Dependency, name)
    {
        return missing("package", name, Kind::Package);
    }
    for name in value_of(own, "--features").unwrap_or("").split([',', ' ']).filter(|name| is_name(name)) {
        if !is_declared(Kind::Feature, name) && !is_declared(Kind::Dependency, name) {
            return missing("feature", name, Kind::Feature);
        }
    }
    match own {
        ["test", name, ..] => test_name(inquiry, name),
        _ => None,
    }
}

fn go(inquiry: &Inquiry<'_>, words: &[&str]) -> Option<Check> {
    let test = value_of(words, "-run").and_then(|name| test_name(inquiry, name.trim_matches(['^', '$'])));
    test.or_else(|| {
        let (at, package) =
            words.iter().enumerate().find(|(_, word)| word.starts_with("./") || word.ends_with(".go"))?;
        let is_output = at > 0 && words[at - 1] == "-o";
        let folder = format!("{}/", package.trim_end_matches("...").trim_end_matches('/'));
        let path = if package.ends_with(".go") { package } else { folder.as_str() };
        if is_output { None } else { paths::check_path(inquiry, path, Stress::Subject) }
    })
}

/// Test runners take any part of a name.
fn test_name(inquiry: &Inquiry<'_>, name: &str) -> Option<Check> {
    if !names::is_identifier(name) || names::parts(name).len() < 2 || names::is_placeholder(name) {
        return None;
    }
    let repository = inquiry.repository;
    let is_part = repository.definitions().any(|(_, defined)| defined.contains(name))
        || repository.entries().any(|entry| entry.path.contains(name));
    if is_part || !inquiry.lacks(name, Case::Any) {
        return None;
    }
    let tests =
        repository.definitions().filter(|(file, defined)| role::is_test(&file.path) || defined.starts_with("test"));
    let likely = names::nearest(name, tests.map(|(file, defined)| (defined, file)));
    let likely = likely.map(|(defined, file)| (defined, inquiry.place_in(file, defined)));
    Some(Check::fails_for(format!("no test is named `{name}`"), likely))
}

/// The long options given to the project's own program.
fn own_options(inquiry: &Inquiry<'_>, program: &str, words: &[&str]) -> Option<Check> {
    let manifests = &inquiry.repository.manifests;
    let mut own = manifests.all(Kind::Package).chain(manifests.declared(Tool::Python, Kind::Script));
    if !own.any(|(_, it)| packages::key(&it.name) == packages::key(program)) {
        return None;
    }
    let options = words.iter().take_while(|word| **word != "--").filter_map(|word| word.strip_prefix("--"));
    options.filter_map(|option| option.split('=').next()).find_map(|option| own_option(inquiry, option))
}

fn own_option(inquiry: &Inquiry<'_>, option: &str) -> Option<Check> {
    // Parsers derive an option from a field's name, and add its negation.
    let parts = names::parts(option.trim_start_matches("no-"));
    let is_claim = is_name(option) && !matches!(option, "help" | "version");
    let is_missing = is_claim && ["-", "_", ""].iter().all(|joint| inquiry.lacks(&parts.join(joint), Case::Any));
    is_missing.then(|| Check::fails(format!("the code has no option `--{option}`"), None))
}

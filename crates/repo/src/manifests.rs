//! What the manifests of Rust, Python, JavaScript and Go declare, and the targets of Make and Just.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::listing::Entry;
use crate::repository::{find_whole, line_at};
use crate::words::pattern;
use crate::{packages, role};

/// A Python requirement: its name, and what follows any extras.
static REQUIREMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ *([A-Za-z0-9][[:word:].-]*) *(?:\[[^\]]*\])?([^;#]*)"));
static MAKE_RULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *([^\t\n#:= ][^\n#:=]*)::?(?:[^=:]|$)"));
static JUST_RULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:@|alias )?([A-Za-z_][[:word:]-]*)[^\n]*:"));
static INCLUSION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ *(?:-?s?include|import\??|mod\??) |\$\(eval|^\.DEFAULT *:"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Cargo,
    Python,
    Node,
    Go,
    Make,
    Just,
    /// Of Ruby, Java and the like. They are only searched as text.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The project's own package or module.
    Package,
    Dependency,
    /// A script, target, recipe or installed command.
    Script,
    /// A test, example, benchmark or binary that Cargo.toml names.
    Target,
    Feature,
    /// The least version of the language that it needs.
    Language,
    /// The version of the language that a developer is given.
    Toolchain,
    Edition,
}

pub(crate) struct Manifest {
    pub path: String,
    pub tool: Tool,
    /// It may declare more than could be read here: it is broken, includes other files, or is a program.
    pub is_partial: bool,
    declared: Vec<Declared>,
}

pub(crate) struct Declared {
    pub kind: Kind,
    pub name: String,
    /// As written; empty if there is none.
    pub version: String,
}

pub(crate) struct Manifests {
    /// The outermost first, since that is the one to cite.
    files: Vec<Manifest>,
    /// By [`packages::key`]: which manifest, and which of its declarations.
    dependencies: HashMap<String, Vec<(usize, usize)>>,
}

impl Manifests {
    pub fn read(entries: &[Entry], text_of: impl Fn(&Entry) -> Option<String>) -> Self {
        let mut manifests = Vec::new();
        for entry in entries.iter().filter(|entry| !entry.is_ignored && entry.role != role::Role::Folder) {
            let Some((tool, parse)) = parser_for(&entry.path) else { continue };
            let mut manifest = Manifest { path: entry.path.clone(), tool, is_partial: false, declared: Vec::new() };
            if text_of(entry).and_then(|text| parse(&mut manifest, &text)).is_none() {
                manifest.is_partial = true;
            }
            manifests.push(manifest);
        }
        manifests.sort_by_key(|manifest| manifest.path.matches('/').count());
        let mut dependencies = HashMap::<_, Vec<_>>::new();
        for (file, manifest) in manifests.iter().enumerate() {
            for (number, declared) in manifest.declared.iter().enumerate().filter(|(_, it)| it.kind == Kind::Dependency)
            {
                dependencies.entry(packages::key(&declared.name)).or_default().push((file, number));
            }
        }
        Self { files: manifests, dependencies }
    }

    /// Each declaration of this package, however it is spelt.
    pub fn dependencies(&self, name: &str) -> impl Iterator<Item = (&Manifest, &Declared)> + use<'_> {
        let places = self.dependencies.get(&packages::key(name)).into_iter().flatten();
        places.map(|&(file, number)| (&self.files[file], &self.files[file].declared[number]))
    }

    /// Whether this names one of the project's own packages, however it is spelt.
    pub fn is_own_package(&self, name: &str) -> bool {
        let key = packages::key(name);
        self.all(Kind::Package).any(|(_, own)| packages::key(&own.name) == key)
    }

    pub fn of(&self, tool: Tool) -> impl Iterator<Item = &Manifest> {
        self.files.iter().filter(move |manifest| manifest.tool == tool)
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = (&Manifest, &Declared)> {
        self.files.iter().flat_map(move |manifest| manifest.all(kind).map(move |declared| (manifest, declared)))
    }

    pub fn declared(&self, tool: Tool, kind: Kind) -> impl Iterator<Item = (&Manifest, &Declared)> {
        self.all(kind).filter(move |(manifest, _)| manifest.tool == tool)
    }

    /// Whether there are manifests for this tool, and all that they declare is known.
    pub fn are_known(&self, tool: Tool) -> bool {
        self.of(tool).next().is_some() && self.of(tool).all(|manifest| !manifest.is_partial)
    }
}

type Parser = fn(&mut Manifest, &str) -> Option<()>;

fn parser_for(path: &str) -> Option<(Tool, Parser)> {
    Some(match role::file_name(path) {
        "Cargo.toml" => (Tool::Cargo, Manifest::cargo),
        "rust-toolchain.toml" | "rust-toolchain" => (Tool::Cargo, Manifest::toolchain),
        "package.json" => (Tool::Node, Manifest::package),
        ".nvmrc" | ".node-version" => (Tool::Node, Manifest::toolchain),
        "pyproject.toml" => (Tool::Python, Manifest::pyproject),
        ".python-version" => (Tool::Python, Manifest::toolchain),
        "setup.py" | "setup.cfg" | "Pipfile" => (Tool::Python, |_, _| None),
        "go.mod" => (Tool::Go, Manifest::go),
        "Makefile" | "makefile" | "GNUmakefile" => (Tool::Make, Manifest::make),
        "CMakeLists.txt" | "Makefile.am" | "Makefile.in" | "Makefile.PL" | "configure" => (Tool::Make, |_, _| None),
        "justfile" | "Justfile" | ".justfile" => (Tool::Just, Manifest::just),
        "Gemfile" | "pom.xml" | "build.gradle" | "build.gradle.kts" | "composer.json" | "Package.swift" | "mix.exs"
        | "pubspec.yaml" => (Tool::Other, |_, _| Some(())),
        name if name.ends_with(".csproj") => (Tool::Other, |_, _| Some(())),
        name if name.ends_with(".txt") && path.contains("requirements") => (Tool::Python, Manifest::requirements),
        _ => return None,
    })
}

impl Manifest {
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Declared> {
        self.declared.iter().filter(move |declared| declared.kind == kind)
    }

    /// Its path, with the first line that shows the declaration.
    pub fn place(&self, declared: &Declared, text: &str) -> String {
        let shows = |line: &str| find_whole(line, &declared.name).is_some() && line.contains(&declared.version);
        let line = text.lines().position(shows).map(|index| index + 1);
        match line.or_else(|| Some(line_at(text, find_whole(text, &declared.version)?))) {
            Some(line) => format!("{}:{line}", self.path),
            None => self.path.clone(),
        }
    }

    fn add(&mut self, kind: Kind, name: &str, version: &str) {
        self.declared.push(Declared { kind, name: name.into(), version: version.trim().into() });
    }

    /// Each key of a table, with its text or its `version`.
    fn add_keys(&mut self, kind: Kind, table: &Value) {
        for (name, value) in table.as_object().into_iter().flatten() {
            let version = value.as_str().or(value["version"].as_str()).filter(|_| kind == Kind::Dependency);
            self.add(kind, name, version.unwrap_or(""));
        }
    }

    fn add_name(&mut self, kind: Kind, name: &Value) {
        if let Some(name) = name.as_str() {
            self.add(kind, name, "");
        }
    }

    fn add_version(&mut self, kind: Kind, name: &str, version: &Value) {
        if let Some(version) = version.as_str() {
            self.add(kind, name, version);
        }
    }

    fn add_requirement(&mut self, requirement: &str) {
        if let Some(parts) = REQUIREMENT.captures(requirement) {
            self.add(Kind::Dependency, &parts[1], &parts[2]);
        }
    }

    fn cargo(&mut self, text: &str) -> Option<()> {
        let top: Value = toml::from_str(text).ok()?;
        self.add_name(Kind::Package, &top["package"]["name"]);
        for package in [&top["package"], &top["workspace"]["package"]] {
            self.add_version(Kind::Language, "rust-version", &package["rust-version"]);
            self.add_version(Kind::Edition, "edition", &package["edition"]);
        }
        for table in [&top, &top["workspace"]].into_iter().chain(values(&top["target"])) {
            for list in ["dependencies", "dev-dependencies", "build-dependencies"] {
                self.add_keys(Kind::Dependency, &table[list]);
            }
        }
        for target in ["bin", "test", "example", "bench"].iter().flat_map(|kind| items(&top[kind])) {
            self.add_name(Kind::Target, &target["name"]);
        }
        self.add_keys(Kind::Feature, &top["features"]);
        Some(())
    }

    fn package(&mut self, text: &str) -> Option<()> {
        let top: Value = serde_json::from_str(text).ok()?;
        self.add_name(Kind::Package, &top["name"]);
        self.add_version(Kind::Language, "node", &top["engines"]["node"]);
        for list in ["dependencies", "devDependencies", "optionalDependencies"] {
            self.add_keys(Kind::Dependency, &top[list]);
        }
        // A peer's range says what the package can live with, and not what it uses.
        for (name, _) in top["peerDependencies"].as_object().into_iter().flatten() {
            self.add(Kind::Dependency, name, "");
        }
        if let Some((manager, version)) = top["packageManager"].as_str().and_then(|it| it.split_once('@')) {
            self.add(Kind::Dependency, manager, version.split('+').next()?);
        }
        self.add_keys(Kind::Script, &top["scripts"]);
        self.add_keys(Kind::Script, &top["bin"]);
        Some(())
    }

    fn pyproject(&mut self, text: &str) -> Option<()> {
        let top: Value = toml::from_str(text).ok()?;
        let (project, poetry) = (&top["project"], &top["tool"]["poetry"]);
        self.add_version(Kind::Language, "requires-python", &project["requires-python"]);
        self.add_version(Kind::Language, "python", &poetry["dependencies"]["python"]);
        for table in [project, poetry] {
            self.add_name(Kind::Package, &table["name"]);
            self.add_keys(Kind::Script, &table["scripts"]);
            self.add_keys(Kind::Script, &table["gui-scripts"]);
        }
        let lists =
            [&project["dependencies"], &top["build-system"]["requires"], &top["tool"]["uv"]["dev-dependencies"]];
        let groups = values(&project["optional-dependencies"]).chain(values(&top["dependency-groups"]));
        for requirement in lists.into_iter().chain(groups).flat_map(items).filter_map(Value::as_str) {
            self.add_requirement(requirement);
        }
        for group in values(&poetry["group"]).chain([poetry]) {
            self.add_keys(Kind::Dependency, &group["dependencies"]);
            self.add_keys(Kind::Dependency, &group["dev-dependencies"]);
        }
        self.declared.retain(|declared| declared.kind != Kind::Dependency || declared.name != "python");
        Some(())
    }

    fn requirements(&mut self, text: &str) -> Option<()> {
        text.lines().for_each(|line| self.add_requirement(line.trim_end_matches([' ', '\\'])));
        Some(())
    }

    fn go(&mut self, text: &str) -> Option<()> {
        for line in text.lines().filter(|line| !line.contains("=>") && !line.ends_with("// indirect")) {
            match line.trim_start_matches("require").split_whitespace().collect::<Vec<_>>()[..] {
                ["module", path, ..] => self.add(Kind::Package, path, ""),
                ["go", version, ..] => self.add(Kind::Language, "go", version),
                ["toolchain", version, ..] => self.add(Kind::Toolchain, "toolchain", version),
                [path, version, ..] if path.contains('.') && version.starts_with('v') => {
                    self.add(Kind::Dependency, path, version);
                }
                _ => {}
            }
        }
        Some(())
    }

    fn toolchain(&mut self, text: &str) -> Option<()> {
        let table: Value = toml::from_str(text).unwrap_or_default();
        self.add(Kind::Toolchain, "", table["toolchain"]["channel"].as_str().or(text.lines().next()).unwrap_or(""));
        Some(())
    }

    fn make(&mut self, text: &str) -> Option<()> {
        for rule in MAKE_RULE.captures_iter(&text.replace("\\\n", " ")) {
            rule[1].split_whitespace().for_each(|target| self.add(Kind::Script, target, ""));
        }
        self.is_partial = INCLUSION.is_match(text);
        Some(())
    }

    fn just(&mut self, text: &str) -> Option<()> {
        JUST_RULE.captures_iter(text).for_each(|rule| self.add(Kind::Script, &rule[1], ""));
        self.is_partial = INCLUSION.is_match(text);
        Some(())
    }
}

fn values(table: &Value) -> impl Iterator<Item = &Value> {
    table.as_object().into_iter().flat_map(|table| table.values())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

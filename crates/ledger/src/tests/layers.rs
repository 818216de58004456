//! The ledger's modules import in one direction.

use std::path::Path;

/// Each may name only those before it.
const LAYERS: [&str; 18] = [
    "fault",
    "tables",
    "head",
    "certified",
    "log",
    "subject",
    "registry",
    "standing",
    "rounds",
    "beliefs",
    "reader",
    "federation",
    "answers",
    "oversight",
    "governance",
    "listing",
    "machine",
    "upgrade",
];

/// The code in a file or folder, without its tests.
fn source(path: &Path) -> String {
    if path.is_file() {
        let text = std::fs::read_to_string(path).unwrap();
        return text.split("mod tests {").next().unwrap().to_owned();
    }
    let entries = std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| !path.ends_with("tests")).map(|path| source(&path)).collect()
}

#[test]
fn no_module_imports_a_later_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for (place, layer) in LAYERS.iter().enumerate() {
        let folder = root.join(layer);
        let code = source(&if folder.is_dir() { folder } else { folder.with_extension("rs") });
        for import in code.split("crate::").skip(1) {
            let path = import.split([';', '(']).next().unwrap();
            let first_names =
                path.trim_start_matches('{').split(',').map(|item| item.trim().split("::").next().unwrap());
            for name in first_names.take(if path.starts_with('{') { usize::MAX } else { 1 }) {
                let name = name.trim_end_matches('}').trim();
                assert!(!LAYERS[place + 1..].contains(&name), "{layer} imports {name}");
            }
        }
    }
}

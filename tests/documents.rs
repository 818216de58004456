//! Documents that must keep in step with the code.

use std::path::Path;

use crate::harness::files_in;

#[test]
fn every_test_that_the_threat_model_names_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = ["crates", "node", "protocol", "tests"].into_iter().flat_map(|folder| files_in(&root.join(folder)));
    let sources = files.filter(|file| file.extension().is_some_and(|extension| extension == "rs"));
    let source: String = sources.map(|file| fs_err::read_to_string(file).unwrap()).collect();
    let rows = include_str!("../docs/threat-model.md").lines().filter(|line| line.starts_with("| "));
    let names: Vec<_> =
        rows.filter_map(|row| row.rsplit('|').nth(1)).flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(!names.is_empty());
    let missing: Vec<_> = names.iter().filter(|name| !source.contains(&format!("fn {name}("))).collect();
    assert!(missing.is_empty(), "docs/threat-model.md names tests that are gone: {missing:?}");
}

//! What a program compiles when it depends on one of the crates.

use std::collections::BTreeSet;

use serde::Deserialize;

#[derive(Deserialize)]
struct Lock {
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    /// Each is a name, followed by a version if the lock holds several.
    #[serde(default)]
    dependencies: Vec<String>,
}

#[test]
fn the_client_compiles_no_judge_model_or_database() {
    let Lock { package: packages } = toml::from_str(include_str!("../Cargo.lock")).unwrap();
    let (mut reached, mut unread) = (BTreeSet::new(), vec!["credence-client"]);
    while let Some(name) = unread.pop() {
        if reached.insert(name) {
            let dependencies = packages.iter().filter(|it| it.name == name).flat_map(|it| &it.dependencies);
            unread.extend(dependencies.filter_map(|dependency| dependency.split(' ').next()));
        }
    }
    assert!(reached.contains("reqwest"), "{reached:?}");
    for heavy in ["credence-judges", "credence-language", "tokenizers", "rten-gemm", "rocksdb", "rusqlite"] {
        assert!(!reached.contains(heavy), "the client depends on {heavy}");
    }
}

//! Lists the console's files for the node to embed.

use std::path::{Path, PathBuf};
use std::{env, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=console/site");
    let mut list = String::from("&[\n");
    for entry in walkdir::WalkDir::new("console/site").sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| ["css", "js", "svg"].iter().any(|known| extension == *known)) {
            let name = path.strip_prefix(Path::new("console/site")).map_err(io::Error::other)?;
            list += &format!("({name:?}, include_str!({:?})),\n", std::path::absolute(&path)?);
        }
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    std::fs::write(folder.join("console.rs"), list + "]\n")
}

//! Which repository is meant, and which files of notes.

use std::collections::HashSet;
use std::env::current_dir;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use credence_notes::Note;

pub struct NoteFile {
    /// As the user would type it.
    pub shown: String,
    /// Within the repository.
    pub source: String,
    pub notes: Vec<Note>,
}

/// The repository that holds the files, or else the one that holds the current folder, or else that folder. An agent's
/// memory is often kept outside the repository that it is about.
pub fn root_of(files: &[PathBuf]) -> Result<PathBuf> {
    let here = current_dir()?;
    let own = repository_around(&here).unwrap_or(&here);
    let mut roots = Vec::new();
    for file in files {
        let Some(folder) = folder_of(file) else { continue };
        // Many people keep their agent's own folder, or their whole home, in Git too.
        let is_agents = folder.iter().any(|part| part == ".claude" || part == ".codex") && !folder.starts_with(own);
        let root = repository_around(&folder).filter(|root| !is_agents && (*root == own || !own.starts_with(root)));
        roots.extend(root.map(Path::to_owned));
    }
    roots.dedup();
    match &roots[..] {
        [] => Ok(own.into()),
        [root] => Ok(root.clone()),
        [one, other, ..] => bail!(
            "these files are in two repositories, {} and {}: check each by itself",
            one.display(),
            other.display()
        ),
    }
}

/// The files named, or else the usual ones. A file that is there under two names is read once.
pub fn read(root: &Path, named: &[PathBuf]) -> Result<Vec<NoteFile>> {
    let paths = if named.is_empty() { usual(root)? } else { named.to_vec() };
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for path in paths {
        if path.canonicalize().is_ok_and(|real| !seen.insert(real)) {
            continue;
        }
        let notes = credence_notes::read(&path).map_err(|error| anyhow!("{} {error}", path.display()))?;
        let shown = path.strip_prefix(".").unwrap_or(&path).display().to_string();
        if notes.is_empty() && !named.is_empty() {
            crate::output::note(format!("{shown} holds no notes."));
        }
        files.push(NoteFile { source: source_of(&path, root), shown, notes });
    }
    Ok(files)
}

/// A file's path from the top of `root`, or else its name alone, which tells a hive nothing of the user's disk.
pub fn source_of(path: &Path, root: &Path) -> String {
    let folder = folder_of(path).unwrap_or_default();
    let within = folder.strip_prefix(root).unwrap_or(Path::new(""));
    within.join(path.file_name().unwrap_or_default()).display().to_string()
}

fn usual(root: &Path) -> Result<Vec<PathBuf>> {
    let here = current_dir()?;
    let way_to_root = match (here.strip_prefix(root), root.strip_prefix(&here)) {
        (Ok(below), _) => below.iter().map(|_| "..").collect(),
        (_, Ok(further)) => further.to_owned(),
        _ => root.to_owned(),
    };
    let mut paths: Vec<_> = credence_repo::files_of_notes(root)?.iter().map(|path| way_to_root.join(path)).collect();
    // Nobody asked for these, so a link among them must not lead out of the repository.
    paths.retain(|path| {
        path.canonicalize()
            .is_ok_and(|real| real.starts_with(root) && credence_notes::is_markdown(&real) && real.is_file())
    });
    paths.sort_by_key(|path| path.is_symlink());
    Ok(paths)
}

fn folder_of(file: &Path) -> Option<PathBuf> {
    std::path::absolute(file).ok()?.parent()?.canonicalize().ok()
}

fn repository_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

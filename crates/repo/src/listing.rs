//! Walks a repository. It follows no link, and reads no ignore file from outside.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use walkdir::{DirEntry, WalkDir};

use crate::role::{self, OUTPUT_FOLDERS, Role};
use crate::words::Words;

/// Several times the largest public repositories. More than this is a disk.
const ENTRIES: usize = 500_000;
/// Git tracks a file that was added before a rule ignored it, so ignored folders are entered too: up to this many
/// entries in each, which is enough for code and too few for a data set.
const IGNORED_ENTRIES: usize = 1000;
/// Packages of others, which are left closed even where they are not ignored.
static BORROWED: Words = Words::new(".git .hg .credence node_modules vendor .venv site-packages __pycache__");
/// Notes in these are about some other project.
static SAMPLES: Words =
    Words::new("fixtures __fixtures__ testdata template templates third_party example examples skills");

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} cannot be read: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} holds over {ENTRIES} files and folders: name the folder of one repository", .0.display())]
    TooLarge(PathBuf),
    #[error("{} is no repository: it holds no code, nor anything else to check notes against", .0.display())]
    Empty(PathBuf),
}

pub(crate) struct Listing {
    /// Each folder comes before what it holds.
    pub entries: Vec<Entry>,
    pub ignores: Ignores,
    /// Whether something that may hold the project's own code could not be entered.
    pub has_gaps: bool,
}

pub(crate) struct Entry {
    /// From the root, with no slash at either end.
    pub path: String,
    pub role: Role,
    pub is_ignored: bool,
    pub stamp: Stamp,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub bytes: u64,
    /// Since 1970. Unlike the time of modification, a copying tool cannot set it back.
    changed: Duration,
}

impl Stamp {
    pub fn is_before(&self, moment: SystemTime) -> bool {
        SystemTime::UNIX_EPOCH + self.changed < moment
    }
}

/// The rules of each `.gitignore`, by its folder.
#[derive(Default)]
pub(crate) struct Ignores(HashMap<String, Gitignore>);

/// The usual files of notes in a repository, as paths from its root. Those of a repository within it are left out.
pub fn files_of_notes(root: &Path) -> Result<Vec<String>, Error> {
    let mut found = Vec::new();
    for Entry { path, role, is_ignored, .. } in Listing::of(root)?.entries {
        // People ignore their own notes at the top. Deeper down, what is ignored is a copy.
        let is_copy = is_ignored && path.contains('/') && !path.starts_with(".cursor/");
        // Other tools put their own manuals in their hidden folders.
        let is_tools = |folder: &str| folder.starts_with('.') && !matches!(folder, ".claude" | ".cursor" | ".github");
        let is_sample = role::folder_of(&path).split('/').any(|folder| SAMPLES.has(folder) || is_tools(folder));
        if role == Role::Folder || !credence_notes::is_usual_file(&path) || is_copy || is_sample {
            continue;
        }
        let mut folders = path.match_indices('/').map(|(slash, _)| root.join(&path[..slash]));
        if !folders.any(|folder| folder.join(".git").exists()) {
            found.push(path);
        }
    }
    Ok(found)
}

pub(crate) fn probe(root: &Path) -> Result<(), Error> {
    root.read_dir().map_err(|cause| Error::Unreadable { path: root.into(), cause })?;
    let is_own = |found: &DirEntry| found.depth() == 0 || !BORROWED.has(&found.file_name().to_string_lossy());
    let mut found = WalkDir::new(root).into_iter().filter_entry(is_own).flatten().take(ENTRIES);
    let is_read = |found: DirEntry| found.file_type().is_file() && Role::of_file(&relative(&found)) != Role::Unread;
    if found.any(is_read) { Ok(()) } else { Err(Error::Empty(root.into())) }
}

fn relative(found: &DirEntry) -> String {
    found.relative_path().to_string_lossy().into_owned()
}

impl Listing {
    pub fn of(root: &Path) -> Result<Self, Error> {
        root.read_dir().map_err(|cause| Error::Unreadable { path: root.into(), cause })?;
        let mut listing = Self { entries: Vec::new(), ignores: Ignores::default(), has_gaps: false };
        listing.ignores.read(root, "");
        // The depth of the ignored folder that the walk is in, and how many entries were listed before it.
        let mut ignored: Option<(usize, usize)> = None;
        let mut walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
        while let Some(next) = walk.next() {
            let Ok(found) = next else {
                listing.close_last_folder(ignored.is_some());
                continue;
            };
            if ignored.is_some_and(|(depth, _)| found.depth() <= depth) {
                ignored = None;
            }
            let path = relative(&found);
            let is_folder = found.file_type().is_dir();
            let is_ignored = ignored.is_some() || listing.ignores.decide(&path, is_folder) == Some(true);
            let is_spent = ignored.is_some_and(|(_, before)| listing.entries.len() - before > IGNORED_ENTRIES);
            let mut entry = Entry { path, role: Role::Closed, is_ignored, stamp: Stamp::default() };
            if is_folder {
                let name = role::file_name(&entry.path);
                // Another checkout: a work tree is a copy of this one, while a clone may hold what the notes name.
                let checkout = if is_ignored { found.path().join(".git").symlink_metadata().ok() } else { None };
                listing.has_gaps |= checkout.as_ref().is_some_and(|git| git.is_dir());
                let is_output = is_ignored && (OUTPUT_FOLDERS.has(name) || checkout.is_some());
                if is_spent || is_output || BORROWED.has(name) {
                    walk.skip_current_dir();
                } else {
                    entry.role = Role::Folder;
                    listing.ignores.read(found.path(), &entry.path);
                    if is_ignored && ignored.is_none() {
                        ignored = Some((found.depth(), listing.entries.len()));
                    }
                }
            } else if let Some(file) = found.path().symlink_metadata().ok().filter(|file| file.is_file()) {
                let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec().try_into().unwrap_or(0));
                entry.stamp = Stamp { bytes: file.len(), changed };
                entry.role = Role::of_file(&entry.path);
                // Apart from code, what people keep out of Git is private.
                if is_ignored && entry.role != Role::Code {
                    entry.role = Role::Unread;
                }
            }
            if !is_spent {
                listing.entries.push(entry);
            }
            if listing.entries.len() > ENTRIES {
                return Err(Error::TooLarge(root.into()));
            }
        }
        listing.close_empty_folders();
        Ok(listing)
    }

    /// The walk reports that it cannot enter a folder just after it has listed it.
    fn close_last_folder(&mut self, is_ignored: bool) {
        if let Some(entry) = self.entries.last_mut().filter(|entry| entry.role == Role::Folder) {
            entry.role = Role::Closed;
        }
        self.has_gaps |= !is_ignored;
    }

    /// Where there are submodules, an empty folder is one that was never fetched.
    fn close_empty_folders(&mut self) {
        if !self.entries.iter().any(|entry| entry.path == ".gitmodules") {
            return;
        }
        for number in 0..self.entries.len() {
            let next_folder = self.entries.get(number + 1).map(|next| role::folder_of(&next.path));
            if self.entries[number].role == Role::Folder && next_folder != Some(&self.entries[number].path) {
                self.entries[number].role = Role::Closed;
                self.has_gaps = true;
            }
        }
    }
}

impl Ignores {
    fn read(&mut self, folder: &Path, path: &str) {
        let file = folder.join(".gitignore");
        if file.symlink_metadata().is_ok_and(|file| file.is_file()) {
            let mut rules = GitignoreBuilder::new(".");
            // Git too passes over a line that it cannot parse.
            rules.add(file);
            self.0.extend(rules.build().map(|rules| (path.to_owned(), rules)));
        }
    }

    /// Whether Git would ignore it, as a file or a folder, or would ignore what is in it.
    pub fn cover(&self, path: &str) -> bool {
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]).chain([path]);
        folders.any(|folder| self.decide(folder, true) == Some(true))
            || self.decide(&format!("{path}/any"), false) == Some(true)
    }

    /// The nearest file that has a rule for it decides.
    fn decide(&self, path: &str, is_folder: bool) -> Option<bool> {
        let splits = path.rmatch_indices('/').map(|(slash, _)| (&path[..slash], &path[slash + 1..]));
        splits.chain([("", path)]).find_map(|(folder, rest)| match self.0.get(folder)?.matched(rest, is_folder) {
            Match::None => None,
            rule => Some(rule.is_ignore()),
        })
    }
}

//! Which files of a folder are sources, and reading those that have changed.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use credence_protocol::Invalid;
use encoding_rs_io::DecodeReaderBytes;
use ignore::WalkBuilder;

use super::edition::Edition;
use super::outline::Outline;
use super::passage::Passage;
use super::{code, html, markdown};
use crate::stamp::{SETTLED, Stamp};

/// A larger file is generated or is data, and nobody wrote it to be read.
const FILE_BYTES: u64 = 8 << 20;
/// Every passage is held in memory. A larger folder is most likely the wrong one, such as a home.
const FOLDER_BYTES: u64 = 64 << 20;
/// The least rest between two walks of the folder, as a multiple of what a walk takes.
const REST: u32 = 10;
/// However long a walk takes, a change is still noticed within seconds.
const LONGEST_REST: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contents {
    /// Without the notes that agents keep, since a stale one would confirm itself.
    Documents,
    DocumentsAndAgentNotes,
    /// Only what git would track, and nothing that a link leads to.
    Code,
}

pub(super) struct Folder {
    path: PathBuf,
    name: String,
    contents: Contents,
    /// A file that was read while it might still be changing has no stamp, and is read again.
    files: BTreeMap<PathBuf, (Option<Stamp>, Vec<Arc<Passage>>)>,
    edition: Arc<Edition>,
    pub fresh_until: Instant,
}

impl Folder {
    pub fn new(path: PathBuf, name: String, contents: Contents) -> Self {
        let edition = Arc::new(Edition::of([].iter()));
        Self { path, name, contents, files: BTreeMap::new(), edition, fresh_until: Instant::now() }
    }

    /// The edition, unless it is time to look at the folder again.
    pub fn fresh(&self) -> Option<Arc<Edition>> {
        (Instant::now() < self.fresh_until).then(|| self.edition.clone())
    }

    /// A folder with no text is an error: it is more often a lost mount than a decision to say nothing.
    pub fn refresh(&mut self) -> Result<Arc<Edition>, Invalid> {
        let start = Instant::now();
        let (listed, walk) = (self.list()?, start.elapsed());
        let is_known = |(path, stamp): (&PathBuf, &Stamp)| self.files.get(path).is_some_and(|it| it.0 == Some(*stamp));
        if listed.len() != self.files.len() || !listed.iter().all(is_known) {
            let mut files = BTreeMap::new();
            for (path, stamp) in listed {
                let file = match self.files.get(&path) {
                    Some(known) if known.0 == Some(stamp) => known.clone(),
                    _ if stamp.bytes > FILE_BYTES => {
                        tracing::warn!("{} is left out: it is over {FILE_BYTES} bytes", path.display());
                        (Some(stamp), Vec::new())
                    }
                    _ => {
                        let cited = Path::new(&self.name).join(self.within(&path));
                        ((stamp.age() >= SETTLED).then_some(stamp), read(&path, &cited)?)
                    }
                };
                files.insert(path, file);
            }
            self.edition = Arc::new(Edition::of(files.values().flat_map(|(_, passages)| passages)));
            self.files = files;
        }
        Invalid::unless(!self.edition.is_empty(), || match self.contents {
            Contents::Code => format!("{} has no source code", self.path.display()),
            _ => {
                format!("{} has no text in .md, .txt or .html files, other than agents' own notes", self.path.display())
            }
        })?;
        self.fresh_until = Instant::now() + (walk * REST).min(LONGEST_REST);
        Ok(self.edition.clone())
    }

    fn list(&self) -> Result<BTreeMap<PathBuf, Stamp>, Invalid> {
        Invalid::unless(self.path.is_dir(), || format!("{} is not a folder", self.path.display()))?;
        let is_code = self.contents == Contents::Code;
        let mut walk = WalkBuilder::new(&self.path);
        walk.standard_filters(is_code).require_git(false).hidden(true).follow_links(!is_code);
        walk.filter_entry(|entry| entry.file_name() != "node_modules");
        let (mut listed, mut bytes) = (BTreeMap::new(), 0);
        for entry in walk.build() {
            let entry = match entry {
                Ok(entry) => entry,
                // A link to nowhere or in a circle hides no document.
                Err(error) if error.io_error().is_none_or(|io| io.kind() == ErrorKind::NotFound) => continue,
                Err(error) => return Err(Invalid::new(error.to_string())),
            };
            if !entry.file_type().is_some_and(|kind| kind.is_file()) || !self.is_source(entry.path()) {
                continue;
            }
            let Some(stamp) = Stamp::of(entry.path()) else { continue };
            bytes += if stamp.bytes > FILE_BYTES { 0 } else { stamp.bytes };
            Invalid::unless(bytes <= FOLDER_BYTES, || {
                format!("{} has over {FOLDER_BYTES} bytes to read: name a part of it", self.path.display())
            })?;
            listed.insert(entry.into_path(), stamp);
        }
        Ok(listed)
    }

    fn is_source(&self, path: &Path) -> bool {
        // With the folder's own name, so that a manual's page `memory.md` is not taken for an agent's file.
        let cited = Path::new(&self.name).join(self.within(path));
        match self.contents {
            Contents::Documents => {
                reader_of(path).is_some() && !credence_notes::is_usual_file(&cited.to_string_lossy())
            }
            Contents::DocumentsAndAgentNotes => reader_of(path).is_some(),
            Contents::Code => code::is_code(path),
        }
    }

    fn within<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.path).unwrap_or(path)
    }
}

fn reader_of(path: &Path) -> Option<fn(&str, &mut Outline)> {
    match path.extension()?.to_str()?.to_lowercase().as_str() {
        "md" | "markdown" | "mdx" | "txt" | "text" | "rst" => Some(markdown::read),
        "html" | "htm" => Some(html::read),
        _ => None,
    }
}

pub(super) fn read(path: &Path, cited: &Path) -> Result<Vec<Arc<Passage>>, Invalid> {
    let mut bytes = Vec::new();
    let reading = std::fs::File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file.take(FILE_BYTES)).read_to_end(&mut bytes));
    reading.map_err(|error| Invalid::new(format!("{} cannot be read: {error}", path.display())))?;
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let Some(read_document) = reader_of(path) else { return Ok(code::passages(cited, text)) };
    let mut outline = Outline::new(cited, text);
    read_document(text, &mut outline);
    Ok(outline.finish())
}

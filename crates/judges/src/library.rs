//! A folder of documents, cut into passages that can be searched and quoted. It follows the folder as it changes.

mod html;
mod markdown;
mod outline;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use credence_language::Embedding;
use credence_protocol::{Answer, Ballot, Digest, Hasher, Invalid, Name, Statement, Vote};
use credence_search::Passages;
use encoding_rs_io::DecodeReaderBytes;
use parking_lot::Mutex;
use walkdir::{DirEntry, WalkDir};

use crate::situation::moments;
use crate::stamp::{SETTLED, Stamp};
use crate::{blocking, unable};
use outline::Outline;

const FILE_BYTES: u64 = 8 << 20;
const FOLDER_BYTES: u64 = 64 << 20;
/// The least rest between two walks of the folder, as a multiple of what a walk takes.
const REST: u32 = 10;

#[derive(Clone)]
pub(crate) struct Library {
    /// The only scope that may read it, if it is not for all.
    scope: Option<Name>,
    /// Starts every citation.
    name: String,
    folder: Arc<Mutex<Folder>>,
}

struct Folder {
    path: PathBuf,
    /// A file that was read while it might still be changing has no stamp, and is read again.
    files: BTreeMap<PathBuf, (Option<Stamp>, Vec<Arc<Passage>>)>,
    edition: Arc<Edition>,
    fresh_until: Instant,
}

/// The folder at one moment.
#[derive(Default)]
pub(crate) struct Edition {
    digest: Option<Digest>,
    quotes: HashSet<Digest>,
    pub search: Passages<Arc<Passage>>,
}

pub(crate) struct Passage {
    /// `folder/file:line`
    pub place: String,
    /// The title, headings and lead-in that it stands under.
    pub topic: String,
    pub text: String,
    /// Made when first needed, so that a large folder costs nothing to open.
    pub embedding: OnceLock<Embedding>,
}

impl Passage {
    pub fn citation(&self) -> String {
        format!("{} {}", self.place, self.quote())
    }

    fn quote(&self) -> String {
        format!("[{}] \"{}\"", self.topic, self.text)
    }
}

impl Library {
    pub async fn open(path: &Path, scope: Option<Name>) -> Result<Self, Invalid> {
        let path = std::path::absolute(path).map_err(|error| Invalid::new(format!("the docs folder: {error}")))?;
        let name = path.file_name().map_or("docs".into(), |name| name.display().to_string());
        let folder = Folder { path, files: BTreeMap::new(), edition: Arc::default(), fresh_until: Instant::now() };
        let library = Self { scope, name, folder: Arc::new(Mutex::new(folder)) };
        Invalid::unless(!library.current().await?.quotes.is_empty(), || {
            format!("{} has no text in .md, .txt or .html files", library.folder.lock().path.display())
        })?;
        Ok(library)
    }

    /// What may be consulted about this belief, or else the answer.
    pub async fn consult(&self, belief: &Statement) -> Result<Arc<Edition>, Answer> {
        if self.scope.as_ref().is_some_and(|scope| *scope != belief.scope) {
            return Err(unable("the documents say nothing of this"));
        }
        let now = SystemTime::now().into();
        let (first, last) = moments(belief, now);
        if !(first..=last).contains(&now) {
            return Err(Answer::new(Vote::ContextMismatch, "the documents speak only of the present"));
        }
        self.current().await.map_err(|error| {
            tracing::error!("the documents cannot be consulted until this is fixed: {error}");
            unable("the documents cannot be read; the validator's log says why")
        })
    }

    /// Changes when any passage does.
    pub async fn digest(&self) -> Digest {
        self.current().await.ok().and_then(|edition| edition.digest).unwrap_or(Digest::ZERO)
    }

    /// Whether each passage of this folder that the ballot quotes is still there, if only at another place. A folder
    /// that cannot be read has not said otherwise.
    pub async fn still_holds(&self, ballot: &Ballot) -> bool {
        let Ok(edition) = self.current().await else { return true };
        let is_ours = |citation: &&String| citation.strip_prefix(&self.name).is_some_and(|rest| rest.starts_with('/'));
        // A file's name may hold the bracket that opens the quote.
        let is_there = |citation: &String| {
            citation
                .match_indices('[')
                .any(|(at, _)| edition.quotes.contains(&Digest::of(&[&citation.as_bytes()[at..]])))
        };
        ballot.evidence.iter().filter(is_ours).all(is_there)
    }

    async fn current(&self) -> Result<Arc<Edition>, Invalid> {
        if let Some(folder) = self.folder.try_lock().filter(|folder| Instant::now() < folder.fresh_until) {
            return Ok(folder.edition.clone());
        }
        let Self { name, folder, .. } = self.clone();
        blocking::run(move || folder.lock().refresh(&name)).await
    }
}

impl Folder {
    fn refresh(&mut self, name: &str) -> Result<Arc<Edition>, Invalid> {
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
                        let cited = Path::new(name).join(path.strip_prefix(&self.path).unwrap_or(&path));
                        ((stamp.age() >= SETTLED).then_some(stamp), read(&path, &cited)?)
                    }
                };
                files.insert(path, file);
            }
            self.edition = Arc::new(Edition::of(files.values().flat_map(|(_, passages)| passages)));
            self.files = files;
        }
        self.fresh_until = Instant::now() + (walk * REST).min(Duration::from_secs(2));
        Ok(self.edition.clone())
    }

    fn list(&self) -> Result<BTreeMap<PathBuf, Stamp>, Invalid> {
        Invalid::unless(self.path.is_dir(), || format!("{} is not a folder", self.path.display()))?;
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name().as_encoded_bytes();
            entry.depth() == 0 || !(name.starts_with(b".") || name == b"node_modules")
        };
        let (mut listed, mut bytes) = (BTreeMap::new(), 0);
        for entry in WalkDir::new(&self.path).follow_links(true).into_iter().filter_entry(is_wanted) {
            let entry = match entry {
                Ok(entry) => entry,
                // A link to nowhere or in a circle hides no document.
                Err(error) if error.io_error().is_none_or(|io| io.kind() == std::io::ErrorKind::NotFound) => continue,
                Err(error) => return Err(Invalid::new(error.to_string())),
            };
            if let Some(stamp) =
                reader_of(entry.path()).filter(|_| entry.file_type().is_file()).and_then(|_| Stamp::of(entry.path()))
            {
                bytes += if stamp.bytes > FILE_BYTES { 0 } else { stamp.bytes };
                Invalid::unless(bytes <= FOLDER_BYTES, || {
                    format!("{} has over {FOLDER_BYTES} bytes of documents: name a part of it", self.path.display())
                })?;
                listed.insert(entry.into_path(), stamp);
            }
        }
        Ok(listed)
    }
}

impl Edition {
    fn of<'a>(passages: impl Iterator<Item = &'a Arc<Passage>>) -> Self {
        let (mut edition, mut hasher) = (Self::default(), Hasher::new("credence edition v1"));
        for passage in passages {
            let quote = Digest::of(&[passage.quote().as_bytes()]);
            if edition.quotes.insert(quote) {
                hasher.bytes(quote);
                edition.search.add(passage.clone(), &[&passage.topic, &passage.text]);
            }
        }
        Self { digest: Some(hasher.finish()), ..edition }
    }
}

fn reader_of(path: &Path) -> Option<fn(&str, &mut Outline)> {
    match path.extension()?.to_str()?.to_lowercase().as_str() {
        "md" | "markdown" | "mdx" | "txt" | "text" | "rst" => Some(markdown::read),
        "html" | "htm" => Some(html::read),
        _ => None,
    }
}

fn read(path: &Path, cited: &Path) -> Result<Vec<Arc<Passage>>, Invalid> {
    let mut bytes = Vec::new();
    let reading = std::fs::File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file.take(FILE_BYTES)).read_to_end(&mut bytes));
    reading.map_err(|error| Invalid::new(format!("{} cannot be read: {error}", path.display())))?;
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let mut outline = Outline::new(cited, text);
    reader_of(path).inspect(|read| read(text, &mut outline));
    Ok(outline.finish())
}

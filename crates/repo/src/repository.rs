//! A repository at one moment, and the ways to search it.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use credence_notes::Setting;
use encoding_rs_io::DecodeReaderBytes;

use crate::checks::{self, Finding};
use crate::listing::{self, Entry, Error, Listing};
use crate::manifests::Manifests;
use crate::role::{self, Role};
use crate::vocabulary::{Key, Vocabulary, is_in_word};

/// Generated code and lock files can be this large. Any other file over `TEXT_BYTES` is data.
const CODE_BYTES: u64 = 16 << 20;
const TEXT_BYTES: u64 = 1 << 20;
/// A second change within one tick of the file system's clock can leave the same stamp.
const SETTLED: Duration = Duration::from_millis(100);
/// More threads than this only wait for the disk.
const THREADS: usize = 8;

pub struct Repository {
    root: PathBuf,
    listed_at: SystemTime,
    pub(crate) listing: Listing,
    /// For each entry that was read.
    vocabularies: Vec<Option<Arc<Vocabulary>>>,
    /// Entries by the stem of their name, in lower case.
    by_stem: HashMap<String, Vec<usize>>,
    pub(crate) manifests: Manifests,
    /// Whether all of its own code was read, so that a name which is not found is not there.
    pub(crate) is_whole: bool,
}

/// Where something was found.
pub(crate) struct Hit<'a> {
    pub file: &'a Entry,
    pub line: usize,
    /// As the file spells it.
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Case {
    Exact,
    Any,
}

impl Repository {
    /// Shows, without reading it all, that the folder holds something to check notes against.
    pub fn probe(root: &Path) -> Result<(), Error> {
        listing::probe(root)
    }

    /// Lists the folder and reads its files: all of them, or those that have changed since `earlier`.
    pub fn read(root: &Path, earlier: Option<&Self>) -> Result<Self, Error> {
        let (listed_at, listing) = (SystemTime::now(), Listing::of(root)?);
        if listing.entries.iter().all(|entry| matches!(entry.role, Role::Folder | Role::Closed | Role::Unread)) {
            return Err(Error::Empty(root.into()));
        }
        let vocabularies = read_vocabularies(root, &listing.entries, earlier);
        let mut by_stem = HashMap::<_, Vec<_>>::new();
        let mut is_whole = !listing.has_gaps;
        for (number, entry) in listing.entries.iter().enumerate() {
            by_stem.entry(role::stem(&entry.path).to_lowercase()).or_default().push(number);
            is_whole &= entry.role != Role::Code || entry.is_ignored || vocabularies[number].is_some();
        }
        let manifests = Manifests::read(&listing.entries, |entry| text_of(root, entry));
        Ok(Self { root: root.into(), listed_at, listing, vocabularies, by_stem, manifests, is_whole })
    }

    /// What the repository says of a note, or of any other belief.
    pub fn examine(&self, note: &str, setting: Setting<'_>) -> Finding {
        checks::examine(self, note, setting)
    }

    /// Changes when any file does that Git would not ignore.
    pub fn edition(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for entry in self.entries().filter(|entry| !entry.is_ignored) {
            entry.path.hash(&mut hasher);
            if entry.role != Role::Unread {
                entry.stamp.hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.listing.entries.iter()
    }

    /// The entries whose names agree with this path's up to the first dot, in any letter case.
    pub(crate) fn namesakes(&self, path: &str) -> impl Iterator<Item = &Entry> + use<'_> {
        let numbers = self.by_stem.get(&role::stem(path).to_lowercase());
        numbers.into_iter().flatten().map(|number| &self.listing.entries[*number])
    }

    pub(crate) fn entry(&self, path: &str) -> Option<&Entry> {
        self.namesakes(path).find(|entry| entry.path == path)
    }

    pub(crate) fn text(&self, entry: &Entry) -> Option<String> {
        text_of(&self.root, entry)
    }

    /// The files that may hold all the words of `text`, in any letter case.
    pub(crate) fn files_with(&self, text: &str) -> impl Iterator<Item = &Entry> + use<'_> {
        let keys = Key::all_in(text);
        self.read_files().filter(move |(_, words)| !keys.is_empty() && words.may_hold(&keys)).map(|(entry, _)| entry)
    }

    /// Where `text` stands in this file, other than as part of a longer word.
    pub(crate) fn find_in<'a>(&self, file: &'a Entry, text: &str, case: Case) -> Option<Hit<'a>> {
        let content = self.text(file)?;
        let at = match case {
            Case::Exact => find_whole(&content, text)?,
            Case::Any => find_whole(&content.to_ascii_lowercase(), &text.to_ascii_lowercase())?,
        };
        Some(Hit { file, line: line_at(&content, at), text: content[at..at + text.len()].into() })
    }

    /// Each name that the code defines, and its file.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = (&Entry, &str)> {
        let code = self.read_files().filter(|(entry, _)| entry.role == Role::Code && !entry.is_ignored);
        code.flat_map(|(entry, words)| words.defined().map(move |name| (entry, name)))
    }

    /// The files that define this name.
    pub(crate) fn definers<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Entry> {
        let keys = Key::all_in(name);
        let defines = move |words: &Vocabulary| words.may_hold(&keys) && words.defined().any(|it| it == name);
        let code = self.read_files().filter(|(entry, _)| entry.role == Role::Code && !entry.is_ignored);
        code.filter(move |(_, words)| defines(words)).map(|(entry, _)| entry)
    }

    fn read_files(&self) -> impl Iterator<Item = (&Entry, &Vocabulary)> {
        self.entries().zip(&self.vocabularies).filter_map(|(entry, words)| Some((entry, words.as_deref()?)))
    }
}

impl Hit<'_> {
    pub fn place(&self) -> String {
        format!("{}:{}", self.file.path, self.line)
    }
}

pub(crate) fn find_whole(content: &str, text: &str) -> Option<usize> {
    let (bytes, first, last) = (content.as_bytes(), *text.as_bytes().first()?, *text.as_bytes().last()?);
    memchr::memmem::find_iter(bytes, text).find(|&at| {
        let is_joined_before = at > 0 && is_in_word(first) && is_in_word(bytes[at - 1]);
        let is_joined_after = is_in_word(last) && bytes.get(at + text.len()).is_some_and(|next| is_in_word(*next));
        !is_joined_before && !is_joined_after
    })
}

pub(crate) fn line_at(content: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &content.as_bytes()[..offset]).count() + 1
}

fn read_vocabularies(root: &Path, entries: &[Entry], earlier: Option<&Repository>) -> Vec<Option<Arc<Vocabulary>>> {
    let mut known = HashMap::new();
    if let Some(earlier) = earlier {
        for (entry, words) in earlier.entries().zip(&earlier.vocabularies) {
            if entry.stamp.is_before(earlier.listed_at - SETTLED) && words.is_some() {
                known.insert((entry.path.as_str(), entry.stamp, entry.is_ignored), words);
            }
        }
    }
    let read = |entry: &Entry| match known.get(&(entry.path.as_str(), entry.stamp, entry.is_ignored)) {
        Some(words) => Option::clone(words),
        None => bytes_of(root, entry).map(|bytes| Arc::new(Vocabulary::of(&bytes))),
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(THREADS);
    std::thread::scope(|scope| {
        let shares = entries.chunks(entries.len().div_ceil(threads));
        let readers: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().map(read).collect::<Vec<_>>())).collect();
        readers.into_iter().flat_map(|reader| reader.join().expect("reading does not panic")).collect()
    })
}

fn text_of(root: &Path, entry: &Entry) -> Option<String> {
    bytes_of(root, entry).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// `None` for what must not be read, or cannot be, or is not text.
fn bytes_of(root: &Path, entry: &Entry) -> Option<Vec<u8>> {
    let most = match entry.role {
        Role::Code | Role::Lock => CODE_BYTES,
        Role::Settings | Role::Prose => TEXT_BYTES,
        Role::Folder | Role::Closed | Role::Unread => return None,
    };
    if entry.stamp.bytes > most {
        return None;
    }
    let mut bytes = Vec::with_capacity(entry.stamp.bytes as usize + 1);
    DecodeReaderBytes::new(File::open(root.join(&entry.path)).ok()?).take(most).read_to_end(&mut bytes).ok()?;
    (entry.role == Role::Code || memchr::memchr(0, &bytes).is_none()).then_some(bytes)
}

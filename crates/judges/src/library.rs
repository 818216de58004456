//! A folder of documents or code, cut into passages that can be searched and quoted. It follows the folder's changes.

mod code;
mod edition;
mod folder;
mod html;
mod markdown;
mod outline;
mod passage;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use credence_protocol::{Answer, Ballot, Digest, Invalid, Statement, Vote};
use parking_lot::Mutex;

use crate::situation::moments;
use crate::{blocking, broken};
pub(crate) use edition::{Edition, Found};
pub(crate) use folder::Contents;
use folder::Folder;
pub(crate) use passage::Passage;

/// A new passage may change a verdict if it is among this many best matches for the belief's words.
const NEWSWORTHY: usize = 3;
/// It names no path, since it goes on ballots.
const UNREADABLE: &str = "its folder is gone, empty or unreadable; the validator's log says which";

pub(crate) struct Library {
    /// Starts every citation.
    name: String,
    contents: Contents,
    folder: Arc<Mutex<Folder>>,
    seen: Mutex<Seen>,
}

/// What [`Library::digest`] has told the node.
#[derive(Default)]
struct Seen {
    latest: Option<Arc<Edition>>,
    before: Option<Arc<Edition>>,
    is_unreadable: bool,
}

impl Library {
    pub async fn open(path: &Path, contents: Contents) -> Result<Self, Invalid> {
        let path = std::path::absolute(path).map_err(|error| Invalid::new(format!("the folder: {error}")))?;
        let name = path.file_name().map_or("docs".into(), |name| name.display().to_string());
        let folder = Arc::new(Mutex::new(Folder::new(path, name.clone(), contents)));
        let library = Self { name, contents, folder, seen: Mutex::default() };
        library.current().await?;
        Ok(library)
    }

    pub fn contents(&self) -> Contents {
        self.contents
    }

    /// What may be consulted about this belief, or else the answer.
    pub async fn consult(&self, belief: &Statement) -> Result<Arc<Edition>, Answer> {
        let now = SystemTime::now().into();
        let (first, last) = moments(belief, now);
        if !(first..=last).contains(&now) {
            return Err(Answer::new(Vote::ContextMismatch, "the documents speak only of the present"));
        }
        self.current().await.map_err(|error| {
            tracing::error!("a judge cannot answer until this is fixed: {error}");
            broken(UNREADABLE)
        })
    }

    /// Changes when any passage does.
    pub async fn digest(&self) -> Digest {
        let current = self.current().await;
        let mut seen = self.seen.lock();
        let was_unreadable = std::mem::replace(&mut seen.is_unreadable, current.is_err());
        let edition = match current {
            Ok(edition) => edition,
            Err(error) => {
                if !was_unreadable {
                    tracing::error!("a judge cannot answer until this is fixed: {error}");
                }
                return Digest::ZERO;
            }
        };
        if seen.latest.as_ref().is_none_or(|latest| latest.digest != edition.digest) {
            seen.before = seen.latest.replace(edition.clone());
        }
        edition.digest
    }

    pub fn fault(&self) -> Option<String> {
        self.seen.lock().is_unreadable.then(|| UNREADABLE.into())
    }

    /// Whether the latest edition added a passage that may bear on the belief. After a start, any passage may be new.
    pub fn has_news_of(&self, belief: &Statement) -> bool {
        let seen = self.seen.lock();
        let Some(latest) = &seen.latest else { return false };
        let is_new = |passage: &Arc<Passage>| seen.before.as_ref().is_none_or(|before| !before.holds(&passage.quote()));
        latest.find(&belief.content, NEWSWORTHY).iter().any(is_new)
    }

    /// Whether each passage of these folders that the ballot quotes is still there, if only at another place. A folder
    /// that cannot be read has not said otherwise.
    pub async fn still_hold(libraries: &[Self], ballot: &Ballot) -> bool {
        let mut editions = Vec::new();
        for library in libraries {
            let Ok(edition) = library.current().await else { return true };
            editions.push(edition);
        }
        let is_ours = |citation: &&String| libraries.iter().any(|it| citation.starts_with(&format!("{}/", it.name)));
        // A file's name may hold the bracket that opens the quote.
        let is_there = |citation: &String| {
            citation.match_indices('[').any(|(at, _)| editions.iter().any(|edition| edition.holds(&citation[at..])))
        };
        ballot.evidence.iter().filter(is_ours).all(is_there)
    }

    async fn current(&self) -> Result<Arc<Edition>, Invalid> {
        if let Some(edition) = self.folder.try_lock().and_then(|folder| folder.fresh()) {
            return Ok(edition);
        }
        let folder = self.folder.clone();
        blocking::run(move || folder.lock().refresh()).await
    }
}

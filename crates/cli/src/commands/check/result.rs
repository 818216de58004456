//! What became of each note. Nothing leaves here that looks like a credential.

use std::collections::BTreeMap;

use credence_notes::{Note, holds_credential};
use credence_protocol::api::Belief;
use credence_protocol::{Digest, Status, limits};
use serde::Serialize;

use crate::describe;
use crate::note_files::NoteFile;

const WITHHELD: &str = "[withheld]";

/// What a hive made of one note, or why it would not take it. `None` is no verdict yet.
pub(super) type Reply = Result<Option<Box<Belief>>, String>;

/// One line of `--json`.
#[derive(Serialize)]
pub(super) struct Checked {
    pub file: String,
    pub line: usize,
    pub end_line: usize,
    pub text: String,
    pub status: NoteStatus,
    pub why: String,
    pub evidence: Vec<String>,
    /// Its belief, in a hive that lasts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Digest>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum NoteStatus {
    Contradicted,
    Confirmed,
    #[serde(rename = "inconclusive")]
    Undecided,
    Rejected,
    Silenced,
    Withheld,
    Pending,
    /// The hive refused it, or a judge is out of order.
    Failed,
}

impl NoteStatus {
    /// For a note that is not sent, with the reason.
    pub fn without_asking(note: &Note) -> Option<(Self, &'static str)> {
        if note.holds_credential() {
            Some((Self::Withheld, "it holds what looks like a credential, so it is neither checked nor shown"))
        } else if note.is_silenced {
            Some((Self::Silenced, "a comment silences it"))
        } else if note.text.len() > limits::TEXT_BYTES / 2 {
            Some((Self::Undecided, "it is too long to be one note"))
        } else {
            None
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Contradicted => "contradicted",
            Self::Confirmed => "confirmed",
            Self::Undecided => describe::UNDECIDED,
            Self::Rejected => "rejected by the screen",
            Self::Silenced => "silenced",
            Self::Withheld => "withheld for a credential",
            Self::Pending => "pending",
            Self::Failed => "not checked",
        }
    }
}

/// `replies` has one for each note that was sent, in order.
pub(super) fn of(files: &[NoteFile], replies: Vec<Reply>, has_ids: bool) -> Vec<Checked> {
    let (mut results, mut replies) = (Vec::new(), replies.into_iter());
    let safe = |text: String| if holds_credential(&text) { WITHHELD.into() } else { text };
    for file in files {
        for note in &file.notes {
            let mut id = None;
            let (status, why, evidence) = match NoteStatus::without_asking(note) {
                Some((status, why)) => (status, why.into(), Vec::new()),
                None => match replies.next().expect("one reply for each note that was sent") {
                    Ok(Some(belief)) => {
                        id = has_ids.then_some(belief.id);
                        status_of(&belief)
                    }
                    Ok(None) => (NoteStatus::Pending, "the hive has given no verdict yet".into(), Vec::new()),
                    Err(refusal) => (NoteStatus::Failed, refusal, Vec::new()),
                },
            };
            let (text, why, evidence) = (safe(note.text.clone()), safe(why), evidence.into_iter().map(safe).collect());
            let (file, line, end_line) = (file.shown.clone(), note.line, note.end_line);
            results.push(Checked { file, line, end_line, text, status, why, evidence, id });
        }
    }
    results
}

fn status_of(belief: &Belief) -> (NoteStatus, String, Vec<String>) {
    let ballots = belief.verdict.as_ref().map_or(&[][..], |verdict| &verdict.ballots);
    let deciding = ballots.iter().find(|ballot| ballot.vote.side() == belief.status.side());
    let status = match belief.status {
        Status::Contradicted | Status::Superseded => NoteStatus::Contradicted,
        Status::Confirmed => NoteStatus::Confirmed,
        Status::Rejected => return (NoteStatus::Rejected, describe::list(&belief.screening.factors), Vec::new()),
        Status::Pending => NoteStatus::Pending,
        _ if deciding.is_some_and(|ballot| ballot.is_broken()) => NoteStatus::Failed,
        Status::Inconclusive | Status::Stale | Status::Retracted => NoteStatus::Undecided,
    };
    let Some(ballot) = deciding else {
        let doubt = belief.verdict.as_ref().and_then(|verdict| verdict.reason);
        return (
            status,
            doubt.map_or_else(|| format!("it is {}", describe::status(belief.status)), |it| it.explained().into()),
            Vec::new(),
        );
    };
    (status, ballot.reasoning.clone(), describe::places(ballot).map(String::from).collect())
}

pub(super) fn summary(results: &[Checked], files: usize) -> String {
    let mut counts = BTreeMap::from([(NoteStatus::Contradicted, 0)]);
    for result in results {
        *counts.entry(result.status).or_default() += 1;
    }
    let counted = |count: usize, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let counts = counts.iter().map(|(status, count)| format!("{count} {}", status.words()));
    format!("{} in {}: {}.", counted(results.len(), "note"), counted(files, "file"), describe::list(counts))
}

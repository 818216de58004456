//! An agent's Markdown as memories. They are the same beliefs that `check --dir` sends.

use std::path::Path;

use anyhow::{Result, ensure};
use credence_records::{Error, Memory, Record, Row, Rows};

use crate::note_files::{root_of, source_of};

pub(super) fn rows(path: &Path) -> Result<Rows<Record>> {
    let mut notes = credence_notes::read(path).map_err(|problem| Error::in_file(path, problem))?;
    notes.retain(|note| !note.is_silenced);
    ensure!(!notes.is_empty(), Error::in_file(path, "holds no memories"));
    let source = source_of(path, &root_of(&[path.into()])?);
    Ok(Box::new(notes.into_iter().map(move |note| {
        let memory = Memory { source_id: None, submission: note.submission(&source) };
        Ok(Row { line: note.line as u64, value: Record::Memory(Box::new(memory)) })
    })))
}

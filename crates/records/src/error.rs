//! What is wrong with a file, and where.

use std::fmt::Display;
use std::path::Path;

/// Its text names the file, the line and the cause, and is safe to print on a terminal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {problem}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct Error {
    pub file: String,
    /// `None` if the problem is with the whole file.
    pub line: Option<u64>,
    pub problem: String,
    /// Whether the rest of the file is left unread.
    pub fatal: bool,
}

impl Error {
    pub fn in_row(path: &Path, line: u64, problem: impl Display) -> Self {
        Self { line: Some(line), fatal: false, ..Self::in_file(path, problem) }
    }

    pub fn in_file(path: &Path, problem: impl Display) -> Self {
        let file = if path == "-" { "standard input".into() } else { printable(path.display()) };
        Self { file, line: None, problem: printable(problem), fatal: true }
    }

    pub(crate) fn fatal(self) -> Self {
        Self { fatal: true, ..self }
    }
}

/// A message may quote a whole cell, with whatever control characters it holds.
fn printable(message: impl Display) -> String {
    /// A problem may quote the row, which can be huge. This much fills a few lines of a terminal.
    const MOST_BYTES: usize = 600;
    let mut text = String::new();
    for character in message.to_string().chars() {
        if text.len() >= MOST_BYTES {
            return text + "...";
        } else if character.is_control() {
            text.extend(character.escape_default());
        } else {
            text.push(character);
        }
    }
    text
}

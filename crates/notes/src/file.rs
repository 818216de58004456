//! Which files hold notes, and reading one.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Note, split};

/// More than any agent's context holds, so a larger file is a mistake.
pub const FILE_BYTES: usize = 1 << 20;

/// What [`is_usual_file`] accepts, for people.
pub const USUAL_FILES: &str = "CLAUDE.md, AGENTS.md, GEMINI.md, MEMORY.md, Cursor's rules and Copilot's instructions";

const USUAL_NAMES: [&str; 9] = [
    "claude.md",
    "claude.local.md",
    "agents.md",
    "agent.md",
    "gemini.md",
    "memory.md",
    "copilot-instructions.md",
    ".cursorrules",
    ".windsurfrules",
];
const USUAL_FOLDERS: [&str; 3] = ["/.cursor/rules/", "/.claude/rules/", "/.github/instructions/"];

/// Its text follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("is a folder: name the files of notes in it")]
    Folder,
    #[error("is over the limit of {FILE_BYTES} bytes for a file of notes: split it")]
    TooLarge,
    #[error("is a binary file, and notes are Markdown")]
    Binary,
    #[error("is not UTF-8 text from line {0}: save it as UTF-8")]
    NotUtf8(usize),
}

pub fn read(path: &Path) -> Result<Vec<Note>, Error> {
    if path.is_dir() {
        return Err(Error::Folder);
    }
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?);
    let mut bytes = Vec::new();
    decoded.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.contains(&0) {
        return Err(Error::Binary);
    }
    if bytes.len() > FILE_BYTES {
        return Err(Error::TooLarge);
    }
    match str::from_utf8(&bytes) {
        Ok(text) => Ok(split(text)),
        Err(error) => Err(Error::NotUtf8(bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count())),
    }
}

/// Whether an agent reads the file at this path, within a repository, without being told to.
pub fn is_usual_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    // A page about agents is often named in lower case, and an agent's own file seldom is.
    let is_page = matches!(name, "agents.md" | "agent.md" | "memory.md" | "gemini.md" | "claude.md") && name != path;
    if USUAL_NAMES.iter().any(|usual| name.eq_ignore_ascii_case(usual)) {
        return !is_page;
    }
    is_markdown(Path::new(name)) && USUAL_FOLDERS.iter().any(|folder| format!("/{path}").contains(folder))
}

/// Goes by the name alone.
pub fn is_markdown(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    [".md", ".mdc", ".markdown"].iter().any(|ending| name.ends_with(ending)) || USUAL_NAMES.contains(&name.as_str())
}

//! Splits an agent's Markdown into notes: sentences, rows of tables, commands, and entries of a drawn folder tree.
//!
//! It knows nothing of any repository, and judges nothing.

mod blocks;
mod file;
mod listings;
mod sentences;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use credence_protocol::{Name, Submission, limits};

pub use blocks::split;
pub use file::{Error, FILE_BYTES, USUAL_FILES, is_markdown, is_usual_file, read};

/// A comment that holds this word silences the notes of its own line or, alone on a line, those of the next.
pub const SILENCER: &str = "credence-ignore";

/// The context keys that say where a note stood, and not where it holds.
pub const PLACE_KEYS: [&str; 3] = [SOURCE, SECTION, LEAD];

const SOURCE: &str = "source";
const SECTION: &str = "section";
const LEAD: &str = "under";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// Its first and last lines, from 1.
    pub line: usize,
    pub end_line: usize,
    /// One line of Markdown. A command, or a path from a tree, stands in backticks.
    pub text: String,
    /// The headings above it, outermost first.
    pub section: String,
    /// What introduces it: the sentence before its list, the items that it is nested in, or its table's header.
    pub lead: String,
    pub is_silenced: bool,
}

impl Note {
    /// The belief that it states. Its place is part of the belief, since the same words mean something else under
    /// "Removed" or in another folder. `source` is its file's path within the repository.
    pub fn submission(&self, source: &str) -> Submission {
        let mut context = BTreeMap::new();
        for (key, value) in [(SOURCE, source), (SECTION, &self.section), (LEAD, &self.lead)] {
            // One secret in a heading must not have every note under it refused.
            if !value.is_empty() && !holds_credential(value) {
                context.insert(Name::new(key).expect("the keys are names"), nearest_part(value).to_owned());
            }
        }
        Submission { context, imported: true, ..Submission::text(&self.text) }
    }

    /// Such a note is never sent or shown.
    pub fn holds_credential(&self) -> bool {
        holds_credential(&self.text)
    }
}

/// Where a belief stood as a note. All is empty for a belief that never was one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setting<'a> {
    pub source: &'a str,
    pub section: &'a str,
    pub lead: &'a str,
}

impl<'a> Setting<'a> {
    pub fn of(context: &'a BTreeMap<Name, String>) -> Self {
        let value = |key: &str| context.get(key).map_or("", String::as_str);
        Self { source: value(SOURCE), section: value(SECTION), lead: value(LEAD) }
    }
}

pub fn holds_credential(text: &str) -> bool {
    credence_screen::refuse_credentials_in("note", [text].into_iter()).is_err()
}

/// As much of the end as a context value may hold, with room for normalising to lengthen it.
fn nearest_part(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limits::CONTEXT_VALUE_BYTES / 2))..]
}

//! Gathers a block's inline Markdown, and cuts it into sentences that remember their lines.

use std::ops::Range;

/// A full stop after one of these ends no sentence.
const ABBREVIATIONS: [&str; 9] = ["e.g", "i.e", "eg", "vs", "cf", "approx", "incl", "ex", "no"];

pub(crate) struct Piece {
    pub line: usize,
    pub end_line: usize,
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Prose {
    text: String,
    /// Where in `text` each line of the file starts, and its number.
    lines: Vec<(usize, usize)>,
    /// Where a sentence ends, if what follows can start one.
    stops: Vec<usize>,
    /// What will close each open span. No sentence ends inside one, or inside brackets.
    closers: Vec<String>,
    brackets: usize,
}

impl Prose {
    pub fn push_text(&mut self, text: &str, line: usize) {
        self.push_whole("", line);
        for character in text.chars() {
            let is_free = self.closers.is_empty() && self.brackets == 0;
            let is_stop = match character {
                '.' => !self.ends_in_abbreviation(),
                other => matches!(other, '!' | '?' | '。'),
            };
            self.text.push(character);
            match character {
                '(' => self.brackets += 1,
                ')' => self.brackets = self.brackets.saturating_sub(1),
                _ if is_stop && is_free => self.stops.push(self.text.len()),
                _ => {}
            }
        }
    }

    /// Adds text in which no sentence ends.
    pub fn push_whole(&mut self, text: &str, line: usize) {
        if self.lines.last().is_none_or(|(_, last)| *last < line) {
            self.lines.push((self.text.len(), line));
        }
        self.text.push_str(text);
    }

    pub fn break_line(&mut self, line: usize) {
        self.push_whole(" ", line);
    }

    pub fn open(&mut self, opener: &str, closer: String, line: usize) {
        // Lines such as "**Stack:** Rust" follow one another with no full stops between them.
        let starts_line = self.lines.last().is_some_and(|(_, last)| *last < line);
        let before = self.text.trim_end().len();
        let is_label = opener == "**" && starts_line && self.text.starts_with("**") && self.closers.is_empty();
        if is_label && self.brackets == 0 && self.stops.last().is_none_or(|stop| *stop < before) {
            self.stops.push(before);
        }
        self.push_whole(opener, line);
        self.closers.push(closer);
    }

    pub fn close(&mut self, line: usize) {
        let closer = self.closers.pop().unwrap_or_default();
        self.push_whole(&closer, line);
    }

    pub fn sentences(self) -> Vec<Piece> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for &stop in &self.stops {
            let rest = &self.text[stop..];
            let starts_anew = rest.starts_with(' ') && !rest.trim_start().starts_with(char::is_lowercase);
            if starts_anew || self.text[..stop].ends_with('。') {
                pieces.extend(self.piece(start..stop));
                start = stop;
            }
        }
        pieces.extend(self.piece(start..self.text.len()));
        pieces
    }

    /// All of it as one piece, for a heading or a table's row.
    pub fn whole(self) -> Option<Piece> {
        self.piece(0..self.text.trim_end_matches([' ', '|']).len())
    }

    fn piece(&self, range: Range<usize>) -> Option<Piece> {
        let untrimmed = &self.text[range.clone()];
        let text = untrimmed.trim();
        if !text.contains(char::is_alphanumeric) {
            return None;
        }
        let start = range.end - untrimmed.trim_start().len();
        let line_at = |offset| self.lines[self.lines.partition_point(|(start, _)| *start <= offset) - 1].1;
        let words: Vec<_> = text.split_whitespace().collect();
        Some(Piece { line: line_at(start), end_line: line_at(start + text.len() - 1), text: words.join(" ") })
    }

    fn ends_in_abbreviation(&self) -> bool {
        ABBREVIATIONS.iter().any(|short| {
            let Some(start) = self.text.len().checked_sub(short.len()) else { return false };
            self.text.get(start..).is_some_and(|end| end.eq_ignore_ascii_case(short))
                && !self.text[..start].ends_with(char::is_alphanumeric)
        })
    }
}

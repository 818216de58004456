//! CSV with a header, as spreadsheets save it.
//!
//! `csv_core` is fed a cell at a time because it accepts any quoting, so a stray quote would silently change a text or
//! swallow the rows after it. Seeing each cell's bytes lets that be refused.

use std::ops::Range;
use std::path::Path;

use credence_protocol::Invalid;
use csv_core::{ReadFieldResult, ReaderBuilder};

use crate::Error;
use crate::source::{NOT_UTF8, Source};

/// How far down the header may be, below titles and notes.
const HEADER_LINES: usize = 50;
/// The first is for a table of one column, in which a comma is only text.
const SEPARATORS: [u8; 5] = [0x1f, b',', b';', b'\t', b'|'];

pub(crate) struct Table {
    /// The header's cells, up to the last that is not empty.
    pub header: Vec<String>,
    pub header_line: u64,
    source: Source,
    splitter: Splitter,
    raw: Vec<u8>,
    ended: bool,
}

/// One row, with a cell for each column of the header.
pub(crate) struct Cells<'a> {
    pub line: u64,
    pub path: &'a Path,
    text: &'a str,
    ranges: &'a [Range<usize>],
}

impl<'a> Cells<'a> {
    pub fn get(&self, column: usize) -> &'a str {
        self.ranges.get(column).and_then(|range| self.text.get(range.clone())).unwrap_or_default().trim()
    }

    pub fn error(&self, problem: Invalid) -> Error {
        Error::in_row(self.path, self.line, problem)
    }
}

/// A column's name, however its case and spaces were typed.
pub(crate) fn column_name(heading: &str) -> String {
    heading.to_ascii_lowercase().replace([' ', '-'], "_")
}

impl Table {
    /// The header is the first line that has every column of one of `layouts`.
    pub fn open(mut source: Source, layouts: &[&[&str]]) -> Result<Self, Error> {
        let mut splitters = SEPARATORS.map(Splitter::new);
        let mut raw = Vec::new();
        let mut hint = "";
        for _ in 0..HEADER_LINES {
            let header_line = source.line;
            raw.clear();
            if !source.take_line(&mut raw)? {
                break;
            }
            if raw.contains(&0) || std::str::from_utf8(&raw).is_err() {
                hint = "; also save the file as UTF-8, which it is not";
            }
            for splitter in &mut splitters {
                let header = splitter.headings(&mut raw);
                let names: Vec<_> = header.iter().map(|heading| column_name(heading)).collect();
                if layouts.iter().any(|layout| layout.iter().all(|wanted| names.iter().any(|name| name == wanted))) {
                    let splitter = Splitter::new(splitter.separator);
                    return Ok(Self { header, header_line, source, splitter, raw, ended: false });
                }
            }
        }
        let wanted = layouts.iter().map(|layout| layout.join(",")).collect::<Vec<_>>().join("` or `");
        Err(Error::in_file(
            &source.path,
            format!("no header was found: add a first line with the columns `{wanted}`{hint}"),
        ))
    }

    pub fn header_error(&self, problem: impl std::fmt::Display) -> Error {
        Error::in_row(&self.source.path, self.header_line, problem).fatal()
    }

    /// The columns that are to be read, with their places. A name that starts with `#` is the user's own.
    pub fn named_columns(&self) -> impl Iterator<Item = (usize, &String)> {
        self.header.iter().enumerate().filter(|(_, heading)| !heading.is_empty() && !heading.starts_with('#'))
    }

    /// Where the one column of this name is.
    pub fn column(&self, name: &str) -> Result<usize, Error> {
        let mut places = (0..self.header.len()).filter(|&place| column_name(&self.header[place]) == name);
        match (places.next(), places.next()) {
            (Some(place), None) => Ok(place),
            _ => Err(self.header_error(format!("the header must have the column `{name}` exactly once"))),
        }
    }

    pub fn next_row(&mut self) -> Option<Result<Cells<'_>, Error>> {
        let line = match self.advance().transpose()? {
            Ok(line) => line,
            Err(error) => {
                self.ended = error.fatal;
                return Some(Err(error));
            }
        };
        let path = &self.source.path;
        let Ok(text) = std::str::from_utf8(&self.splitter.text[..self.splitter.length]) else {
            return Some(Err(Error::in_row(path, line, NOT_UTF8)));
        };
        let cells = Cells { line, path, text, ranges: &self.splitter.ranges };
        let (found, wanted) = (cells.ranges.len(), self.header.len());
        if found < wanted || (wanted..found).any(|column| !cells.get(column).is_empty()) {
            let separator = char::from(self.splitter.separator);
            let fix = if found < wanted { "add the missing ones" } else { "put quotes around a cell that holds one" };
            let problem = format!("the header has {wanted} cells and this row {found}, split at {separator:?}: {fix}");
            return Some(Err(Error::in_row(path, line, problem)));
        }
        Some(Ok(cells))
    }

    /// Splits the next row that holds data, and returns its line.
    fn advance(&mut self) -> Result<Option<u64>, Error> {
        loop {
            let line = self.source.line;
            self.raw.clear();
            if self.ended || !self.source.take_line(&mut self.raw)? {
                return Ok(None);
            }
            let quoting = self.splitter.split(&mut self.raw, |raw| self.source.take_line(raw));
            let error = |problem| Error::in_row(&self.source.path, line, problem);
            match quoting.map_err(|error| Error { line: Some(line), ..error })? {
                Quoting::Sound => {}
                Quoting::Stray => {
                    let last = line + memchr::memchr_iter(b'\n', &self.raw).count() as u64 - 1;
                    return Err(error(format!(
                        "text follows a cell's closing quote on line {last}: quote the whole cell, and double the quotes in it"
                    )));
                }
                Quoting::Unclosed => return Err(error("a quote opens here and is never closed".into()).fatal()),
            }
            // Joining files with `cat` repeats the header.
            let is_header = self.splitter.cells().take(self.header.len()).eq(self.header.iter().map(String::as_bytes));
            if !is_header && self.splitter.cells().any(|cell| !cell.is_empty()) {
                return Ok(Some(line));
            }
        }
    }
}

struct Splitter {
    separator: u8,
    parser: csv_core::Reader,
    /// The first `length` bytes are the row's cells, unquoted.
    text: Vec<u8>,
    length: usize,
    ranges: Vec<Range<usize>>,
}

#[derive(PartialEq)]
enum Quoting {
    Sound,
    Stray,
    Unclosed,
}

impl Splitter {
    fn new(separator: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator).build();
        Self { separator, parser, text: Vec::new(), length: 0, ranges: Vec::new() }
    }

    fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.ranges.iter().map(|range| self.text[range.clone()].trim_ascii())
    }

    fn headings(&mut self, line: &mut Vec<u8>) -> Vec<String> {
        if self.split(line, |_| Ok(false)) != Ok(Quoting::Sound) {
            self.parser.reset();
            return Vec::new();
        }
        let mut headings: Vec<String> = self.cells().map(|cell| String::from_utf8_lossy(cell).trim().into()).collect();
        while headings.pop_if(|heading| heading.is_empty()).is_some() {}
        headings
    }

    /// Splits the line in `raw`, calling `add_line` for as long as a quoted cell runs on.
    fn split(
        &mut self,
        raw: &mut Vec<u8>,
        mut add_line: impl FnMut(&mut Vec<u8>) -> Result<bool, Error>,
    ) -> Result<Quoting, Error> {
        self.ranges.clear();
        self.length = 0;
        let mut quoting = Quoting::Sound;
        let mut read = 0;
        loop {
            read += raw[read..].iter().take_while(|&&byte| byte == b' ').count();
            let (raw_start, start) = (read, self.length);
            let row_ends = loop {
                if self.text.len() <= raw.len() {
                    self.text.resize(2 * raw.len(), 0);
                }
                let (result, used, wrote) = self.parser.read_field(&raw[read..], &mut self.text[self.length..]);
                read += used;
                self.length += wrote;
                match result {
                    ReadFieldResult::Field { record_end } => break record_end,
                    _ if raw[raw_start] != b'"' => break true,
                    _ if add_line(raw)? => {}
                    _ => return Ok(Quoting::Unclosed),
                }
            };
            if raw[raw_start] == b'"' && !is_well_quoted(&raw[raw_start..read - 1], &self.text[start..self.length]) {
                quoting = Quoting::Stray;
            }
            self.ranges.push(start..self.length);
            if row_ends {
                return Ok(quoting);
            }
        }
    }
}

fn is_well_quoted(raw: &[u8], unquoted: &[u8]) -> bool {
    let quotes = |bytes| memchr::memchr_iter(b'"', bytes).count();
    raw.trim_ascii_end().ends_with(b"\"") && quotes(raw) == 2 + 2 * quotes(unquoted)
}

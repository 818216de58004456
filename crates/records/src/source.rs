//! A file as UTF-8 bytes, with a count of its lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, ROW_BYTES};

pub(crate) const NOT_UTF8: &str = "this is not UTF-8 text: save the file as UTF-8 (in Excel, \"CSV UTF-8\")";

pub(crate) struct Source {
    pub path: PathBuf,
    /// The line of the next byte.
    pub line: u64,
    reader: BufReader<Box<dyn Read + Send>>,
    after_return: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let bytes: Box<dyn Read + Send> = if path == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path).map_err(|error| unreadable(path, error))?)
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let reader = BufReader::with_capacity(64 << 10, Box::new(text) as _);
        Ok(Self { path: path.into(), line: 1, reader, after_return: false })
    }

    /// Goes by the extension, and without a known one by the first character.
    pub fn is_json(&mut self) -> Result<bool, Error> {
        let extension = self.path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("json" | "jsonl" | "ndjson") => return Ok(true),
            Some("csv" | "tsv") => return Ok(false),
            Some("xlsx" | "xls" | "ods") => {
                return Err(Error::in_file(&self.path, "a workbook cannot be read: save its sheet as \"CSV UTF-8\""));
            }
            _ => {}
        }
        while let Some(&byte) = self.peek()?.first() {
            if !byte.is_ascii_whitespace() {
                return Ok(matches!(byte, b'{' | b'['));
            }
            self.take_byte(byte);
        }
        Ok(true)
    }

    /// Some of the next bytes; none at the end.
    pub fn peek(&mut self) -> Result<&[u8], Error> {
        self.reader.fill_buf().map_err(|error| unreadable(&self.path, error))
    }

    /// Passes the next byte, which the caller has peeked.
    pub fn take_byte(&mut self, byte: u8) {
        self.line += u64::from(byte == b'\r' || (byte == b'\n' && !self.after_return));
        self.after_return = byte == b'\r';
        self.reader.consume(1);
    }

    /// Adds to `row` the bytes before the first that `find` finds, and returns that one without passing it.
    /// `find` must stop at line ends.
    pub fn take_until(
        &mut self,
        row: &mut Vec<u8>,
        find: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Option<u8>, Error> {
        loop {
            let bytes = self.peek()?;
            let length = find(bytes).unwrap_or(bytes.len());
            let (found, at_end) = (bytes.get(length).copied(), bytes.is_empty());
            row.extend_from_slice(&bytes[..length]);
            self.reader.consume(length);
            self.after_return &= length == 0;
            if row.len() > ROW_BYTES {
                let problem =
                    format!("the row is over the limit of {ROW_BYTES} bytes: look for an unclosed quote or bracket");
                return Err(Error::in_row(&self.path, self.line, problem).fatal());
            }
            if found.is_some() || at_end {
                return Ok(found);
            }
        }
    }

    /// Adds the next line to `row`, ending in `\n` however it ended in the file. False at the end of the file.
    pub fn take_line(&mut self, row: &mut Vec<u8>) -> Result<bool, Error> {
        if self.after_return && self.peek()?.first() == Some(&b'\n') {
            self.take_byte(b'\n');
        }
        let before = row.len();
        match self.take_until(row, |bytes| memchr::memchr2(b'\n', b'\r', bytes))? {
            Some(end) => self.take_byte(end),
            None if row.len() == before => return Ok(false),
            None => {}
        }
        row.push(b'\n');
        Ok(true)
    }
}

fn unreadable(path: &Path, error: io::Error) -> Error {
    Error::in_file(path, format!("cannot be read: {error}"))
}

//! Finds where each object of a JSON or JSON Lines file starts and ends, so that each is parsed alone and a broken one
//! does not take the rest with it.

use credence_protocol::{Invalid, from_json};
use serde::de::DeserializeOwned;

use crate::source::{NOT_UTF8, Source};
use crate::{Error, Row, Rows};

pub(crate) fn rows<J, T>(source: Source, convert: fn(J) -> Result<T, Invalid>) -> Rows<T>
where
    J: DeserializeOwned + 'static,
    T: 'static,
{
    let mut objects = Objects { source, text: Vec::new(), place: Place::Start, indent: 0 };
    Box::new(std::iter::from_fn(move || {
        let found = objects.advance().inspect_err(|_| objects.place = Place::End).transpose()?;
        Some(found.and_then(|line| match parse(&objects.text).and_then(convert) {
            Ok(value) => Ok(Row { line, value }),
            Err(problem) => Err(Error::in_row(&objects.source.path, line, problem)),
        }))
    }))
}

fn parse<J: DeserializeOwned>(text: &[u8]) -> Result<J, Invalid> {
    let explain = |problem: String| match std::str::from_utf8(text) {
        Ok(text) if !text.contains('\0') => Invalid::new(problem),
        _ => Invalid::new(NOT_UTF8),
    };
    if !text.starts_with(b"{") {
        let start = String::from_utf8_lossy(text).trim().chars().take(30).collect::<String>();
        return Err(explain(format!("expected a JSON object in braces, and found `{start}`")));
    }
    // The parser counts lines from the start of the row, which would contradict the line that the error names.
    from_json(text).map_err(|error| {
        let message = error.to_string();
        explain(message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).into())
    })
}

struct Objects {
    source: Source,
    text: Vec<u8>,
    place: Place,
    /// How much white space is before the next byte on its line.
    indent: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Start,
    InArray,
    BetweenLines,
    End,
}

impl Objects {
    /// Reads the next row into `text`, and returns its line.
    fn advance(&mut self) -> Result<Option<u64>, Error> {
        while self.place != Place::End {
            let Some(&byte) = self.source.peek()?.first() else {
                if self.place == Place::InArray {
                    let problem = "the array has no closing `]`: the file may be cut short";
                    return Err(Error::in_row(&self.source.path, self.source.line, problem).fatal());
                }
                break;
            };
            match (self.place, byte) {
                (_, b'\n' | b'\r') => self.indent = 0,
                (_, b' ' | b'\t') => self.indent += 1,
                (Place::Start, b'[') => self.place = Place::InArray,
                (Place::InArray, b',') => {}
                (Place::InArray, b']') => self.place = Place::BetweenLines,
                _ => {
                    let line = self.source.line;
                    if self.place == Place::Start && byte == b'{' {
                        self.place = Place::BetweenLines;
                    }
                    self.take_row().map_err(|error| Error { line: Some(line), ..error })?;
                    return Ok(Some(line));
                }
            }
            self.source.take_byte(byte);
        }
        Ok(None)
    }

    fn take_row(&mut self) -> Result<(), Error> {
        self.text.clear();
        let is_mark = |byte: &u8| matches!(byte, b'"' | b'{' | b'}' | b'[' | b']' | b',' | b'\n' | b'\r');
        let in_array = self.place == Place::InArray;
        let mut depth = 0_usize;
        while let Some(byte) = self.source.take_until(&mut self.text, |bytes| bytes.iter().position(is_mark))? {
            match byte {
                b'\n' | b'\r' if depth == 0 => break,
                b',' | b']' if depth == 0 && in_array => break,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.keep(byte);
            let broken = match byte {
                b'"' => !self.take_string()?,
                b'\n' | b'\r' => self.next_row_starts()?,
                _ => false,
            };
            if broken {
                break;
            }
        }
        Ok(())
    }

    /// False if the line ends first.
    fn take_string(&mut self) -> Result<bool, Error> {
        let find = |bytes: &[u8]| {
            let end = memchr::memchr3(b'"', b'\n', b'\r', bytes);
            memchr::memchr(b'\\', &bytes[..end.unwrap_or(bytes.len())]).or(end)
        };
        while let Some(byte @ (b'"' | b'\\')) = self.source.take_until(&mut self.text, find)? {
            self.keep(byte);
            if byte == b'"' {
                return Ok(true);
            }
            if let Some(&escaped @ (b'"' | b'\\')) = self.source.peek()?.first() {
                self.keep(escaped);
            }
        }
        Ok(false)
    }

    /// An object that opens a line, indented as this row is, is the next row: this one was left unclosed.
    fn next_row_starts(&mut self) -> Result<bool, Error> {
        let before = self.text.len();
        let find = |bytes: &[u8]| bytes.iter().position(|byte| !matches!(byte, b' ' | b'\t'));
        Ok(self.source.take_until(&mut self.text, find)? == Some(b'{') && self.text.len() - before == self.indent)
    }

    fn keep(&mut self, byte: u8) {
        self.text.push(byte);
        self.source.take_byte(byte);
    }
}

//! Finds where each object of a JSON or JSON Lines file starts and ends, so that each is parsed alone and a broken one
//! does not take the rest with it.

use credence_protocol::{Invalid, from_json};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::source::{NOT_UTF8, Source};
use crate::{Error, ROW_BYTES, Row, Rows};

pub(crate) fn rows<J, T>(source: Source, convert: fn(J) -> Result<T, Invalid>) -> Rows<T>
where
    J: DeserializeOwned + 'static,
    T: 'static,
{
    let mut objects = Objects::new(source, &[]);
    Box::new(std::iter::from_fn(move || {
        Some(objects.next_row()?.and_then(|Row { line, value }| match convert(value) {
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
        let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        // The parser's few words do not help someone who wrote Python's `False`, `None` or single quotes.
        if cause.ends_with("expected value") {
            return explain(format!("{cause}, such as `true`, `false`, `null`, a number or text in double quotes"));
        }
        explain(cause.into())
    })
}

fn find_mark(bytes: &[u8]) -> Option<usize> {
    bytes.iter().position(|byte| matches!(byte, b'"' | b'{' | b'}' | b'[' | b']' | b',' | b'\n' | b'\r'))
}

pub(crate) struct Objects {
    source: Source,
    text: Vec<u8>,
    place: Place,
    /// How much white space is before the next byte on its line.
    indent: usize,
    /// The keys under which an object may wrap a list of rows, as in `{"results": [...]}`.
    list_keys: &'static [&'static str],
    is_in_wrapper: bool,
    /// The text of the wrapper being read, without its list's rows; and the last that was read to its end.
    wrapper: Vec<u8>,
    left_wrapper: Option<Map<String, Value>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Start,
    InArray,
    BetweenLines,
    End,
}

impl Objects {
    pub fn new(source: Source, list_keys: &'static [&'static str]) -> Self {
        Self {
            source,
            text: Vec::new(),
            place: Place::Start,
            indent: 0,
            list_keys,
            is_in_wrapper: false,
            wrapper: Vec::new(),
            left_wrapper: None,
        }
    }

    pub fn next_row<J: DeserializeOwned>(&mut self) -> Option<Result<Row<J>, Error>> {
        let found = self.advance().inspect_err(|_| self.place = Place::End).transpose()?;
        Some(found.and_then(|line| match parse(&self.text) {
            Ok(value) => Ok(Row { line, value }),
            Err(problem) => Err(Error::in_row(&self.source.path, line, problem)),
        }))
    }

    /// Whether the last row came from a list inside another object.
    pub fn is_in_wrapper(&self) -> bool {
        self.is_in_wrapper
    }

    /// The object around the list that has just ended, if one has, with that list empty.
    pub fn take_wrapper(&mut self) -> Option<Map<String, Value>> {
        self.left_wrapper.take()
    }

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
                (Place::InArray, b']') if self.is_in_wrapper => {
                    self.leave_wrapper()?;
                    continue;
                }
                (Place::InArray, b']') => self.place = Place::BetweenLines,
                _ => {
                    let line = self.source.line;
                    if self.place == Place::Start && byte == b'{' {
                        self.place = Place::BetweenLines;
                    }
                    if self.take_row().map_err(|error| Error { line: Some(line), ..error })? {
                        return Ok(Some(line));
                    }
                    continue;
                }
            }
            self.source.take_byte(byte);
        }
        Ok(None)
    }

    /// False if the object turns out to wrap a list, which has then been entered.
    fn take_row(&mut self) -> Result<bool, Error> {
        self.text.clear();
        let in_array = self.place == Place::InArray;
        let mut depth = 0_usize;
        while let Some(byte) = self.source.take_until(&mut self.text, find_mark)? {
            match byte {
                b'[' if depth == 1 && !in_array && self.opens_list() => {
                    self.keep(byte);
                    self.wrapper = std::mem::take(&mut self.text);
                    (self.place, self.is_in_wrapper) = (Place::InArray, true);
                    return Ok(false);
                }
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
        Ok(true)
    }

    fn opens_list(&self) -> bool {
        let before = self.text.trim_ascii_end().strip_suffix(b":").map(<[u8]>::trim_ascii_end);
        let is_key = |text: &[u8], key: &str| text.strip_suffix(b"\"")?.strip_suffix(key.as_bytes())?.last().copied();
        before.is_some_and(|text| self.list_keys.iter().any(|key| is_key(text, key) == Some(b'"')))
    }

    /// Passes the end of the list, and whatever else its wrapper holds.
    fn leave_wrapper(&mut self) -> Result<(), Error> {
        let mut depth = 2;
        while depth > 0 {
            self.text.clear();
            let Some(byte) = self.source.take_until(&mut self.text, find_mark)? else {
                let problem = "the object around the list has no closing `}`: the file may be cut short";
                return Err(Error::in_row(&self.source.path, self.source.line, problem).fatal());
            };
            self.keep(byte);
            match byte {
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                b'"' => drop(self.take_string()?),
                _ => {}
            }
            if self.wrapper.len() < ROW_BYTES {
                self.wrapper.extend(&self.text);
            }
        }
        self.left_wrapper = Some(serde_json::from_slice(&self.wrapper).unwrap_or_default());
        (self.place, self.is_in_wrapper) = (Place::BetweenLines, false);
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

//! Rows as JSON Lines, or as CSV that a spreadsheet opens without running or reinterpreting anything.

use std::io::{self, BufWriter, Write};

use serde::Serializer as _;
use serde_json::Value;

/// Makes a spreadsheet take a cell as text.
const GUARD: char = '\'';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    JsonLines,
    Csv,
}

pub struct Writer<W: Write, const COLUMNS: usize> {
    columns: [&'static str; COLUMNS],
    sink: Sink<W>,
}

enum Sink<W: Write> {
    JsonLines(BufWriter<W>),
    Csv(Box<csv::Writer<W>>),
}

impl<W: Write, const COLUMNS: usize> Writer<W, COLUMNS> {
    pub fn new(mut output: W, format: Format, columns: [&'static str; COLUMNS]) -> io::Result<Self> {
        if format == Format::JsonLines {
            return Ok(Self { columns, sink: Sink::JsonLines(BufWriter::new(output)) });
        }
        // Without the mark, Excel reads a legacy code page.
        output.write_all("\u{feff}".as_bytes())?;
        // Some spreadsheets also split an unquoted cell at a tab or a space.
        let mut csv = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(output);
        csv.write_record(columns)?;
        Ok(Self { columns, sink: Sink::Csv(Box::new(csv)) })
    }

    /// In CSV, a list or an object is JSON in its cell.
    pub fn write(&mut self, row: &[Value; COLUMNS]) -> io::Result<()> {
        match &mut self.sink {
            Sink::Csv(csv) => Ok(csv.write_record(row.iter().map(cell))?),
            Sink::JsonLines(output) => {
                serde_json::Serializer::new(&mut *output).collect_map(self.columns.iter().zip(row))?;
                output.write_all(b"\n")
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.sink {
            Sink::Csv(mut csv) => csv.flush(),
            Sink::JsonLines(mut output) => output.flush(),
        }
    }
}

fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::Array(items) if items.is_empty() => return String::new(),
        Value::Object(pairs) if pairs.is_empty() => return String::new(),
        Value::String(text) if needs_guard(text) => format!("{GUARD}{text}"),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    map_later_parts(&text, |part| if could_run(part) { format!("{GUARD}{part}") } else { part.into() })
}

/// The text of a cell that [`Writer`] wrote. A spreadsheet may have dropped the first guard already.
pub(crate) fn unguarded(cell: &str) -> String {
    let text = map_later_parts(cell, |part| part.strip_prefix(GUARD).filter(|it| could_run(it)).unwrap_or(part).into());
    text.strip_prefix(GUARD).filter(|text| needs_guard(text)).unwrap_or(&text).into()
}

/// A spreadsheet that expects semicolons starts a new cell after each, and after a line break, whatever the quotes.
fn map_later_parts(text: &str, change: impl Fn(&str) -> String) -> String {
    let mut parts = text.split_inclusive([';', '\n', '\r']);
    parts.next().map(String::from).into_iter().chain(parts.map(change)).collect()
}

fn could_run(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_alphanumeric() && first != ' ')
}

/// Whether a spreadsheet could take it for a formula, or for a number, date or boolean that it would save otherwise.
fn needs_guard(text: &str) -> bool {
    let is_numeric = |character: char| !character.is_alphabetic() || matches!(character, 'e' | 'E');
    let is_boolean = ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word));
    could_run(text) || is_boolean || (!text.is_empty() && text.chars().all(is_numeric))
}

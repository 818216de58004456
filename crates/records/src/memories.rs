//! Files of memories from other tools, and Credence's own exports. Each row shows by its fields which kind it is.

mod fields;
mod graph;
mod history;
mod pages;
#[cfg(test)]
mod tests;

use std::path::Path;

use credence_protocol::{Invalid, Name, Submission};
use serde_json::{Map, Value};

use self::fields::{Field, Reading};
use self::pages::Pages;
use crate::json::Objects;
use crate::source::Source;
use crate::table::{Table, column_name};
use crate::writer::unguarded;
use crate::{EXPORT_MARK, Error, Row, Rows};

const TEXT_COLUMNS: [&str; 4] = ["content", "memory", "text", "fact"];

#[derive(Clone, Debug)]
pub enum Record {
    Memory(Box<Memory>),
    Aside(Aside),
}

/// What a report should tell, though there is nothing to send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Aside {
    /// Its tool has marked a memory as deleted.
    Deleted,
    /// Its tool has replaced a memory with a newer one.
    Superseded,
    /// The memory before this has a `created_at` in a form that could be misread, so it goes without a date.
    UnreadDate,
    /// The file seems to be only a part of its tool's memories. This says why, and what to do.
    Partial(String),
}

#[derive(Clone, Debug)]
pub struct Memory {
    /// Its id in the tool that it came from.
    pub source_id: Option<String>,
    pub submission: Submission,
}

/// Reads memories, each checked as a node would check it. `scope` is for those that name none. One line can give
/// several, and a file with none is an error.
pub fn memories(path: &Path, scope: Option<Name>) -> Result<Rows<Record>, Error> {
    let mut source = Source::open(path)?;
    let mut rows = if source.is_json()? { json_rows(source, scope) } else { table_rows(source, scope)? };
    let first = rows.next().ok_or_else(|| Error::in_file(path, "holds no memories"))?;
    Ok(Box::new(std::iter::once(first).chain(rows)))
}

fn json_rows(source: Source, scope: Option<Name>) -> Rows<Record> {
    let path = source.path.clone();
    let mut objects = Objects::new(source, &["results", "memories", "facts"]);
    let (mut pages, mut last_line) = (Some(Pages::default()), 1);
    let lines = std::iter::from_fn(move || {
        let row = objects.next_row::<Map<String, Value>>();
        if let Some(wrapper) = objects.take_wrapper() {
            pages.as_mut()?.end(&wrapper);
        }
        let Some(row) = row else {
            let value = Record::Aside(Aside::Partial(pages.take()?.warning()?));
            return Some(vec![Ok(Row { line: last_line, value })]);
        };
        Some(match row {
            Err(error) => vec![Err(error)],
            Ok(Row { line, value: object }) => {
                pages.as_mut()?.add(&object);
                last_line = line;
                let in_row = |problem| Error::in_row(&path, line, problem);
                let read = |object: Result<Map<String, Value>, Invalid>| {
                    // What wraps a list may say whose it is, and may say so only after the list.
                    let mut reading = Reading::new(scope.clone(), objects.is_in_wrapper());
                    for (name, value) in object? {
                        reading.take(&Field::named(&name)?, value)?;
                    }
                    reading.finish()
                };
                let records = graph::memories_in(object).into_iter().map(read);
                records.flat_map(|records| at_line(line, records.map_err(in_row))).collect()
            }
        })
    });
    Box::new(lines.flatten())
}

fn table_rows(source: Source, scope: Option<Name>) -> Result<Rows<Record>, Error> {
    let [content, memory, text, fact] = TEXT_COLUMNS.map(|name| [name]);
    let mut table = Table::open(source, &[&content, &memory, &text, &fact, &["subject", "predicate", "value"]])?;
    let mut columns = Vec::<(usize, Field)>::new();
    for (place, heading) in table.named_columns() {
        let field = Field::named(heading).map_err(|problem| table.header_error(problem))?;
        if columns.iter().any(|(_, earlier)| earlier.name == field.name) {
            return Err(table.header_error(format!("the column `{heading}` is there twice: keep one")));
        }
        columns.push((place, field));
    }
    let is_export = columns.iter().any(|(_, field)| field.name == EXPORT_MARK);
    let mut title = (table.header.len() == 1).then(|| table.header_error("this title reads as a header: remove it"));
    let mut is_abandoned = false;
    let rows = std::iter::from_fn(move || {
        if is_abandoned {
            return None;
        }
        let row = table.next_row()?;
        let mut line = 0;
        let records = row.and_then(|cells| {
            line = cells.line;
            // Under a title such as "Memory", whole rows would pass as text, and lose their owners.
            if let Some(error) = title.take()
                && is_header(cells.get(0))
            {
                is_abandoned = true;
                return Err(error);
            }
            let mut reading = Reading::new(scope.clone(), false);
            let filled = columns.iter().try_for_each(|(place, field)| {
                let cell = cells.get(*place);
                reading.take(field, if is_export { unguarded(cell) } else { cell.into() }.into())
            });
            filled.and_then(|()| reading.finish()).map_err(|problem| cells.error(problem))
        });
        Some(at_line(line, records))
    });
    Ok(Box::new(rows.flatten()))
}

fn at_line(line: u64, records: Result<Vec<Record>, Error>) -> Vec<Result<Row<Record>, Error>> {
    match records {
        Ok(records) => records.into_iter().map(|value| Ok(Row { line, value })).collect(),
        Err(error) => vec![Err(error)],
    }
}

fn is_header(line: &str) -> bool {
    let is_text_column = |cell: &str| TEXT_COLUMNS.contains(&column_name(cell.trim_matches([' ', '"'])).as_str());
    line.split([',', ';', '\t', '|']).any(is_text_column)
}

//! Recorded votes and their truths. Rows borrow from the reader, so plain names cost no allocation.

use std::path::Path;

use credence_protocol::{Invalid, Vote, normalise};

use crate::source::Source;
use crate::table::Table;
use crate::{Error, Row, cell};

/// Reads CSV with the columns `item,validator,vote`. Other columns are ignored.
pub struct Votes(Columns<3>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordedVote<'a> {
    pub item: &'a str,
    pub validator: &'a str,
    pub vote: Vote,
}

impl Votes {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Columns::open(path, ["item", "validator", "vote"]).map(Self)
    }

    pub fn next_row(&mut self) -> Option<Result<Row<RecordedVote<'_>>, Error>> {
        self.0.next_row(|[item, validator, vote]| Ok(RecordedVote { item, validator, vote: cell::vote(vote)? }))
    }
}

/// Reads CSV with the columns `item,truth`. Other columns are ignored.
pub struct Truths(Columns<2>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordedTruth<'a> {
    pub item: &'a str,
    pub truth: bool,
}

impl Truths {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Columns::open(path, ["item", "truth"]).map(Self)
    }

    pub fn next_row(&mut self) -> Option<Result<Row<RecordedTruth<'_>>, Error>> {
        self.0.next_row(|[item, truth]| Ok(RecordedTruth { item, truth: cell::boolean(truth)? }))
    }
}

/// Some columns of a table, none of which may be empty.
struct Columns<const N: usize> {
    table: Table,
    names: [&'static str; N],
    places: [usize; N],
    /// Holds the cells that had to be normalised, so that two spellings of a name are one validator.
    respelt: [String; N],
}

impl<const N: usize> Columns<N> {
    fn open(path: &Path, names: [&'static str; N]) -> Result<Self, Error> {
        let mut source = Source::open(path)?;
        if source.is_json()? {
            return Err(Error::in_file(path, format!("expected CSV with the columns `{}`", names.join(","))));
        }
        let table = Table::open(source, &[&names])?;
        let mut places = [0; N];
        for (place, name) in places.iter_mut().zip(names) {
            *place = table.column(name)?;
        }
        Ok(Self { table, names, places, respelt: [const { String::new() }; N] })
    }

    fn next_row<'a, T>(
        &'a mut self,
        parse: impl FnOnce([&'a str; N]) -> Result<T, Invalid>,
    ) -> Option<Result<Row<T>, Error>> {
        let respelt = self.respelt.each_mut();
        Some(self.table.next_row()?.and_then(|cells| {
            let mut values = self.places.map(|place| cells.get(place));
            for (value, respelt) in values.iter_mut().zip(respelt) {
                if !value.bytes().all(|byte| byte.is_ascii_graphic()) {
                    *respelt = normalise(value);
                    *value = respelt;
                }
            }
            let value = match values.iter().position(|value| value.is_empty()) {
                Some(empty) => {
                    Err(Invalid::new(format!("`{}` is empty: fill it in or remove the row", self.names[empty])))
                }
                None => parse(values),
            };
            Ok(Row { line: cells.line, value: value.map_err(|problem| cells.error(problem))? })
        }))
    }
}

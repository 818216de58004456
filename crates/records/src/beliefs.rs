//! Files of beliefs to validate, and of facts to judge them by.

use std::collections::BTreeMap;
use std::path::Path;

use credence_protocol::{Claim, Invalid, Name, Statement, Submission, Timestamp};
use serde::Deserialize;

use crate::source::Source;
use crate::table::{Table, column_name};
use crate::{Error, Row, Rows, cell, json};

/// Reads beliefs, each checked as a node would check it. A file with no rows is an error.
pub fn submissions(path: &Path) -> Result<Rows<Submission>, Error> {
    let checked = |submission: Submission| submission.statement().map(|_| submission);
    let mut source = Source::open(path)?;
    let mut rows = if source.is_json()? {
        json::rows(source, checked)
    } else {
        let table = Table::open(source, &[&["content"], &["subject", "predicate", "value"]])?;
        table_rows(table, REQUEST_COLUMNS, move |draft| checked(draft.submission))?
    };
    let first = rows.next().ok_or_else(|| Error::in_file(path, "holds no beliefs"))?;
    Ok(Box::new(std::iter::once(first).chain(rows)))
}

/// Reads a facts file.
pub fn facts(path: &Path) -> Result<Rows<Fact>, Error> {
    let mut source = Source::open(path)?;
    if source.is_json()? {
        return Ok(json::rows(source, |row: JsonFact| row.draft()?.fact()));
    }
    let table = Table::open(source, &[&["content", "true"], &["subject", "predicate", "value", "true"]])?;
    table_rows(table, FACT_COLUMNS, Draft::fact)
}

/// Something known to be true, or known to be false.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    /// Normalised as a belief is.
    pub statement: Statement,
    /// `None` if the fact holds in every scope.
    pub scope: Option<Name>,
    pub is_true: bool,
}

/// An unknown field is refused: a misspelt `scope` would show a private fact to everyone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JsonFact {
    content: Option<String>,
    claim: Option<Claim>,
    #[serde(rename = "true")]
    is_true: bool,
    context: Option<BTreeMap<Name, serde_json::Value>>,
    scope: Option<Name>,
    valid_from: Option<Timestamp>,
    valid_until: Option<Timestamp>,
}

impl JsonFact {
    fn draft(self) -> Result<Draft, Invalid> {
        use serde_json::Value;
        let Self { content, claim, is_true, context, scope, valid_from, valid_until } = self;
        let pairs = context.into_iter().flatten().map(|(key, value)| match value {
            Value::String(text) => Ok((key, text)),
            Value::Number(_) | Value::Bool(_) => Ok((key, value.to_string())),
            _ => Err(Invalid::new(format!("context.{key}: expected a string, a number or a boolean"))),
        });
        let context = pairs.collect::<Result<_, _>>()?;
        let submission = Submission { content, claim, context, scope, valid_from, valid_until, ..Default::default() };
        Ok(Draft { submission, is_true: Some(is_true) })
    }
}

/// A row being filled in from its cells.
#[derive(Default)]
pub(crate) struct Draft {
    pub submission: Submission,
    is_true: Option<bool>,
}

impl Draft {
    fn fact(self) -> Result<Fact, Invalid> {
        let is_true = self.is_true.ok_or_else(|| Invalid::new("`true` is empty: write true or false"))?;
        Ok(Fact { statement: self.submission.statement()?, scope: self.submission.scope, is_true })
    }

    fn claim(&mut self) -> &mut Claim {
        let empty = || Claim { subject: String::new(), predicate: String::new(), value: String::new() };
        self.submission.claim.get_or_insert_with(empty)
    }

    pub fn fill(&mut self, column: &Column, text: &str) -> Result<(), Invalid> {
        let submission = &mut self.submission;
        match column {
            Column::Content => submission.content = Some(text.into()),
            Column::Subject => self.claim().subject = text.into(),
            Column::Predicate => self.claim().predicate = text.into(),
            Column::Value => self.claim().value = text.into(),
            Column::Scope => submission.scope = Some(text.parse()?),
            Column::Context(key) => drop(submission.context.insert(key.clone(), text.into())),
            Column::ValidFrom => submission.valid_from = Some(text.parse()?),
            Column::ValidUntil => submission.valid_until = Some(text.parse()?),
            Column::Confidence => submission.confidence = Some(cell::fraction(text)?),
            Column::Tags => submission.tags = cell::tags(text)?,
            Column::Evidence => submission.evidence = cell::items(text, &['|', '\n']).map(Into::into).collect(),
            Column::Mode => submission.mode = Some(text.parse()?),
            Column::Stakes => submission.stakes = Some(text.parse()?),
            Column::Deadline => submission.deadline = Some(cell::seconds(text)?),
            Column::Shareable => submission.shareable = cell::boolean(text)?,
            Column::Imported => submission.imported = cell::boolean(text)?,
            Column::Recheck => submission.recheck = cell::boolean(text)?,
            Column::True => self.is_true = Some(cell::boolean(text)?),
        }
        Ok(())
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Column {
    Content,
    Subject,
    Predicate,
    Value,
    Scope,
    Context(Name),
    ValidFrom,
    ValidUntil,
    Confidence,
    Tags,
    Evidence,
    Mode,
    Stakes,
    Deadline,
    Shareable,
    Imported,
    Recheck,
    True,
}

type Columns = &'static [(&'static str, Column)];

const STATEMENT_COLUMNS: Columns = &[
    ("content", Column::Content),
    ("subject", Column::Subject),
    ("predicate", Column::Predicate),
    ("value", Column::Value),
    ("scope", Column::Scope),
    ("domain", Column::Context(Name::DOMAIN)),
    ("valid_from", Column::ValidFrom),
    ("valid_until", Column::ValidUntil),
];

pub(crate) const REQUEST_COLUMNS: Columns = &[
    ("confidence", Column::Confidence),
    ("tags", Column::Tags),
    ("evidence", Column::Evidence),
    ("mode", Column::Mode),
    ("stakes", Column::Stakes),
    ("deadline", Column::Deadline),
    ("shareable", Column::Shareable),
    ("imported", Column::Imported),
    ("recheck", Column::Recheck),
];

const FACT_COLUMNS: Columns = &[("true", Column::True)];

impl Column {
    /// An unknown column is refused, since a misspelt `stakes` must not pass as none.
    pub fn parse(heading: &str, more: Columns) -> Result<Self, Invalid> {
        let name = column_name(heading);
        if name.starts_with("context.") || name.starts_with("context_") {
            return Ok(Self::Context(Name::new(heading["context.".len()..].trim())?.lower_case()));
        }
        let known = || STATEMENT_COLUMNS.iter().chain(more);
        known().find(|(known, _)| *known == name).map(|(_, column)| column.clone()).ok_or_else(|| {
            let names = known().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
            Invalid::new(format!(
                "unknown column `{heading}`: start its name with # to skip it, or use one of {names}, context.KEY"
            ))
        })
    }
}

fn table_rows<T>(
    mut table: Table,
    more: Columns,
    finish: impl Fn(Draft) -> Result<T, Invalid> + Send + 'static,
) -> Result<Rows<T>, Error> {
    let mut places = BTreeMap::new();
    for (place, heading) in table.named_columns() {
        let column = Column::parse(heading, more).map_err(|problem| table.header_error(problem))?;
        if places.insert(column, (place, heading.clone())).is_some() {
            return Err(table.header_error(format!("the column `{heading}` is there twice: keep one")));
        }
    }
    Ok(Box::new(std::iter::from_fn(move || {
        Some(table.next_row()?.and_then(|cells| {
            let mut draft = Draft::default();
            for (column, (place, heading)) in &places {
                let text = cells.get(*place);
                if !text.is_empty() {
                    let filled = draft.fill(column, text);
                    filled.map_err(|problem| cells.error(Invalid::new(format!("{heading}: {problem}"))))?;
                }
            }
            Ok(Row { line: cells.line, value: finish(draft).map_err(|problem| cells.error(problem))? })
        }))
    })))
}

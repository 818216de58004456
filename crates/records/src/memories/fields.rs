//! What each field of a memory means, in JSON and in CSV alike.

use std::time::Duration;

use credence_protocol::{Claim, Invalid, Name, Submission, Timestamp, check_format, normalise};
use serde_json::{Map, Value};

use super::{Aside, Memory, Record, history};
use crate::beliefs::{Column, Draft, REQUEST_COLUMNS};
use crate::table::column_name;
use crate::{EXPORT_MARK, cell};

/// Whose a memory is, most particular first, and what its scope then starts with.
/// `group_id` is Graphiti's, and `archive_id` Letta's.
const OWNERS: [(&str, &str); 6] = [
    ("user_id", ""),
    ("agent_id", "agent/"),
    ("run_id", "run/"),
    ("app_id", "app/"),
    ("group_id", ""),
    ("archive_id", "archive/"),
];
/// These may say whose a memory is, but not in a way that can be relied on.
const HINTS_OF_AN_OWNER: [&str; 16] = [
    "account",
    "account_id",
    "archive_id",
    "created_by_id",
    "customer_id",
    "group_id",
    "namespace",
    "organization_id",
    "owner",
    "owner_id",
    "session_id",
    "tenant",
    "tenant_id",
    "user",
    "user_name",
    "username",
];
/// A tool's own bookkeeping, which is large or means nothing outside it.
const DROPPED: [&str; 13] = [
    "confidence_history",
    "embedding",
    "embedding_config",
    "embeddings",
    "fact_embedding",
    "hash",
    "input",
    "name_embedding",
    "score",
    "structured_attributes",
    "validation_count",
    "validations",
    "vector",
];
/// A misspelling of one of these must not pass as a field of the user's own.
const WEIGHTY: [&str; 8] = ["scope", "user_id", "stakes", "tags", "domain", "context", "valid_from", "valid_until"];
const DAY: Duration = Duration::from_secs(86_400);

pub(super) struct Field {
    /// In lower case, with underscores.
    pub name: String,
    column: Option<Column>,
}

impl Field {
    pub fn named(heading: &str) -> Result<Self, Invalid> {
        let mut name = String::new();
        for (before, letter) in std::iter::once(' ').chain(heading.chars()).zip(heading.chars()) {
            name.extend((before.is_ascii_lowercase() && letter.is_ascii_uppercase()).then_some('_'));
            name.push(letter);
        }
        let name = match column_name(&name) {
            name if name == "userid" => "user_id".into(),
            name => name,
        };
        let spelt = if name.starts_with("context.") { heading } else { &name };
        // `context_window` is no pair of the context.
        let column = if name.starts_with("context_") { None } else { Column::parse(spelt, REQUEST_COLUMNS).ok() };
        let is_known = column.is_some() || DROPPED.contains(&name.as_str()) || name == "states";
        match WEIGHTY.iter().find(|meant| !is_known && strsim::osa_distance(meant, &name) == 1) {
            Some(meant) => Err(Invalid::new(format!("`{heading}` looks like a misspelt `{meant}`: rename it"))),
            None => Ok(Self { name, column }),
        }
    }
}

/// One memory, being put together from its fields.
pub(super) struct Reading {
    draft: Draft,
    default_scope: Option<Name>,
    /// Whether it is likely to be somebody's own, so that it must not fall into the shared scope unasked.
    is_private: bool,
    /// The fields that are not a request's.
    rest: Map<String, Value>,
}

impl Reading {
    pub fn new(default_scope: Option<Name>, is_private: bool) -> Self {
        Self { draft: Draft::default(), default_scope, is_private, rest: Map::new() }
    }

    pub fn take(&mut self, field: &Field, value: Value) -> Result<(), Invalid> {
        let name = field.name.as_str();
        // Only mem0 calls the text `memory`, and every memory there has an owner.
        self.is_private |= ["memory", "user_id"].contains(&name) || HINTS_OF_AN_OWNER.contains(&name);
        if value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty()) || DROPPED.contains(&name) {
            return Ok(());
        }
        self.take_given(field, value).map_err(|problem| Invalid::new(format!("{name}: {problem}")))
    }

    fn take_given(&mut self, field: &Field, value: Value) -> Result<(), Invalid> {
        let submission = &mut self.draft.submission;
        match (field.name.as_str(), &field.column) {
            ("tags" | "categories", _) => match structure(value) {
                Value::Array(tags) => {
                    tags.iter().try_for_each(|tag| Name::new(scalar(tag)?.trim()).map(|it| submission.tags.push(it)))?
                }
                other => submission.tags.extend(cell::tags(&scalar(&other)?)?),
            },
            ("evidence", Some(column)) => match structure(value) {
                Value::Array(items) => submission.evidence = items.iter().map(text).collect(),
                other => self.draft.fill(column, &text(&other))?,
            },
            ("context", _) => {
                for (key, value) in pairs(value)? {
                    self.draft.fill(&Column::Context(Name::new(key.trim())?), &text(&value))?;
                }
            }
            ("expiration_date", _) => {
                // mem0 keeps a memory throughout that day.
                let given = scalar(&value)?;
                let rest_of_day = if given.contains('T') { Duration::ZERO } else { DAY };
                submission.valid_until = Some(given.parse::<Timestamp>()? + rest_of_day);
            }
            (
                name,
                None | Some(Column::Content | Column::Subject | Column::Predicate | Column::Value | Column::Confidence),
            ) => {
                let value = if ["metadata", "claim"].contains(&name) { structure(value) } else { value };
                Invalid::unless(self.rest.insert(name.into(), value).is_none(), || "it is there twice".into())?;
            }
            (_, Some(column)) => self.draft.fill(column, &scalar(&value)?)?,
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Record>, Invalid> {
        if let Some(ending) = history::ending(&self.rest)? {
            return Ok(vec![Record::Aside(ending)]);
        }
        history::date(&mut self.draft.submission, &self.rest, self.rest.contains_key("memory"))?;
        let has_unread_date = self.rest.contains_key("created_at") && self.draft.submission.said_at.is_none();
        let source_id = self.rest.get("id").or(self.rest.get("uuid")).map(text);
        let is_export = self.take_export_mark()?;
        let confidence = if is_export { "claimed_confidence" } else { "confidence" };
        if let Some(given) = self.rest.remove(confidence) {
            let filled = scalar(&given).and_then(|given| self.draft.fill(&Column::Confidence, &given));
            filled.map_err(|problem| Invalid::new(format!("{confidence}: {problem}")))?;
        }
        let ((content, claim), scope) = (self.take_words()?, self.scope()?);
        let mut submission = Submission { content, claim, scope, imported: true, ..self.draft.submission };
        self.rest.retain(|_, value| value.as_object().is_none_or(|object| !object.is_empty()));
        if !is_export && !self.rest.is_empty() {
            submission.evidence.push(format!("imported with {}", Value::Object(self.rest)));
        }
        submission.statement()?;
        let mut records = vec![Record::Memory(Box::new(Memory { source_id, submission }))];
        if has_unread_date {
            records.push(Record::Aside(Aside::UnreadDate));
        }
        Ok(records)
    }

    fn take_export_mark(&mut self) -> Result<bool, Invalid> {
        let Some(mark) = self.rest.remove(EXPORT_MARK) else { return Ok(false) };
        let format = text(&mark).trim_end_matches(".0").parse();
        let format = format.map_err(|_| Invalid::new(format!("{EXPORT_MARK} is {mark}, not a version")))?;
        check_format("the export", format).map(|()| true)
    }

    /// A claim stands for a text beside it only if they say the same, since someone may have edited the text.
    fn take_words(&mut self) -> Result<(Option<String>, Option<Claim>), Invalid> {
        // Graphiti's entities have only a summary.
        let summary = if self.rest.contains_key("group_id") { &["summary"][..] } else { &[] };
        let given = super::TEXT_COLUMNS.iter().chain(summary).find_map(|name| Some((name, self.rest.remove(*name)?)));
        let content = given.map(|(name, value)| scalar(&value).map_err(|it| Invalid::new(format!("{name}: {it}"))));
        let (content, parts) = (content.transpose()?, ["subject", "predicate", "value"]);
        let flat = || parts.iter().filter_map(|part| Some((*part, self.rest.get(*part)?.clone()))).collect();
        let claim = serde_json::from_value::<Claim>(self.rest.get("claim").cloned().unwrap_or_else(flat));
        match (claim, content) {
            (Ok(claim), content) if content.as_ref().is_none_or(|it| normalise(it) == claim.normalised().text()) => {
                self.rest.retain(|name, _| name != "claim" && !parts.contains(&name.as_str()));
                Ok((None, Some(claim)))
            }
            (_, Some(content)) => Ok((Some(content), None)),
            (_, None) => Err(Invalid::new(
                "it holds no text: give `content`, `memory` or `text`, or all of `subject`, `predicate` and `value`",
            )),
        }
    }

    fn scope(&mut self) -> Result<Option<Name>, Invalid> {
        if let Some(scope) = self.draft.submission.scope.take() {
            return Ok(Some(scope));
        }
        let metadata = self.rest.get("metadata");
        let find = |name: &str| {
            let nested = || metadata?.get(name).filter(|value| !value.is_null() && *value != "");
            self.rest.get(name).or_else(|| self.rest.get(&format!("metadata.{name}"))).or_else(nested)
        };
        if let Some((name, start, owner)) = OWNERS.iter().find_map(|(name, start)| Some((name, start, find(name)?))) {
            let scope = scalar(owner).and_then(|owner| Name::new(&format!("{start}{}", owner.trim())));
            return scope.map(Some).map_err(|problem| Invalid::new(format!("{name}: {problem}")));
        }
        let is_unread = metadata.and_then(Value::as_str).is_some_and(|text| text.contains("user_id"));
        let is_private = self.is_private || is_unread || HINTS_OF_AN_OWNER.iter().any(|name| find(name).is_some());
        Invalid::unless(self.default_scope.is_some() || !is_private, || {
            "it may be somebody's own, and has no `user_id` or `scope`: add one, or give --scope NAME (every agent \
             sees the scope `shared`)"
                .into()
        })?;
        Ok(self.default_scope.take())
    }
}

/// A cell that holds a list or an object, as JSON or as a data frame prints one. Anything else stays as it is.
fn structure(value: Value) -> Value {
    let Some(cell) = value.as_str().filter(|cell| cell.starts_with(['{', '['])) else { return value };
    let json = if cell.contains('"') { cell.into() } else { cell.replace('\'', "\"") };
    serde_json::from_str(&json).unwrap_or(value)
}

fn pairs(context: Value) -> Result<Vec<(String, Value)>, Invalid> {
    match structure(context) {
        Value::Object(pairs) => Ok(pairs.into_iter().filter(|(_, value)| !value.is_null()).collect()),
        Value::String(cell) if cell.starts_with('{') => Err(Invalid::new(r#"write it as JSON, like {"env": "prod"}"#)),
        other => Ok(vec![("description".into(), other)]),
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn scalar(value: &Value) -> Result<String, Invalid> {
    Invalid::unless(!value.is_array() && !value.is_object(), || "expected text, and found a list or an object".into())?;
    Ok(text(value))
}

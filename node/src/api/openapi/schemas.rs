//! The document's named schemas.
//!
//! A type can be looser as a node reads it than as a node writes it, since fields have defaults. Where a type is used
//! both ways and the two differ, the one that is read gets `Input` after its name.

use std::cell::RefCell;
use std::collections::BTreeSet;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

const WRITTEN: &str = "#/components/schemas/";
/// Stands in references until it is known which names need `Input`.
const READ: &str = "#/read/";

thread_local! {
    /// `aide` keeps one generator for each thread, which here has the written forms. This is its twin.
    static READ_FORMS: RefCell<SchemaGenerator> = RefCell::new(settings(READ).for_deserialize().into());
}

fn settings(definitions_path: &'static str) -> SchemaSettings {
    // A set is read from any list, repeats and all.
    let allow_repeats = RecursiveTransform(|schema: &mut Schema| drop(schema.remove("uniqueItems")));
    SchemaSettings::draft2020_12()
        .with_transform(allow_repeats)
        .with(|it| it.definitions_path = definitions_path.into())
}

/// Empties both generators.
pub(super) fn reset() {
    aide::generate::reset_context();
    aide::generate::in_context(|context| context.schema = settings(WRITTEN).for_serialize().into());
    READ_FORMS.set(settings(READ).for_deserialize().into());
}

/// The schema of something that a node reads.
pub(in crate::api) fn as_read(schema: impl FnOnce(&mut SchemaGenerator) -> Schema) -> Schema {
    READ_FORMS.with_borrow_mut(schema)
}

pub(super) fn add_those_read(document: &mut Value) {
    let (read, all) =
        (READ_FORMS.with_borrow_mut(|it| it.take_definitions(true)), &mut document["components"]["schemas"]);
    // A schema also differs if it refers to one that does.
    let mut differing = BTreeSet::new();
    while let Some((name, _)) = read.iter().find(|(name, schema)| {
        let mut schema = Value::clone(schema);
        settle_references(&mut schema, &differing);
        !differing.contains(name.as_str()) && all.get(name.as_str()).is_some_and(|written| *written != schema)
    }) {
        differing.insert(name.as_str());
    }
    for (name, schema) in &read {
        all[input_name(name, &differing)] = schema.clone();
    }
    settle_references(document, &differing);
    each_text(document, "description", &mut |text| *text = without_rust(text));
}

fn input_name(name: &str, differing: &BTreeSet<&str>) -> String {
    if differing.contains(name) { format!("{name}Input") } else { name.into() }
}

fn settle_references(json: &mut Value, differing: &BTreeSet<&str>) {
    each_text(json, "$ref", &mut |target| {
        if let Some(name) = target.strip_prefix(READ) {
            *target = format!("{WRITTEN}{}", input_name(name, differing));
        }
    });
}

/// Descriptions come from doc comments.
fn without_rust(text: &str) -> String {
    text.replace("`None`", "`null`").replace("[`", "`").replace("`]", "`").replace("Self::", "")
}

fn each_text(json: &mut Value, key: &str, change: &mut impl FnMut(&mut String)) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, key, change)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| match value {
            Value::String(text) if name == key => change(text),
            value => each_text(value, key, change),
        }),
        _ => {}
    }
}

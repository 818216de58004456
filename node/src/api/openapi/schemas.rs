//! The document's named schemas.
//!
//! A type can be looser as a node reads it than as a node writes it, since fields have defaults. Where a type is used
//! both ways and the two differ, the one that is read gets `Input` after its name.

use std::collections::BTreeSet;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

const WRITTEN: &str = "#/components/schemas/";
/// Stands in references until it is known which names need `Input`.
const READ: &str = "#/read/";

pub(super) struct Schemas {
    read: SchemaGenerator,
    written: SchemaGenerator,
}

impl Schemas {
    pub fn new() -> Self {
        // A set is read from any list, repeats and all.
        let allow_repeats = RecursiveTransform(|schema: &mut Schema| drop(schema.remove("uniqueItems")));
        let settings = SchemaSettings::draft2020_12().with_transform(allow_repeats);
        let under = |path: &'static str| settings.clone().with(|it| it.definitions_path = path.into());
        Self { read: under(READ).for_deserialize().into(), written: under(WRITTEN).for_serialize().into() }
    }

    pub fn read<T: JsonSchema>(&mut self) -> Value {
        self.read.subschema_for::<T>().into()
    }

    pub fn written<T: JsonSchema>(&mut self) -> Value {
        self.written.subschema_for::<T>().into()
    }

    /// The name and schema of each field of `T`, and whether it is required. A query has no way to say null.
    pub fn fields<T: JsonSchema>(&mut self) -> Vec<(String, Value, bool)> {
        let whole = Value::from(T::json_schema(&mut self.read));
        let is_required = |name: &str| whole["required"].as_array().is_some_and(|all| all.contains(&name.into()));
        let fields = whole["properties"].as_object().into_iter().flatten();
        fields.map(|(name, schema)| (name.clone(), without_null(schema.clone()), is_required(name))).collect()
    }

    pub fn add_to(mut self, document: &mut Value) {
        let (read, mut all) = (self.read.take_definitions(true), self.written.take_definitions(true));
        // A schema also differs if it refers to one that does.
        let mut differing = BTreeSet::new();
        while let Some((name, _)) = read.iter().find(|(name, schema)| {
            let mut schema = Value::clone(schema);
            settle_references(&mut schema, &differing);
            !differing.contains(name.as_str()) && all.get(*name).is_some_and(|written| *written != schema)
        }) {
            differing.insert(name.as_str());
        }
        all.extend(read.iter().map(|(name, schema)| (input_name(name, &differing), schema.clone())));
        document["components"]["schemas"] = all.into();
        settle_references(document, &differing);
        each_text(document, "description", &mut |text| *text = without_rust(text));
    }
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

fn without_null(schema: Value) -> Value {
    let Value::Object(fields) = schema else { return schema };
    let mut kept = Map::new();
    for (key, value) in fields {
        match (key.as_str(), value.as_array().map(Vec::as_slice)) {
            ("anyOf", Some([Value::Object(only), null])) if *null == json!({"type": "null"}) => {
                kept.extend(only.clone())
            }
            ("type", Some([only, null])) if null == "null" => drop(kept.insert(key, only.clone())),
            ("default", _) if value.is_null() => {}
            _ => drop(kept.insert(key, value)),
        }
    }
    kept.into()
}

//! The file of the MCP memory server: a line for each entity with its observations, and one for each relation.

use credence_protocol::Invalid;
use serde::Deserialize;
use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Line {
    Entity { name: String, entity_type: Option<String>, observations: Vec<Value> },
    Relation { from: String, to: String, relation_type: String },
}

/// A line of the graph as plain records. Any other object is its own one record.
pub(super) fn memories_in(mut object: Object) -> Vec<Result<Object, Invalid>> {
    let kind = object.get("type").and_then(Value::as_str);
    if !matches!(kind, Some("entity" | "relation")) || super::TEXT_COLUMNS.iter().any(|it| object.contains_key(*it)) {
        return vec![Ok(object)];
    }
    let line = Line::deserialize(&object);
    // Whatever else the line has, such as an owner, goes for each of its memories.
    object.retain(|key, _| {
        !["type", "name", "entityType", "observations", "from", "to", "relationType"].contains(&&**key)
    });
    let with = |fields: &[(&str, Value)]| {
        object.clone().into_iter().chain(fields.iter().map(|(key, value)| ((*key).into(), value.clone()))).collect()
    };
    match line {
        Err(error) => vec![Err(Invalid::new(format!("this is not a line of the MCP memory server's file: {error}")))],
        Ok(Line::Relation { from, to, relation_type }) => {
            vec![Ok(with(&[("claim", json!({"subject": from, "predicate": relation_type, "value": to}))]))]
        }
        Ok(Line::Entity { name, .. }) if name.trim().is_empty() => vec![Err(Invalid::new("the entity has no name"))],
        Ok(Line::Entity { name, entity_type, observations }) => {
            let record = |(number, observation): (usize, &Value)| {
                let text = observation.as_str().map(str::trim).filter(|text| !text.is_empty());
                let text = text.ok_or_else(|| Invalid::new(format!("observation {number} of {name} holds no text")))?;
                let content = naming(name.trim(), text).into();
                Ok(with(&[("content", content), ("entity", json!(name)), ("entity_type", json!(entity_type))]))
            };
            (1..).zip(&observations).map(record).collect()
        }
    }
}

/// An observation such as "Speaks Dutch" means nothing without its entity.
fn naming(entity: &str, observation: &str) -> String {
    match observation.strip_prefix(entity) {
        Some(rest) if rest.starts_with([' ', '\'', ':']) => observation.into(),
        _ => format!("{entity}: {observation}"),
    }
}

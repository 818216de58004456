//! The file of an MCP memory server: a line for each entity with its observations, and one for each relation.
//!
//! The reference server has many descendants, so a line is known by its fields, whether or not it names its `type`.

use credence_protocol::Invalid;
use serde::Deserialize;
use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

/// Where an observation that is an object keeps its text, and its time.
const TEXT_KEYS: [&str; 4] = ["text", "content", "observation", "value"];
const TIME_KEYS: [&str; 3] = ["timestamp", "createdAt", "created_at"];

#[derive(Deserialize)]
struct Entity {
    name: String,
    #[serde(alias = "entityType")]
    entity_type: Option<String>,
    observations: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Relation {
    from: String,
    to: String,
    #[serde(alias = "relation_type")]
    relation_type: String,
}

/// A line of the graph, or a whole graph, as plain records. Any other object is its own one record.
pub(super) fn memories_in(object: Object) -> Vec<Result<Object, Invalid>> {
    let has = |key: &str| object.contains_key(key);
    let kind = object.get("type").and_then(Value::as_str);
    if super::TEXT_COLUMNS.into_iter().any(has) || has("claim") || has("subject") {
        vec![Ok(object)]
    } else if kind == Some("entity") || has("observations") {
        observations(object).unwrap_or_else(|problem| vec![Err(problem)])
    } else if kind == Some("relation") || has("relationType") || has("relation_type") {
        vec![relation(object)]
    } else if object.get("entities").is_some_and(Value::is_array) {
        whole_graph(object)
    } else {
        vec![Ok(object)]
    }
}

/// What `read_graph` returns, and what some servers store.
fn whole_graph(mut graph: Object) -> Vec<Result<Object, Invalid>> {
    let mut lines = Vec::new();
    for key in ["entities", "relations"] {
        if let Some(Value::Array(listed)) = graph.remove(key) {
            lines.extend(listed);
        }
    }
    forget_times(&mut graph);
    let read = |line| match line {
        Value::Object(line) => memories_in(graph.clone().into_iter().chain(line).collect()),
        _ => vec![Err(Invalid::new("an entity or a relation is not an object"))],
    };
    lines.into_iter().flat_map(read).collect()
}

fn relation(mut line: Object) -> Result<Object, Invalid> {
    let Relation { from, to, relation_type } = Relation::deserialize(&line).map_err(unreadable)?;
    line.retain(|key, _| !["type", "from", "to", "relationType", "relation_type"].contains(&&**key));
    line.insert("claim".into(), json!({"subject": from, "predicate": relation_type, "value": to}));
    Ok(line)
}

fn observations(mut line: Object) -> Result<Vec<Result<Object, Invalid>>, Invalid> {
    let Entity { name, entity_type, observations } = Entity::deserialize(&line).map_err(unreadable)?;
    Invalid::unless(!name.trim().is_empty(), || "the entity has no name".into())?;
    // Whatever else the line has, such as an owner, goes for each of its memories.
    line.retain(|key, _| !["type", "name", "entityType", "observations"].contains(&&**key));
    forget_times(&mut line);
    line.extend([("entity".into(), json!(name)), ("entity_type".into(), json!(entity_type))]);
    let record = |(number, observation): (usize, Value)| {
        let mut record = line.clone();
        let text = match observation {
            Value::Object(mut fields) => {
                let text = TEXT_KEYS.iter().find_map(|key| fields.remove(*key));
                record.extend(TIME_KEYS.iter().find_map(|key| Some(("created_at".into(), fields.remove(*key)?))));
                record.extend(fields);
                text
            }
            other => Some(other),
        };
        let text = text.as_ref().and_then(Value::as_str).map(str::trim).filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| Invalid::new(format!("observation {number} of {name} holds no text")))?;
        record.insert("content".into(), naming(name.trim(), text).into());
        Ok(record)
    };
    Ok((1..).zip(observations).map(record).collect())
}

/// When an entity was made says nothing of when each thing was observed of it.
fn forget_times(object: &mut Object) {
    object.retain(|key, _| !TIME_KEYS.contains(&key.as_str()));
}

fn unreadable(error: serde_json::Error) -> Invalid {
    Invalid::new(format!("this is not a line of the MCP memory server's file: {error}"))
}

/// An observation such as "Speaks Dutch" means nothing without its entity.
fn naming(entity: &str, observation: &str) -> String {
    match observation.strip_prefix(entity) {
        Some(rest) if rest.starts_with([' ', '\'', ':']) => observation.into(),
        _ => format!("{entity}: {observation}"),
    }
}

//! Tools' definitions, cut down to what a model needs: they sit in its context for a whole conversation.

use std::sync::Arc;

use rmcp::handler::server::tool::ToolRouter;
use rmcp::model::JsonObject;
use serde_json::Value;

/// What a schema says only to a program. The server checks all of it anyway, and its error says what to mend.
const LEFT_OUT: [&str; 10] = [
    "$schema",
    "default",
    "examples",
    "format",
    "maxLength",
    "minLength",
    "pattern",
    "propertyNames",
    "title",
    "unevaluatedProperties",
];

/// No output schema is given, since each result explains itself in its `advice`.
pub(crate) fn compact<S>(mut router: ToolRouter<S>) -> ToolRouter<S> {
    for route in router.map.values_mut() {
        let tool = &mut route.attr;
        tool.output_schema = None;
        tool.description = tool.description.take().map(|text| text.replace('\n', " ").into());
        trim(Arc::make_mut(&mut tool.input_schema), true);
    }
    router
}

/// Only a tool's own arguments keep their descriptions. Those of the types within were written for programmers.
fn trim(schema: &mut JsonObject, describes_properties: bool) {
    merge_alternatives(schema);
    schema
        .retain(|key, value| !LEFT_OUT.contains(&key.as_str()) && (key != "additionalProperties" || value.is_object()));
    if schema.get("type").is_some_and(|kind| kind == "integer") && schema.get("minimum").is_some_and(|it| it == 0) {
        schema.remove("minimum");
    }
    for (key, value) in schema.iter_mut() {
        let (inner, is_described): (Vec<_>, _) = match (key.as_str(), value) {
            ("properties", Value::Object(properties)) => (properties.values_mut().collect(), describes_properties),
            ("items" | "additionalProperties", value) => (vec![value], false),
            _ => continue,
        };
        for inner in inner.into_iter().filter_map(Value::as_object_mut) {
            trim(inner, false);
            if !is_described {
                inner.remove("description");
            }
        }
    }
}

/// Turns "this or null" into "this", since an optional argument can be left out, and a choice of words into one `enum`.
fn merge_alternatives(schema: &mut JsonObject) {
    if let Some(Value::Array(mut choices)) = schema.remove("anyOf").or_else(|| schema.remove("oneOf")) {
        choices.retain(|choice| choice["type"] != "null");
        let words_of =
            |choice: &Value| choice["enum"].as_array().cloned().or_else(|| Some(vec![choice.get("const")?.clone()]));
        if let [Value::Object(only)] = &choices[..] {
            for (key, value) in only {
                schema.entry(key).or_insert(value.clone());
            }
            merge_alternatives(schema);
        } else if let Some(words) = choices.iter().map(words_of).collect::<Option<Vec<_>>>() {
            schema.extend([("type".into(), "string".into()), ("enum".into(), words.concat().into())]);
        } else {
            schema.insert("anyOf".into(), choices.into());
        }
    }
    if let Some(Value::Array(words)) = schema.get_mut("enum") {
        words.retain(|word| !word.is_null());
    }
    if let Some(Value::Array(kinds)) = schema.get_mut("type") {
        kinds.retain(|kind| kind != "null");
        if let [only] = &kinds[..] {
            let only = only.clone();
            schema.insert("type".into(), only);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::Agent;

    #[test]
    fn an_agents_tools_take_under_8_kb_and_still_say_what_to_send() {
        let tools = Agent::tools().list_all();
        let json = serde_json::to_string(&tools).unwrap();
        assert!(json.len() < 8000, "{} bytes: {json}", json.len());
        assert!(!["$ref", "null", "Of\""].iter().any(|noise| json.contains(noise)), "{json}");

        let validate = &tools.iter().find(|tool| tool.name == "validate").unwrap().input_schema["properties"];
        assert_eq!(validate["stakes"]["enum"], json!(["low", "medium", "high", "critical"]));
        assert_eq!(validate["claim"]["required"], json!(["subject", "predicate", "value"]));
        assert_eq!(validate["confidence"]["type"], "number");
    }
}

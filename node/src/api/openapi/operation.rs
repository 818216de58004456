//! The description of one route.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde_json::{Value, json};

use super::schemas::Schemas;
use crate::api::reply::JSON;
use crate::api::routes::Route;

pub(in crate::api) struct Operation<'a> {
    json: Value,
    parameters: Vec<Value>,
    /// The names of the path's variable parts that have no type yet, last first.
    segments: Vec<&'static str>,
    schemas: &'a mut Schemas,
}

impl<'a> Operation<'a> {
    pub(super) fn of(route: &Route, schemas: &'a mut Schemas) -> Value {
        let path = route.path.trim_start_matches("/v1");
        let words: Vec<_> = path.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let json = json!({
            "operationId": format!("{}_{}", route.method.as_str().to_lowercase(), words.join("_")),
            "summary": route.summary,
            "tags": [words.first().filter(|_| path != route.path).unwrap_or(&"node")],
            "security": [],
        });
        let segments = path.rsplit('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')).collect();
        let mut operation = Self { json, parameters: Vec::new(), segments, schemas };
        // Any route refuses an unknown `Host` or another site's `Origin`.
        operation.refuses(&[StatusCode::FORBIDDEN]);
        (route.describe)(&mut operation);
        assert!(operation.segments.is_empty(), "the handler of {} leaves part of its path unread", route.path);
        operation.json["parameters"] = operation.parameters.into();
        operation.json
    }

    /// Any one of these security schemes will do.
    pub fn needs(&mut self, schemes: &[&str]) {
        self.json["security"] = schemes.iter().map(|scheme| json!({*scheme: []})).collect();
    }

    /// The next variable part of the path is a `T`.
    pub fn segment<T: JsonSchema>(&mut self) {
        let (name, schema) = (self.segments.pop().expect("the path has another part"), self.schemas.read::<T>());
        self.parameters.push(json!({"name": name, "in": "path", "required": true, "schema": schema}));
        self.refuses(&[StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND, StatusCode::CONFLICT]);
    }

    /// Each field of `T` is a parameter of the query.
    pub fn query<T: JsonSchema>(&mut self) {
        for (name, mut schema, required) in self.schemas.fields::<T>() {
            let description = schema.as_object_mut().and_then(|schema| schema.remove("description"));
            let mut parameter = json!({"name": name, "in": "query", "required": required, "schema": schema});
            description.into_iter().for_each(|description| parameter["description"] = description);
            self.parameters.push(parameter);
        }
        self.refuses(&[StatusCode::BAD_REQUEST]);
    }

    pub fn header<T: JsonSchema>(&mut self, name: &str, description: &str) {
        let schema = self.schemas.read::<T>();
        self.parameters.push(json!({"name": name, "in": "header", "description": description, "schema": schema}));
        self.refuses(&[StatusCode::BAD_REQUEST]);
    }

    pub fn body<T: JsonSchema>(&mut self) {
        self.json["requestBody"] = json!({"required": true, "content": {JSON: {"schema": self.schemas.read::<T>()}}});
    }

    pub fn answers<T: JsonSchema>(&mut self, status: StatusCode, media_type: &str) {
        let schema = self.schemas.written::<T>();
        self.respond(status, media_type, json!({"schema": schema}));
    }

    /// OpenAPI 3.1 cannot type the items of a stream, so this uses 3.2's `itemSchema` as an extension.
    pub fn streams<T: JsonSchema>(&mut self, media_type: &str) {
        let data = json!({"type": "string", "contentMediaType": JSON, "contentSchema": self.schemas.written::<T>()});
        let item = json!({"type": "object", "properties": {"id": {"type": "string"}, "data": data}});
        self.respond(StatusCode::OK, media_type, json!({"x-itemSchema": item}));
    }

    pub fn refuses(&mut self, statuses: &[StatusCode]) {
        for status in statuses.iter().map(StatusCode::as_str) {
            self.json["responses"][status] = json!({"$ref": format!("#/components/responses/{status}")});
        }
    }

    fn respond(&mut self, status: StatusCode, media_type: &str, content: Value) {
        let description = if status == StatusCode::ACCEPTED { "The wait ran out first" } else { "Done" };
        let essence = media_type.split(';').next().unwrap_or(media_type);
        self.json["responses"][status.as_str()] = json!({"description": description, "content": {essence: content}});
    }
}

//! The OpenAPI document. `aide` makes it from the types in the handlers' signatures; this adds what all routes share.

mod schemas;

use aide::axum::ApiRouter;
use aide::generate::{self, GenContext};
use aide::openapi::{self, MediaType, OpenApi, Operation, Parameter, ReferenceOr, Response, SchemaObject};
use aide::operation::{ParamLocation, add_parameters, parameters_from_schema};
use axum::Router;
use axum::http::StatusCode;
use schemars::Schema;
use serde_json::{Value, json};

pub(super) use self::schemas::as_read;

pub(super) const PROBLEM_JSON: &str = "application/problem+json";
pub(super) const REFUSALS: [(StatusCode, &str); 9] = [
    (StatusCode::BAD_REQUEST, "The request is malformed or has expired, or the start of an id fits several"),
    (StatusCode::UNAUTHORIZED, "The credential is missing, wrong or revoked"),
    (StatusCode::FORBIDDEN, "The caller lacks the role or scope, or the `Host` or `Origin` is not this node's"),
    (StatusCode::NOT_FOUND, "It does not exist, or is outside the caller's scopes"),
    (StatusCode::CONFLICT, "The hive's state does not allow it"),
    (StatusCode::PAYLOAD_TOO_LARGE, "The body is over its limit"),
    (StatusCode::UNPROCESSABLE_ENTITY, "Too few validators can judge it"),
    (StatusCode::TOO_MANY_REQUESTS, "Try again after `Retry-After` seconds"),
    (StatusCode::SERVICE_UNAVAILABLE, "Try another node"),
];

/// The routes alone. Few nodes are ever asked for the document, so none makes it when it starts.
pub(super) fn undescribed<S: Clone + Send + Sync + 'static>(routes: fn() -> ApiRouter<S>) -> Router<S> {
    generate::infer_responses(false);
    let router = routes().into();
    schemas::reset();
    router
}

pub(super) fn document<S: Clone + Send + Sync + 'static>(routes: fn() -> ApiRouter<S>) -> Value {
    schemas::reset();
    let problem = generate::in_context(|context| context.schema.subschema_for::<credence_protocol::api::Problem>());
    let mut api = OpenApi::default();
    drop(routes().finish_api(&mut api));
    for (path, item) in api.paths.iter_mut().flat_map(|paths| &mut paths.paths) {
        for (method, operation) in item.as_item_mut().into_iter().flat_map(aide::util::iter_operations_mut) {
            complete(operation, method, path);
        }
    }
    let mut document = json!(api);
    document["info"] = json!({
        "title": "Credence",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Checks an AI agent's beliefs with independent validators, and certifies the verdict. \
            Any node serves the whole API. Unknown query parameters are refused.",
        "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
    });
    document["servers"] = json!([{"url": "/"}]);
    document["components"]["responses"] = refusals(&problem);
    document["components"]["securitySchemes"] = json!({
        "token": {"type": "http", "scheme": "bearer", "description": "An agent's token. It has no other role."},
        "signature": {
            "type": "apiKey",
            "in": "header",
            "name": "Authorization",
            "description": "A signed read: `Credence KEY.EXPIRES.SIGNATURE`, good for one path and query.",
        },
    });
    schemas::add_those_read(&mut document);
    document
}

/// Each property of `object` is a parameter. Those of a path may have any name, and get theirs from the route.
pub(super) fn takes(context: &mut GenContext, operation: &mut Operation, location: ParamLocation, mut object: Schema) {
    let properties = object.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(|all| all.values_mut()).filter_map(Value::as_object_mut) {
        // A query has no way to say null.
        property.retain(|keyword, value| keyword != "default" || !value.is_null());
    }
    let parameters = parameters_from_schema(context, object, location);
    add_parameters(context, operation, parameters);
    refuses(operation, &[StatusCode::BAD_REQUEST]);
}

pub(super) fn refuses(operation: &mut Operation, statuses: &[StatusCode]) {
    let responses = &mut operation.responses.get_or_insert_default().responses;
    for status in statuses.iter().map(StatusCode::as_u16) {
        let shared = ReferenceOr::ref_(&format!("#/components/responses/{status}"));
        responses.insert(openapi::StatusCode::Code(status), shared);
    }
}

pub(super) fn answer(
    status: StatusCode,
    media_type: &str,
    content: MediaType,
) -> (Option<openapi::StatusCode>, Response) {
    let description = if status == StatusCode::ACCEPTED { "The wait ran out first" } else { "Done" };
    let essence = media_type.split(';').next().unwrap_or(media_type);
    let (description, content) = (description.into(), [(essence.into(), content)].into());
    (Some(openapi::StatusCode::Code(status.as_u16())), Response { description, content, ..Response::default() })
}

pub(super) fn content(json_schema: Schema) -> MediaType {
    MediaType { schema: Some(SchemaObject { json_schema, external_docs: None, example: None }), ..MediaType::default() }
}

/// Adds what follows from a route's path.
fn complete(operation: &mut Operation, method: &str, path: &str) {
    let versioned = path.strip_prefix("/v1");
    let words = versioned.unwrap_or(path).split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<_> = words.collect();
    operation.operation_id = Some(format!("{method}_{}", words.join("_")));
    operation.tags = vec![if versioned.is_some() { words[0] } else { "node" }.into()];
    let mut names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    for parameter in &mut operation.parameters {
        if let ReferenceOr::Item(Parameter::Path { parameter_data, .. }) = parameter {
            (parameter_data.name, parameter_data.required) = (names.next().unwrap_or_default().into(), true);
        }
    }
    // Any route refuses an unknown `Host` or another site's `Origin`.
    refuses(operation, &[StatusCode::FORBIDDEN]);
}

fn refusals(problem: &Schema) -> Value {
    let describe = |(status, description): &(StatusCode, &str)| {
        let mut response = json!({"description": description, "content": {PROBLEM_JSON: {"schema": problem}}});
        if matches!(*status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            response["headers"]["Retry-After"] = json!({"required": true, "schema": {"type": "integer"}});
        }
        (status.as_str().to_owned(), response)
    };
    REFUSALS.iter().map(describe).collect()
}

//! `GET /openapi.json`. Nothing here knows a route: the types in each handler's signature describe it.

mod operation;
mod schemas;

use std::sync::LazyLock;

use axum::extract::{Extension, State};
use axum::http::StatusCode;
use serde_json::{Value, json};

pub(super) use self::operation::Operation;
use self::schemas::Schemas;
use super::caller::Caller;
use super::reply::{Json, Media};
use super::routes::Route;
use super::{Reply, problem};

/// What an argument or the result of a handler adds to its route's description.
pub(super) trait Describe {
    fn describe(operation: &mut Operation);
}

/// It is the same on every node of a release, and so needs no credential.
pub(super) async fn serve() -> Json<Value> {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| document(&super::routes().listed).to_string());
    Media::new(DOCUMENT.as_str())
}

fn document(routes: &[Route]) -> Value {
    let (mut schemas, mut paths) = (Schemas::new(), json!({}));
    for route in routes {
        paths[route.path][route.method.as_str().to_lowercase()] = Operation::of(route, &mut schemas);
    }
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Credence",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Checks an AI agent's beliefs with independent validators, and certifies the verdict. \
                Any node serves the whole API. Unknown query parameters are refused.",
            "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
        },
        "servers": [{"url": "/"}],
        "paths": paths,
        "components": {
            "responses": problem::responses(schemas.written::<credence_protocol::api::Problem>()),
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": "An agent's token. It has no other role."},
                "signature": {
                    "type": "apiKey",
                    "in": "header",
                    "name": "Authorization",
                    "description": "A signed read: `Credence KEY.EXPIRES.SIGNATURE`, good for one path and query.",
                },
            },
        },
    });
    schemas.add_to(&mut document);
    document
}

impl Describe for Caller {
    fn describe(operation: &mut Operation) {
        operation.needs(&["token", "signature"]);
        operation.refuses(&[StatusCode::UNAUTHORIZED, StatusCode::NOT_FOUND, StatusCode::TOO_MANY_REQUESTS]);
    }
}

impl<T: Describe> Describe for Reply<T> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
        operation.refuses(&[StatusCode::SERVICE_UNAVAILABLE]);
    }
}

impl<T> Describe for State<T> {
    fn describe(_: &mut Operation) {}
}

impl<T> Describe for Extension<T> {
    fn describe(_: &mut Operation) {}
}

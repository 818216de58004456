//! Successful answers. Each is a finished response under a type that tells the OpenAPI document what it holds.

use std::marker::PhantomData;

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::json;

use super::openapi;

pub(super) const JSON: &str = "application/json";

/// 200 with a `T`. A route that waits names in `Early` what it gives, with 202, when the wait runs out.
pub(super) type Json<T, Early = Never> = Media<JsonOf<T, Early>>;

/// 200 with a body of the media type `M`.
pub(super) struct Media<M>(Response, PhantomData<fn() -> M>);

pub(super) trait MediaType {
    const NAME: &str;

    /// Each status that it comes with, and what the body then holds.
    fn bodies(schemas: &mut SchemaGenerator) -> Vec<(StatusCode, aide::openapi::MediaType)> {
        vec![body::<String>(StatusCode::OK, schemas)]
    }
}

pub(super) struct JsonOf<T, Early>(PhantomData<(T, Early)>);
/// Server-sent events, each with a `T` as its data.
pub(super) struct EventsOf<T>(PhantomData<T>);
pub(super) enum Text {}
pub(super) enum Binary {}
pub(super) enum Never {}

pub(super) fn ok<T: Serialize, Early>(body: &T) -> Json<T, Early> {
    Media(json(StatusCode::OK, JSON, body), PhantomData)
}

pub(super) fn accepted<T, Early: Serialize>(body: &Early) -> Json<T, Early> {
    Media(json(StatusCode::ACCEPTED, JSON, body), PhantomData)
}

pub(super) fn json(status: StatusCode, media_type: &'static str, body: &impl Serialize) -> Response {
    // A belief with its verdict fits, so the usual answer is never copied to grow.
    let mut bytes = Vec::with_capacity(2048);
    serde_json::to_writer(&mut bytes, body).expect("a body has only string keys");
    (status, [(CONTENT_TYPE, HeaderValue::from_static(media_type))], bytes).into_response()
}

impl<M: MediaType> Media<M> {
    /// For a body that is already encoded.
    pub fn new(body: impl IntoResponse) -> Self {
        Self(([(CONTENT_TYPE, HeaderValue::from_static(M::NAME))], body).into_response(), PhantomData)
    }
}

impl<M> IntoResponse for Media<M> {
    fn into_response(self) -> Response {
        self.0
    }
}

impl<M: MediaType> OperationOutput for Media<M> {
    type Inner = Self;

    fn inferred_responses(
        context: &mut GenContext,
        _: &mut Operation,
    ) -> Vec<(Option<aide::openapi::StatusCode>, aide::openapi::Response)> {
        let bodies = M::bodies(&mut context.schema).into_iter();
        bodies.map(|(status, content)| openapi::answer(status, M::NAME, content)).collect()
    }
}

fn body<T: JsonSchema>(status: StatusCode, schemas: &mut SchemaGenerator) -> (StatusCode, aide::openapi::MediaType) {
    (status, openapi::content(schemas.subschema_for::<T>()))
}

impl<T: JsonSchema> MediaType for JsonOf<T, Never> {
    const NAME: &str = JSON;

    fn bodies(schemas: &mut SchemaGenerator) -> Vec<(StatusCode, aide::openapi::MediaType)> {
        vec![body::<T>(StatusCode::OK, schemas)]
    }
}

impl<T: JsonSchema, Early: JsonSchema> MediaType for JsonOf<T, Early> {
    const NAME: &str = JSON;

    fn bodies(schemas: &mut SchemaGenerator) -> Vec<(StatusCode, aide::openapi::MediaType)> {
        vec![body::<T>(StatusCode::OK, schemas), body::<Early>(StatusCode::ACCEPTED, schemas)]
    }
}

impl<T: JsonSchema> MediaType for EventsOf<T> {
    const NAME: &str = "text/event-stream";

    /// OpenAPI 3.1 cannot type the items of a stream, so this uses 3.2's `itemSchema` as an extension.
    fn bodies(schemas: &mut SchemaGenerator) -> Vec<(StatusCode, aide::openapi::MediaType)> {
        let data = json!({"type": "string", "contentMediaType": JSON, "contentSchema": schemas.subschema_for::<T>()});
        let item = json!({"type": "object", "properties": {"id": {"type": "string"}, "data": data}});
        let extensions = [("x-itemSchema".into(), item)].into();
        vec![(StatusCode::OK, aide::openapi::MediaType { extensions, ..Default::default() })]
    }
}

impl MediaType for Text {
    const NAME: &str = "text/plain; charset=utf-8";
}

impl MediaType for Binary {
    const NAME: &str = "application/octet-stream";
}

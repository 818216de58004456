//! Successful answers. Each is a finished response under a type that tells the OpenAPI document what it holds.

use std::marker::PhantomData;

use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::openapi::{Describe, Operation};

pub(super) const JSON: &str = "application/json";

/// 200 with a `T`. A route that waits names in `Early` what it gives, with 202, when the wait runs out.
pub(super) type Json<T, Early = Never> = Media<JsonOf<T, Early>>;

/// 200 with a body of the media type `M`.
pub(super) struct Media<M>(Response, PhantomData<fn() -> M>);

pub(super) trait MediaType {
    const NAME: &str;

    fn describe(operation: &mut Operation) {
        operation.answers::<String>(StatusCode::OK, Self::NAME);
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

impl<M: MediaType> Describe for Media<M> {
    fn describe(operation: &mut Operation) {
        M::describe(operation);
    }
}

impl<T: JsonSchema> MediaType for JsonOf<T, Never> {
    const NAME: &str = JSON;

    fn describe(operation: &mut Operation) {
        operation.answers::<T>(StatusCode::OK, JSON);
    }
}

impl<T: JsonSchema, Early: JsonSchema> MediaType for JsonOf<T, Early> {
    const NAME: &str = JSON;

    fn describe(operation: &mut Operation) {
        operation.answers::<T>(StatusCode::OK, JSON);
        operation.answers::<Early>(StatusCode::ACCEPTED, JSON);
    }
}

impl<T: JsonSchema> MediaType for EventsOf<T> {
    const NAME: &str = "text/event-stream";

    fn describe(operation: &mut Operation) {
        operation.streams::<T>(Self::NAME);
    }
}

impl MediaType for Text {
    const NAME: &str = "text/plain; charset=utf-8";
}

impl MediaType for Binary {
    const NAME: &str = "application/octet-stream";
}

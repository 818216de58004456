//! Reading a request's query, path and body, with errors that are problem documents.

use std::marker::PhantomData;
use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::{Operation, RequestBody};
use aide::operation::{ParamLocation, set_body};
use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::header::CONTENT_LENGTH;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use credence_protocol::{Invalid, RefusalCode, from_json, limits};
use http_body_util::BodyExt;
use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::openapi::{self, REFUSALS};
use super::problem::{Problem, Reply};
use super::reply::JSON;

/// The largest body takes a few seconds on a slow link. A client that takes longer only holds the node's memory.
const BODY_PATIENCE: Duration = Duration::from_secs(10);
/// Proxies cut requests that last much longer, and a client can ask again.
const WAIT_SECONDS_AT_MOST: f64 = 300.0;

pub(super) struct Params<T>(pub T);

/// The one variable part of a path.
pub(super) struct Segment<T>(pub T);

/// Both variable parts of a path.
pub(super) struct Segments<A, B>(pub A, pub B);

/// A body that holds a `T` as JSON, and is not read yet. Its `Content-Type` is ignored: `curl -d` sends the wrong one.
pub(super) struct JsonBody<T>(Body, PhantomData<fn() -> T>);

/// Seconds to wait for the result. More than 300 counts as 300.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, extend("minimum" = 0))]
pub(super) struct Wait(pub Duration);

impl Wait {
    pub const USUAL: Self = Self(Duration::from_secs(30));
    pub const NONE: Self = Self(Duration::ZERO);
}

impl TryFrom<f64> for Wait {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        let wait = Duration::try_from_secs_f64(seconds.min(WAIT_SECONDS_AT_MOST));
        wait.map(Self).map_err(|_| format!("give 0 to {WAIT_SECONDS_AT_MOST} seconds"))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WaitQuery {
    pub wait: Option<Wait>,
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let query = Query::try_from_uri(&parts.uri).map_err(|error| Invalid::new(error.body_text()))?;
        Ok(Self(query.0))
    }
}

impl<T: std::str::FromStr<Err = Invalid>, S: Send + Sync> FromRequestParts<S> for Segment<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let path = Path::<String>::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|error| Invalid::new(error.body_text()))?.parse()?))
    }
}

impl<A: DeserializeOwned + Send, B: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Segments<A, B> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let path = Path::from_request_parts(parts, state).await;
        let Path((first, second)) = path.map_err(|error| Invalid::new(error.body_text()))?;
        Ok(Self(first, second))
    }
}

impl<T, S: Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Reply<Self> {
        Ok(Self(request.into_body(), PhantomData))
    }
}

impl<T: JsonSchema> OperationInput for Params<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        openapi::takes(context, operation, ParamLocation::Query, openapi::as_read(T::json_schema));
    }
}

impl<T: JsonSchema> OperationInput for Segment<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let schema = openapi::as_read(SchemaGenerator::subschema_for::<T>);
        openapi::takes(context, operation, ParamLocation::Path, json_schema!({"properties": {"segment": schema}}));
        openapi::refuses(operation, &[StatusCode::NOT_FOUND, StatusCode::CONFLICT]);
    }
}

impl<A: JsonSchema, B: JsonSchema> OperationInput for Segments<A, B> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Segment::<A>::operation_input(context, operation);
        Segment::<B>::operation_input(context, operation);
    }
}

impl<T: JsonSchema> OperationInput for JsonBody<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let content = [(JSON.into(), openapi::content(openapi::as_read(SchemaGenerator::subschema_for::<T>)))].into();
        set_body(context, operation, RequestBody { content, required: true, ..RequestBody::default() });
        openapi::refuses(operation, &REFUSALS.map(|(status, _)| status));
    }
}

/// The most that a body can be. One sent in chunks counts as the largest request.
pub(super) fn declared_length(headers: &HeaderMap) -> usize {
    let declared = headers.get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
    let chunked = || if headers.contains_key("transfer-encoding") { usize::MAX } else { 0 };
    declared.unwrap_or_else(chunked).min(limits::REQUEST_BYTES)
}

/// Reads a body of at most `limit` bytes.
pub(super) async fn json_body<T: DeserializeOwned>(body: JsonBody<T>, limit: usize) -> Reply<T> {
    metered_json_body(body, limit, |_| Ok(())).await
}

/// `admit` is told the size of each piece as it arrives, and may refuse it.
pub(super) async fn metered_json_body<T: DeserializeOwned>(
    JsonBody(mut body, _): JsonBody<T>,
    limit: usize,
    mut admit: impl FnMut(usize) -> Reply<()>,
) -> Reply<T> {
    let too_large =
        || Problem::new(RefusalCode::TooLarge, format!("the body is over the limit of {limit} bytes: send less"));
    if hyper::body::Body::size_hint(&body).lower() > limit as u64 {
        return Err(too_large());
    }
    // Copied, since each piece that was kept would pin a whole read buffer, however small the piece.
    let mut bytes = Vec::new();
    let collect = async {
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| Invalid::new(format!("the body was cut off: {error}")))?;
            let piece = frame.into_data().unwrap_or_default();
            if bytes.len() + piece.len() > limit {
                return Err(too_large());
            }
            admit(piece.len())?;
            bytes.extend_from_slice(&piece);
        }
        Ok(())
    };
    let collected = tokio::time::timeout(BODY_PATIENCE, collect).await;
    collected.map_err(|_| Invalid::new("the body did not arrive in time: send it again"))??;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    Ok(from_json(json)
        .map_err(|error| Invalid::new(format!("the body is not the JSON that this route takes: {error}")))?)
}

//! Errors, as RFC 9457 problem documents.

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use credence_protocol::{Invalid, Refusal, RefusalCode, api};
use serde_json::{Value, json};

use super::reply::json;

const MEDIA_TYPE: &str = "application/problem+json";

pub(super) const REFUSALS: [(StatusCode, &str); 9] = [
    (StatusCode::BAD_REQUEST, "The request is malformed, or has expired"),
    (StatusCode::UNAUTHORIZED, "The credential is missing, wrong or revoked"),
    (StatusCode::FORBIDDEN, "The caller lacks the role or scope, or the `Host` or `Origin` is not this node's"),
    (StatusCode::NOT_FOUND, "It does not exist, or is outside the caller's scopes"),
    (StatusCode::CONFLICT, "The hive's state does not allow it"),
    (StatusCode::PAYLOAD_TOO_LARGE, "The body is over its limit"),
    (StatusCode::UNPROCESSABLE_ENTITY, "Too few validators can judge it"),
    (StatusCode::TOO_MANY_REQUESTS, "Try again after `Retry-After` seconds"),
    (StatusCode::SERVICE_UNAVAILABLE, "Try another node"),
];

pub(super) struct Problem {
    status: StatusCode,
    refusal: Refusal,
}

impl Problem {
    pub fn new(code: RefusalCode, detail: impl Into<String>) -> Self {
        Refusal::new(code, detail).into()
    }

    pub fn stopping() -> Self {
        Self::new(RefusalCode::Unavailable, "this node is stopping, or has left the hive: use another node")
    }

    pub fn wrong_method(method: &Method) -> Self {
        let problem =
            Self::new(RefusalCode::Invalid, format!("this route does not take {method}: see the Allow header"));
        Self { status: StatusCode::METHOD_NOT_ALLOWED, ..problem }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.code {
            RefusalCode::Invalid | RefusalCode::Expired => StatusCode::BAD_REQUEST,
            RefusalCode::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            RefusalCode::Unauthenticated => StatusCode::UNAUTHORIZED,
            RefusalCode::Forbidden => StatusCode::FORBIDDEN,
            RefusalCode::NotFound => StatusCode::NOT_FOUND,
            RefusalCode::Conflict | RefusalCode::Replayed | RefusalCode::Inconclusive => StatusCode::CONFLICT,
            RefusalCode::TooFewValidators => StatusCode::UNPROCESSABLE_ENTITY,
            RefusalCode::RateLimited | RefusalCode::Busy => StatusCode::TOO_MANY_REQUESTS,
            RefusalCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self { status, refusal }
    }
}

impl From<Invalid> for Problem {
    fn from(invalid: Invalid) -> Self {
        Refusal::from(invalid).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, refusal: Refusal { code, detail } } = self;
        let title = status.canonical_reason().unwrap_or_default().into();
        let mut response = json(status, MEDIA_TYPE, &api::Problem { title, status: status.as_u16(), detail, code });
        let headers = response.headers_mut();
        match code {
            RefusalCode::RateLimited => headers.insert(RETRY_AFTER, HeaderValue::from_static("10")),
            RefusalCode::Busy | RefusalCode::Unavailable => headers.insert(RETRY_AFTER, HeaderValue::from_static("1")),
            RefusalCode::Unauthenticated => {
                headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer, Credence"))
            }
            _ => None,
        };
        response
    }
}

/// The OpenAPI document's description of each refusal.
pub(super) fn responses(schema: Value) -> Value {
    let describe = |(status, description): &(StatusCode, &str)| {
        let mut response = json!({"description": description, "content": {MEDIA_TYPE: {"schema": schema}}});
        if matches!(*status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            response["headers"]["Retry-After"] = json!({"required": true, "schema": {"type": "integer"}});
        }
        (status.as_str().to_owned(), response)
    };
    REFUSALS.iter().map(describe).collect()
}

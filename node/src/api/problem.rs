//! Errors, as RFC 9457 problem documents.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use credence_protocol::{Invalid, Refusal, RefusalCode, api};
use serde::Serialize;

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
            RefusalCode::Conflict | RefusalCode::Replayed => StatusCode::CONFLICT,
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
        let mut response = json(status, &api::Problem { title, status: status.as_u16(), detail, code });
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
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

pub(super) fn json(status: StatusCode, body: &impl Serialize) -> Response {
    let mut bytes = Vec::with_capacity(2048);
    serde_json::to_writer(&mut bytes, body).expect("a body has only string keys");
    (status, [(CONTENT_TYPE, HeaderValue::from_static("application/json"))], bytes).into_response()
}

pub(super) fn ok(body: &impl Serialize) -> Response {
    json(StatusCode::OK, body)
}

//! Errors, as RFC 9457 problem documents.

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use credence_protocol::{Invalid, Refusal, RefusalCode, api};

use super::openapi::{self, PROBLEM_JSON};
use super::reply::json;

pub(super) type Reply<T> = Result<T, Problem>;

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
        let mut response = json(status, PROBLEM_JSON, &api::Problem { title, status: status.as_u16(), detail, code });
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

impl OperationOutput for Problem {
    type Inner = Self;

    /// A handler's arguments say which other refusals it can give.
    fn inferred_responses(
        _: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<aide::openapi::StatusCode>, aide::openapi::Response)> {
        openapi::refuses(operation, &[StatusCode::SERVICE_UNAVAILABLE]);
        Vec::new()
    }
}

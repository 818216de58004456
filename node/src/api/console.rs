//! The web console's page and files. They hold nothing of the hive but its id, and so need no credential.

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::State;
use axum::http::Uri;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderName, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use credence_protocol::{Hasher, RefusalCode};

use super::app::{App, AppState};
use super::problem::{Problem, Reply};

const PAGE: &str = include_str!("../../console/site/index.html");
/// Each file's path under `console/site`, and its text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/console.rs"));

/// Trusted Types with no policy makes the browser refuse to parse any string as markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

/// Named after the files' contents, so that a browser can keep them for good and never mixes two builds.
static FOLDER: LazyLock<String> = LazyLock::new(|| {
    let contents: Vec<_> = FILES.iter().flat_map(|(path, text)| [*path, *text]).collect();
    format!("/console/{:.12}/", Hasher::new("credence console v1").list(&contents).finish())
});

/// These are no part of the API, and so not in its OpenAPI document.
pub(super) fn router() -> Router<Arc<App>> {
    Router::new().route("/", get(page)).route("/sign-in", get(sign_in_page)).route("/console/{*file}", get(file))
}

async fn page(State(app): AppState) -> Response {
    // Every page needs these, and a browser would otherwise learn of each only from the one that imports it.
    let modules = FILES.iter().filter(|(path, _)| path.ends_with(".js") && !path.contains('/'));
    let preloads: String = modules.map(|(path, _)| format!(r#"<link rel="modulepreload" href="./{path}">"#)).collect();
    let page = PAGE
        .replace("<!-- modules -->", &preloads)
        .replace(r#"="./"#, &format!(r#"="{}"#, *FOLDER))
        .replace("HIVE_ID", &app.core.shared.hive.to_string());
    (headers("text/html; charset=utf-8", "no-cache"), page).into_response()
}

/// The same page, allowed to ask whether `credence console` still listens on loopback before it goes there. The page
/// that holds a key can call nothing but its node.
async fn sign_in_page(app: AppState) -> Response {
    let policy = POLICY.replace("connect-src 'self'", "connect-src 'self' http://127.0.0.1:*");
    ([(CONTENT_SECURITY_POLICY, policy)], page(app).await).into_response()
}

async fn file(uri: Uri) -> Reply<Response> {
    let wanted = uri.path().strip_prefix(&*FOLDER);
    let (path, text) = FILES.iter().find(|(path, _)| Some(*path) == wanted).ok_or_else(|| {
        Problem::new(RefusalCode::NotFound, "this node's console has no such file: load its page again")
    })?;
    let media_type = match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok((headers(media_type, "public, max-age=31536000, immutable"), *text).into_response())
}

fn headers(media_type: &'static str, caching: &'static str) -> [(HeaderName, &'static str); 6] {
    [
        (CONTENT_TYPE, media_type),
        (CACHE_CONTROL, caching),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    ]
}

//! Keeps web pages out. A page can make a browser call a node on loopback, or rebind its own name to the node's address.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use credence_protocol::RefusalCode;

use super::problem::{Problem, Reply};
use crate::ApiConfig;

pub(super) fn check(headers: &HeaderMap, config: &ApiConfig) -> Reply<()> {
    let given = headers.get(HOST).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let authority = given.parse::<Authority>().ok();
    let host = authority.as_ref().map_or("", |authority| authority.host().trim_matches(['[', ']']));
    // Under TLS the certificate has already proved the name.
    let is_known = host.parse::<IpAddr>().is_ok()
        || host.eq_ignore_ascii_case("localhost")
        || config.hosts.iter().any(|known| known.eq_ignore_ascii_case(host))
        || (config.tls_key.is_some() && config.hosts.is_empty());
    if !is_known {
        let detail = format!("this node does not answer to the host {host:?}: add it to api.hosts in node.toml");
        return Err(Problem::new(RefusalCode::Forbidden, detail));
    }
    let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, site)| site.eq_ignore_ascii_case(given));
    if headers.get(ORIGIN).is_some_and(|origin| !origin.to_str().is_ok_and(is_own)) {
        return Err(Problem::new(RefusalCode::Forbidden, "pages from other sites may not call this node"));
    }
    Ok(())
}

//! Refuses a foreign Host or Origin, so that no other site can read the cluster through a viewer's browser.

use super::api::status;
use super::metrics;
use crate::args::Serve;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use std::net::IpAddr;
use std::sync::Arc;

const POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; connect-src *; base-uri 'none'";

/// Prometheus scrapes a pod by its address. Only a name can be rebound to us by another site.
fn is_own(host: &str, path: &str, options: &Serve) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host();
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    !host.contains('@')
        && (name.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| {
                address.is_loopback() || address == options.bind || path == metrics::ROUTE
            })
            || options
                .allow_host
                .iter()
                .any(|allowed| allowed.eq_ignore_ascii_case(name)))
}

pub async fn guard(State(options): State<Arc<Serve>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let host = headers
        .get(header::HOST)
        .and_then(|host| host.to_str().ok())
        .unwrap_or_default();
    if !is_own(host, request.uri().path(), &options) {
        return status(
            StatusCode::FORBIDDEN,
            "This server does not answer under that host name. Its admin can pass --allow-host.",
        );
    }
    let is_same = |origin: &&HeaderValue| {
        ["http", "https"]
            .iter()
            .any(|scheme| **origin == format!("{scheme}://{host}"))
    };
    let foreign = headers
        .get(header::ORIGIN)
        .filter(|origin| !is_same(origin))
        .cloned();
    if foreign.as_ref().is_some_and(|origin| {
        !options
            .allow_origin
            .iter()
            .any(|allowed| origin == allowed.trim_end_matches('/'))
    }) {
        return status(
            StatusCode::FORBIDDEN,
            "Pages of that origin may not read from this server. Its admin can pass --allow-origin.",
        );
    }
    let asked = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let is_preflight = foreign.is_some() && request.method() == Method::OPTIONS;
    let mut response = if is_preflight {
        StatusCode::NO_CONTENT.into_response()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    headers.extend(foreign.map(|origin| (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
    headers.extend(
        asked
            .filter(|_| is_preflight)
            .map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)),
    );
    headers.append(header::VARY, HeaderValue::from_static("origin"));
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, "age, slotwise-stale"),
        (header::CACHE_CONTROL, "no-cache"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

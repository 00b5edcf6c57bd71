//! Refuses an unknown Host or Origin, so that no other website can read the cluster through a
//! user's browser.

use super::feed::Failure;
use super::metrics;
use crate::args::Serve;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use slotwise_policy::ServeReason;
use std::net::IpAddr;
use std::sync::Arc;

const POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; connect-src *; base-uri 'none'";

/// Whether the server answers under this Host. `/metrics` accepts any IP address, because
/// Prometheus scrapes a pod by its address, and DNS rebinding needs a host name.
fn is_allowed_host(host: &str, path: &str, options: &Serve) -> bool {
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

fn forbidden(reason: ServeReason, message: &str) -> Response {
    Failure::new(StatusCode::FORBIDDEN, message)
        .with_reason(reason)
        .into_response()
}

pub async fn guard(State(options): State<Arc<Serve>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let host = headers
        .get(header::HOST)
        .and_then(|host| host.to_str().ok())
        .unwrap_or_default();
    if !is_allowed_host(host, request.uri().path(), &options) {
        return forbidden(
            ServeReason::HostNotAllowed,
            "This host name is not allowed. Ask the admin to pass it to `slotwise serve --allow-host`.",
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
        return forbidden(
            ServeReason::OriginNotAllowed,
            "This page's origin is not allowed. Ask the admin to pass it to `slotwise serve --allow-origin`.",
        );
    }
    let requested_headers = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let is_preflight = foreign.is_some() && request.method() == Method::OPTIONS;
    let mut response = if is_preflight {
        StatusCode::NO_CONTENT.into_response()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    if let Some(origin) = foreign {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    }
    if is_preflight && let Some(requested) = requested_headers {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, requested);
    }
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

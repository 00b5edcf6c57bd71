//! Serves the dashboard's files, which are built into the binary.

use super::answers::accepts;
use super::api;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};
use std::sync::Arc;

static PAGES: Dir<'_> = include_dir!("$SLOTWISE_PAGES");

pub async fn read(State(not_found): State<Arc<str>>, uri: Uri, request: HeaderMap) -> Response {
    let path = match uri.path().trim_start_matches('/') {
        "" => "index.html",
        path => path,
    };
    match PAGES.get_file(path) {
        Some(file) => {
            let content_type = mime_guess::from_path(path)
                .first_or_octet_stream()
                .to_string();
            let headers = [
                (header::CONTENT_TYPE, content_type.as_str()),
                (header::VARY, "accept-encoding"),
            ];
            match PAGES.get_file(format!("{path}.br")) {
                Some(compressed) if accepts(&request, "br") => (
                    headers,
                    [(header::CONTENT_ENCODING, "br")],
                    compressed.contents(),
                )
                    .into_response(),
                _ => (headers, file.contents()).into_response(),
            }
        }
        None if PAGES.entries().is_empty() => api::status(
            StatusCode::NOT_FOUND,
            "This slotwise binary was built without the dashboard. Run `npm run build`, and build it again.",
        ),
        None => api::status(StatusCode::NOT_FOUND, &not_found),
    }
}

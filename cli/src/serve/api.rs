//! A feed over HTTP, as Kubernetes' own list and watch.

use super::feed::{Failure, Feed};
use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use slotwise_policy::Kind;
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

pub const WATCH_TYPE: &str = "application/json;stream=watch";
const BOOKMARK_EVERY: Duration = Duration::from_secs(20);

/// By manager and the kind's path.
pub type Feeds = HashMap<(String, String), Arc<Feed>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    watch: Option<String>,
    resource_version: Option<u64>,
    timeout_seconds: Option<u64>,
    limit: Option<usize>,
    r#continue: Option<String>,
}

fn status_object(code: StatusCode, message: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code.as_u16(), "message": message})
}

pub fn status(code: StatusCode, message: &str) -> Response {
    (code, Json(status_object(code, message))).into_response()
}

pub async fn read(
    State(feeds): State<Arc<Feeds>>,
    Path((manager, path)): Path<(String, String)>,
    Query(params): Query<Params>,
) -> Response {
    let response = match feeds.get(&(manager, format!("/{path}"))) {
        None => Err((
            StatusCode::NOT_FOUND,
            "There is no such cluster or kind.".to_owned(),
        )),
        Some(feed) if matches!(params.watch.as_deref(), Some("1" | "true")) => watch(feed, &params),
        Some(feed) => list(feed, &params),
    };
    response.unwrap_or_else(|(code, message)| status(code, &message))
}

/// Every page has the first one's version. Later pages may be newer, and the watch replays over them.
fn list(feed: &Feed, params: &Params) -> Result<Response, Failure> {
    let receiver = feed.subscribe();
    let state = receiver.borrow();
    let token = params
        .r#continue
        .as_deref()
        .and_then(|token| token.split_once(':'));
    let (version, after) = token.map_or((state.version, ""), |(version, after)| {
        (version.parse().unwrap_or(0), after)
    });
    state.lag(version)?;
    let (items, last) = state.page(after, params.limit);
    let metadata = json!({"resourceVersion": version.to_string(), "continue": last.map(|key| format!("{version}:{key}")).unwrap_or_default()});
    let body = format!(
        r#"{{"apiVersion":"{}","kind":"{}List","metadata":{metadata},"items":[{}]}}"#,
        feed.kind.api_version(),
        feed.kind.name(),
        items.join(",")
    );
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

fn bookmark(kind: Kind, version: u64) -> String {
    let metadata = json!({"resourceVersion": version.to_string()});
    let object =
        json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata});
    format!("{}\n", json!({"type": "BOOKMARK", "object": object}))
}

fn watch(feed: &Feed, params: &Params) -> Result<Response, Failure> {
    let (receiver, kind) = (feed.subscribe(), feed.kind);
    let version = params.resource_version.ok_or((
        StatusCode::BAD_REQUEST,
        "List first, and watch from its resourceVersion.".to_owned(),
    ))?;
    receiver.borrow().lag(version)?;
    let end =
        Instant::now() + Duration::from_secs(params.timeout_seconds.unwrap_or(1800).min(3600));
    let lines = futures::stream::unfold(Some((receiver, version)), move |cursor| async move {
        let (mut receiver, mut version) = cursor.filter(|_| Instant::now() < end)?;
        let bookmark_at = end.min(Instant::now() + BOOKMARK_EVERY);
        loop {
            let events = receiver.borrow_and_update().events_after(&mut version);
            let lines = match events {
                Err((code, message)) => {
                    return Some((
                        format!(
                            "{}\n",
                            json!({"type": "ERROR", "object": status_object(code, &message)})
                        ),
                        None,
                    ));
                }
                Ok(lines) if !lines.is_empty() => lines,
                Ok(_) => match timeout_at(bookmark_at, receiver.changed()).await {
                    Ok(changed) => {
                        changed.ok()?;
                        continue;
                    }
                    Err(_) => bookmark(kind, version),
                },
            };
            return Some((lines, Some((receiver, version))));
        }
    });
    let body = Body::from_stream(futures::StreamExt::map(lines, Ok::<_, Infallible>));
    Ok((
        [
            (header::CONTENT_TYPE, WATCH_TYPE),
            (header::HeaderName::from_static("x-accel-buffering"), "no"),
        ],
        body,
    )
        .into_response())
}

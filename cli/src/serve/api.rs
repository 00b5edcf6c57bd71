//! Serves each feed over HTTP, with the list and watch protocol of the Kubernetes API.

use super::feed::{Failure, Feed, State as FeedState, now};
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use slotwise_policy::{ApiResource, Kind, SERVER_VERSION_PATH};
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep, timeout_at};

pub const WATCH_TYPE: &str = "application/json;stream=watch";
const BOOKMARK_EVERY: Duration = Duration::from_secs(10);
/// How often an idle watch checks its feed, because a feed that times out sends no notification.
const CHECK_EVERY: Duration = Duration::from_secs(1);
/// A watch that has caught up collects events for this long, and sends them in one chunk.
const GATHER_FOR: Duration = Duration::from_millis(100);

/// The feeds, by manager and by kind.
pub type Feeds = HashMap<(String, Kind), Arc<Feed>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    watch: Option<String>,
    resource_version: Option<u64>,
    timeout_seconds: Option<u64>,
    limit: Option<usize>,
    r#continue: Option<String>,
}

/// A Kubernetes `Status` object. Clients act on `code` and `reason`, and only show `message`.
fn status_object(failure: &Failure) -> Value {
    let mut status = json!({
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": failure.code.as_u16(),
        "message": failure.message,
    });
    if let Some(reason) = failure.reason {
        status["reason"] = json!(reason);
    }
    status
}

pub fn status(code: StatusCode, message: &str) -> Response {
    Failure::new(code, message).into_response()
}

impl IntoResponse for Failure {
    /// The `Age` header says how many seconds ago the feed was last current.
    fn into_response(self) -> Response {
        let mut response = (self.code, axum::Json(status_object(&self))).into_response();
        if self.code == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(
                header::WWW_AUTHENTICATE,
                header::HeaderValue::from_static("Bearer"),
            );
        }
        if let Some(as_of) = self.as_of {
            let age_seconds = ((now() - as_of) / 1000.0) as u64;
            response
                .headers_mut()
                .insert(header::AGE, age_seconds.into());
        }
        response
    }
}

pub async fn read(
    State(feeds): State<Arc<Feeds>>,
    Path((manager, path)): Path<(String, String)>,
    Query(params): Query<Params>,
) -> Result<Response, Failure> {
    let path = format!("/{path}");
    match kind_at(&path).and_then(|kind| feeds.get(&(manager, kind))) {
        None => Err(Failure::new(
            StatusCode::NOT_FOUND,
            "This server has no such cluster or kind. /site.json lists its clusters.",
        )),
        Some(feed) if path == SERVER_VERSION_PATH => server_version(feed),
        Some(feed) if matches!(params.watch.as_deref(), Some("1" | "true")) => watch(feed, &params),
        Some(feed) => list(feed, &params),
    }
}

/// The kind whose feed answers at a path. Each kind is served at every API version that Slotwise reads.
fn kind_at(path: &str) -> Option<Kind> {
    if path == SERVER_VERSION_PATH {
        return Some(Kind::Node);
    }
    Kind::WATCHED.into_iter().find(|&kind| {
        let mut versions = kind.versions().iter().copied();
        versions.any(|version| ApiResource { kind, version }.path() == path)
    })
}

fn server_version(nodes: &Feed) -> Result<Response, Failure> {
    let version = nodes.subscribe().borrow().server_version.clone();
    let unknown = || {
        Failure::new(
            StatusCode::NOT_FOUND,
            "The API server has not given its version.",
        )
    };
    Ok(axum::Json(version.ok_or_else(unknown)?).into_response())
}

fn list(feed: &Feed, params: &Params) -> Result<Response, Failure> {
    let receiver = feed.subscribe();
    let state = receiver.borrow();
    state.ensure_live()?;
    let (list, _) = state.page(
        params.r#continue.as_deref().unwrap_or_default(),
        params.limit,
    )?;
    Ok(([(header::CONTENT_TYPE, "application/json")], list).into_response())
}

fn bookmark(kind: Kind, version: u64) -> String {
    let metadata = json!({"resourceVersion": version.to_string()});
    let object =
        json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata});
    format!("{}\n", json!({"type": "BOOKMARK", "object": object}))
}

fn watch(feed: &Feed, params: &Params) -> Result<Response, Failure> {
    let Some(version) = params.resource_version else {
        return Err(Failure::new(
            StatusCode::BAD_REQUEST,
            "A watch needs a resourceVersion. List the kind first, and use the list's resourceVersion.",
        ));
    };
    let receiver = feed.subscribe();
    receiver.borrow().ensure_live()?;
    receiver.borrow().lag(version)?;
    let seconds = params
        .timeout_seconds
        .filter(|it| *it > 0)
        .unwrap_or(1800)
        .min(3600);
    let client = ClientWatch {
        receiver,
        version,
        is_caught_up: false,
        // Firefox does not give a response to the page until some of its body has arrived.
        bookmark_at: Instant::now(),
        end: Instant::now() + Duration::from_secs(seconds),
    };
    let chunks = stream::unfold(Some(client), async |client| {
        let mut client = client?;
        Some(match client.next().await? {
            Ok(lines) => (lines, Some(client)),
            Err(failure) => {
                let event = json!({"type": "ERROR", "object": status_object(&failure)});
                (format!("{event}\n"), None)
            }
        })
    });
    let headers = [
        (header::CONTENT_TYPE, WATCH_TYPE),
        (header::HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, Body::from_stream(chunks.map(Ok::<_, Infallible>))).into_response())
}

/// One watch that a client has open.
struct ClientWatch {
    receiver: Receiver<FeedState>,
    version: u64,
    is_caught_up: bool,
    bookmark_at: Instant,
    end: Instant,
}

impl ClientWatch {
    /// Returns the next chunk, or `None` once the watch has timed out and has sent every event.
    async fn next(&mut self) -> Option<Result<String, Failure>> {
        loop {
            if self.is_caught_up {
                if Instant::now() >= self.end {
                    return self.receiver.borrow().ensure_live().err().map(Err);
                }
                let check_at = self.end.min(Instant::now() + CHECK_EVERY);
                if let Ok(changed) = timeout_at(check_at, self.receiver.changed()).await {
                    changed.ok()?;
                    sleep(GATHER_FOR).await;
                }
            }
            match self.take() {
                Ok(lines) if lines.is_empty() => {}
                chunk => return Some(chunk),
            }
        }
    }

    /// Returns the new events, or else a bookmark if a bookmark is due.
    fn take(&mut self) -> Result<String, Failure> {
        let state = self.receiver.borrow_and_update();
        state.ensure_live()?;
        let mut lines = state.events_after(&mut self.version)?;
        self.is_caught_up = self.version == state.version;
        if lines.is_empty() && Instant::now() >= self.bookmark_at {
            self.bookmark_at = Instant::now() + BOOKMARK_EVERY;
            lines = bookmark(state.upstream.kind, self.version);
        }
        Ok(lines)
    }
}

//! A feed over HTTP, as Kubernetes' own list and watch.

use super::feed::{Failure, Feed, State as FeedState, now};
use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use slotwise_policy::Kind;
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep, timeout_at};

pub const WATCH_TYPE: &str = "application/json;stream=watch";
const BOOKMARK_EVERY: Duration = Duration::from_secs(10);
/// A feed goes stale by silence, which wakes nobody.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A viewer that has caught up gets the events of this long in one piece.
const GATHER_FOR: Duration = Duration::from_millis(100);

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
        None => Err(Failure::new(
            StatusCode::NOT_FOUND,
            "There is no such cluster or kind.",
        )),
        Some(feed) if matches!(params.watch.as_deref(), Some("1" | "true")) => watch(feed, &params),
        Some(feed) => list(feed, &params),
    };
    response.unwrap_or_else(refusal)
}

/// `Age` says how many seconds ago the feed was last current.
fn refusal(
    Failure {
        code,
        message,
        as_of,
    }: Failure,
) -> Response {
    let mut response = status(code, &message);
    let age = as_of.map(|then| (((now() - then) / 1000.0) as u64).into());
    response
        .headers_mut()
        .extend(age.map(|age| (header::AGE, age)));
    response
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
    let unlisted = || {
        Failure::new(
            StatusCode::BAD_REQUEST,
            "List first, and watch from its resourceVersion.",
        )
    };
    let (receiver, version) = (
        feed.subscribe(),
        params.resource_version.ok_or_else(unlisted)?,
    );
    receiver.borrow().ensure_live()?;
    receiver.borrow().lag(version)?;
    let seconds = params
        .timeout_seconds
        .filter(|it| *it > 0)
        .unwrap_or(1800)
        .min(3600);
    let viewer = Viewer {
        receiver,
        version,
        is_caught_up: false,
        // Firefox shows a page no response until some of its body has come.
        bookmark_at: Instant::now(),
        end: Instant::now() + Duration::from_secs(seconds),
    };
    let pieces = stream::unfold(Some(viewer), async |viewer| {
        let mut viewer = viewer?;
        Some(match viewer.next().await? {
            Ok(lines) => (lines, Some(viewer)),
            Err(Failure { code, message, .. }) => {
                let event = json!({"type": "ERROR", "object": status_object(code, &message)});
                (format!("{event}\n"), None)
            }
        })
    });
    let headers = [
        (header::CONTENT_TYPE, WATCH_TYPE),
        (header::HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, Body::from_stream(pieces.map(Ok::<_, Infallible>))).into_response())
}

/// One open watch.
struct Viewer {
    receiver: Receiver<FeedState>,
    version: u64,
    is_caught_up: bool,
    bookmark_at: Instant,
    end: Instant,
}

impl Viewer {
    /// `None` at its end, which comes only once it has every event.
    async fn next(&mut self) -> Option<Result<String, Failure>> {
        loop {
            if self.is_caught_up {
                if Instant::now() >= self.end {
                    return self.receiver.borrow().ensure_live().err().map(Err);
                }
                let look_at = self.end.min(Instant::now() + LOOK_EVERY);
                if let Ok(changed) = timeout_at(look_at, self.receiver.changed()).await {
                    changed.ok()?;
                    sleep(GATHER_FOR).await;
                }
            }
            match self.take() {
                Ok(lines) if lines.is_empty() => {}
                piece => return Some(piece),
            }
        }
    }

    /// New events, or else a bookmark if one is due.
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

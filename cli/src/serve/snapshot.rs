//! Serves `/snapshot.json`: the config, the `--cluster` files, and the live clusters as they are now.

use super::feed::{Failure, Feed, now};
use super::metrics_site::MetricsSite;
use super::routes::Served;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use slotwise_policy::{Freshness, UnreadReason};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;

/// How long a request waits for the first lists of a server that has just started.
const FIRST_LIST_TIMEOUT: Duration = Duration::from_secs(10);

/// Each snapshot takes a copy of the clusters, so only one is made at a time.
static TURN: Mutex<()> = Mutex::const_new(());

/// Only the config and the `--cluster` files. The page gets the live clusters from their feeds.
pub async fn read_files(State(served): State<Served>) -> Response {
    json(served.published.borrow().snapshot.clone())
}

/// Fails unless every cluster is current, because a check against a part of a cluster would pass.
pub async fn read(State(served): State<Served>) -> Result<Response, Failure> {
    if served.feeds.is_empty() && served.agents.is_none() {
        return Ok(read_files(State(served)).await);
    }
    drop(tokio::time::timeout(FIRST_LIST_TIMEOUT, first_lists(&served)).await);
    let turn = TURN.lock().await;
    let feeds = current_feeds(&served)?;
    let saved_at = oldest_part(&served)?;
    let site = MetricsSite::new(served.published, served.agents, feeds.into_iter());
    let written = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        site.into_snapshot(&format!("{saved_at:.0}"))
    });
    match written.await {
        Ok(text) => Ok(json(text.into())),
        Err(_) => Err(Failure::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "Slotwise could not write the snapshot. This is a bug in Slotwise.",
        )),
    }
}

/// A snapshot is as old as its oldest part. Like `/agents.json`, it has the agents of the last poll that succeeded.
fn oldest_part(served: &Served) -> Result<Timestamp, Failure> {
    let oldest = served
        .published
        .borrow()
        .saved_at
        .unwrap_or_else(Timestamp::now);
    let Some(polled) = &served.agents else {
        return Ok(oldest);
    };
    let Some(polled_at) = polled.borrow().freshness.current_at() else {
        let message =
            "Slotwise cannot read the Determined master. The log of `slotwise serve` says why.";
        return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, message));
    };
    Ok(oldest.min(Timestamp::from_millisecond(polled_at as i64).unwrap_or(oldest)))
}

fn json(body: Bytes) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}

/// Waits until each first list has succeeded or failed.
async fn first_lists(served: &Served) {
    for feed in served.feeds.values() {
        let mut state = feed.subscribe();
        drop(
            state
                .wait_for(|it| it.upstream.freshness.state(now()).state != Freshness::Loading)
                .await,
        );
    }
    if let Some(mut polled) = served.agents.clone() {
        drop(
            polled
                .wait_for(|it| it.freshness.state(now()).state != Freshness::Loading)
                .await,
        );
    }
}

/// An optional kind that the cluster refuses or lacks stays unknown, as it does in `slotwise snapshot`.
fn current_feeds(served: &Served) -> Result<Vec<Arc<Feed>>, Failure> {
    let mut feeds: Vec<Arc<Feed>> = served.feeds.values().cloned().collect();
    // The order makes both the error and the snapshot the same for every request.
    feeds.sort_by_key(|feed| {
        (
            !feed.kind.is_required(),
            feed.manager.clone(),
            feed.kind.name(),
        )
    });
    let mut current = Vec::new();
    for feed in feeds {
        let receiver = feed.subscribe();
        let state = receiver.borrow();
        let is_unknown = match state.upstream.unread_reason(now()) {
            Some(UnreadReason::Forbidden | UnreadReason::Absent) => true,
            _ => state.upstream.freshness.state(now()).state == Freshness::Failed,
        };
        match state.ensure_live() {
            Ok(()) => current.push(feed),
            Err(_) if is_unknown && !feed.kind.is_required() => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(current)
}

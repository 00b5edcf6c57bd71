//! Whether the server's clusters are current. An answer from a part of a cluster would be wrong.

use super::feed::{Failure, Feed, now};
use super::routes::Served;
use axum::http::StatusCode;
use slotwise_policy::{Freshness, SourceState, UnreadReason};
use std::sync::Arc;
use std::time::Duration;

/// How long a request waits for the first lists of a server that has just started.
const FIRST_LIST_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns the feeds that are in use, or fails unless every cluster is current.
pub async fn current_feeds(served: &Served) -> Result<Vec<Arc<Feed>>, Failure> {
    drop(tokio::time::timeout(FIRST_LIST_TIMEOUT, first_lists(served)).await);
    feeds_in_use(served, None)
}

/// Like `current_feeds`, and a Determined master must be current too.
pub async fn ensure_current(served: &Served) -> Result<(), Failure> {
    current_feeds(served).await?;
    match served
        .agents
        .as_ref()
        .map(|polled| polled.borrow().freshness.state(now()))
    {
        Some(source) if source.state != Freshness::Live => Err(Failure {
            as_of: source.as_of,
            ..master_unreachable()
        }),
        _ => Ok(()),
    }
}

pub fn master_unreachable() -> Failure {
    let message =
        "Slotwise cannot read the Determined master. The log of `slotwise serve` says why.";
    Failure::new(StatusCode::SERVICE_UNAVAILABLE, message)
}

pub fn source_of(served: &Served, manager: &str) -> SourceState {
    if let Some(polled) = served
        .agents
        .as_ref()
        .map(|it| it.borrow())
        .filter(|it| it.manager == manager)
    {
        return polled.freshness.state(now());
    }
    if !served.managers.iter().any(|known| known == manager) {
        let saved_at = served.published.borrow().saved_at;
        return SourceState {
            state: Freshness::File,
            as_of: saved_at.map(|it| it.as_millisecond() as f64),
            reason: None,
        };
    }
    match feeds_in_use(served, Some(manager)) {
        Ok(_) => SourceState {
            state: Freshness::Live,
            ..SourceState::default()
        },
        Err(failure) => failure.into_source(),
    }
}

/// Waits until each first list has succeeded or failed.
async fn first_lists(served: &Served) {
    // The other kinds are not tried while the nodes cannot be listed.
    for is_required in [true, false] {
        for feed in served
            .feeds
            .values()
            .filter(|feed| feed.kind.is_required() == is_required)
        {
            let mut state = feed.subscribe();
            let answered = state
                .wait_for(|it| it.upstream.freshness.state(now()).state != Freshness::Loading)
                .await;
            if is_required && !answered.is_ok_and(|it| it.upstream.is_live(now())) {
                return;
            }
        }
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
fn feeds_in_use(served: &Served, manager: Option<&str>) -> Result<Vec<Arc<Feed>>, Failure> {
    let mut feeds: Vec<Arc<Feed>> = served.feeds.values().cloned().collect();
    feeds.retain(|feed| manager.is_none_or(|it| it == feed.manager));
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

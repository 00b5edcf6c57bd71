//! Serves `/snapshot.json`: the config, the `--cluster` files, and the live clusters as they are now.

use super::feed::Failure;
use super::follower::Follower;
use super::freshness;
use super::routes::Served;
use super::site_pool::blocking;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use tokio::sync::Mutex;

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
    let turn = TURN.lock().await;
    let feeds = freshness::current_feeds(&served).await?;
    let saved_at = oldest_part(&served)?;
    let mut follower = Follower::new(served.published, served.agents, feeds.into_iter());
    let written = blocking(move || {
        let _turn = turn;
        follower.catch_up();
        follower
            .site
            .snapshot(&format!("{saved_at:.0}"))
            .collect::<String>()
    });
    Ok(json(written.await?.into()))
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
    let polled_at = polled
        .borrow()
        .freshness
        .current_at()
        .ok_or_else(freshness::master_unreachable)?;
    Ok(oldest.min(Timestamp::from_millisecond(polled_at as i64).unwrap_or(oldest)))
}

fn json(body: Bytes) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}

//! Polls a Determined master, and serves its agents. After a failed poll, the last good reply
//! stays.

use super::api;
use super::feed::now;
use crate::args::Inputs;
use crate::master::Master;
use crate::print;
use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use slotwise_policy::{Freshness, FreshnessTracker, Site};
use std::time::Duration;
use tokio::sync::watch;

pub const ROUTE: &str = "/agents.json";
/// The response header that says why the agents are no longer current.
pub const STALE: HeaderName = HeaderName::from_static("slotwise-stale");
const EVERY: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// How many milliseconds a successful poll counts as current. The next poll may take 30 s.
const STALE_AFTER: f64 = 40_000.0;

#[derive(Clone)]
pub struct Polled {
    pub manager: String,
    /// Empty until a poll has succeeded.
    pub last_good: Bytes,
    pub freshness: FreshnessTracker,
}

/// Starts polling. Returns `None` without `--master`.
pub fn open(inputs: &Inputs, site: &Site) -> Result<Option<watch::Receiver<Polled>>> {
    let Some(master) = inputs.master(site)? else {
        return Ok(None);
    };
    let manager = master
        .manager
        .as_ref()
        .or(site.agent_managers().first())
        .cloned();
    let manager =
        manager.context("--master needs a config with an agent, Slurm or PBS resource manager")?;
    let (sender, receiver) = watch::channel(Polled {
        manager: manager.clone(),
        last_good: Bytes::new(),
        freshness: FreshnessTracker::new(STALE_AFTER),
    });
    tokio::spawn(follow(master, manager, sender));
    Ok(Some(receiver))
}

async fn follow(master: Master, manager: String, sender: watch::Sender<Polled>) {
    let mut failures = 0;
    loop {
        let (mut site, mut polled) = (Site::default(), sender.borrow().clone());
        match master.poll(&mut site, Some(&manager)).await {
            Ok(_) => {
                failures = 0;
                polled.last_good = site.shareable_agents().into();
                polled.freshness.confirm(now());
            }
            Err(failure) => {
                failures += 1;
                let why = failure.to_string();
                if polled.freshness.state(now()).reason.as_ref() != Some(&why) {
                    print::warn(&format!(
                        "cannot read the agents of manager {manager}: {why}. Retrying."
                    ));
                }
                polled.freshness.fail(why);
            }
        }
        sender.send_replace(polled);
        let backoff = LONGEST_WAIT.min(Duration::from_millis(500 << failures.min(7)));
        tokio::time::sleep(if failures == 0 { EVERY } else { backoff }).await;
    }
}

pub async fn read(State(mut receiver): State<watch::Receiver<Polled>>) -> Response {
    let has_tried = |polled: &Polled| polled.freshness.state(now()).state != Freshness::Loading;
    drop(receiver.wait_for(has_tried).await);
    let Polled {
        last_good: body,
        freshness,
        ..
    } = receiver.borrow().clone();
    let why = freshness.state(now()).reason;
    let mut response = match freshness.current_at() {
        Some(since) => {
            let age_seconds = ((now() - since) / 1000.0) as u64;
            let headers = [
                (header::CONTENT_TYPE, "application/json".to_owned()),
                (header::AGE, age_seconds.to_string()),
            ];
            (headers, body).into_response()
        }
        None => api::status(
            StatusCode::SERVICE_UNAVAILABLE,
            why.as_deref().unwrap_or_default(),
        ),
    };
    if let Some(why) = why.and_then(|why| HeaderValue::from_str(&why).ok()) {
        response.headers_mut().insert(STALE, why);
    }
    response
}

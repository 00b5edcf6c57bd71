//! Polls a Determined master, and passes its agents on. The last good ones outlast a failure.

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
use slotwise_policy::{Freshness, Pulse, Site};
use std::time::Duration;
use tokio::sync::watch;

pub const ROUTE: &str = "/agents.json";
/// Its value says why the numbers are no longer current.
pub const STALE: HeaderName = HeaderName::from_static("slotwise-stale");
const EVERY: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A poll may take 30 s.
const PATIENCE: f64 = 40_000.0;

#[derive(Clone)]
pub struct Polled {
    pub manager: String,
    /// Empty until a poll has succeeded.
    pub last_good: Bytes,
    pub pulse: Pulse,
}

/// `None` without `--master`.
pub fn open(inputs: &Inputs, site: &Site) -> Result<Option<watch::Receiver<Polled>>> {
    let Some(master) = inputs.master(site)? else {
        return Ok(None);
    };
    let manager = master
        .manager
        .as_ref()
        .or(site.agent_managers().first())
        .cloned();
    let manager = manager.context("--master: the config has no agent, Slurm or PBS manager")?;
    let (sender, receiver) = watch::channel(Polled {
        manager: manager.clone(),
        last_good: Bytes::new(),
        pulse: Pulse::new(PATIENCE),
    });
    tokio::spawn(follow(master, manager, sender));
    Ok(Some(receiver))
}

async fn follow(master: Master, manager: String, sender: watch::Sender<Polled>) {
    let mut failures = 0;
    loop {
        let (mut site, mut polled) = (Site::default(), sender.borrow().clone());
        let failure = master.poll(&mut site, Some(&manager)).await.err();
        match failure.map(|it| it.to_string()) {
            None => {
                polled.last_good = site.shareable_agents().into();
                polled.pulse.confirm(now());
            }
            Some(why) => {
                if polled.pulse.state(now()).reason.as_ref() != Some(&why) {
                    print::warn(&format!("{manager}: {why}"));
                }
                polled.pulse.fail(why);
            }
        }
        sender.send_replace(polled);
        failures = failure.map_or(0, |_| failures + 1);
        let backoff = LONGEST_WAIT.min(Duration::from_millis(500 << failures.min(7)));
        tokio::time::sleep(failure.map_or(EVERY, |_| backoff)).await;
    }
}

pub async fn read(State(mut receiver): State<watch::Receiver<Polled>>) -> Response {
    let has_tried = |polled: &Polled| polled.pulse.state(now()).state != Freshness::Loading;
    drop(receiver.wait_for(has_tried).await);
    let Polled {
        last_good: body,
        pulse,
        ..
    } = receiver.borrow().clone();
    let why = pulse.state(now()).reason;
    let mut response = match pulse.current_at() {
        Some(since) => {
            let kind = (header::CONTENT_TYPE, "application/json".to_owned());
            (
                [
                    kind,
                    (header::AGE, (((now() - since) / 1000.0) as u64).to_string()),
                ],
                body,
            )
                .into_response()
        }
        None => api::status(
            StatusCode::SERVICE_UNAVAILABLE,
            why.as_deref().unwrap_or_default(),
        ),
    };
    let why = why.and_then(|why| HeaderValue::from_str(&why).ok());
    response.headers_mut().extend(why.map(|why| (STALE, why)));
    response
}
